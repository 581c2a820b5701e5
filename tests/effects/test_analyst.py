"""The analyst: which answers are accepted, what they change, and `ask`."""

import json

import pytest

from console.effects.analyst import read_diagnosis
from store.records.vocabulary import Category
from tests.support.fleet import MISSING_KEY, at
from tests.support.waiting import wait_for

LINE = "2026-03-01T11:58:00Z  ledger says lease 81 is over"
KEY = "sk-ant-api03-" + "Ab3" * 15
LOG = f"using {KEY}\n{LINE}\ngoodbye\n"
ANSWER = {"category": "config", "cause": "the lease ran out", "evidence": LINE, "fixes": ["renew it"]}
ANALYST = """\
import os, pathlib, sys, time
folder = pathlib.Path(__file__).parent
(folder / "brief").write_text(sys.stdin.read())
while (folder / "hold").exists():
    time.sleep(0.02)
print((folder / "answer").read_text())
"""


def answer(**changes):
    return json.dumps(ANSWER | changes)


@pytest.mark.parametrize(
    "output",
    [
        answer(),
        f"Let me think {{about it}}.\n```json\n{answer(category='Config')}\n```\nGood luck!",
        json.dumps({"type": "result", "result": answer()}),
        answer(evidence="ledger says  lease 81 is over\n"),
        answer(fixes="renew it", provider_limit=True, source="operator"),
    ],
)
def test_an_answer_that_quotes_a_line_is_accepted(output):
    diagnosis = read_diagnosis(output, ["another crash", LOG])
    assert diagnosis.category is Category.CONFIG
    assert diagnosis.evidence.split() == LINE.split()
    assert diagnosis.fixes == ("renew it",)
    assert not diagnosis.provider_limit


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ("It is probably the lease. " * 10_000, "no JSON object"),
        (answer(evidence="ledger says lease 82 is over"), "not a line"),
        (answer(evidence="lease 81 is over"), "not a line"),
        (answer(evidence=f"{LINE}\ngoodbye"), "not a line"),
        (answer(evidence=""), "not a line"),
        (answer(evidence=[LINE]), "not a line"),
        (answer(cause=" "), "no cause"),
        (answer(cause="and so on " * 100), "longer than"),
        (answer(category="luck"), "category"),
    ],
    ids=lambda value: value[-30:],
)
def test_any_other_answer_is_refused(output, why):
    with pytest.raises(ValueError, match=why):
        read_diagnosis(output, [LOG])


@pytest.fixture
def analysed(fleet):
    """Another orchestrator has suspended `a`, and the analyst will print this."""

    def set_up(output, log=LOG, settings=""):
        fleet.write("answer", output)
        fleet.configure(f"analyst_command = {fleet.script('analyst', ANALYST)}\n{settings}")
        fleet.crash_task(1, "a", [at(-3), at(-2), at(-1)], log)
        return fleet.list("incidents")[0]

    return set_up


def report(fleet):
    return (fleet.root / fleet.list("incidents")[0]["report"]).read_text()


def test_an_unknown_cause_gets_the_models_answer_marked_as_such(fleet, analysed):
    before = analysed(answer(provider_limit=True))
    assert before["diagnosis"]["category"] == "unknown"
    fleet.ok("monitor", "--once")
    agent = fleet.agent("a")
    assert agent["diagnosis"] == fleet.list("incidents")[0]["diagnosis"]
    assert agent["diagnosis"]["source"] == "model"
    assert agent["diagnosis"]["provider_limit"] is False
    assert agent["summary"] == "(model) config: the lease ran out"
    assert agent["state"] == "suspended"
    assert agent["crashes"] == 3
    assert "**Source**: a model's answer" in report(fleet)
    assert LINE in (fleet.root / "brief").read_text()
    assert KEY not in (fleet.root / "brief").read_text()


@pytest.mark.parametrize(
    ("output", "log"),
    [(answer(evidence="invented"), LOG), ("Who knows?", LOG), (answer(), f"{LINE}\n{MISSING_KEY}")],
    ids=["invented", "prose", "a known cause"],
)
def test_other_answers_only_join_the_report(fleet, analysed, output, log):
    before = analysed(output, log)
    fleet.ok("monitor", "--once")
    assert fleet.list("incidents")[0]["diagnosis"] == before["diagnosis"]
    assert output in report(fleet).partition("## Analysis by a model")[2]


def test_a_slow_model_changes_nothing(fleet, analysed):
    before = analysed(answer(), settings='analyst_timeout = "0.2s"')
    fleet.write("hold", "")
    fleet.ok("monitor", "--once")
    assert "did not finish" in fleet.events("analyse_failed")[0]["summary"]
    assert "did not finish" in fleet.run("ask", "a", "Why?").err
    assert fleet.list("incidents")[0]["diagnosis"] == before["diagnosis"]
    assert fleet.list("incidents")[0]["questions"] == []


def test_a_correction_made_while_the_model_thinks_stands(fleet, analysed):
    incident = analysed(answer())["id"]
    fleet.write("hold", "")
    fleet.start_monitor()
    wait_for((fleet.root / "brief").exists)
    fleet.ok("correct", incident, "--cause", "my own words")
    (fleet.root / "hold").unlink()
    wait_for(lambda: "Analysis by a model" in report(fleet) and "my own words" in report(fleet))
    assert fleet.list("incidents")[0]["diagnosis"]["cause"] == "my own words"


def test_questions_are_kept_with_the_incident_and_follow_each_other(fleet, analysed):
    incident = analysed(f"Renew it.\x1b[2J Its key is {KEY}")["id"]
    first = fleet.list("ask", "a", f"Is {KEY} wrong?")["answer"]
    assert first.startswith("Renew it. Its key is")
    fleet.ok("monitor", "--once")
    fleet.write("answer", "```\n## Yes\n" + "and so on " * 5000)
    assert "## Yes" in fleet.ok("ask", incident.lower(), "Is that all?").out
    brief, kept = (fleet.root / "brief").read_text(), fleet.list("incidents")[0]["questions"]
    assert LINE in brief
    assert first in brief
    assert brief.endswith("Is that all?\n")
    assert kept[0]["answer"] == first
    assert kept[1]["answer"].endswith("(cut here)")
    assert KEY not in brief + json.dumps(kept) + report(fleet)
    assert report(fleet).count("## Question by") == 2
    assert "Is that all?" in fleet.ok("incidents", incident).out


def test_an_agent_without_an_incident_is_asked_about_as_it_is_now(fleet, analysed):
    analysed("It looks fine.")
    fleet.mail("b", {"type": "progress", "error": "the widget is sulking"})
    fleet.ok("ask", "b", "All well?")
    assert "the widget is sulking" in (fleet.root / "brief").read_text()
    assert "It looks fine." in fleet.list("notes", "All", "well")[0]["summary"]


def test_asking_needs_an_analyst_a_subject_and_a_question(fleet, analysed):
    analysed("")
    assert "printed nothing" in fleet.run("ask", "a", "Why?").err
    assert "empty" in fleet.run("ask", "a", " ").err
    assert fleet.run("ask", "nobody", "Why?").code == 4
    assert fleet.run("ask", "INC-9", "Why?").code == 4
    fleet.configure("")
    assert "use-model" in fleet.run("ask", "a", "Why?").err
