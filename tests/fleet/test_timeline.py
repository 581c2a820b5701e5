"""Lanes must say what replay says, and spend what the ledger does."""

import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from console.fleet.fleet_view import FleetView
from console.fleet.timeline.overview import MarkKind
from console.fleet.timeline.reading import TimelineReader
from console.fleet.timeline.scale import TimeScale, scale_for
from console.ingest.ingest import Ingest
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from scripts.sample_night import MORNING, make_sample_night
from store.records.agents import Agent
from store.records.hosts import Host
from tests.support.fleet import CommandLineFleet, at
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401

MINUTE = timedelta(minutes=1)


def told(spells):
    return [(round((spell.since - at(0)) / MINUTE, 1), spell.state) for spell in spells]


def lane(workspace, agent_id, scale):
    return dict(TimelineReader(workspace).lanes(scale, [agent_id]))[agent_id].spells


def test_lanes_agree_with_replay_all_night(tmp_path):
    make_sample_night(tmp_path)
    options, scale = Options(tmp_path, now=MORNING), scale_for(timedelta(hours=12), 720, MORNING)
    with closing(Workspace(options)) as workspace:
        reader = TimelineReader(workspace)
        overview = reader.overview(scale)
        lanes = dict(reader.lanes(scale, overview.agents))
    seen = set()
    for minutes in range(3, 660, 17):
        moment = MORNING - minutes * MINUTE
        with closing(Workspace(options.looking_back(moment))) as past:
            states = {name: view.state for name, view in FleetView(past).update().agents.items()}
        spells = ((name, spell) for name, data in lanes.items() for spell in data.spells)
        assert {name: spell.state for name, spell in spells if spell.since <= moment < spell.until} == states
        seen.update(states.values())
    assert seen >= {"working", "idle", "suspended", "paused", "in_review", "waiting"}
    assert [mark.kind for mark in overview.marks["quality-1"]] == [*[MarkKind.CRASH] * 3, MarkKind.ACTION]
    assert [mark.kind for mark in overview.marks["migrator"]] == [MarkKind.REVIEW]

    usage = CommandLineFleet(tmp_path).list("usage", "--since", "12h", now=MORNING)
    costs = [(row["key"], pytest.approx(row["cost"], abs=1e-5)) for row in usage]
    assert [(name, spent.cost) for name, spent in overview.spenders.items()] == costs
    assert [(name, sum(each.cost for each in lanes[name].hours.values())) for name, _ in costs] == costs


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_silence_that_nobody_acted_on_shows_as_stuck(tmp_path, database, request):
    url = request.getfixturevalue("postgres_url") if database == "postgres" else None
    fleet = CommandLineFleet(tmp_path)
    with closing(Workspace(Options(tmp_path, url))) as workspace:
        reader, looks = TimelineReader(workspace), []
        for minutes in (*range(40), *range(100, 120)):
            workspace.clock.fixed = at(minutes)
            fleet.checkin("a", minutes, state="idle" if minutes >= 110 else "working")
            Ingest(workspace).everything()
            looks.append(dict(reader.lanes(TimeScale(at(minutes), 2 * MINUTE, 100), ["a"]))["a"].spells)
        expected = [(0, "working"), (69, "stuck"), (100, "working"), (110, "idle")]
        assert told(lane(workspace, "a", TimeScale(at(120), 2 * MINUTE, 100))) == expected
        assert told(looks[-1]) == expected  # read bit by bit, as the screen does
        assert told(lane(workspace, "a", TimeScale(at(90), 2 * MINUTE, 5))) == [(80, "stuck")]


def test_an_agent_is_unknown_while_its_monitor_is_silent(tmp_path):
    (tmp_path / ".agent-console").mkdir()
    with closing(Workspace(Options(tmp_path))) as workspace:
        agent, host = Agent("a", "far", at(0)), Host("far", monitor_pid=1)
        for seconds in (*range(0, 121, 5), *range(600, 661, 5)):
            workspace.clock.fixed = now = at(seconds / 60)
            with workspace.store.write() as tx:
                tx.put(replace(agent, life=replace(agent.life, has_reported=True)))
                tx.put(replace(host, last_pass_at=now, last_acted_at=now if seconds % 20 else None))
        spells = lane(workspace, "a", TimeScale(at(11), MINUTE, 20))
    assert told(spells) == [(0, "working"), (2.1, "unknown"), (10, "working")]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu", "America/St_Johns"])
def test_cells_end_on_the_local_clock(zone):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        scale = scale_for(timedelta(hours=72), 72, at(7))
        minute = scale.end.astimezone().minute
    time.tzset()
    assert (scale.cell, minute) == (60 * MINUTE, 0)
    assert [scale.index(each) for each in (at(7), scale.end, scale.start, scale.start + MINUTE)] == [
        71,
        71,
        -1,
        0,
    ]
