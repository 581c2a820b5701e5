"""What is read on demand about one review, so that it can be judged without looking elsewhere."""

from dataclasses import replace

from console.fleet.details import log_of
from console.fleet.review_wording import scene_of
from console.fleet.standing import peers_of
from console.fleet.views import EarlierFix, ReviewDetail
from console.fleet.wording import spell_conditions
from console.rules.sessions import speaks_for
from console.workspace.workspace import Workspace
from store.db.queries import history
from store.files.logs import tail
from store.records.agents import Agent
from store.records.cases import Review, Scene
from store.records.history import Message, Note
from store.records.vocabulary import Phase, Verdict
from store.text import clean, one_line

_FIXES_WEIGHED, _FIXES_SHOWN = 20, 3
_LOG_LINES, _LOG_CHARACTERS = 40, 6000
_SPOKEN, _CALLED = "> ", "→ "
"""How a stream's rendering marks the model's own words, and its calls."""


def review_detail(workspace: Workspace, review: Review) -> ReviewDetail:
    agent = _held_agent(workspace, review)
    scene = review.scene or (scene_of(agent) if agent else Scene())
    if agent and not scene.last_words:
        scene = replace(scene, last_words=_last_words(workspace, agent))
    messages = history(workspace.store, Message, None, review_id=review.id)
    return ReviewDetail(scene, tuple(messages), _earlier_fixes(workspace, review))


def detail_for_operator(workspace: Workspace, review: Review) -> ReviewDetail:
    """With the candidates of an escalated review as they stand now, which may differ from when it opened."""
    detail, agent = review_detail(workspace, review), _held_agent(workspace, review)
    if agent is None or review.phase is not Phase.ESCALATED:
        return detail
    with workspace.store.lock:
        return replace(
            detail, candidates=peers_of(workspace.fleet, agent, workspace.store.host, workspace.now())
        )


def log_tail(workspace: Workspace, agent: Agent) -> str:
    from console.coding_agents.streams import readable

    log = log_of(workspace, agent)
    try:
        text = log if isinstance(log, str) else tail(log, lines=_LOG_LINES)
    except OSError:
        return ""
    lines = (shown for line in text.splitlines() for shown in readable(line))
    return clean("\n".join(lines))[-_LOG_CHARACTERS:].strip()


def _held_agent(workspace: Workspace, review: Review) -> Agent | None:
    return workspace.fleet.agents.get(review.agent_id) if review.is_open else None


def _last_words(workspace: Workspace, agent: Agent) -> str | None:
    """What the model last said in a stream of calls, or else the last line of a script."""
    if agent.session and speaks_for(agent.session, agent):
        return None  # its log is its conversation, in which it has said nothing
    lines = log_tail(workspace, agent).splitlines()
    if agent.work.calls and any(line.startswith(_CALLED) for line in lines):
        lines = [line.removeprefix(_SPOKEN) for line in lines if line.startswith(_SPOKEN)]
    return one_line(lines[-1]) if lines else None


def _earlier_fixes(workspace: Workspace, review: Review) -> tuple[EarlierFix, ...]:
    """Those with the same evidence come first, then those of the same agent, then those that lasted."""
    notes = history(workspace.store, Note, _FIXES_WEIGHED, topic=str(review.reason), is_fix=True)
    ranked = []
    for note in reversed(notes):
        if note.review_id != review.id:
            with workspace.store.lock:
                earlier = workspace.fleet.reviews.get(note.review_id or "")
            fix = _fix_of(note, earlier)
            is_alike = earlier is not None and earlier.evidence == review.evidence
            ranked.append(((is_alike, note.agent_id == review.agent_id, fix.lasted), fix))
    ranked.sort(key=lambda pair: pair[0], reverse=True)
    return tuple(fix for _, fix in ranked[:_FIXES_SHOWN])


def _fix_of(note: Note, review: Review | None) -> EarlierFix:
    if review is None or review.resolution is None:
        return EarlierFix(note, note.summary, lasted=True)  # an operator resumed it, and said why
    argument, conditions = review.resolution, review.resolution.conditions
    is_resumed, done = argument.verdict is Verdict.RESUME, "blocked"
    if is_resumed:
        told = f"“{conditions.instruction}”" if conditions.instruction else None
        terms = filter(None, (told, *spell_conditions(replace(conditions, instruction=None))))
        done = f"resumed with {', '.join(terms)}"
    cause = argument.root_cause or argument.reasoning
    parts = ("did not last" if review.relapsed else None, done, cause and f"cause: {cause}")
    words = f"{one_line('; '.join(filter(None, parts)), 500)} ({review.id} on {review.agent_id})"
    return EarlierFix(note, words, is_resumed and not review.relapsed)
