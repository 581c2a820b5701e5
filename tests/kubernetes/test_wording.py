import pytest

from console.runners.kubernetes.memo import WorkloadMemo
from console.runners.kubernetes.objects import workload_from
from console.runners.kubernetes.wording import spell_restart, spell_stopped


@pytest.mark.parametrize(
    ("kind", "replicas", "is_at_zero", "stopped", "restart"),
    [
        ("deployment", 3, True, "scaled to 0 from 3", "scales it back to 3 replicas"),
        ("statefulset", 0, True, "at 0 replicas", "scales it to 1 replica"),
        ("deployment", 3, False, None, "scales it to 0 and back, which replaces all its pods"),
        ("job", 1, True, "suspended in Kubernetes", "resumes its Job"),
    ],
)
def test_how_it_was_left_and_what_brings_it_back(kind, replicas, is_at_zero, stopped, restart):
    settings = {"kubernetes": f"{kind}/planner"}
    memo = WorkloadMemo(replicas=replicas, is_at_zero=is_at_zero).to_json()
    assert spell_stopped(settings, memo) == stopped
    assert spell_restart(settings, memo) == restart


def versions(**container):
    template = {"spec": {"containers": [{"name": "agent", "image": "agent:1", **container}]}}
    raw = {"metadata": {"name": "planner", "uid": "w"}, "spec": {"template": template}}
    return workload_from("deployment", raw).versions


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"image": "agent:2"}, ["image"]),
        ({"resources": {"limits": {"memory": "1Gi"}}}, ["memory limit"]),
        ({"resources": {"limits": {"cpu": "1"}}}, ["pod template"]),
        ({"args": ["--fast"]}, ["pod template"]),
        ({"env": [{"name": "MODEL", "value": "small"}]}, []),  # variables are compared by name
    ],
)
def test_a_change_of_the_template_is_told_once(change, told):
    before = versions()
    assert [name for name, value in versions(**change).items() if before.get(name) != value] == told
