import pytest


@pytest.fixture
def in_review(fleet):
    """At minute 6, `stuck` is held in REV-1, which `best` reviews. `second` is eligible too."""
    fleet.checkin("stuck", 0, coherence=0.35, risk=0.65, tags=["sql"])
    for name, risk in (("best", 0.1), ("second", 0.3)):
        fleet.checkin(name, 5, coherence=0.9, risk=risk, reviewer=True, state="idle")
    fleet.checkin("bystander", 5, coherence=0.9, risk=0.0, state="idle")
    fleet.opening = fleet.once(6)
    return fleet
