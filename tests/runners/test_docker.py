from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from console.runners.docker.engine import Engine
from console.runners.docker.meter import ContainerMeter
from console.runners.docker.run import Timing
from console.runners.docker.runner import ContainerFacts, DockerRunner, inspect_for_doctor
from console.runners.protocol import Exited, Launch, Lost, Started, StartFailed, Unwell
from store.errors import UserError
from store.records.agents import Run, RunnerSpec
from store.records.diagnosis import Exit
from tests.runners.events import Events
from tests.runners.harnesses import containers
from tests.runners.real_engine import real_docker
from tests.support.docker_engine import StandInEngine
from tests.support.fleet import T0
from tests.support.waiting import wait_for

stand_in_only = pytest.mark.parametrize("host", ["stand-in"], indirect=True)
real_only = pytest.mark.parametrize("host", [pytest.param("real", marks=real_docker)], indirect=True)


@pytest.fixture(params=["stand-in", pytest.param("real", marks=real_docker)])
def host(request, tmp_path):
    with containers(tmp_path, real=request.param == "real") as harness:
        yield harness


@pytest.fixture
def engine(host):
    return host.engine


def running(host, events, *flags, options=None, **settings):
    launch = host.launch(host.engine.create("alpha", *flags, **settings))
    runner = host.runner(events, **options or {})
    runner.ensure(launch)
    events.started(launch)
    if "script" not in settings:
        host.engine.wait_ready("alpha")
    return runner, launch, launch.settings["container"]


def logged(launch, text):
    wait_for(lambda: launch.log.exists() and launch.log.read_bytes() == text.encode(), repr(text), 10)


@pytest.mark.parametrize("watched", [True, False])
def test_a_docker_stop_is_a_request(host, engine, events, watched):
    runner, launch, name = running(host, events)
    if not watched:
        runner.close()
    engine.stop(name)
    if not watched:
        host.runner(events).ensure(launch)
    ended = events.exited(launch)
    assert ended.exit == Exit(signal=15)
    assert ended.requested
    assert ended.interrupted is None
    assert [type(event) for event in events] == [Started, Exited]


@real_only
@pytest.mark.parametrize("watched", [True, False])
def test_a_removal_is_a_crash(host, engine, events, watched):
    runner, launch, name = running(host, events)
    if not watched:
        runner.close()
    engine.cli("rm", "--force", name)
    if not watched:
        host.runner(events).ensure(launch)
    ended = events.exited(launch)
    assert ended.exit == Exit(signal=9)
    assert not ended.requested
    assert ended.interrupted is None


@real_only
def test_a_stop_that_times_out_is_no_kill(host, engine, events):
    _, launch, name = running(host, events, on_sigterm="")
    engine.stop(name)
    assert events.exited(launch).exit == Exit(signal=9)
    assert events.exited(launch).requested


@real_only
@pytest.mark.parametrize(("name", "expected"), [("SIGINT", Exit(42)), ("SIGHUP", Exit(signal=9))])
def test_our_stop_sends_the_stop_signal_and_then_kills(host, events, name, expected):
    runner, launch, _ = running(host, events)
    runner.close()
    host.runner(events).stop(replace(launch, stop_signal=name))
    assert events.exited(launch).exit == expected
    assert events.exited(launch).requested


@real_only
def test_a_restart_or_a_handled_signal_ends_nothing(host, engine, events):
    _, launch, name = running(host, events)
    engine.write_log(name, "one\n")
    engine.cli("kill", "--signal=HUP", name)
    engine.cli("restart", name)
    assert events.wait(Started, launch, 2).at > events.started(launch).at
    engine.write_log(name, "two\n")
    engine.exit(name, 4)
    ended = events.exited(launch)
    assert ended.exit == Exit(4)
    assert not ended.requested
    assert ended.log_tail == "one\ntwo"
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


@real_only
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("exec tail /dev/zero", Exit(signal=9, out_of_memory=True)),
        ("tail /dev/zero; exit 0", Exit(0)),
        ("tail /dev/zero; exit 1", Exit(1)),
    ],
)
def test_out_of_memory_is_named_only_if_the_agent_died_of_it(host, events, script, expected):
    _, launch, _ = running(host, events, "--memory=16m", "--memory-swap=16m", script=script)
    assert events.exited(launch).exit == expected


@real_only
@pytest.mark.parametrize("flags", [(), ("--tty",)])
def test_each_run_that_dies_at_once_keeps_its_own_lines(host, engine, events, flags):
    engine.create("alpha", *flags, script="echo >>/n; echo run $(wc -l </n); printf 'no key'; exit 1")
    runner = host.runner(events)
    for number in range(1, 9):
        runner.ensure(launch := host.launch("alpha"))
        assert events.exited(launch).log_tail == f"run {number}\nno key"
    logged(launch, "".join(f"run {number}\nno key" for number in range(1, 9)))


@real_only
def test_a_long_terminal_line_has_no_stamps_in_it(host, engine, events):
    _, launch, name = running(host, events, "--tty")
    engine.write_log(name, "x" * 40_000)
    logged(launch, "x" * 32_768)  # Docker keeps the rest until the line ends
    engine.write_log(name, "\n")
    engine.exit(name, 1)
    assert events.exited(launch).log_tail == "x" * 40_000
    logged(launch, "x" * 40_000 + "\n")


@real_only
def test_a_pause_by_another_is_told_and_left_alone(host, engine, events):
    runner, launch, name = running(host, events)
    runner.set_frozen(launch, False)
    engine.cli("pause", name)
    assert "paused" in events.wait(Unwell, launch).diagnosis.cause
    runner.close()
    (runner := host.runner(events)).ensure(launch)
    runner.set_frozen(launch, False)
    events.wait(Unwell, launch, 2)
    engine.cli("unpause", name)  # which fails unless it is still paused
    wait_for(lambda: isinstance(events[-1], Started))


def test_our_own_pause_is_no_ailment(host, engine, events):
    runner, launch, name = running(host, events)
    for frozen, status in ((True, "paused"), (False, "running")):
        runner.set_frozen(launch, frozen)
        wait_for(lambda status=status: engine.status(name) == status)
    engine.exit(name, 0)
    events.exited(launch)
    assert not events.of(Unwell, launch)


@real_only
def test_cpu_and_memory_come_from_the_engine(host, engine, events):
    script = "x=$(head -c 20000000 /dev/zero | tr '\\0' x); while :; do usleep 1000; done"
    running(host, events, script=script)
    engine.create("idle")
    runs = [
        Run(name, "", T0, RunnerSpec("docker", (("container", name),))) for name in ("alpha", "idle", "none")
    ]
    meter = ContainerMeter(engine.host)
    wait_for(lambda: 20e6 < meter.read(runs)["alpha"].memory_bytes < 100e6)
    first = meter.read(runs)
    assert set(first) == {"alpha"}
    wait_for(lambda: meter.read(runs)["alpha"].cpu_seconds > first["alpha"].cpu_seconds)
    assert ContainerMeter(f"{engine.host}.absent").read(runs) == {}


def test_a_start_by_another_is_noticed_and_adopted_even_when_over(host, engine, events):
    launch, sightings = host.launch(), []
    runner = host.runner(events)
    runner.watch("alpha", launch.settings, lambda: sightings.append(True))
    engine.start("alpha")
    wait_for(lambda: sightings)
    engine.exit("alpha", 6)
    runner.ensure(replace(launch, began_outside=True))
    assert events.exited(launch).exit == Exit(6)
    assert engine.status("alpha") == "exited"


@real_only
@pytest.mark.parametrize("carried_out", [True, False])
def test_a_monitor_that_dies_while_starting_leaves_one_start(host, engine, events, monkeypatch, carried_out):
    launch, first = host.launch(engine.create("alpha", script="echo began; exit 5")), host.runner(Events())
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
    assert events.exited(launch).exit == Exit(5)
    assert engine.cli("logs", "alpha") == "began"


@real_only
def test_a_container_that_removes_itself_at_once_still_has_its_exit(host, engine, events):
    launch = host.launch(engine.create("alpha", "--rm", script="exit 5"))
    host.runner(events).ensure(launch)
    assert events.exited(launch).exit == Exit(5)


def test_a_container_that_already_runs_is_adopted(host, engine, events):
    launch = host.launch()
    engine.start(launch.settings["container"])
    host.say(launch, "before any monitor\n")
    host.runner(events).ensure(launch)
    events.started(launch)
    logged(launch, "before any monitor\n")


@real_only
@pytest.mark.parametrize(("flag", "words"), [("--restart=always", "--restart=no"), ("--rm", "--rm")])
def test_settings_that_fight_us_are_caveats(host, events, flag, words):
    _, launch, _ = running(host, events, flag)
    assert words in events.started(launch).caveat


@real_only
def test_a_missing_container_program_or_user_is_diagnosed(host, engine, events):
    runner = host.runner(events)
    names = {
        "No such container": "agent-console-test-absent",
        "not found": engine.create("aa", "--entrypoint=no-such-program"),
        "unable to find user": engine.create("bb", "--user=nobody-here"),
    }
    for evidence, name in names.items():
        runner.ensure(launch := host.launch(name))
        diagnosis = events.wait(StartFailed, launch).diagnosis
        assert diagnosis.category == "config"
        assert evidence in diagnosis.evidence
        assert diagnosis.fixes


@pytest.mark.parametrize(
    ("host", "flags"),
    [("stand-in", ()), *(pytest.param("real", flags, marks=real_docker) for flags in ((), ("--tty",)))],
    indirect=["host"],
)
def test_output_is_copied_once_and_the_tail_is_this_runs(host, engine, events, flags):
    runner, launch, name = running(host, events, *flags)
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
    _, launch, name = running(host, events, options={"log_cap": 10})
    for line in ("a long first line\n", "second\n"):
        engine.write_log(name, line)
        logged(launch, line)
    assert launch.log.with_name("alpha.log.1").read_text() == "irst line\n"


@pytest.mark.parametrize("code", [0, 7])
def test_a_lost_engine_is_reported_and_so_is_what_happened_meanwhile(host, engine, events, code):
    engine.use_live_restore()
    _, launch, name = running(host, events)
    engine.go_away()
    assert "Docker" in events.wait(Lost, launch).why
    engine.come_back()
    assert events.wait(Started, launch, 2) == events.started(launch)
    engine.go_away()
    events.wait(Lost, launch, 2)
    engine.exit(name, code)
    engine.come_back()
    assert events.exited(launch).exit == Exit(code)
    assert events.exited(launch).interrupted is None
    assert [type(event) for event in events] == [Started, Lost, Started, Lost, Exited]


def test_a_run_waits_for_an_absent_engine(host, engine, events):
    launch = host.launch()
    engine.go_away()
    host.runner(events).ensure(launch)
    assert engine.path in events.wait(Lost, launch).why
    engine.come_back()
    assert events.started(launch).caveat is None


@stand_in_only
def test_the_timer_finds_a_death_whose_events_were_dropped(host, engine, events):
    _, launch, name = running(host, events, options={"timing": Timing(stop_grace=0, inspect=0.05)})
    engine.drops_events = True
    engine.exit(name, 2)
    assert events.exited(launch).exit == Exit(2)


def test_facts_for_the_doctor(engine, tmp_path):
    engine.create("alpha", restart_policy="always", mounts={tmp_path / "a": True, tmp_path / "b": False})
    assert inspect_for_doctor(engine.host, "alpha") == ContainerFacts("always", False, (tmp_path / "a",))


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
