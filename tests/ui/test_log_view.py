import asyncio
import json

import pytest

from console.ui.bindings import keymap_with
from console.ui.kit import log_view, scrollback
from console.ui.kit.keymap import Press
from console.ui.kit.lines import plain
from console.ui.kit.log_view import LogView
from console.ui.kit.scrollback import FileScrollback
from console.ui.kit.terminal import TerminalApp
from tests.ui.driver import eventually

KEYMAP = keymap_with({})


class Reader:
    def __init__(self, path):
        self.log = FileScrollback(path)
        self.view = LogView((), self.log, KEYMAP)

    @property
    def text(self):
        return "\n".join(map(plain, self.view.draw(60, 12)))

    async def press(self, *keys):
        for key in keys:
            ids = tuple(binding.id for binding in KEYMAP if key in binding.keys)
            with self.view.app._context():
                await self.view.press(Press(key, key if len(key) == 1 else "", ids))

    async def see(self, *texts):
        await eventually(lambda: all(text in self.text for text in texts), lambda: f"{texts} in\n{self.text}")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.log"


@pytest.fixture
async def read(path):
    app, opened, done = TerminalApp(), asyncio.Queue(), asyncio.Event()

    async def show():
        async with app.run_test():
            reader = Reader(path)
            await app.mount(reader.view)
            opened.put_nowait(reader)
            await done.wait()

    tasks = []

    async def start():
        tasks.append(asyncio.create_task(show()))
        return await opened.get()

    yield start
    done.set()
    await asyncio.gather(*tasks)


def append(path, *lines):
    with path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


def numbered(count):
    return (f"line {number}." for number in range(count))


async def test_it_follows_until_the_reader_scrolls_away(path, read):
    append(path, *numbered(30))
    reader = await read()
    await reader.see("line 29.", "following")
    await reader.press("k")
    append(path, "fresh")
    await eventually(lambda: "fresh" in reader.log.lines)
    assert "paused" in reader.text
    assert "fresh" not in reader.text
    assert "line 19." in reader.text
    await reader.press("G")
    await reader.see("fresh", "following")


async def test_each_line_appears_once_from_the_first_to_past_a_rotation(path, read):
    append(path, *numbered(20_000))
    with path.open("a") as file:
        file.write("half")
    reader = await read()
    await reader.see("line 19999.")
    append(path, " done")
    path.rename(path.with_suffix(".1"))
    append(path, "rotated")
    await reader.see("rotated")
    await reader.press("g")
    await reader.see("line 0.")
    assert reader.log.lines == [*numbered(20_000), "half done", "rotated"]


async def test_a_gigabyte_opens_at_its_end_and_a_search_pages_back(path, read):
    with path.open("wb") as file:
        file.truncate(2**30)
    append(path, "", "the Needle [x]", *numbered(20_000))
    reader = await read()
    await reader.see("line 19999.")
    assert len(reader.log.lines) < 10_000
    await reader.press("/", *"needle [", "enter")
    await reader.see("the Needle [x]", "paused")
    await reader.press("N")
    await reader.see("no later match")


async def test_memory_is_bounded_while_following(path, read, monkeypatch):
    for module in (scrollback, log_view):
        monkeypatch.setattr(module, "MOST_LINES", 20_000)
    reader = await read()
    await reader.see("Nothing yet")
    append(path, *numbered(100_000))
    await reader.see("line 99999.")
    assert len(reader.log.lines) < 20_000


async def test_long_lines_wrap_or_scroll_sideways(path, read):
    append(path, "word " * 13 + "END")
    reader = await read()
    await reader.see("END")
    await reader.press("w")
    assert "END" not in reader.text
    await reader.press("l")
    assert "END" in reader.text


async def test_a_coding_agents_stream_reads_as_text_and_secrets_are_masked(path, read):
    said = {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": "All tests pass"}}
    append(path, json.dumps(said), "API_KEY=sk-abcdefghijklmnopqrstuvwxyz012345 \x1b]0;title\x07end")
    reader = await read()
    await reader.see("All tests pass", "end")
    assert not any(text in reader.text for text in ("item.completed", "abcdefgh", "title"))


async def test_a_log_that_cannot_be_read_says_why(path, read):
    path.mkdir()
    await (await read()).see("cannot be read: a folder")


async def test_unfinished_and_redrawn_lines_are_shown_as_on_a_terminal(read, path):
    path.write_text("a: waiting\nb: waiting\n10%")
    reader = await read()
    await reader.see("a: waiting", "10%")
    with open(path, "a") as log:
        log.write("\x1b[2A\r\x1b[2Ka: done\x1b[2B\r\x1b[KGo on? ")
    await reader.see("Go on?")
    assert reader.log.lines == ["a: done", "b: waiting", "Go on? "]
