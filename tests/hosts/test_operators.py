"""Several Unix users in one workspace. Only root can become them."""

import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.monitor.agents import QUICK, agent
from tests.support.fleet import CommandLineFleet, Ran
from tests.support.waiting import wait_for

pytestmark = pytest.mark.needs_root

ANN, BOB, VIEWER, STRANGER, OPERATORS = 61_001, 61_002, 61_003, 61_004, 61_000
FOLLOWER = """if True:
    import sys
    from pathlib import Path
    from console.ui.live import LiveView
    from console.workspace.options import Options

    def show(update):
        for name, view in update.agents.items():
            print(name, view and view.state, flush=True)

    LiveView(Options(Path(sys.argv[1]))).start(show, lambda error: print("failed:", error, flush=True))
    sys.stdin.read()
"""


def as_user(uid, umask=0o022):
    groups = [] if uid == STRANGER else [OPERATORS]
    env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "DOCKER_HOST": os.environ.get("DOCKER_HOST", "")}
    return {"user": uid, "group": uid, "extra_groups": groups, "umask": umask, "cwd": "/", "env": env}


@pytest.fixture(scope="module")
def commons():
    """A folder that all can enter, and in it a Python that all can run, with our packages."""
    version = "python{}.{}".format(*sys.version_info)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for base in filter(None, (sys.executable, shutil.which(version, path=os.defpath))):
            shutil.rmtree(folder / "env", ignore_errors=True)
            subprocess.run([base, "-m", "venv", "--without-pip", folder / "env"], check=True, umask=0o022)
            link = folder / "env/lib" / version / "site-packages/project.pth"
            link.write_text(f"{Path(__file__).parents[2]}\n{sysconfig.get_path('purelib')}\n")
            link.chmod(0o644)
            probe = [folder / "env/bin/python", "-c", "import console.workspace.options, psutil"]
            try:
                subprocess.run(probe, check=True, capture_output=True, **as_user(ANN))
            except (OSError, subprocess.CalledProcessError):
                continue
            yield folder
            return
    pytest.skip("other users can read no Python with this project's packages")


class User(CommandLineFleet):
    def __init__(self, root, uid, umask=0o022):
        super().__init__(root)
        self.python, self.identity = root.parent / "env/bin/python", as_user(uid, umask)

    def spawn(self, *arguments, env=None, **options):
        command = [self.python, "-I", "-m", "console", "-C", self.root, *arguments]
        return subprocess.Popen(command, **self.identity, **options)

    def run(self, *arguments):
        process = self.spawn(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        out, err = process.communicate()
        return Ran(process.returncode, out, err)


@pytest.fixture
def shared(commons):
    fleet = CommandLineFleet(tempfile.mkdtemp(dir=commons))
    os.chown(fleet.root, ANN, OPERATORS)
    fleet.root.chmod(0o775)
    yield fleet
    fleet.close()


def configure(fleet, text):
    fleet.configure(text)
    (fleet.root / "agent-console.toml").chmod(0o644)


@pytest.mark.parametrize("umask", [0o022, 0o077], ids=oct)
@pytest.mark.parametrize("mode", [0o2770, 0o770], ids=oct)
def test_one_operator_acts_on_the_monitor_of_another(shared, mode, umask):
    shared.root.chmod(mode)
    ann, bob = (User(shared.root, uid, umask) for uid in (ANN, BOB))
    command = "['sh', '-c', 'test -e key && exec sleep 600; echo no key; exit 1']"
    configure(shared, QUICK + "crash_limit = 1\n" + agent("keyless", command))
    shared.monitors.append(monitor := ann.spawn("monitor", stderr=subprocess.DEVNULL))
    wait_for(lambda: list(shared.root.glob("decisions/incidents/INCIDENT-*")), shared.monitor_log)

    shared.write("key", "")
    bob.ok("resume", "keyless")
    bob.ok("monitor", "reload")
    bob.ok("monitor", "stop", "--agents")
    assert monitor.wait() == 0
    assert [decision["action"] for decision in bob.list("monitor", "--once")] == ["started"]
    seen = [event["actor"] for event in shared.list("--read-only", "events") if "resume" in event["kind"]]
    assert f"uid {BOB}" in seen
    assert shared.list("--read-only", "show", "keyless")["crashes"] == 0
    private = [
        path
        for path in shared.root.glob("[.dt]*/**/*")
        if path.name != "reserve" and not (path.stat().st_gid == OPERATORS and path.stat().st_mode & 0o040)
    ]
    assert private == []


def test_a_user_who_may_only_read_follows_changes_and_cannot_act(shared):
    shared.root.chmod(0o751)
    ann, viewer = User(shared.root, ANN, 0o077), User(shared.root, VIEWER)
    configure(shared, QUICK + agent("steady"))
    ann.run("status")
    shown = shared.root.with_suffix(".out")

    def sees(line):
        wait_for(lambda: line in shown.read_text(), lambda: f"{line} in {shown.read_text()}")

    command = [viewer.python, "-c", FOLLOWER, shared.root]
    with (
        shown.open("w") as out,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=out, **viewer.identity),
    ):
        sees("steady ")
        ann.ok("checkin", "--agent", "early", "--state", "idle")
        sees("early idle")
        shared.monitors.append(monitor := ann.spawn("monitor", stderr=subprocess.DEVNULL))
        sees("steady working")
        assert viewer.states() == {"early": "idle", "steady": "working"}
        refused = viewer.run("stop", "steady")
        assert (refused.code, "read-only" in refused.err) == (1, True)
        ann.ok("monitor", "stop", "--agents")
        monitor.wait()
        sees("steady stopped")
        assert viewer.states()["steady"] == "stopped"
    assert "failed" not in shown.read_text()
    assert VIEWER not in {path.stat().st_uid for path in shared.root.rglob("*")}


def readable_by(uid, folder):
    """The files under the folder that this user can open, even knowing their names."""
    paths = [str(path) for path in folder.rglob("*") if path.is_file() and path.name != "reserve"]
    script = 'for path; do test -r "$path" && echo "$path"; done'
    ran = subprocess.run(["sh", "-c", script, "-", *paths], capture_output=True, text=True, **as_user(uid))
    return sorted(str(Path(line).relative_to(folder)) for line in ran.stdout.splitlines())


@pytest.mark.parametrize(("mode", "outsider"), [(0o755, BOB), (0o775, STRANGER)])
def test_the_state_is_for_operators_also_where_an_older_version_opened_it(shared, mode, outsider):
    shared.root.chmod(mode)
    ann, state = User(shared.root, ANN), shared.root / ".agent-console"
    configure(shared, QUICK + agent("steady") + "env = { API_KEY = 'plum-tree-top' }\n")
    shared.monitors.append(ann.spawn("monitor", stderr=subprocess.DEVNULL))
    wait_for((state / "logs/steady.log").exists, shared.monitor_log)
    ann.ok("checkin", "--agent", "early", "--state", "idle")
    assert readable_by(outsider, state) == [".gitignore"]
    assert "for operators only" in User(shared.root, outsider).run("status").err

    for path in state.rglob("*"):
        path.chmod(mode if path.is_dir() else mode & 0o666)
    assert "console.db-wal" in readable_by(outsider, state)
    ann.run("status")
    assert readable_by(outsider, state) == [".gitignore"]


def test_a_contained_agent_reaches_only_its_mailbox_and_the_owner_still_sees_all(shared):
    shared.root.chmod(0o755)
    state, nobody = shared.root / ".agent-console", pwd.getpwnam("nobody").pw_uid
    line = '{"type": "checkin", "state": "idle"}'
    script = shared.write(
        "agent.sh", f"echo hi; echo '{line}' >>$AGENT_CONSOLE_MAILBOX/inbox.jsonl; sleep 600"
    )
    script.chmod(0o644)
    configure(shared, QUICK + agent("steady") + agent("caged", "['sh', 'agent.sh']") + "user = 'nobody'\n")
    shared.start_monitor()
    shared.wait_state("caged", "idle")
    reached = {str(Path(path).parent) for path in readable_by(nobody, state) if path != ".gitignore"}
    assert reached == {"mailboxes/caged"}
    assert User(shared.root, ANN).ok("logs", "caged").out == "hi\n"


def test_a_monitor_that_may_not_signal_the_agents_is_refused(shared):
    ann, bob = (User(shared.root, uid) for uid in (ANN, BOB))
    configure(shared, QUICK + agent("w1"))
    ann.ok("monitor", "--once")
    refused = bob.run("monitor", "--detach")
    assert refused.code == 1
    assert f"uid {ANN} runs" in refused.err
    assert "Start the monitor as that user" in bob.run("status").out
