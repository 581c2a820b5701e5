"""Notices when an agent that has no run is started by someone else, as with `docker start`."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from console.monitor.log import Decision
from console.rules.runs import is_due_to_start
from console.runners.protocol import Lookout, Runner
from console.runners.registry import runner_type
from console.transitions.runs import adopt_outside_run
from store.db.store import Store
from store.records.agents import Agent, RunnerSpec
from store.records.events import EventKind


@dataclass(frozen=True, eq=False)
class _Watch:
    agent_id: str
    spec: RunnerSpec
    lookout: Lookout


class Lookouts:
    def __init__(self, runner_of: Callable[[str], Runner], wake: Callable[[], None]) -> None:
        self._runner_of, self._wake = runner_of, wake
        self._watches: dict[str, _Watch] = {}
        self._sightings: deque[_Watch] = deque()

    @property
    def has_sightings(self) -> bool:
        return bool(self._sightings)

    def follow(self, agent_id: str, agent: Agent | None) -> None:
        """Watch for this agent exactly while it has no run. None is an agent that is not ours to run."""
        spec = _spec_to_watch(agent)
        if old := self._watches.get(agent_id):
            if old.spec == spec:
                return
            self._watches.pop(agent_id).lookout.unwatch(agent_id)
        if spec is None:
            return
        lookout = self._runner_of(spec.kind)
        assert isinstance(lookout, Lookout)
        watch = self._watches[agent_id] = _Watch(agent_id, spec, lookout)
        lookout.watch(agent_id, dict(spec.settings), lambda: self._hear(watch))

    def adopt_one(self, store: Store) -> list[Decision]:
        """Give a run to the agent that was sighted first. One that is due to start adopts by starting."""
        watch, decisions = self._sightings[0], []
        with store.write() as tx:
            agent = tx.fleet.agents.get(watch.agent_id)
            is_current = self._watches.get(watch.agent_id) is watch and watch.spec == _spec_to_watch(agent)
            if agent and is_current and not is_due_to_start(agent, tx.now):
                adopt_outside_run(tx, agent)
                decisions.append(Decision(agent.id, EventKind.STARTED))
        self._sightings.popleft()
        return decisions

    def _hear(self, watch: _Watch) -> None:
        self._sightings.append(watch)
        self._wake()


def _spec_to_watch(agent: Agent | None) -> RunnerSpec | None:
    if agent is None or agent.runs.current or agent.setup is None or agent.setup.launch is None:
        return None
    return agent.setup.runner if runner_type(agent.setup.runner.kind).can_begin_outside else None
