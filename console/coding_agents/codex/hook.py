"""What is particular to Codex's hook events. Light to import."""

from console.coding_agents.hook_dialect import HookDialect, HookEvent
from console.coding_agents.signals import Line, model_call, object_at, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from console.coding_agents.approvals.prompts import Prompt

WAIT_SECONDS = 600
"""How long a hook keeps Codex's own dialog shut."""


class CodexHook(HookDialect):
    project_settings = ".codex/hooks.json"
    hides_dialog = True
    may_run_elsewhere = True

    def has_marked(self, event: HookEvent) -> bool:
        return "turn_id" in event or "/rollout-" in text_at(event, "transcript_path")

    def is_typed(self, event: HookEvent) -> bool:
        """The head of its rollout tells a terminal's session from `codex exec` and from a subagent."""
        try:
            with open(text_at(event, "transcript_path"), "rb") as rollout:
                first_row = rollout.readline(8192).replace(b" ", b"")
        except (OSError, ValueError):
            return False
        return b'"source":"cli"' in first_row or b'"source":"vscode"' in first_row

    def take_identity(self, event: HookEvent) -> None:
        from console.coding_agents.codex.hook_identity import take_clients_identity

        take_clients_identity(text_at(event, "session_id"))

    def open_prompt(self, event: HookEvent) -> "Prompt":
        from console.coding_agents.codex.prompt import CodexPrompt

        return CodexPrompt(event, WAIT_SECONDS)

    def spend_in(self, row: object, session: str) -> Line | None:
        from console.coding_agents.codex.tokens import codex_tokens, codex_usage

        match row:
            case {"type": "token_usage_record", "payload": {"response_id": str(call_id)} as call}:
                usage = codex_usage(call.get("usage"))
                line = model_call(self.program, session, call_id[:100], text_at(call, "model"), usage)
                return {**line, "tokens": 0}  # they come with the running total
            case {"payload": {"type": "token_count", "info": info}}:
                return codex_tokens(object_at(info, "total_token_usage"), session)
        return None


DIALECT = CodexHook
