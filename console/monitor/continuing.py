"""`continue_conversation`: a new run goes on in the conversation of the last."""

import re
import uuid
from dataclasses import replace

from console.coding_agents.continuing import find_twin, program_in
from console.coding_agents.registry import program_named
from console.runners.protocol import Launch
from store.errors import FixableError
from store.records.agents import Agent

_CONVERSATION_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")


def continuing(launch: Launch, agent: Agent) -> Launch:
    """Raises FixableError if another process has that conversation, since two would garble it."""
    found = program_in(launch.command)
    assert found is not None, "the config allows no other command"
    name, start = found
    program = program_named(name)
    home = program.home(launch.env or {})
    last = agent.session if agent.session and agent.session.program == name else None
    # Worked out and not stored, so that even a run too short to be seen is continued.
    chosen = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{launch.log} {agent.first_seen.timestamp()}"))
    candidates = [last.conversation_id] if last else []
    reported = agent.usage.conversation if agent.usage else None
    if reported and reported[0] == name and _CONVERSATION_ID.fullmatch(reported[1]):
        candidates.append(reported[1])  # Codex takes no id, but its stream names the one that it chose
    candidates.append(chosen)
    kept = next((each for each in candidates if program.usage.transcript_of(home, each)), None)
    if kept and (twin := find_twin(program, home, kept, agent.id)):
        where = f"process {twin.pid}" if twin.pid else "another process"
        raise FixableError(f"its conversation is open in {where}", "end that session, then resume this agent")
    remark = None
    if last and last.transcript and kept != last.conversation_id:
        instead = "goes on in its first one" if kept else "begins a fresh one"
        remark = f"its conversation {last.conversation_id} is gone, so it {instead}"
    arguments = program.in_conversation(launch.command[start:], kept or chosen, is_new=kept is None)
    return replace(launch, command=(*launch.command[:start], *arguments), remark=remark)
