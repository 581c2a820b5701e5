"""The tool calls in a session's transcript, for a session that has no hook to report them."""

from datetime import datetime

from console.coding_agents.last_turn import LastTurn
from console.coding_agents.program import Said
from console.coding_agents.signals import is_our_tool
from store.mailbox.tool_calls import digest, is_blank, outcome_of
from store.records.reports import ToolCall

_MOST_CALLS = 80
"""Earlier ones weigh next to nothing in a moving average."""


def calls_after(turn: LastTurn, after: datetime | None) -> list[ToolCall]:
    """Those of the turn that finished later than this, the earliest first."""
    return [
        _tool_call(call, result, result.at)
        for call, result in turn.finished_calls[-_MOST_CALLS:]
        if result.at and (after is None or result.at > after)
    ]


def _tool_call(call: Said, result: Said, at: datetime) -> ToolCall:
    tool = call.summary.partition(" ")[0]
    return ToolCall(
        at,
        tool,
        digest(call.text),
        digest(result.text),
        result.failed,
        call.summary,
        polling=is_our_tool(tool) or call.polling,
        outcome=outcome_of(result.text),
        blank=is_blank(tool, result.text, result.failed),
    )
