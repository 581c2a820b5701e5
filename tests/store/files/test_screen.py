import io
import random
import tracemalloc

import pyte
import pytest
from rich.console import Console
from rich.progress import Progress

from store.files.logs import LogChange
from store.files.screen import Screen, as_shown


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("10%\r50%\r100%\ndone\n", "100%\ndone\n"),
        ("long line\rnew", "newg line"),
        ("long line\r\x1b[Knew", "new"),
        ("a\r\nb\r\r\n", "a\nb\n"),
        ("working |\b/\b-", "working -"),
        ("⠙\x1b[1G\x1b[0K⠹\x1b[1G\x1b[0Kadded 3 packages\n", "added 3 packages\n"),
        ("a: Waiting\nb: Waiting\n\x1b[2A\x1b[2K\ra: Done\r\x1b[2B", "a: Done\nb: Waiting\n"),
        ("abcdef\r完成", "完成ef"),
        ("first\n\x1b[H\x1b[2J\x1b[3Jsecond\n", "first\nsecond\n"),
        ("\x1b]0;title\x07\x1b[?25l\x1b[31mred\x1b[0m\x07\x1b]52;c;aGk=\x1b\\", "red"),
        ("\x1b]8;never ended\nnext\n", "8;never ended\nnext\n"),
        ("\0\0\0after a hole", "after a hole"),
        ("cut\x1b[3", "cut"),
        pytest.param("a\x1b[" + "9" * 5000 + "B\x1b[999999999Ab", "ab", id="huge moves"),
    ],
)
def test_what_is_left_on_the_terminal(output, expected):
    assert as_shown(output) == expected


def test_rich_progress_leaves_its_last_frame():
    output = io.StringIO()
    console = Console(file=output, force_terminal=True, _environ={"TERM": "xterm"}, width=80)
    with Progress("{task.description} {task.completed}", console=console, auto_refresh=False) as progress:
        tasks = [progress.add_task(name) for name in "ab"]
        for step in range(1, 4):
            progress.update(tasks[step % 2], completed=step)
            progress.refresh()
            console.print(f"step {step}")
    assert as_shown(output.getvalue()) == "step 1\nstep 2\nstep 3\na 2\nb 3\n"


@pytest.mark.parametrize("seed", range(30))
def test_pieces_of_any_size_agree_with_a_terminal_emulator(seed):
    chance = random.Random(seed)
    words = ["ab", "xyz", "\r", "\r\n", "\r\n", "\b", "\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[A", "\x1b[2F"]
    output = "".join(chance.choices([*words, "\x1b[3G", "\x1b[2C", "\x1b[D", "\x1b[J", "\x1b[1m"], k=80))
    terminal = pyte.Screen(200, 60)
    pyte.Stream(terminal).feed(output)
    screen, lines = Screen(), []
    while output:
        size = chance.randint(1, 9)
        screen.feed(output[:size])
        LogChange(*screen.take_changes()).apply_to(lines)
        output = output[size:]
    expected = "\n".join(line.rstrip() for line in terminal.display)
    assert "\n".join(line.rstrip() for line in lines).rstrip() == expected.rstrip()


@pytest.mark.parametrize("start", ["", "\x1b]", "\x1b["])
def test_a_line_that_never_ends_takes_little_memory(start):
    screen = Screen()
    screen.feed(start)
    tracemalloc.start()
    for _ in range(100):
        screen.feed("1" * 100_000)
        screen.take_changes()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1_000_000
