"""A review in plain words, the same on its screen, in `review show` and in the reviewer's brief."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from console.fleet.money import spell_used
from console.fleet.session_wording import last_words
from console.fleet.wording import some, spell_claim, spell_command
from console.rules.loops import SHOWN_CALLS, spell_call
from console.rules.reviewers import Candidate
from console.rules.reviews import fitting_conditions
from console.rules.stuck import alarm_of, stall_of
from console.rules.vitals import figures_of, has_own_figures
from store.durations import spell_duration
from store.records.agents import Agent
from store.records.calls import Call
from store.records.cases import Review, Scene
from store.records.history import Message
from store.records.policy import Policy
from store.records.reports import Argument, Conditions
from store.records.vocabulary import Phase, Reason
from store.text import one_line

STAGE_NAMES = {Phase.THESIS: "account", Phase.ANTITHESIS: "challenge", Phase.SYNTHESIS: "decision"}
_DUE = {
    Phase.THESIS: "the agent's account",
    Phase.ANTITHESIS: "the reviewer's challenge",
    Phase.SYNTHESIS: "the decision",
}
REASON_NAMES = {
    Reason.COGNITIVE_LOOP: "loop",
    Reason.ACTIVITY_TIMEOUT: "silence",
    Reason.CRITICAL_MARGIN_TIMEOUT: "silence in trouble",
    Reason.TIGHT_MARGIN_TIMEOUT: "silence in trouble",
    Reason.CLAIM_TIMEOUT: "task held too long",
    Reason.CONDITION_BREACH: "broke a condition",
}
_TROUBLES = {
    Reason.COGNITIVE_LOOP: "It loops",
    Reason.STALL: "It is going nowhere",
    Reason.ACTIVITY_TIMEOUT: "It has stopped showing life",
    Reason.CRITICAL_MARGIN_TIMEOUT: "It reported serious trouble, then stopped",
    Reason.TIGHT_MARGIN_TIMEOUT: "It reported some trouble, then stopped",
    Reason.CLAIM_TIMEOUT: "It has held its task too long",
    Reason.CONDITION_BREACH: "It broke a condition of its last review",
}


def scene_of(agent: Agent) -> Scene:
    work, session = agent.work, agent.session
    prompt = (session.last_prompt or session.title) if session else None
    is_finished = bool(work.calls) and work.doing == work.calls[-1].summary
    return Scene(
        task=spell_claim(agent.claim) or prompt,
        command=spell_command(agent),
        rut=alarm_of(agent) or stall_of(agent),
        calls=tuple(call for call in work.calls[-SHOWN_CALLS:] if call.summary),
        doing=None if is_finished else work.doing,
        last_words=last_words(session) if session else None,
        last_error=work.last_error,
        figures=figures_of(work.vitals) if has_own_figures(work.vitals) else None,
        spent=spell_used(agent.usage) if agent.usage else None,
    )


def spell_trouble(review: Review, scene: Scene) -> str:
    """Why it is reviewed. A repeated call is left to its own line."""
    rut = scene.rut
    evidence = rut.summary if rut and rut.reason is review.reason else review.evidence
    return f"{_TROUBLES.get(review.reason, 'It is stuck')}: {evidence}"


def other_calls(scene: Scene) -> list[tuple[Call, int]]:
    """The last calls, each with how often it came running. Empty if they would only spell out its loop."""
    rut = scene.rut
    if rut and {call.key for call in scene.calls} <= {call.key for call in rut.repeated}:
        return []
    runs = (list(alike) for _, alike in groupby(scene.calls, key=lambda call: call.key))
    return [(alike[-1], len(alike)) for alike in runs]


def scene_facts(scene: Scene) -> list[tuple[str, str | None]]:
    rut = scene.rut
    repeated = [(call, rut.times) for call in rut.repeated] if rut else []
    return [
        *(("Repeated", _times(call, times)) for call, times in repeated),
        ("Task", scene.task or (None if scene.command else "none is known")),
        ("Command", scene.command),
        *(("Last calls", _times(call, times)) for call, times in other_calls(scene)),
        ("Unfinished", scene.doing),
        ("Last words", scene.last_words),
        ("Last error", scene.last_error),
        ("Figures", scene.figures),
        ("Spent", scene.spent or "not reported"),
    ]


def _times(call: Call, times: int) -> str:
    words = spell_call(call) + (" (failed)" if call.failed and call.outcome else "")
    return f"{times} times: {words}" if times > 1 else words


def spell_due(stage: Phase) -> str:
    return f"{_DUE[stage]} ({stage})"


def spell_move(message: Message) -> str:
    if message.argument.verdict:
        return f"verdict ({message.phase})"
    name = "proposal" if message.phase is Phase.SYNTHESIS else STAGE_NAMES[message.phase]
    return f"{name} ({message.phase})"


def offered_conditions(agent: Agent, policy: Policy) -> dict[str, str]:
    """Each kind of condition that fits the agent, with what it does."""
    is_told = agent.life.hooked or (agent.session is not None and agent.session.takes_messages)
    uses = {
        "max_risk": f"held again at this risk; {policy.max_risk:g} or lower",
        "min_coherence": f"held again at this coherence; {policy.min_coherence:g} or higher",
        "cooldown": "a wait before it resumes, like 5m",
        "probation": f"how long the limits hold; {spell_duration(policy.probation)} unless given",
        "instruction": "told to the agent, not enforced"
        if is_told
        else "left in its directive file, if it reads that",
    }
    return {kind: uses[kind] for kind in fitting_conditions(agent.work.vitals)}


def explain_conditions(conditions: Conditions) -> Iterator[str]:
    if conditions.max_risk is not None:
        yield f"hold it again if its risk reaches {conditions.max_risk:g} (max_risk)"
    if conditions.min_coherence is not None:
        yield f"hold it again if its coherence falls to {conditions.min_coherence:g} (min_coherence)"
    if conditions.cooldown is not None:
        yield f"wait {spell_duration(conditions.cooldown)} first (cooldown)"
    if conditions.probation is not None:
        yield f"keep these conditions for {spell_duration(conditions.probation)} (probation)"
    if conditions.instruction:
        yield f"tell it: {conditions.instruction} (instruction, not enforced)"


def gist_of(argument: Argument) -> str:
    reasons = argument.gist
    return one_line(reasons or "; ".join(explain_conditions(argument.conditions)))


def eligible(candidates: Iterable[Candidate]) -> list[str]:
    return [candidate.agent_id for candidate in candidates if candidate.objection is None]


def spell_objections(candidates: Sequence[Candidate], most_named: int = 20) -> list[str]:
    """Why each may not review. Those with the same reason share a line."""
    alike = defaultdict(list)
    for candidate in candidates:
        if candidate.objection:
            alike[candidate.objection].append(candidate.agent_id)
    lines = [f"{some(names, most_named)}: {objection}" for objection, names in alike.items()]
    return lines if candidates else ["there is no other agent"]


def verdict_step(review: Review) -> str:
    resume = "--verdict resume --root-cause TEXT --condition instruction=TEXT"
    return f"give the verdict: agent-console review synthesis {review.id} {resume} (or --verdict block)"


def ways_on(review: Review, candidates: Sequence[Candidate]) -> list[str]:
    """What an operator can do about an escalated review, as commands."""
    ways = [verdict_step(review)]
    assign = f"agent-console assign-reviewer {review.id}"
    if ready := eligible(candidates):
        return [f"hand it to {ready[0]}: {assign} {ready[0]}", *ways]
    if forced := next((each.agent_id for each in candidates if each.overridable), None):
        ways.append(f"have {forced} review it anyway: {assign} {forced} --force --reason TEXT")
    return [*ways, f"have a model review it: agent-console use-model claude (or codex), then {assign}"]
