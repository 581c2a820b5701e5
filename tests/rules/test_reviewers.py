import json
from dataclasses import replace
from datetime import timedelta

import pytest

from console.rules.reviewers import authority_of, rank_candidates, track_records
from console.rules.state import standing_of
from store.records.agents import Restraint, Setup
from store.records.cases import Review
from store.records.reports import Argument
from store.records.vocabulary import Activity, Phase, Reason, Verdict
from tests.rules.builders import POLICY, reporting, supervised
from tests.support.fleet import T0, at
from tests.support.real_data import DATA, needs_real_data

STUCK = reporting(0.35, 0.65, name="stuck", tags=("sql",), offers_reviews=True)


def peer(name, risk=0.1, **fields):
    return reporting(0.9, risk, name=name, **{"offers_reviews": True, "activity": Activity.IDLE, **fields})


def review(agent, reviewer, closed=None, verdict=Verdict.RESUME, **fields):
    opened = Review("REV-1", agent, Reason.ACTIVITY_TIMEOUT, "", T0, T0, T0, reviewer_id=reviewer)
    if closed is None:
        return opened
    return replace(
        opened, phase=Phase.RESOLVED, closed_at=at(closed), resolution=Argument(verdict=verdict), **fields
    )


def ranked(*peers, reviews=(), minutes=1):
    now = at(minutes)
    return rank_candidates(
        STUCK, [(p, standing_of(p, None, None, now, POLICY), POLICY) for p in peers], reviews, now, POLICY
    )


@needs_real_data
def test_authority_matches_the_reference_scores():
    cases = json.loads((DATA / "authority-vectors.json").read_text())["cases"]
    assert cases
    for case in cases:
        given, hours = case["input"], case["input"]["hours_since_update"]
        authority = authority_of(
            given["risk_score"],
            given["successful_reviews"],
            given["total_reviews"],
            given["reviewer_tags"],
            given["paused_agent_tags"],
            None if hours is None else timedelta(hours=hours),
        )
        assert authority.score == pytest.approx(case["output"], abs=1e-9), case["name"]


def test_authority_weighs_its_four_parts():
    authority = authority_of(0.35, 3, 4, ["a", "b"], ["b", "c"], timedelta(hours=25))
    assert authority.score == pytest.approx(0.4 * 0.5 + 0.3 * 0.75 + 0.2 / 3 + 0.1 * 0.5)


def test_the_highest_score_wins_and_ties_go_by_id():
    order = [c.agent_id for c in ranked(peer("c"), peer("b"), peer("a", risk=0.4), peer("d", tags=("sql",)))]
    assert order == ["d", "b", "c", "a"]


@pytest.mark.parametrize(
    ("candidate", "reviews", "objection", "overridable"),
    [
        (STUCK, (), "it cannot review itself", False),
        (peer("p", offers_reviews=False), (), "has not offered to review", False),
        (peer("p", risk=0.7), (), "it reports unsafe figures", False),
        (peer("p", suspension=Restraint(Reason.VERDICT, T0)), (), "it is suspended itself", False),
        (peer("p", last_at=at(-60)), (), "it was last seen 1h01m ago", False),
        (
            supervised(id="p", offers_reviews=True, current=None, stopped_at=T0),
            (),
            "it is not running",
            False,
        ),
        (peer("p"), [review("other", "p")], "it is busy with REV-1", True),
        (peer("p"), [review("stuck", "p", closed=-60)], "it reviewed stuck 1h01m ago", True),
        (peer("p"), [review("p", "stuck", closed=-60)], "stuck reviewed it 1h01m ago", True),
    ],
)
def test_who_is_not_eligible(candidate, reviews, objection, overridable):
    (found,) = ranked(candidate, reviews=reviews)
    assert objection in found.objection
    assert found.overridable is overridable


def test_a_command_needs_no_figures_and_collusion_lapses_after_a_day():
    command = reporting(name="p", has_reported=False, last_at=None, setup=Setup(has_review_command=True))
    assert ranked(command, reviews=[review("stuck", "p", closed=-24 * 60)])[0].objection is None


def test_a_track_record_counts_agents_that_stayed_well_for_an_hour():
    reviews = [
        review("a", "p", closed=0),
        review("b", "p", closed=0, relapsed=True),
        review("c", "p", closed=30),
        review("d", "p", closed=0, verdict=Verdict.BLOCK),
        review("e", "q", closed=0, passed_over=("p",)),
    ]
    assert track_records(reviews, at(61)) == ({"p": 1, "q": 1}, {"p": 3, "q": 1})
