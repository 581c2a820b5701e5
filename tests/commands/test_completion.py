import pytest

from store.files import layout
from tests.support.fleet import PROGRAM, CommandLineFleet
from tests.support.shells import completes, completing_shell


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_real_shell_completes_the_agents_of_the_workspace_that_the_line_names(tmp_path, shell):
    CommandLineFleet(tmp_path / "my fleet").checkin("builder-1", state="idle")
    with completing_shell(shell, PROGRAM, tmp_path) as terminal:
        completes(terminal, "agent-console assi", "assign-reviewer")
        completes(terminal, "agent-console -C 'my fleet' resume --no", "--no-wait")
        completes(terminal, "agent-console -C 'my fleet' show bu", "show builder-1")
        completes(terminal, "true && agent-console -C ~/my\\ fleet resume bu", "resume builder-1")


def test_the_agents_of_ones_own_workspace_are_completed_after_home(fleet):
    fleet.checkin("in-the-project", state="idle")
    CommandLineFleet(layout.home_workspace()).checkin("at-home", state="idle")
    ran = fleet.ok("completion", "agents", env={"AGENT_CONSOLE_TYPED": "agent-console --home show "})
    assert ran.out == "at-home\n"
