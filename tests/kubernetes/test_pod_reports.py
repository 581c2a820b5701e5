"""Printed reports: what counts as one, and that each reaches its own agent's inbox once."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from console.runners.kubernetes import reports
from console.runners.kubernetes.reports import PodReports
from store.mailbox.inbox import Refusal, read_inbox
from store.mailbox.printed import split_printed
from tests.kubernetes.watching import QUICK, wait_until
from tests.support.waiting import wait_for

SECOND = 10**9
T = 1_700_000_000


def checkin(risk, **more):
    return f"agent-console: {json.dumps({'type': 'checkin', 'risk': risk, **more})}\n"


def printed(*risks):
    return [((T + round(risk * 10)) * SECOND, checkin(risk).encode()) for risk in risks]


def mover(mailbox, heard_at=None):
    return PodReports(mailbox, heard_at, lambda: None)


def inbox(mailbox):
    return read_inbox(mailbox, None, datetime.now(UTC)).items


@pytest.mark.parametrize(
    ("line", "output", "report"),
    [
        (b'agent-console: {"a": 1}\n', b"", b'{"a": 1}'),
        (b'agent-console: {"a": 1}\r\n', b"", b'{"a": 1}'),
        (b'\ragent-console: {"a": 1}\n', b"", b'{"a": 1}'),
        (b'50%\ragent-console: {"a": 1}\n', b"50%\n", b'{"a": 1}'),
        (b"+ echo 'agent-console: {}'\n", b"+ echo 'agent-console: {}'\n", None),
        (b"agent-console: no agent is named\n", b"agent-console: no agent is named\n", None),
        (b'{"type": "checkin"}\n', b'{"type": "checkin"}\n', None),
    ],
)
def test_only_a_mark_that_begins_a_line_makes_a_report(line, output, report):
    assert split_printed(line) == (output, report)


def test_a_report_leaves_the_log_and_takes_the_nodes_time(tmp_path):
    assert mover(tmp_path).take("a", [(1, b"working\n"), *printed(0.1)]) == [(1, b"working\n")]
    (report,) = inbox(tmp_path)
    assert report.risk == 0.1
    assert report.at.timestamp() == T + 1


def test_a_node_whose_clock_is_ahead_is_still_heard(tmp_path):
    mover(tmp_path).take("a", [(4 * 10**9 * SECOND, checkin(0.1).encode())])
    assert [report.risk for report in inbox(tmp_path)] == [0.1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "checkin", "risk": ', "not JSON"),
        ('{"type": "checkin", "risk": NaN}', "risk"),
        ('{"type": "checkin", "tags": ["' + "x" * 300_000 + '"]}', "longer than"),
        ('{"a": ' * 20_000, "nested"),
    ],
    ids=["torn", "NaN", "long", "deep"],
)
def test_a_bad_report_is_refused_as_in_any_inbox_and_spoils_no_other(tmp_path, text, cause):
    mover(tmp_path).take("a", [(T * SECOND, f"agent-console: {text}\n".encode()), *printed(0.2)])
    refusal, report = inbox(tmp_path)
    assert isinstance(refusal, Refusal)
    assert cause in refusal.cause
    assert report.risk == 0.2


@pytest.mark.parametrize("lost", [None, "printed.json", "inbox.jsonl"])
def test_a_log_that_is_read_again_repeats_nothing(tmp_path, lost):
    mover(tmp_path).take("a", printed(0.1, 0.2))
    if lost:
        (tmp_path / lost).unlink()
    again = mover(tmp_path)
    assert again.take("a", printed(0.1, 0.2, 0.3)) == []
    again.take("b", printed(0.1))
    kept = [] if lost == "inbox.jsonl" else [0.1, 0.2]
    assert [report.risk for report in inbox(tmp_path)] == [*kept, 0.3, 0.1]


def test_on_a_new_disk_the_store_says_what_was_heard(tmp_path):
    mover(tmp_path, datetime.fromtimestamp(T + 2, UTC)).take("a", printed(0.1, 0.2, 0.3))
    assert [report.risk for report in inbox(tmp_path)] == [0.3]


def test_reports_stay_in_the_log_while_the_inbox_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(reports, "_FULL_AT", 10)
    moving = mover(tmp_path)
    moving.take("a", printed(0.1))
    assert moving.take("a", printed(0.2)) == printed(0.2)
    assert "faster than it can be read" in moving.problem
    (tmp_path / "inbox.jsonl").unlink()
    assert moving.take("a", printed(0.3)) == []
    assert moving.problem is None


def test_checkin_prints_where_it_is_told_to(fleet, tmp_path):
    output = tmp_path / "output"
    output.write_text("half a line")
    env = {"AGENT_CONSOLE_MAILBOX": str(tmp_path / "mailbox"), "AGENT_CONSOLE_OUTPUT": str(output)}
    fleet.ok("checkin", "--risk", "0.25", env=env)
    own, report = split_printed(output.read_bytes())
    assert own == b"half a line\n"
    assert json.loads(report)["risk"] == 0.25
    assert not (tmp_path / "mailbox/inbox.jsonl").exists()


@pytest.fixture
def pods(kube, fleet):
    fleet.configure(QUICK + '[[kubernetes]]\nselector = "!ignored"\n')
    for name in ("planner", "other"):
        kube.deployment(name)
        kube.run(kube.pod(name))
    return {name: kube.pod(name) for name in ("planner", "other")}


def wait_risk(fleet, name, risk):
    wait_until(fleet, lambda agent: agent["risk"] == risk, name)


@pytest.mark.real_kubernetes
def test_a_pod_speaks_only_for_its_own_agent(kube, fleet, pods):
    stray = kube.template("other")
    kube.create("pods", "stray", stray["metadata"]["labels"], spec=stray["spec"])
    kube.run("stray")
    kube.say("stray", checkin(0.5))
    fleet.start_monitor()
    kube.say(pods["planner"], checkin(0.3, agent="other", agent_id="other", printed=["x", 10**30]))
    wait_risk(fleet, "planner", 0.3)
    fleet.wait_state("other", "working")
    assert fleet.agent("other")["risk"] is None
    assert set(fleet.agents()) == {"planner", "other"}


@pytest.mark.real_kubernetes
@pytest.mark.parametrize("upset", ["kill", "stop --agents", "new disk", "outage"])
def test_each_report_counts_once(kube, fleet, pods, upset):
    def spend(tokens):
        kube.say(pods["planner"], f'agent-console: {{"type": "progress", "tokens": {tokens}}}')

    monitor = fleet.start_monitor()
    spend(1)
    wait_for(lambda: (fleet.agent("planner") or {}).get("tokens") == 1, "the first report")
    if upset == "outage":
        kube.api.stop()
    elif upset == "stop --agents":
        fleet.ok("monitor", "stop", "--agents")
    else:
        monitor.kill()
        monitor.wait()
    if upset == "new disk":
        for folder in (".agent-console/mailboxes", ".agent-console/runs", ".agent-logs"):
            shutil.rmtree(fleet.root / folder, ignore_errors=True)
    spend(10)
    kube.api.start() if upset == "outage" else fleet.start_monitor()
    kube.say(pods["planner"], checkin(0.3))
    wait_risk(fleet, "planner", 0.3)
    assert fleet.agent("planner")["tokens"] == 11


@pytest.mark.real_kubernetes
def test_a_dying_pods_reports_count_and_are_not_its_last_words(kube, fleet, pods):
    fleet.start_monitor()
    fleet.wait_state("planner", "working")
    kube.crash(pods["planner"], log="the plan is lost\n" + checkin(0.4))
    wait_risk(fleet, "planner", 0.4)
    wait_for(lambda: fleet.agent("planner")["crashes"] == 1, "the crash")
    shown = fleet.ok("show", "planner", "--json").out
    assert "the plan is lost" in shown
    assert "agent-console: {" not in shown
