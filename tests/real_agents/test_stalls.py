"""What the real programs' calls and results add up to."""

from tests.real_agents.panes import Panes
from tests.real_agents.test_sessions import Commands


def test_a_session_with_no_hook_stalls_on_a_repeated_failure_and_not_on_blank_results(rig, program):
    pane, commands = Panes(rig).start(program), Commands(rig)
    pane.type("loop: cat missing.txt")
    agent = commands.wait_for(state="idle", last_message="All done.", stalling=True)
    assert "Bash cat missing.txt → Exit code 1 cat: missing.txt: No such file" in agent["stall"]["evidence"]

    pane.type("loop: true")
    commands.wait_for(state="idle", stalling=False, risk=0)
