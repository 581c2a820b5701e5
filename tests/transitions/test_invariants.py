"""Whatever happens in whatever order, the promises about reviews hold."""

import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from console.actions.catalog import ACTIONS
from console.actions.model import Operator, Request
from console.config.model import AgentConfig, Config
from console.fleet.fleet_view import FleetView
from console.ingest.ingest import Ingest
from console.ingest.reports import take_report
from console.ingest.roster import apply_config
from console.monitor.scheduler import Scheduler
from console.monitor.supervisor import Supervisor
from console.notify.announcer import Announcer
from console.rules.runs import with_run_seen
from console.rules.stuck import stuck_of
from console.transitions import runs
from console.transitions.journal import unique_id
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.errors import UserError
from store.records.agents import RunnerSpec
from store.records.history import Crash
from store.records.reports import Argument, Checkin, Conditions, Move
from store.records.vocabulary import Activity, Phase, Verdict
from tests.rules.builders import BUG, POLICY
from tests.support.fleet import T0

SUPERVISED, NAMES = ("s1", "s2"), ("s1", "s2", "r1", "r2", "r3")
CONFIG = Config(agents={name: AgentConfig(id=name, runner=RunnerSpec()) for name in SUPERVISED})
names = st.sampled_from(NAMES)
figures = st.sampled_from([(0.35, 0.65), (0.43, 0.3), (0.9, 0.1), (0.9, 0.55), (0.4, 0.2), (None, None)])
arguments = st.builds(
    Argument,
    root_cause=st.just("a cause"),
    reasoning=st.just("a reason"),
    conditions=st.sampled_from([Conditions(max_risk=0.5), Conditions(cooldown=timedelta(minutes=10))]),
    verdict=st.sampled_from([None, None, Verdict.RESUME, Verdict.BLOCK]),
)
seen = Counter()


class FleetMachine(RuleBasedStateMachine):
    """The real decisions and actions, on a store in memory. Runs start and end on command."""

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.workspace = Workspace(Options(self.root, now=T0))
        self.store, self.fleet = self.workspace.store, self.workspace.fleet
        self.scheduler = Scheduler(
            self.workspace, Supervisor(self.workspace, lambda: None), Announcer(lambda: CONFIG)
        )
        self.view = FleetView(self.workspace)
        with self.store.write() as tx:
            apply_config(tx, CONFIG, "", "test", by_monitor=True)
        for name in NAMES:
            self.check_in(name, (0.9, 0.1), Activity.IDLE)
        self.time_passes(0)

    @initialize(unsafe=st.sampled_from(["s1", "r1"]))
    def trouble_begins(self, unsafe):
        """Left to chance, too few runs would reach a review."""
        self.gets_stuck(unsafe, (0.35, 0.65))
        self.gets_stuck("s2", (0.43, 0.3))

    @rule(name=names, vitals=figures)
    def gets_stuck(self, name, vitals):
        self.check_in(name, vitals, Activity.WORKING)
        self.time_passes(6)

    @rule(pick=st.integers(0, 3), argument=arguments, verdict=st.sampled_from(Verdict))
    def a_review_plays_out(self, pick, argument, verdict):
        for given in (None, None, verdict):
            self.agent_moves("r1", pick, True, replace(argument, verdict=given))
            self.time_passes(1)

    def teardown(self):
        shutil.rmtree(self.root)

    @rule(
        name=names, vitals=figures, state=st.sampled_from([Activity.WORKING, Activity.WORKING, Activity.IDLE])
    )
    def check_in(self, name, vitals, state):
        with self.store.write() as tx:
            take_report(tx, name, Checkin(tx.now, *vitals, state=state, reviewer=True), lambda log: BUG)

    @rule()
    def idle_peers_check_in(self):
        for name in ("r2", "r3"):
            self.check_in(name, (0.9, 0.1), Activity.IDLE)

    @rule(name=st.sampled_from(SUPERVISED))
    def crash(self, name):
        with self.store.write() as tx:
            if (agent := self.fleet.agents[name]).runs.is_on:
                runs.end_in_crash(tx, agent, Crash(unique_id(), name, tx.now, "exit 1", BUG, ""), None)

    @rule(name=names, pick=st.integers(0, 3), in_turn=st.booleans(), argument=arguments)
    def agent_moves(self, name, pick, in_turn, argument):
        if reviews := list(self.fleet.open_reviews.values()):
            review = reviews[pick % len(reviews)]
            if in_turn and review.reviewer_id in NAMES:
                name = review.agent_id if review.stage is Phase.THESIS else review.reviewer_id
                argument = argument if review.stage is Phase.SYNTHESIS else replace(argument, verdict=None)
            phase = review.stage if in_turn else Phase.SYNTHESIS
            with self.store.write() as tx:
                take_report(tx, name, Move(tx.now, review.id, phase, argument), lambda log: BUG)

    @rule(
        action=st.sampled_from(["resume", "assign-reviewer", "verdict", "stop", "start", "restart"]),
        name=names,
        reviewer=st.none() | names,
        argument=arguments,
    )
    def operator_acts(self, action, name, reviewer, argument):
        request = Request((name,), "why not", True, reviewer=reviewer, argument=argument, wait=False)
        with suppress(UserError):
            list(ACTIONS[action].perform(Operator(Ingest(self.workspace), "ana"), request))

    @rule(minutes=st.sampled_from([0, 1, 3, 6, 6, 16, 31, 400]))
    def time_passes(self, minutes):
        self.workspace.clock.fixed += timedelta(minutes=minutes)
        for _ in range(2):
            with self.store.write() as tx:
                self._runners_answer(tx)
                before = dict(self.fleet.agents)
                tx.put(replace(self.workspace.host, monitor_pid=1, last_pass_at=tx.now))
                decisions = self.scheduler.decide(tx, leads=True, hosts_are_known=True, is_heartbeat=True)
            for decision in decisions:
                seen[decision.action] += 1
                agent = before[decision.agent_id]
                if decision.action == "auto_resumed":
                    assert agent.work.vitals.coherence > 0.4 and agent.work.vitals.risk < 0.6
                if decision.action in ("auto_resumed", "started", "restarted"):
                    assert agent.restraints.suspension is None and agent.restraints.hold is None
            assert all(
                self.fleet.agents[name].restraints.suspension
                for name in NAMES
                if before[name].restraints.suspension
            )
        now = self.workspace.now()
        assert not any(stuck_of(agent, now, POLICY) for agent in self.fleet.agents.values())
        for review in self.fleet.open_reviews.values():
            if review.phase is not Phase.ESCALATED:
                assert now - review.limits_from <= POLICY.review_timeout
                assert now - review.turn_since <= POLICY.reviewer_timeout
                assert review.rounds <= POLICY.review_rounds

    def _runners_answer(self, tx):
        for agent in list(self.fleet.agents.values()):
            if agent.runs.current and agent.runs.current.stopping:
                runs.end_on_request(tx, agent)
            elif agent.runs.current and agent.runs.current.started_at is None:
                tx.put(with_run_seen(agent, tx.now, None, None))

    @invariant()
    def an_agent_has_at_most_one_open_review_and_is_held_while_it_does(self):
        reviewed = sorted(review.agent_id for review in self.fleet.reviews.values() if review.is_open)
        assert reviewed == sorted(agent.id for agent in self.fleet.agents.values() if agent.restraints.hold)

    @invariant()
    def no_action_but_a_resume_cuts_a_cooldown_short(self):
        for agent in self.fleet.agents.values():
            if agent.restraints.probation and agent.restraints.probation.since > self.workspace.now():
                assert agent.restraints.pause is not None

    @invariant()
    def nobody_reviews_itself(self):
        assert all(review.reviewer_id != review.agent_id for review in self.fleet.reviews.with_settled())

    @invariant()
    def the_live_view_equals_a_fresh_one(self):
        self.view.update()
        assert self.view.agents == FleetView(self.workspace).update().agents


def test_the_promises_hold():
    run_state_machine_as_test(FleetMachine, settings=settings(max_examples=60, stateful_step_count=50))
    assert {
        "auto_resumed",
        "dialectic_triggered",
        "escalated",
        "resolved",
    } <= seen.keys()
