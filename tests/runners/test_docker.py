import os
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
from tests.runners.real_engine import RealEngine
from tests.support.docker_engine import StandInEngine
from tests.support.waiting import wait_for

REAL = os.environ.get("AGENT_CONSOLE_TEST_DOCKER")
QUICK = Timing(stop_grace=0.25, restart_grace=0.35, retry=0.02)
stand_in_only = pytest.mark.parametrize("engine", ["stand-in"], indirect=True)


@pytest.fixture(params=["stand-in", *(["real"] if REAL else [])])
def engine(request):
    with RealEngine(REAL) if request.param == "real" else StandInEngine() as engine:
        yield engine


class Host:
    def __init__(self, folder, engine, events):
        self.folder, self.engine, self.events, self.runners = folder, engine, events, []

    def runner(self, sink, **options):
        options.setdefault("timing", Timing() if isinstance(self.engine, RealEngine) else QUICK)
        self.runners.append(DockerRunner(self.folder / "runs", sink, self.engine.host, **options))
        return self.runners[-1]

    def launch(self, name, run_id="run-1"):
        return Launch("alpha", run_id, self.folder / "alpha.log", timedelta(seconds=1), container=name)

    def running(self, options=None, **settings):
        launch = self.launch(self.engine.create("alpha", **settings))
        runner = self.runner(self.events, **options or {})
        runner.ensure(launch)
        self.events.started(launch)
        return runner, launch, launch.container


@pytest.fixture
def host(tmp_path, engine, events):
    host = Host(tmp_path, engine, events)
    yield host
    for runner in host.runners:
        runner.close()


def logged(launch, text):
    wait_for(lambda: launch.log.exists() and launch.log.read_bytes() == text.encode(), repr(text), 10)


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize(
    ("deed", "expected", "requested"),
    [
        (("exit", 3), Exit(3), False),
        (("kill",), Exit(signal=9), False),
        (("remove",), Exit(signal=9), False),
        (("stop",), Exit(signal=15), True),
    ],
)
def test_each_ending_is_told_apart(host, engine, events, watched, deed, expected, requested):
    runner, launch, name = host.running()
    if not watched:
        runner.close()
    getattr(engine, deed[0])(name, *deed[1:])
    if not watched:
        host.runner(events).ensure(launch)
    ended = events.exited(launch)
    assert (ended.exit, ended.requested) == (expected, requested)
    assert [type(event) for event in events] == [Started, Exited]


@pytest.mark.parametrize("stop_before_die", [True, False])
def test_a_stop_that_times_out_is_no_kill(host, engine, events, stop_before_die):
    engine.stop_before_die = stop_before_die
    _, launch, name = host.running(ignores_sigterm=True)
    engine.stop(name)
    assert (events.exited(launch).exit, events.exited(launch).requested) == (Exit(signal=9), True)


@pytest.mark.parametrize("stop_before_die", [True, False])
def test_a_restart_or_a_handled_signal_ends_nothing(host, engine, events, stop_before_die):
    engine.stop_before_die = stop_before_die
    _, launch, name = host.running()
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
    runner, launch, name = host.running()
    runner.close()
    engine.write_log(name, "mine\n")
    engine.exit(name, 3)
    engine.start(name)
    engine.write_log(name, "next\n")
    runner = host.runner(events)
    runner.ensure(launch)
    assert (events.exited(launch).exit, events.exited(launch).log_tail) == (Exit(3), "mine")
    runner.ensure(following := host.launch(name, "run-2"))
    events.started(following)
    logged(launch, "mine\nnext\n")


@stand_in_only
@pytest.mark.parametrize(("code", "expected"), [(137, Exit(signal=9, out_of_memory=True)), (0, Exit(0))])
def test_out_of_memory_is_named(host, engine, events, code, expected):
    _, launch, name = host.running()
    engine.oom(name, code)
    assert events.exited(launch).exit == expected


def test_an_exit_is_repeated_until_forgotten(host, engine, events):
    _, launch, name = host.running()
    engine.exit(name, 3)
    ended = events.exited(launch)
    runner = host.runner(later := Events())
    runner.ensure(launch)
    assert later.exited(launch) == ended and engine.status(name) == "exited"
    runner.forget("alpha", launch.run_id)
    assert not list((host.folder / "runs").iterdir())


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


def test_adopt_freeze_thaw_and_stop(host, engine, events):
    launch = host.launch(name := engine.create("alpha"))
    engine.start(name)
    for frozen, status in [(True, "paused"), (False, "running"), (True, "paused")]:
        for earlier in host.runners:
            earlier.close()
        runner = host.runner(events)
        runner.ensure(launch)
        runner.set_frozen(launch, frozen)
        wait_for(lambda status=status: engine.status(name) == status)
    runner.stop(launch)
    assert events.exited(launch).requested and engine.status(name) == "exited"
    assert len({event.at for event in events.of(Started, launch)}) == 1


def test_a_run_stopped_before_it_began_never_begins(host, engine, events):
    launch = host.launch(engine.create("alpha"))
    host.runner(events).stop(launch)
    assert events.exited(launch).requested
    host.runner(later := Events()).ensure(launch)
    assert later.exited(launch).requested and engine.status(launch.container) == "created"


@pytest.mark.parametrize(
    ("settings", "words"), [({"restart_policy": "always"}, "--restart=no"), ({"auto_remove": True}, "--rm")]
)
def test_settings_that_fight_us_are_caveats(host, events, settings, words):
    _, launch, _ = host.running(**settings)
    assert words in events.started(launch).caveat


def test_a_missing_container_or_program_is_diagnosed(host, engine, events):
    runner = host.runner(events)
    names = {
        "No such container": "agent-console-test-absent",
        "not found": engine.create("a", missing_program=True),
    }
    for evidence, name in names.items():
        runner.ensure(launch := host.launch(name, name))
        diagnosis = events.wait(StartFailed, launch).diagnosis
        assert diagnosis.category == "config" and evidence in diagnosis.evidence and diagnosis.fixes


@pytest.mark.parametrize("tty", [False, True])
def test_output_is_copied_once_and_the_tail_is_this_runs(host, engine, events, tty):
    runner, launch, name = host.running(tty=tty)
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
    runner.ensure(second := host.launch(name, "run-2"))
    events.started(second)
    engine.write_log(name, "second")
    engine.exit(name, 1)
    assert events.exited(second).log_tail == "second"
    logged(launch, "第一\n" + many + "second")


def test_the_copy_is_capped(host, engine):
    _, launch, name = host.running({"log_cap": 10})
    for line in ("a long first line\n", "second\n"):
        engine.write_log(name, line)
        logged(launch, line)
    assert launch.log.with_name("alpha.log.1").read_text() == "irst line\n"


@stand_in_only
def test_a_lost_engine_is_reported_and_so_is_what_happened_meanwhile(host, engine, events):
    _, launch, name = host.running()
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
    _, launch, name = host.running({"timing": Timing(stop_grace=0, inspect=0.05)})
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
    launch = Launch("alpha", "run-1", tmp_path / "log", timedelta(), container="alpha")
    DockerRunner(tmp_path, events, address).ensure(launch)
    assert words in events.wait(StartFailed, launch).diagnosis.evidence
    with pytest.raises(UserError, match="only a local socket"):
        inspect_for_doctor(address, "alpha")
