"""Correcting a diagnosis and asking about it, from the console."""

import sys
from pathlib import Path

from console.ui.bindings import keymap_with


async def test_a_correction_is_made_and_withdrawn_with_one_key(fleet, operator):
    fleet.suspend("alpha")
    await operator.open()
    await operator.see_row("alpha", "OPENAI_API_KEY")
    await operator.press("F", "enter")
    await operator.see("Write the true cause")
    await operator.press(*"vault", "tab", "e", "tab", *"unseal", "enter")
    await operator.see_row("alpha", "environment: vault")
    await operator.see("corrected by", "unseal")
    await operator.press("F", "ctrl+u", "enter")
    await operator.see_row("alpha", "OPENAI_API_KEY")
    await operator.see_no("corrected by")


async def test_an_answer_opens_and_stays_with_the_incident(fleet, operator):
    fleet.write("agent-console.toml", 'analyst_command = "echo [b]Export it."\n')
    fleet.suspend("alpha")
    await operator.open((160, 45))
    await operator.see_row("alpha", "suspended")
    await operator.press("3", "W", *"how", "enter")
    await operator.see("A model's answer about INC-1", "[b]Export it.")
    await operator.press("escape")
    await operator.see("Questions, and a model's answers", ": how", "[b]Export it.")


async def test_asking_without_an_analyst_leads_to_setting_one_up(fleet, operator, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    fleet.suspend("alpha")
    await operator.open()
    await operator.see_row("alpha", "suspended")
    await operator.press("W")
    await operator.see("Neither claude nor codex is installed")


def test_a_config_that_took_one_of_their_keys_keeps_it():
    keymap = keymap_with({"resume": "F"})
    assert keymap.key("resume") == "F"
    assert keymap.key("correct") == ""
