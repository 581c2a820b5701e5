"""Why a run failed. It is worked out before the fleet is locked."""

from dataclasses import dataclass, replace

from console.coding_agents.streams import readable, readable_evidence
from console.monitor.advice import with_own_fixes
from console.monitor.good_output import familiar_lines
from console.rules.crashes import NOT_STARTED, spell_exit
from console.rules.runs import lived, runs_again
from console.runners.protocol import Crashed, Exited
from console.workspace.workspace import Workspace
from store.records.agents import Agent
from store.records.diagnosis import LONGEST_CAUSE, LONGEST_FIX, Diagnosis, Exit
from store.text import clean, one_line

_LAST_WORDS = 3
_LONGEST_EVIDENCE = 2000


@dataclass(frozen=True, slots=True)
class Cause:
    status: str
    diagnosis: Diagnosis
    log_tail: str


def cause_of_obstacle(workspace: Workspace, agent_id: str, obstacle: Diagnosis) -> Cause:
    return Cause(NOT_STARTED, _advised(workspace, obstacle, agent_id, ""), obstacle.evidence or "")


def cause_of_exit(workspace: Workspace, event: Exited) -> Cause | None:
    """None if it was no failure."""
    agent = workspace.fleet.agents.get(event.agent_id)
    if agent is None or agent.runs.current is None:
        return None
    log = clean(event.log_tail)
    if fault := agent.runs.current.fault:
        last_line = log.strip().rpartition("\n")[2]
        evidence = fault.diagnosis.evidence or one_line(" ".join(readable(last_line)), 300) or None
        return Cause(fault.status, replace(fault.diagnosis, evidence=evidence), log)
    if event.requested or event.interrupted:
        return None
    if event.exit.code != 0:
        diagnosis = _from_log(workspace, agent.id, log, event.exit)
    elif limit := _limit_behind_clean_exit(workspace, agent, event, log):
        diagnosis = _with_readable_evidence(limit, log)
    else:
        return None
    return Cause(spell_exit(event.exit), _advised(workspace, diagnosis, agent.id, log), log)


def cause_of_crash(workspace: Workspace, event: Crashed) -> Cause:
    log, status = clean(event.log_tail), spell_exit(event.exit)
    if event.diagnosis:
        diagnosis = cleaned(event.diagnosis)
    else:
        diagnosis = _from_log(workspace, event.agent_id, log, event.exit)
    return Cause(f"{status} in {one_line(event.place)}" if event.place else status, diagnosis, log)


def cleaned(diagnosis: Diagnosis) -> Diagnosis:
    """A runner's diagnosis may quote whatever it was told."""
    return replace(
        diagnosis,
        cause=one_line(diagnosis.cause, LONGEST_CAUSE),
        evidence=clean(diagnosis.evidence or "")[:_LONGEST_EVIDENCE] or None,
        fixes=tuple(one_line(fix, LONGEST_FIX) for fix in diagnosis.fixes),
    )


def _from_log(workspace: Workspace, agent_id: str, log: str, status: Exit) -> Diagnosis:
    familiar = set(familiar_lines(workspace.root, agent_id))
    return _with_readable_evidence(workspace.diagnose(log, status, familiar), log)


def _with_readable_evidence(diagnosis: Diagnosis, log: str) -> Diagnosis:
    if not diagnosis.evidence:
        return diagnosis
    return replace(diagnosis, evidence=readable_evidence(diagnosis.evidence, log))


def _advised(workspace: Workspace, diagnosis: Diagnosis, agent_id: str, log: str) -> Diagnosis:
    return with_own_fixes(diagnosis, workspace.config_to_use(), agent_id, workspace.root, log)


def _limit_behind_clean_exit(workspace: Workspace, agent: Agent, event: Exited, log: str) -> Diagnosis | None:
    """Some programs print a usage limit and exit with 0. A long run must have ended on that line."""
    if not runs_again(agent):
        return None
    length = lived(agent, event.at + workspace.clock.skew)
    lines = _LAST_WORDS if length < workspace.fleet.policy_of(agent).stable_after else 1
    diagnosis = workspace.diagnose("\n".join(log.strip().splitlines()[-lines:]))
    return diagnosis if diagnosis.provider_limit else None
