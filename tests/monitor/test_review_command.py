import json

import psutil
import pytest

from console.monitor.review_command import read_answer
from tests.monitor.agents import QUICK, agent
from tests.rules.builders import POLICY
from tests.support.fleet import at
from tests.support.waiting import wait_for

ANSWER = json.dumps(
    {"reasoning": "r {x}", "root_cause": "too much", "conditions": {"max_risk": 0.5}, "verdict": "resume"}
)
GETS_STUCK = """if True:
    import json, os, time
    mailbox = os.environ["AGENT_CONSOLE_MAILBOX"]
    directive = json.load(open(mailbox + "/directive.json"))
    print("conditions:", directive["conditions"])
    coherence, risk = (0.9, 0.1) if directive["run"] else {figures}
    with open(mailbox + "/inbox.jsonl", "a") as inbox:
        print(json.dumps({{"type": "checkin", "coherence": coherence, "risk": risk}}), file=inbox)
    time.sleep(600)
"""


@pytest.mark.parametrize(
    "output",
    [
        ANSWER,
        f"Sure! Here it is:\n```json\n{ANSWER}\n```\nAnything {{else}}?",
        f'The form was {{"verdict": "resume or block"}}. My answer: {ANSWER}',
        json.dumps({"type": "result", "result": f"I think\n{ANSWER}"}),
        json.dumps({"type": "item.completed", "item": {"text": ANSWER}}) + '\n{"type": "turn.completed"}',
    ],
)
def test_an_answer_is_found_however_it_is_wrapped(output):
    assert read_answer(output, POLICY).root_cause == "too much"


@pytest.mark.parametrize(
    "output",
    [
        "",
        "resume",
        '{"verdict": "maybe"}',
        '{"verdict": "resume"}',
        ANSWER.replace("0.5", "0.9"),
        '{"a":' * 100_000,
    ],
    ids=range(6),
)
def test_a_malformed_answer_is_refused(output):
    with pytest.raises(ValueError, match=r"verdict|max_risk"):
        read_answer(output, POLICY)


def test_a_bad_command_is_retried_once_and_then_the_next_is_asked(fleet):
    fleet.write("answer", ANSWER)
    fleet.configure(
        "[agents.a-rambler]\nreview_command = ['sh', '-c', 'echo x >> tries; echo no idea']\n"
        "[agents.b-sound]\nreview_command = ['sh', '-c', 'cat > brief; cat answer']\n"
    )
    fleet.checkin("stuck", 0, coherence=0.35, risk=0.65)
    assert fleet.once(6)[0]["reviewer_id"] == "a-rambler"
    decided = [(decision["action"], decision["reviewer_id"]) for decision in fleet.once(8)]
    assert sorted(decided) == [
        ("resolved", "b-sound"),
        ("reviewer_assigned", "b-sound"),
        ("thesis_drafted", "a-rambler"),
    ]
    assert (fleet.root / "tries").read_text() == "x\nx\n"
    assert "risk 0.65, coherence 0.35" in (fleet.root / "brief").read_text()


def test_real_agents_are_frozen_for_review_or_simply_restarted(fleet):
    fleet.configure(
        QUICK
        + 'critical_margin_timeout = "5s"\n'  # a restarted agent has only this long to check in
        + agent("unsafe", fleet.script("unsafe", GETS_STUCK.format(figures=(0.35, 0.65))))
        + agent("safe", fleet.script("safe", GETS_STUCK.format(figures=(0.43, 0.30))))
        + "[agents.auditor]\nreview_command = ['sh', '-c', 'until test -e go; do sleep .1; done; cat go']"
    )
    fleet.start_monitor()
    held = fleet.wait_state("unsafe", "in_review")
    wait_for(lambda: psutil.Process(held["pid"]).status() == "stopped")
    assert (held["hold"], fleet.run("restart", "unsafe").code) == ("frozen", 1)
    wait_for(lambda: fleet.list("reviews")[0]["phase"] == "antithesis")

    psutil.Process(held["pid"]).kill()
    wait_for(lambda: fleet.agent("unsafe")["crashes"])
    assert (fleet.agent("unsafe")["state"], fleet.agent("unsafe")["pid"]) == ("in_review", None)

    fleet.write("go", ANSWER)
    fleet.wait_state("unsafe", "working")
    wait_for(lambda: "conditions: {'max_risk': 0.5}" in fleet.run("logs", "unsafe").out)
    wait_for(lambda: fleet.agent("safe")["coherence"] == 0.9)
    assert [event["agent_id"] for event in fleet.events("auto_resumed")] == ["safe"]
    assert fleet.agent("safe")["crashes"] == 0


def test_a_reviewer_is_never_judged_even_if_its_hooks_report(fleet):
    fleet.configure("[agents.auditor]\nreview_command = 'true'")
    fleet.mail("auditor", {"type": "progress", "state": "working"}, 0)
    assert (fleet.once(600), fleet.states(now=at(600))) == ([], {"auditor": "idle"})


def test_a_review_command_gets_its_env_file(fleet):
    fleet.write(".env", "FROM_FILE=here")
    fleet.configure("[agents.a]\nreview_command = ['sh', '-c', 'echo $FROM_FILE > seen']\nenv_file = '.env'")
    fleet.checkin("stuck", 0, coherence=0.35, risk=0.65)
    fleet.once(6)
    fleet.once(8)
    assert (fleet.root / "seen").read_text() == "here\n"
