"""`ask`: a question to the analyst, with the evidence."""

from collections.abc import Iterator

from console.actions import steps
from console.actions.model import DONE, Operator, Outcome, Request
from console.effects.analyst import run_analyst
from console.fleet.analyst_briefs import question_brief
from console.fleet.lookup import find_agent, find_first_incident
from console.transitions.journal import because, note, record
from console.transitions.overrides import keep_exchange
from store.db.fleet import Fleet
from store.errors import UsageError, UserError
from store.records.cases import OUTAGE_PREFIX, Exchange, Incident
from store.records.events import EventKind
from store.text import clean

_LONGEST_QUESTION = 4000
_LONGEST_ANSWER = 8000


def ask(operator: Operator, request: Request) -> Iterator[Outcome]:
    workspace, (name,) = operator.workspace, request.targets
    if len(request.text) > _LONGEST_QUESTION:
        raise UsageError(f"the question is over {_LONGEST_QUESTION:,} characters. Shorten it.")
    if not (question := clean(request.text).strip()):
        raise UsageError("the question is empty. Say what you want to know.")
    with workspace.store.lock:
        agent_id, incident = _subject(workspace.fleet, name)
    steps.refuse_older_monitors(workspace)
    config = workspace.read_config()
    if not config.analyst_command:
        raise UserError(
            "there is no analyst to ask. Run `agent-console use-model claude` or `codex`, "
            "or set analyst_command in the config."
        )
    brief = question_brief(workspace, agent_id, incident, question)
    answer = _kept_of(run_analyst(config, brief, operator.cancel))
    with workspace.store.write() as tx:
        summary = f"asked the analyst about {incident.id if incident else agent_id}: “{question}”"
        record(tx, EventKind.ASK, agent_id, operator.actor, summary + because(request.reason))
        if incident:
            keep_exchange(tx, incident.id, Exchange(tx.now, operator.actor, question, answer))
        else:
            note(tx, agent_id, f"Asked “{question}”, a model said: {answer}", ("ask",), EventKind.ASK)
    if incident:
        steps.update_report(operator, incident.id)
    yield Outcome(name, DONE, f"A model's answer, which nobody has checked:\n{answer}", answer=answer)


def _subject(fleet: Fleet, name: str) -> tuple[str, Incident | None]:
    """The agent's id, and the incident that is named or that the named agent has open."""
    if name not in fleet.agents and name.upper().startswith(("INC-", OUTAGE_PREFIX)):
        incident = find_first_incident(fleet, name)
        return incident.agent_id, incident
    return name, fleet.incidents.get(find_agent(fleet, name).cases.incident_id or "")


def _kept_of(output: str) -> str:
    answer = clean(output).strip()
    if not answer:
        raise UserError("the analyst_command printed nothing. Run it by hand to see why.")
    return answer if len(answer) <= _LONGEST_ANSWER else f"{answer[:_LONGEST_ANSWER]}… (cut here)"
