from dataclasses import replace

from store.records.agents import Agent, Run, Setup, Vitals
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.vocabulary import Category
from tests.support.fleet import T0

POLICY = Policy()
BUG = Diagnosis(Category.CODE, "a bug")
LIMIT = Diagnosis(Category.ENVIRONMENT, "rate limit", provider_limit=True)


def reporting(coherence=None, risk=None, void=False, name="a", **fields):
    vitals = Vitals(T0, coherence, risk, void)
    return replace(
        Agent(name, "h", T0, has_reported=True, vitals=vitals, last_life_at=T0, quiet_since=T0), **fields
    )


def supervised(started_at=T0, **fields):
    run = Run("run", "launch", started_at, started_at=started_at, pid=7)
    return replace(Agent("a", "h", T0, setup=Setup("launch"), run=run, quiet_since=started_at), **fields)
