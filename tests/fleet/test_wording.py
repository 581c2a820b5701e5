"""Words that were once wrong."""

import re
from dataclasses import replace

import pytest

from console.config.load import config_from
from console.rules.reviews import exceeded_limit
from console.rules.stuck import evidence_of, stuck_of
from store.errors import UsageError
from store.records.cases import Review
from store.records.vocabulary import Reason
from store.spelling import likely_meant
from tests.rules.builders import POLICY, reporting
from tests.support.fleet import T0, at
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("agent", "evidence"),
    [
        (reporting(), "silent for 31m"),
        (reporting(risk=0.2), "silent for 31m at risk 0.20"),
        (reporting(void=True), "silent for 31m, after it said that it had lost its bearings"),
    ],
)
def test_silence_names_only_figures_that_exist(agent, evidence):
    assert evidence_of(stuck_of(agent, at(31), POLICY), agent, at(31)) == evidence


def test_one_kill_is_told_once_and_in_the_singular(fleet):
    fleet.configure('[agents.worker]\ncommand = ["sh", "-c", "kill -9 $$"]\ncrash_limit = 1')
    fleet.start_monitor()
    fleet.wait_state("worker", "suspended")
    report = wait_for(lambda: next(fleet.root.glob("decisions/incidents/INCIDENT*.md"), None), "the report")
    told = [fleet.ok(*command).out for command in (("show", "worker"), ("events",), ("notes",))]
    for text in (*told, report.read_text()):
        assert "killed by SIGKILL" in text
        assert not re.search(r"SIGKILL\W+killed by|\b1 (crashes|times)", text)
    assert "suspended after 1 crash " in told[1]


def test_one_round_is_singular():
    review = Review("REV-1", "a", Reason.STALL, "", T0, T0, T0, rounds=2)
    assert exceeded_limit(review, T0, replace(POLICY, review_rounds=1)) == "no agreement after 1 round"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("stpo", "stop"),
        ("tsatus", "status"),
        ("Status", "status"),
        ("assign", "assign-reviewer"),
        ("top", None),
        ("schedule", None),
        ("", None),
    ],
)
def test_only_a_slip_is_corrected(typed, meant):
    assert likely_meant(typed, ["stop", "status", "assign-reviewer", "min_coherence"]) == meant


def test_another_tools_command_is_answered_with_ours(fleet):
    assert "there is no command top; did you mean status?" in fleet.run("top").err


@pytest.mark.parametrize(
    ("config", "ending"),
    [
        ('[policy]\nschedule = "0 2 * * *"', "is not a policy key; move it into an [agents.NAME] table"),
        ('schedule = "0 2 * * *"', "is an agent's key; move it into an [agents.NAME] table"),
        ("[policy]\nflavour = 1", "unknown key; docs/config.md lists each table's keys"),
        ('[policy]\non_stall = "banana"', "must be one of warn, hold"),
    ],
)
def test_a_key_or_value_that_is_like_no_other_gets_no_wild_guess(tmp_path, config, ending):
    with pytest.raises(UsageError) as raised:
        config_from(config, tmp_path)
    assert str(raised.value).endswith(ending)
