"""What the analyst is sent: a new incident, or an operator's question."""

from console.fleet.briefs import UNTRUSTED, incident_facts, listed_facts
from console.fleet.review_detail import log_tail
from console.fleet.standing import agent_view
from console.fleet.wording import current_diagnosis, headline, spell_claim, spell_state
from console.workspace.workspace import Workspace
from store.records.cases import Incident
from store.workspace.compose import IncidentFacts, report_text
from store.workspace.markdown import fenced, inline

_DIAGNOSIS_FORM = """\
## Your answer
No rule knew this cause. End your answer with one JSON object:

    {"category": "config, environment, task, code or unknown", "cause": "what went wrong, in a few words",
     "evidence": "the one line of a crash log that shows it, copied whole", "fixes": ["what to do"]}

It is discarded unless its evidence is a line of the log. If no line shows the cause, give no object.
"""


def incident_brief(facts: IncidentFacts, wants_diagnosis: bool) -> str:
    task = "An agent was suspended. From its report, give the likely root cause and concrete fixes, briefly."
    brief = f"{task}\n{UNTRUSTED}\n\n{report_text(facts)}"
    return f"{brief}\n{_DIAGNOSIS_FORM}" if wants_diagnosis else brief


def question_brief(workspace: Workspace, agent_id: str, incident: Incident | None, question: str) -> str:
    """An incident's report holds its earlier questions and answers too."""
    task = "An operator asks about an agent. Answer briefly, in plain text, and say so if you cannot tell."
    evidence = report_text(incident_facts(workspace, incident.id)) if incident else _now(workspace, agent_id)
    return f"{task}\n{UNTRUSTED}\n\n{evidence}\n## The operator's question\n{question}\n"


def _now(workspace: Workspace, agent_id: str) -> str:
    with workspace.store.lock:
        agent, now = workspace.fleet.agents[agent_id], workspace.now()
        view = agent_view(workspace.fleet, agent, workspace.store.host, now)
    diagnosis = current_diagnosis(view)
    evidence = diagnosis.evidence if diagnosis else None
    facts = (
        ("State", spell_state(view.state)),
        ("Why", headline(view, now)),
        ("Evidence", view.review.evidence if view.review else evidence),
        ("Role", agent.role),
        ("Task", spell_claim(agent.claim)),
        ("Tool call", agent.work.doing),
        ("Last error", agent.work.last_error),
    )
    listed = listed_facts(facts)
    log = log_tail(workspace, agent)
    return f"# The agent {inline(agent.id)}\n{listed}\n\n## The end of its log\n{fenced(log)}\n"
