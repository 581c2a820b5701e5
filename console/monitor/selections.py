"""Enrols and drops the agents that the config selects and does not name, as their runners find them."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from console.config.model import AgentConfig, Config
from console.config.selections import member_of
from console.ingest.roster import drop, enrol, names_of_host, with_known_members
from console.runners.protocol import Runner, SelectedAgent, SelectedAgents, Selector
from console.transitions.journal import MONITOR
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.files.layout import agent_id_fault
from store.records.agents import Agent, RunnerSpec
from store.text import one_line

_MOST_PROBLEMS = 20


class Selections:
    """It also keeps an entry for each such agent in the config in force, where all else looks for one."""

    def __init__(
        self, workspace: Workspace, runner_of: Callable[[str], Runner], wake: Callable[[], None]
    ) -> None:
        self._workspace, self._runner_of, self._wake = workspace, runner_of, wake
        self._config: Config | None = None
        self._asked: dict[str, dict[str, AgentConfig]] = {}
        """The selections by kind of runner, then by name."""
        self._answers: deque[tuple[str, dict[str, AgentConfig], SelectedAgents]] = deque()
        self._problems: dict[str, list[str]] = {}
        """By each kind that has answered."""

    @property
    def has_answers(self) -> bool:
        return bool(self._answers)

    @property
    def awaits_answers(self) -> bool:
        return self._asked.keys() != self._problems.keys()

    def follow_config(self) -> None:
        workspace, config = self._workspace, self._workspace.in_force
        if config is None or config is self._config:
            return
        with workspace.store.lock:
            here = names_of_host(workspace.fleet, workspace.store.host)
            self._complete(config)
        before, self._asked, self._problems = self._asked, {}, {}
        for selection in config.selections:
            if selection.runner and selection.host in here:
                self._asked.setdefault(selection.runner.kind, {})[selection.id] = selection
        named = [entry.runner for entry in config.agents.values() if entry.runner and not entry.selected_by]
        for kind in before.keys() | self._asked.keys():
            asked, selector = self._asked.get(kind, {}), self._runner_of(kind)
            assert isinstance(selector, Selector)
            selector.select(
                {name: dict(each.runner.settings) for name, each in asked.items() if each.runner},
                [dict(spec.settings) for spec in named if spec.kind == kind],
                partial(self._hear, kind, asked),
            )

    def take_answer(self) -> None:
        self.follow_config()
        kind, asked, members = self._answers[0]
        if self._asked.get(kind) is asked and self._config:
            with self._workspace.store.write() as tx:
                problems = self._problems | {kind: _apply(tx, self._config, kind, asked, members)}
                said = [one_line(text, 600) for texts in problems.values() for text in texts]
                tx.put(replace(self._workspace.host, selection_problems=tuple(said[:_MOST_PROBLEMS]) or None))
                self._complete(self._config)
            self._problems = problems
        self._answers.popleft()

    def _complete(self, config: Config) -> None:
        workspace = self._workspace
        self._config = workspace.in_force = with_known_members(config, workspace.fleet, workspace.store.host)

    def _hear(self, kind: str, asked: dict[str, AgentConfig], members: SelectedAgents) -> None:
        self._answers.append((kind, asked, members))
        self._wake()


def _apply(
    tx: Transaction, config: Config, kind: str, asked: dict[str, AgentConfig], members: SelectedAgents
) -> list[str]:
    """Gives what the operator should know."""
    problems = [f"{name}: {why}" for name, why in members.problems.items()]
    entries: dict[str, AgentConfig] = {}
    # Of two with one name, the one that already has it keeps it.
    for member in sorted(members.found, key=lambda each: not _is_enrolled(tx, kind, each)):
        listed = config.agents.get(member.name)
        is_taken = member.name in entries or (listed is not None and listed.selected_by is None)
        if fault := "another agent has that name" if is_taken else agent_id_fault(member.name):
            step = "give it an [agents.NAME] table of its own"
            problems.append(f"{member.selected_by}: {member.name} is left out, as {fault}; {step}")
        else:
            entries[member.name] = member_of(asked[member.selected_by], member.name, _spec_of(kind, member))
    for name, entry in entries.items():
        setup = known.setup if (known := tx.fleet.agents.get(name)) else None
        if setup is None or (setup.runner, setup.selected_by) != (entry.runner, entry.selected_by):
            enrol(tx, entry, tx.host)
    if not members.problems:  # or those that are missing may only be out of sight
        for agent in list(tx.fleet.agents.values()):
            if agent.host == tx.host and _is_selected(agent, kind) and agent.id not in entries:
                drop(tx, agent, MONITOR, "no longer selected")
    return problems


def _spec_of(kind: str, member: SelectedAgent) -> RunnerSpec:
    return RunnerSpec(kind, tuple(sorted(member.settings.items())))


def _is_selected(agent: Agent, kind: str) -> bool:
    return agent.setup is not None and agent.setup.selected_by is not None and agent.setup.runner.kind == kind


def _is_enrolled(tx: Transaction, kind: str, member: SelectedAgent) -> bool:
    agent = tx.fleet.agents.get(member.name)
    return agent is not None and agent.setup is not None and agent.setup.runner == _spec_of(kind, member)
