import os
import subprocess
from contextlib import closing

import pytest

from console.ui.live import LiveView
from console.workspace.options import Options
from tests.support.fleet import at


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"type": "checkin", "risk": NaN}', "NaN"),
        ('{"type": "checkin", "risk": 1.5}', "0 to 1"),
        ('{"type": "checkin", "at": "2999-01-01T00:00:00Z"}', "future"),
        ('{"type": "checkin", "ri', "JSON"),
        ('{"type": "shout"}', "shout"),
        ('{"type": "checkin", "x": "' + "x" * 2_000_000 + '"}', "longer"),
        ('{"type": "move", "session_id": "REV-9", "phase": "thesis", "root_cause": "x"}', "no session REV-9"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_refused_in_sight_and_later_lines_count(fleet, line, cause):
    fleet.mail("a", line)
    fleet.checkin("a", risk=0.25)
    status = fleet.status()
    assert (status["agents"][0]["risk"], cause in status["warnings"][0]["message"]) == (0.25, True)
    assert len(fleet.events("refused")) == 1


def test_an_agent_speaks_only_for_its_own_mailbox(fleet):
    fleet.checkin("a", agent_id="b", id="b", risk=0.9)
    fleet.checkin("REV-1")
    outside = fleet.write("outside.jsonl", '{"type": "checkin"}\n')
    for name, plant in (("linked", lambda path: path.symlink_to(outside)), ("piped", os.mkfifo)):
        (folder := fleet.root / ".agent-console/mailboxes" / name).mkdir()
        plant(folder / "inbox.jsonl")
    status = fleet.status()
    assert [agent["id"] for agent in status["agents"]] == ["a"]
    assert [warning["path"].split("/")[2] for warning in status["warnings"]] == ["REV-1", "linked", "piped"]
    assert fleet.run("checkin", "--agent", "../x").code == 2


def test_several_readers_take_each_line_once(fleet):
    readers = []
    for number in range(60):
        fleet.checkin("a", risk=number / 100)
        if number % 15 == 0:
            readers.append(fleet.spawn("status", stdout=subprocess.DEVNULL))
    assert [reader.wait() for reader in readers] == [0] * 4
    assert [sample["risk"] for sample in fleet.list("show", "a")["checkins"]] == [n / 100 for n in range(60)]


def test_a_flood_is_rotated_and_hides_no_other_agent(fleet):
    fleet.mail("flood", "\n".join(['{"type": "checkin", "pad": "' + "x" * 500 + '"}'] * 2500))
    fleet.checkin("quiet", 0, coherence=0.35, risk=0.65)
    assert [decision["agent_id"] for decision in fleet.once(6)] == ["quiet"]
    fleet.checkin("flood", risk=0.5)
    fleet.once(7)
    assert (fleet.root / ".agent-console/mailboxes/flood/inbox.jsonl").stat().st_size < 100
    assert fleet.agent("flood", now=at(7))["risk"] == 0.5


def test_a_coding_session_leaves_the_table_unless_it_ended_on_an_error(fleet):
    for name in ("fine", "refused", "limited"):
        fleet.mail(name, {"type": "progress", "state": "working"}, 0)
    fleet.mail("refused", {"type": "progress", "state": "idle", "error": "API Error: 401 Invalid API key"}, 1)
    limit = {"error": "You've hit your session limit", "resets_at": at(90).isoformat()}
    fleet.mail("limited", {"type": "progress", "state": "idle", **limit}, 1)
    assert fleet.states(now=at(2)) == {"refused": "waiting", "limited": "paused", "fine": "working"}
    assert fleet.agent("limited", now=at(2))["until"] == at(90).isoformat()
    for name in ("fine", "refused"):
        fleet.mail(name, {"type": "progress", "state": "idle", "finished": True}, 2)
    assert fleet.states(now=at(3)) == {"refused": "crashed", "limited": "paused"}
    assert fleet.agent("refused", now=at(3))["diagnosis"]["category"] == "config"


def test_a_read_only_console_rests_once_a_monitor_takes_over_a_flood(fleet):
    fleet.status()
    fleet.mail("flood", "\n".join(['{"type": "checkin"}'] * 2000))
    live = LiveView(Options(fleet.root, read_only=True))
    with closing(live._workspace):
        live._take_in(None)
        assert live._is_behind
        fleet.start_monitor()
        live._take_in(set())
        assert not live._is_behind


def test_a_read_only_console_shows_an_event_once_when_another_saves_it(fleet):
    fleet.status()
    fleet.mail("a", "not JSON")
    live, shown = LiveView(Options(fleet.root, read_only=True)), {}

    def take(update):
        for number in update.withdrawn_events:
            del shown[number]
        shown.update(update.events)

    with closing(live._workspace):
        for _ in range(2):
            live._publish(take, live._take_in(None))
            assert [event.kind for event in shown.values()].count("refused") == 1
            fleet.status()


@pytest.mark.parametrize("batch", [1, 40])
def test_bad_lines_are_counted_and_not_repeated(fleet, batch):
    for number in range(1, 41):
        fleet.checkin("a", risk=10)
        if number % batch == 0:
            (warning,) = fleet.status()["warnings"]
    assert warning["message"] == "40 lines were refused: risk is 10; give a number from 0 to 1"
    assert len(fleet.events("refused")) == 2


def test_lines_that_are_each_wrong_in_their_own_way_make_few_events(fleet):
    for number in range(500):
        fleet.checkin("a", risk=2 + number)
    assert fleet.status()["warnings"][0]["message"].startswith("500 lines were refused")
    assert len(fleet.events("refused")) == 7


def test_an_error_that_repeats_is_one_event_an_hour(fleet):
    for number in range(50):
        fleet.mail("a", {"type": "progress", "error": f"API Error: overloaded (req_{number}x)"}, 0)
    fleet.mail("a", {"type": "progress", "error": "the disk is full"}, 0)
    assert len(fleet.events("error", now=at(1))) == 2
