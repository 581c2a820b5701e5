"""What the rest of the console may know of a program's hooks. Light to import."""

import os

from console.coding_agents.signals import Line, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from console.coding_agents.approvals.prompts import Prompt

HookEvent = dict[str, object]


class HookDialect:
    project_settings: str
    """The file in a project that holds our hooks."""
    hides_dialog = False
    """Whether the program's own dialog stays hidden while the hook waits. It then waits only if told to."""
    may_run_elsewhere = False
    """Whether a shared process may run a session's hooks, without the variables that name its agent."""

    def __init__(self, program: str) -> None:
        self.program = program

    def has_marked(self, event: HookEvent) -> bool:
        """Whether the event has something that only this program puts there."""
        return False

    def is_typed(self, event: HookEvent) -> bool:
        """Whether a prompt came from a person, and not from a script or from the program itself."""
        raise NotImplementedError

    def project_of(self, event: HookEvent) -> str:
        """Where the session began."""
        return text_at(event, "cwd") or os.getcwd()

    def take_identity(self, event: HookEvent) -> None:
        """Give this process the variables that name the session's agent, if it has another's."""

    def open_prompt(self, event: HookEvent) -> "Prompt | None":
        """The prompt of a permission request. None if no person could answer it at a terminal."""
        raise NotImplementedError

    def spend_in(self, row: object, session: str) -> Line | None:
        """The tokens or the cost in a row of its transcript."""
        raise NotImplementedError
