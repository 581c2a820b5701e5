"""A directive in words, for the agent that it governs. Light to import."""

from store.text import clean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def describe(agent_id: str, directive: "dict[str, Any]") -> str:
    reason = f" ({directive['reason']})" if directive["reason"] else ""
    lines = [f"{agent_id}: {directive['action']}{reason}", *_conditions(directive), *_review(directive)]
    return clean("\n".join(lines))


def denial(agent_id: str, directive: "dict[str, Any]", launcher: str) -> str:
    reason = f" ({directive['reason']})" if directive["reason"] else ""
    lines = [
        f"agent-console is holding you, agent {agent_id}{reason}. Tools are denied until it resumes you."
    ]
    lines += _review(directive)
    if review := directive["review"]:
        move = f"review {review.get('phase')} {review.get('session_id')} --agent {agent_id}"
        lines.append(
            "Answer with the make_move tool of agent-console, or with this one command: "
            f"{launcher} {move} --root-cause '...' --condition instruction='...'"
        )
    lines.append("Do not retry or work around the hold. Say that you are held, and end your turn.")
    return clean("\n".join(lines))


def handover(directive: "dict[str, Any]") -> str:
    return clean("\n".join(["agent-console resumed you after a review.", *_conditions(directive)]))


def _conditions(directive: "dict[str, Any]") -> list[str]:
    rows = [f"  {kind}: {value}" for kind, value in directive["conditions"].items()]
    return ["Conditions:", *rows] if rows else []


def _review(directive: "dict[str, Any]") -> list[str]:
    lines = []
    if (move := directive["last_move"]) and not move.get("accepted"):
        lines.append(f"Your {move.get('phase')} in {move.get('session_id')} was refused: {move.get('cause')}")
    if review := directive["review"]:
        lines.append(f"Review {review.get('session_id')} awaits your {review.get('phase')}.")
        lines += str(review.get("brief") or "").splitlines()
    return lines
