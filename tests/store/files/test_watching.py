import shutil
import subprocess
import sys
import threading

import pytest

from store.files import file_events, watching
from store.files.watching import WorkspaceWatcher
from tests.store.workspace.samples import put
from tests.support.waiting import wait_for


class Listener:
    def __init__(self, root):
        self.root, self.heard = root, []
        self.watcher = WorkspaceWatcher(root, self.heard.append)

    def paths(self):
        return set().union(*filter(None, self.heard))

    def rescans_after(self, change):
        before = self.heard.count(None)
        change()
        wait_for(lambda: self.heard.count(None) > before, "a rescan")

    def hears(self, path):
        """Writes until heard, as a write made while the watches are being set again gives a rescan."""
        wait_for(lambda: path in self.paths() or not put(self.root, path, "x"), path)


@pytest.fixture(params=["this system's", "portable"])
def listener(request, tmp_path, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(watching, "batches", lambda *given: file_events._from_watchfiles(*given[:2]))
    for folder in ("tasks/done", ".agent-console/logs", ".agent-console/runs", "node_modules"):
        (tmp_path / "root" / folder).mkdir(parents=True)
    listener = Listener(tmp_path / "root")
    yield listener
    listener.watcher.stop()
    assert "workspace-watcher" not in [thread.name for thread in threading.enumerate()]


def test_only_our_files_are_heard(listener):
    listener.rescans_after(listener.watcher.start)
    wanted = {
        "tasks/done/T.md",
        "agent-console.toml",
        ".agent-crash-history.json",
        ".agent-console/console.db-wal",
    }
    for path in (
        "node_modules/x",
        "notes.md",
        "src/x",
        ".agent-console/logs/a.log",
        ".agent-console/runs/x",
        *wanted,
    ):
        put(listener.root, path, "x")
    wait_for(lambda: listener.paths() >= wanted)
    assert listener.paths() == wanted
    assert listener.heard.count(None) == 1
    assert listener.watcher.problem is None


@pytest.mark.parametrize(
    "folder", ["", "tasks", "tasks/done", "decisions", ".agent-console", ".agent-console/mailboxes/a"]
)
@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(path.with_name("old"))])
def test_a_folder_that_is_created_or_replaced_is_picked_up(listener, folder, remove):
    listener.rescans_after(listener.watcher.start)
    target = listener.root / folder
    if not target.exists():
        listener.rescans_after(lambda: target.mkdir(parents=True))
    listener.rescans_after(lambda: (remove(target), target.mkdir()))
    listener.hears(f"{folder}/new.md" if folder else "agent-console.toml")
    assert folder not in listener.paths()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_does_not_deafen_it(listener):
    listener.rescans_after(listener.watcher.start)
    listener.rescans_after(lambda: put(listener.root, "tasks/done/\udcff.md", "x"))
    listener.hears("tasks/done/T.md")
    assert "tasks/done/\udcff.md" not in listener.paths()


def test_without_watches_it_rescans_on_a_timer_and_recovers(listener, monkeypatch):
    def exhausted(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watching, "RESCAN_SECONDS", 0.1)
    with monkeypatch.context() as patch:
        patch.setattr(watching, "batches", exhausted)
        listener.watcher.start()
        wait_for(lambda: listener.heard.count(None) >= 3)
        assert "fs.inotify" in listener.watcher.problem
    listener.hears("tasks/done/T.md")
    assert listener.watcher.problem is None


def test_a_process_that_forgets_to_stop_it_exits_cleanly(listener):
    script = (
        "import sys, threading; from store.files.watching import WorkspaceWatcher; ready = threading.Event();"
        "WorkspaceWatcher(sys.argv[1], lambda _: ready.set()).start(); ready.wait()"
    )
    done = subprocess.run([sys.executable, "-c", script, listener.root], capture_output=True, timeout=30)
    assert (done.returncode, done.stderr) == (0, b"")
