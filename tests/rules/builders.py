from dataclasses import replace

from store.records.agents import Agent, Life, Observation, Run, Runs, Setup, Vitals, Work
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.vocabulary import Category, Kind
from tests.support.fleet import T0

GROUPS = ("runs", "crashes", "restraints", "recovery", "cases", "life", "work")
POLICY = Policy()
BUG = Diagnosis(Category.CODE, "a bug")
LIMIT = Diagnosis(Category.ENVIRONMENT, "rate limit", provider_limit=True)


def changed(agent, **values):
    """Each value goes to the agent's field of that name, or to the group that has such a field."""
    for name, value in values.items():
        if hasattr(agent, name):
            agent = replace(agent, **{name: value})
        else:
            (group,) = (group for group in GROUPS if hasattr(getattr(agent, group), name))
            agent = replace(agent, **{group: replace(getattr(agent, group), **{name: value})})
    return agent


def reporting(coherence=None, risk=None, void=False, name="a", **values):
    work = Work(vitals=Vitals(T0, coherence, risk, void))
    return changed(Agent(name, "h", T0, life=Life(0, T0, T0, has_reported=True), work=work), **values)


def observed(**values):
    return reporting(kind=Kind.OBSERVED, has_reported=False, observation=Observation(), **values)


def supervised(started_at=T0, **values):
    run = Run("run", "launch", started_at, started_at=started_at, pid=7)
    agent = Agent("a", "h", T0, Kind.SUPERVISED, setup=Setup("launch"), runs=Runs(run))
    return changed(agent, **{"quiet_since": started_at, **values})
