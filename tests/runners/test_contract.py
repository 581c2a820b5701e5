"""What every Runner promises. What is particular to one is tested in its own file."""

import pytest

from console.runners.protocol import Crashed, Exited, Started, StartFailed
from store.records.diagnosis import Exit
from tests.runners.events import Events
from tests.runners.harnesses import HARNESSES
from tests.support.waiting import wait_for


@pytest.fixture(params=HARNESSES)
def harness(request, tmp_path):
    needs = [request.getfixturevalue("kube")] if request.node.get_closest_marker("real_kubernetes") else []
    with request.param(tmp_path, *needs) as harness:
        yield harness


@pytest.fixture
def runner(harness, events):
    return harness.runner(events)


@pytest.fixture
def launch(harness, runner, events):
    """A run that `runner` has started."""
    launch = harness.launch()
    runner.ensure(launch)
    events.started(launch)
    wait_until(harness, launch, "alive")
    return launch


def wait_until(harness, launch, state):
    wait_for(lambda: harness.states(launch) == {state}, lambda: f"{state}, not {harness.states(launch)}")


def succeed(harness, runner, launch):
    """Close the runner, and give the run to a new one. Gives that one and its events."""
    runner.close()
    successor = harness.runner(events := Events())
    successor.ensure(launch)
    return successor, events


def death(harness, events, launch, count=1):
    """The news of a death that nobody asked for."""
    if harness.restarts_itself:
        return events.wait(Crashed, launch, count)
    ended = events.wait(Exited, launch, count)
    assert not ended.requested
    return ended


def freeze(harness, runner, launch):
    if not harness.can_freeze:
        pytest.skip("this runner cannot freeze")
    runner.set_frozen(launch, True)
    wait_until(harness, launch, "frozen")


@pytest.mark.parametrize("code", [0, 3])
def test_a_run_starts_and_exits_with_its_code(harness, launch, events, code):
    if code == 0 and not harness.can_finish:
        pytest.skip("it is restarted, and nothing is told")
    harness.exit(launch, code)
    ended = death(harness, events, launch) if code else events.exited(launch)
    assert ended.exit == Exit(code)
    assert isinstance(ended, Crashed) or not ended.requested
    assert ended.agent_id == launch.agent_id
    assert ended.at >= events.started(launch).at
    assert [type(event) for event in events] == [Started, type(ended)]


def test_a_kill_is_a_crash_that_leaves_no_descendant(harness, launch, events):
    harness.kill(launch)
    assert death(harness, events, launch).exit == Exit(signal=9)
    assert harness.states(launch) == {"gone"}


def test_ensure_again_repeats_the_news_and_starts_nothing(harness, runner, launch, events):
    runner.ensure(launch)
    assert events.wait(Started, launch, 2) == events.started(launch)
    runner.stop(launch) if harness.restarts_itself else harness.exit(launch, 3)
    ended = events.exited(launch)
    runner.ensure(launch)
    assert events.wait(Exited, launch, 2) == ended
    assert harness.states(launch) == {"gone"}


def test_close_leaves_it_running_for_a_successor_to_adopt(harness, runner, launch, events):
    _, later = succeed(harness, runner, launch)
    assert later.started(launch) == events.started(launch)
    assert harness.states(launch) == {"alive"}
    harness.exit(launch, 3)
    assert death(harness, later, launch).exit == Exit(3)
    assert not events.of(Exited | Crashed, launch)


def test_an_exit_missed_while_away_is_reported(harness, runner, launch):
    runner.close()
    harness.say(launch, "last words\n")
    harness.exit(launch, 3)
    ended = death(harness, succeed(harness, runner, launch)[1], launch)
    assert ended.exit == Exit(3)
    assert ended.log_tail == "last words"
    assert harness.states(launch) == {"gone"}


def test_a_late_stop_does_not_excuse_a_missed_crash(harness, runner, launch, events):
    runner.close()
    harness.kill(launch)
    harness.runner(events).stop(launch)
    assert death(harness, events, launch).exit == Exit(signal=9)


def test_an_exit_is_repeated_until_forgotten(harness, runner, launch, events, tmp_path):
    harness.say(launch, "mine\n")
    harness.exit(launch, 3)
    ended = death(harness, events, launch)
    launch.log.write_text("a later run\n")
    successor, later = succeed(harness, runner, launch)
    assert death(harness, later, launch) == ended
    for _ in range(2):
        successor.forget(launch.agent_id, launch.run_id)
        wait_for(lambda: not list((tmp_path / "runs").iterdir()))


def test_a_run_stopped_before_it_began_never_begins(harness, runner, events):
    runner.stop(launch := harness.launch())
    assert events.exited(launch).requested
    assert succeed(harness, runner, launch)[1].exited(launch) == events.exited(launch)
    assert not harness.states(launch)


def test_stop_ends_it_with_its_descendants(harness, runner, launch, events):
    runner.stop(launch)
    runner.stop(launch)
    assert events.exited(launch).requested
    assert events.exited(launch).exit == Exit(signal=15)
    assert harness.states(launch) == {"gone"}


def test_stop_thaws_it_so_that_it_can_take_the_signal(harness, runner, launch, events):
    freeze(harness, runner, launch)
    runner.stop(launch)
    assert events.exited(launch).exit == Exit(signal=15)
    assert harness.states(launch) == {"gone"}


def test_a_freeze_outlasts_the_runner_and_a_successor_thaws_it(harness, runner, launch):
    freeze(harness, runner, launch)
    successor, later = succeed(harness, runner, launch)
    later.started(launch)
    assert harness.states(launch) == {"frozen"}
    successor.set_frozen(launch, False)
    wait_until(harness, launch, "alive")


def test_the_death_of_a_frozen_run_is_seen(harness, runner, launch, events):
    freeze(harness, runner, launch)
    harness.kill(launch)
    assert events.exited(launch).exit == Exit(signal=9)
    assert harness.states(launch) == {"gone"}


def test_the_log_has_every_run_and_the_tail_this_runs_last_hundred_lines(harness, runner, launch, events):
    many = "".join(f"{n}\n" for n in range(150))
    harness.say(launch, many)
    wait_for(lambda: launch.log.exists() and launch.log.read_text() == many)
    harness.exit(launch, 1)
    assert death(harness, events, launch).log_tail.split("\n") == [str(n) for n in range(50, 150)]
    second, count = (launch, 2) if harness.restarts_itself else (harness.launch(), 1)
    harness.restart() if harness.restarts_itself else runner.ensure(second)
    events.wait(Started, second, count)
    harness.say(second, "第二")
    harness.exit(second, 1)
    assert death(harness, events, second, count).log_tail == "第二"
    assert launch.log.read_text().removesuffix("\n") == many + "第二"


def test_an_unexpected_error_in_a_start_is_a_failure(harness, runner, events, monkeypatch):
    def unavailable(*_):
        raise NotImplementedError("unavailable on this platform")

    with monkeypatch.context() as patch:
        patch.setattr(*harness.starter, unavailable)
        runner.ensure(launch := harness.launch())
        diagnosis = events.wait(StartFailed, launch).diagnosis
    assert diagnosis.evidence == "NotImplementedError: unavailable on this platform"
    assert diagnosis.fixes
    assert not harness.states(launch)
