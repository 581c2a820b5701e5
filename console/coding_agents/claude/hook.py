"""What is particular to Claude Code's hook events. Light to import."""

import os

from console.coding_agents.hook_dialect import HookDialect, HookEvent
from console.coding_agents.signals import Line, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from console.coding_agents.approvals.prompts import Prompt


class ClaudeHook(HookDialect):
    # The local settings, because the commands hold this machine's paths.
    project_settings = ".claude/settings.local.json"

    def is_typed(self, event: HookEvent) -> bool:
        is_interactive = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"
        return is_interactive and not text_at(event, "prompt").startswith("<task-notification>")

    def project_of(self, event: HookEvent) -> str:
        """The event's `cwd` follows the session's shell."""
        return os.environ.get("CLAUDE_PROJECT_DIR") or super().project_of(event)

    def open_prompt(self, event: HookEvent) -> "Prompt | None":
        from console.coding_agents.claude.prompt import claude_prompt

        return claude_prompt(event)

    def spend_in(self, row: object, session: str) -> Line | None:
        from console.coding_agents.claude.tokens import claude_tokens

        match row:
            case {"type": "assistant", "message": message}:
                return claude_tokens(message, session)
            case {"type": "cost-state", "totalCostUSD": float(cost)} if 0 <= cost < 1e9:
                return {"type": "progress", "cost": cost, "program": self.program, "session": session}
        return None


DIALECT = ClaudeHook
