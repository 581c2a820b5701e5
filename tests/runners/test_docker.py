from datetime import timedelta
from pathlib import Path

import pytest

from console.runners.docker.engine import Engine
from console.runners.docker.run import Timing
from console.runners.docker.runner import ContainerFacts, DockerRunner, inspect_for_doctor
from console.runners.protocol import Exited, Launch, Lost, Started, StartFailed
from store.errors import UserError
from store.records.diagnosis import Exit
from tests.runners.events import Events
from tests.runners.harnesses import REAL_DOCKER, containers
from tests.support.docker_engine import StandInEngine
from tests.support.waiting import wait_for

stand_in_only = pytest.mark.parametrize("host", ["stand-in"], indirect=True)


@pytest.fixture(params=["stand-in", "real"] if REAL_DOCKER else ["stand-in"])
def host(request, tmp_path):
    with containers(tmp_path, real=request.param == "real") as harness:
        yield harness


@pytest.fixture
def engine(host):
    return host.engine


def running(host, events, options=None, **settings):
    launch = host.launch(host.engine.create("alpha", **settings))
    runner = host.runner(events, **options or {})
    runner.ensure(launch)
    events.started(launch)
    return runner, launch, launch.settings["container"]


def logged(launch, text):
    wait_for(lambda: launch.log.exists() and launch.log.read_bytes() == text.encode(), repr(text), 10)


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize(
    ("deed", "expected", "requested"),
    [
        ("remove", Exit(signal=9), False),
        ("stop", Exit(signal=15), True),
    ],
)
def test_a_removal_is_a_crash_and_a_docker_stop_is_not(
    host, engine, events, watched, deed, expected, requested
):
    runner, launch, name = running(host, events)
    if not watched:
        runner.close()
    getattr(engine, deed)(name)
    if not watched:
        host.runner(events).ensure(launch)
    ended = events.exited(launch)
    assert ended.exit == expected
    assert ended.requested == requested
    assert [type(event) for event in events] == [Started, Exited]


@pytest.mark.parametrize("stop_before_die", [True, False])
def test_a_stop_that_times_out_is_no_kill(host, engine, events, stop_before_die):
    engine.stop_before_die = stop_before_die
    _, launch, name = running(host, events, ignores_sigterm=True)
    engine.stop(name)
    assert (events.exited(launch).exit, events.exited(launch).requested) == (Exit(signal=9), True)


@pytest.mark.parametrize("stop_before_die", [True, False])
def test_a_restart_or_a_handled_signal_ends_nothing(host, engine, events, stop_before_die):
    engine.stop_before_die = stop_before_die
    _, launch, name = running(host, events)
    engine.write_log(name, "one\n")
    engine.hang_up(name)
    engine.restart(name)
    assert events.wait(Started, launch, 2).at > events.started(launch).at
    engine.write_log(name, "two\n")
    engine.exit(name, 4)
    ended = events.exited(launch)
    assert (ended.exit, ended.requested, ended.log_tail) == (Exit(4), False, "one\ntwo")
    logged(launch, "one\ntwo\n")


def test_a_crash_counts_though_another_restarted_it(host, engine, events):
    runner, launch, name = running(host, events)
    runner.close()
    engine.write_log(name, "mine\n")
    engine.exit(name, 3)
    engine.start(name)
    engine.write_log(name, "next\n")
    runner = host.runner(events)
    runner.ensure(launch)
    assert (events.exited(launch).exit, events.exited(launch).log_tail) == (Exit(3), "mine")
    runner.ensure(following := host.launch(name))
    events.started(following)
    logged(launch, "mine\nnext\n")


@stand_in_only
@pytest.mark.parametrize(("code", "expected"), [(137, Exit(signal=9, out_of_memory=True)), (0, Exit(0))])
def test_out_of_memory_is_named(host, engine, events, code, expected):
    _, launch, name = running(host, events)
    engine.oom(name, code)
    assert events.exited(launch).exit == expected


@stand_in_only
@pytest.mark.parametrize("carried_out", [True, False])
def test_a_monitor_that_dies_while_starting_leaves_one_start(host, engine, events, monkeypatch, carried_out):
    launch, first = host.launch(engine.create("alpha", exits_at_once=5)), host.runner(Events())
    died, act = [], Engine.act

    def die(*arguments, **options):
        if carried_out:
            act(*arguments, **options)
        first.close()
        died.append(True)

    with monkeypatch.context() as patch:
        patch.setattr(Engine, "act", die)
        first.ensure(launch)
        wait_for(lambda: died)
    host.runner(events).ensure(launch)
    assert (events.exited(launch).exit, engine.starts("alpha")) == (Exit(5), 1)


@stand_in_only
def test_a_container_that_removes_itself_at_once_still_has_its_exit(host, engine, events):
    launch = host.launch(engine.create("alpha", exits_at_once=5, auto_remove=True))
    host.runner(events).ensure(launch)
    assert events.exited(launch).exit == Exit(5)


def test_a_container_that_already_runs_is_adopted(host, engine, events):
    launch = host.launch()
    engine.start(launch.settings["container"])
    host.say(launch, "before any monitor\n")
    host.runner(events).ensure(launch)
    events.started(launch)
    logged(launch, "before any monitor\n")


@pytest.mark.parametrize(
    ("settings", "words"), [({"restart_policy": "always"}, "--restart=no"), ({"auto_remove": True}, "--rm")]
)
def test_settings_that_fight_us_are_caveats(host, events, settings, words):
    _, launch, _ = running(host, events, **settings)
    assert words in events.started(launch).caveat


def test_a_missing_container_or_program_is_diagnosed(host, engine, events):
    runner = host.runner(events)
    names = {
        "No such container": "agent-console-test-absent",
        "not found": engine.create("a", missing_program=True),
    }
    for evidence, name in names.items():
        runner.ensure(launch := host.launch(name))
        diagnosis = events.wait(StartFailed, launch).diagnosis
        assert diagnosis.category == "config" and evidence in diagnosis.evidence and diagnosis.fixes


@pytest.mark.parametrize("tty", [False, True])
def test_output_is_copied_once_and_the_tail_is_this_runs(host, engine, events, tty):
    runner, launch, name = running(host, events, tty=tty)
    engine.write_log(name, "第一\n")
    logged(launch, "第一\n")
    wait_for(lambda: [path for path in (host.folder / "runs").glob("*.copied") if path.read_text()])
    runner.close()
    many = "".join(f"{n}\n" for n in range(150))
    engine.write_log(name, many)
    runner = host.runner(events)
    runner.ensure(launch)
    logged(launch, "第一\n" + many)
    engine.exit(name, 1)
    assert events.exited(launch).log_tail.split("\n") == [str(n) for n in range(50, 150)]
    runner.ensure(second := host.launch(name))
    events.started(second)
    engine.write_log(name, "second")
    engine.exit(name, 1)
    assert events.exited(second).log_tail == "second"
    logged(launch, "第一\n" + many + "second")


def test_the_copy_is_capped(host, engine, events):
    _, launch, name = running(host, events, {"log_cap": 10})
    for line in ("a long first line\n", "second\n"):
        engine.write_log(name, line)
        logged(launch, line)
    assert launch.log.with_name("alpha.log.1").read_text() == "irst line\n"


@stand_in_only
def test_a_lost_engine_is_reported_and_so_is_what_happened_meanwhile(host, engine, events):
    _, launch, name = running(host, events)
    engine.go_away()
    assert "Docker" in events.wait(Lost, launch).why
    engine.come_back()
    assert events.wait(Started, launch, 2) == events.started(launch)
    engine.go_away()
    events.wait(Lost, launch, 2)
    engine.exit(name, 7)
    engine.go_away(forget_events=True)
    engine.come_back()
    assert events.exited(launch).exit == Exit(7)
    assert [type(event) for event in events] == [Started, Lost, Started, Lost, Exited]


@stand_in_only
def test_a_run_waits_for_an_absent_engine(host, engine, events):
    engine.go_away()
    host.runner(events).ensure(launch := host.launch(engine.create("alpha")))
    assert engine.path in events.wait(Lost, launch).why
    engine.come_back()
    assert events.started(launch).caveat is None


@stand_in_only
def test_the_timer_finds_a_death_whose_events_were_dropped(host, engine, events):
    _, launch, name = running(host, events, {"timing": Timing(stop_grace=0, inspect=0.05)})
    engine.drops_events = True
    engine.exit(name, 2)
    assert events.exited(launch).exit == Exit(2)


@pytest.mark.parametrize("version", ["1.40", "1.56", "1.70"])
def test_facts_for_the_doctor_from_any_version(version):
    with StandInEngine(version) as engine:
        engine.create("alpha", restart_policy="always", mounts={"/srv/a": True, "/srv/b": False})
        assert inspect_for_doctor(engine.host, "alpha") == ContainerFacts("always", False, (Path("/srv/a"),))
        with pytest.raises(UserError, match="no container"):
            inspect_for_doctor(engine.host, "../beta")
        engine.go_away()
        with pytest.raises(UserError, match="does not answer"):
            inspect_for_doctor(engine.host, "alpha")


@pytest.mark.parametrize(
    ("address", "words"), [("ssh://me@engine.invalid", "ssh://"), ("desktop", "context")]
)
def test_only_a_local_socket_is_accepted(tmp_path, events, address, words):
    launch = Launch("alpha", "run-1", tmp_path / "log", timedelta(), settings={"container": "alpha"})
    DockerRunner(tmp_path, events, address).ensure(launch)
    assert words in events.wait(StartFailed, launch).diagnosis.evidence
    with pytest.raises(UserError, match="only a local socket"):
        inspect_for_doctor(address, "alpha")
