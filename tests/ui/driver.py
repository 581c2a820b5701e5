"""An operator at the console, and a fleet that does things, for tests that read like a user's story."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta

from textual import events
from textual.keys import key_to_character

from console.ui.app import ConsoleApp
from console.ui.kit.theme import Styles
from console.workspace.options import Options
from store.files import layout

MISSING_KEY = "ERROR: Missing environment variable: `OPENAI_API_KEY`."
_NAMED_KEYS = {"enter", "escape", "tab", "space", "up", "down", "left", "right", "backspace", "f5"}
_NAMED_KEYS |= {"home", "end", "ctrl+j", "ctrl+u", "ctrl+w"}


async def eventually(condition, what="the condition", timeout=90):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        await asyncio.sleep(0.01)
    return result


class ConsoleDriver:
    def __init__(self, root):
        self._root = root
        self.app = self._running = None

    async def open(self, size=(80, 24), hint=None, first_rows=None, **options):
        loaded = asyncio.Event()
        self.app = ConsoleApp(Options(self._root, **options), hint, loaded.set, first_rows)
        self.app.theme_styles = Styles()
        self._running = asyncio.create_task(self.app.run_async(headless=True, size=size))
        await eventually(lambda: "Help" in self.screen or self._running.done(), "the first rows")
        if first_rows is None:  # a `y` that is typed any sooner is dropped as blind
            await eventually(lambda: loaded.is_set() or self._running.done(), "the console to take keys")

    async def leave(self):
        if self._running:
            self.app.exit()
            await self._running
            self._running = None
            assert self.app._exception is None

    @property
    def screen(self):
        if not self.app.screen_stack or self.app.return_code is not None:
            return ""
        with self.app._context():
            return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def footer(self):
        return self.screen.splitlines()[-1]

    def row(self, name):
        """The first line of the list that begins with this name."""
        return next((line for line in self.screen.splitlines() if line[2:].startswith(f"{name} ")), "")

    async def press(self, *keys):
        """Named keys, or text to type. Returns when they have been taken."""
        for key in keys:
            for name in [key] if key in _NAMED_KEYS else key:
                character = name if len(name) == 1 else key_to_character(name)
                self.app.post_message(events.Key(name, character))
        await self._next_frame()
        if self.app._console:  # else they wait for it
            handled = asyncio.create_task(self.app.typed.join())
            await asyncio.wait([handled, self._running], return_when=asyncio.FIRST_COMPLETED)
            handled.cancel()
            await self._next_frame()

    async def _next_frame(self):
        painted = []
        self.app.call_after_refresh(painted.append, True)
        await eventually(lambda: painted or self._running.done(), "the next frame")

    async def settle(self):
        """Wait until the selected row's detail has been fetched and shown."""
        await eventually(lambda: not self.app._console._detail._is_fetching, "the detail")
        console = self.app._console
        shown = {view.id for view in console.signs._views}
        await eventually(lambda: shown <= console.view_state.signs.keys(), "the vital signs")
        await eventually(lambda: not console.history.is_reading, "the timeline")
        await self.press()

    async def see(self, *texts):
        def seen():
            screen = self.screen
            return all(text in screen for text in texts) or self._running.done()

        await eventually(seen, lambda: f"{texts} in\n{self.screen}")
        assert not self._running.done(), f"the console ended: {self.app._exception!r}"

    async def see_no(self, text):
        await eventually(lambda: text not in self.screen, lambda: f"{text!r} to leave\n{self.screen}")

    async def see_row(self, name, text):
        await eventually(lambda: text in self.row(name), lambda: f"{name} to be {text} in\n{self.screen}")

    async def select(self, name):
        await self.see_row(name, name)
        await self.press(":", name, "enter")
        await self.see(f"╭─ {name} · ")


class FileFleet:
    """Writes what orchestrators and agents write."""

    def __init__(self, root):
        self.root = root
        self._crash_tasks = 900
        (root / "tasks" / "available").mkdir(parents=True, exist_ok=True)

    def write(self, path, text):
        draft = self.root / "draft"
        draft.write_text(text, encoding="utf-8")
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.root / path)

    def task(self, task_id, title, folder="available", body="", **fields):
        header = "".join(
            f"{name}: {value}\n" for name, value in {"id": task_id, "title": title, **fields}.items()
        )
        self.write(f"tasks/{folder}/{task_id}.md", f"---\n{header}---\n\n{body}\n")

    def suspend(self, agent_id, log=MISSING_KEY, minutes_ago=10):
        self._crash_tasks += 1
        crashes = "".join(
            f"### 崩溃 #{number}\n- **时间**: {ago(minutes_ago + 3 - number).isoformat()}\n"
            f"- **原因**: unknown\n- **任务**: N/A\n- **日志尾部**:\n```\n{log}\n```\n\n"
            for number in (1, 2, 3)
        )
        body = f"**Agent ID**: {agent_id}\n**Role**: builder\n\n## 崩溃记录\n\n{crashes}"
        title = f"[系统故障] Agent {agent_id} 反复崩溃 - 需要用户介入"
        self.task(f"TASK-{self._crash_tasks}", title, "blocked", body, role="assistant")

    def show_life(self, agent_id):
        lock = (
            f"agent_id: {agent_id}\nrole: builder\nintent: back at work\nheartbeat_at: {ago(0).isoformat()}"
        )
        self.write(f"current_tasks/manual/{agent_id}.md", f"---\n{lock}\n---\n")

    def say(self, agent_id, minutes_ago=0, **fields):
        inbox = self.root / layout.MAILBOXES / agent_id / "inbox.jsonl"
        inbox.parent.mkdir(parents=True, exist_ok=True)
        with inbox.open("a") as file:
            file.write(json.dumps({"type": "checkin", "at": ago(minutes_ago).isoformat(), **fields}) + "\n")

    def directive(self, agent_id):
        return json.loads((self.root / layout.MAILBOXES / agent_id / "directive.json").read_text())


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)
