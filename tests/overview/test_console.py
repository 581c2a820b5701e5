"""The console's list of workspaces, and going from one to another."""

import pytest

from console.overview import keeping
from console.overview.glance import OK, UNREACHABLE, Glance
from console.overview.places import KnownPlace, known_places
from console.ui import elsewhere
from tests.overview.test_local import troubled
from tests.support.terminal import Terminal
from tests.ui.driver import ConsoleDriver


@pytest.fixture
async def operator(fleet, monkeypatch):
    monkeypatch.setattr(elsewhere, "FIRST_SECONDS", 0)
    operator = ConsoleDriver(fleet.root)
    yield operator
    await operator.leave()


async def test_the_header_names_only_the_others_that_need_you(fleet, operator, tmp_path):
    troubled(fleet.root, "own-1")
    for root in (fleet.root, troubled(tmp_path / "api").root):
        keeping.keep(keeping.place_at(str(root)))
    keeping.keep(KnownPlace("", str(tmp_path / "deleted")))
    await operator.open()
    await operator.see("elsewhere: 1 in api", "0 lists")
    await operator.press("0")
    await operator.see("builder-1  suspended", "fleet (here)")
    await operator.see_row("deleted", "gone")
    await operator.press("G", "enter")
    await operator.see("elsewhere: 1 in api")
    assert "in fleet" not in operator.screen
    assert "deleted" not in operator.screen


async def test_workspaces_are_added_and_removed_on_the_screen(fleet, operator):
    await operator.open()
    await operator.press("0")
    await operator.see("No workspaces yet")
    await operator.press("+", "x", "enter")
    await operator.see("workspace. ", "Add a workspace")
    await operator.press("backspace", "tab", "shop", "enter")
    await operator.see_row("shop", "well")
    await operator.press("-", "y")
    await operator.see("No workspaces yet")
    assert known_places() == []


def test_what_costs_more_is_asked_less_often():
    cheap, local = Glance(KnownPlace("a", "/a"), OK), Glance(KnownPlace("b", "/b"), OK)
    cheap.was_cheap = True
    remote, refused = (Glance(KnownPlace("c", "/c", "server"), state) for state in (OK, UNREACHABLE))
    pauses = [
        elsewhere.seconds_until_next(each, is_on_screen=False) for each in (cheap, remote, local, refused)
    ]
    assert pauses == [15, 60, 300, 300]


# sshd gives each terminal to the group tty, which takes root unless /dev/pts is mounted to do so itself.
@pytest.mark.parametrize("host", ["", pytest.param("server:", marks=pytest.mark.needs_root)])
def test_enter_opens_another_workspace_and_the_same_key_comes_back(fleet, sshd, host):
    there = troubled(sshd.home / "api", "far-1")
    keeping.keep(keeping.place_at(f"{host}{there.root}"), "api")
    fleet.checkin("near-1", state="idle")
    with Terminal("-C", fleet.root) as terminal:
        terminal.see("near-1")
        terminal.press("0")
        terminal.see("Enter Open", "WORKSPACE")
        terminal.press("enter")
        terminal.see("1 Agents", "far-1", "q Back", *(["on server"] if host else []), timeout=90)
        terminal.press("0")
        terminal.see("WORKSPACE", "Esc Close")
        terminal.press("escape")
        terminal.see("near-1", "q Quit")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.is_restored
