"""Counting deaths from pod statuses, in the shapes that a real kubelet gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.runners.kubernetes import advice
from console.runners.kubernetes.deaths import after_fall, deaths_since, fatal_probe, still_down
from console.runners.kubernetes.memo import CountedTo, Rival, WorkloadMemo
from store.records.diagnosis import Exit
from tests.kubernetes.statuses import at, ended, event, pod, running, stamp, status, waiting


def counted(*sightings):
    """The deaths that are found when the pods are seen in turn as each of these lists."""
    marks, found = {}, []
    for pods in sightings:
        for death in deaths_since(pods, marks):
            marks[death.slot] = death.mark
            found.append(death)
    return found


def life_story(deaths):
    """Every status of a container that dies so many times, ten seconds apart."""
    for life in range(1, deaths + 1):
        before = ended(life - 1, 10 * life - 10) if life > 1 else None
        yield status(running(10 * life - 1), before, life - 1)
        yield status(ended(life, 10 * life), before, life - 1)
        yield status(waiting(), ended(life, 10 * life), life - 1)


@given(st.integers(1, 8), st.lists(st.integers(0, 23), max_size=12))
def test_each_death_counts_once_whatever_is_missed_repeated_or_stale(deaths, looks):
    story = list(life_story(deaths))
    seen = [story[index % len(story)] for index in looks] + [story[-1]]
    found = counted(*([pod(each)] for each in seen))
    assert [death.life for death in found] == list(range(1, deaths + 1))
    assert len({death.key for death in found}) == deaths


def test_deaths_within_one_second_are_told_apart():
    first, second = ended(1, 5, length=0), ended(2, 5, length=0)
    assert len(counted([pod(status(first))], [pod(status(second, first, 1))], [pod(status(first))])) == 2


def test_a_count_that_starts_again_after_a_reboot_hides_no_death():
    found = counted([pod(status(ended(1, 10), None, 4))], [pod(status(ended(2, 500)))])
    assert found[-1].end.container_id == "c2"


@pytest.mark.parametrize(("length", "times"), [(2, [9976, 9988, 10_000]), (3590, [2800, 6400, 10_000])])
def test_missed_deaths_are_spaced_as_the_last_life_was_long(length, times):
    found = counted([pod(status(running(10_001), ended(3, 10_000, length=length), 3))])
    assert [death.end.finished for death in found] == [at(each) for each in times]
    assert [death.is_inferred for death in found] == [True, True, False]


def test_a_count_of_thousands_makes_no_flood():
    assert len(counted([pod(status(waiting(), ended(9, 10**6), 50_000))])) == 101


@pytest.mark.parametrize(
    "leaving",
    [
        {"metadata": {"deletionTimestamp": stamp(9)}},
        {"conditions": [{"type": "DisruptionTarget", "status": "True"}]},
        {"phase": "Failed", "reason": "Evicted"},
    ],
)
def test_the_end_of_a_pod_that_was_deleted_or_evicted_is_no_death(leaving):
    assert counted([pod(status(ended(1, 10, 137)), **leaving)]) == []


def test_a_reboot_and_a_finished_jobs_sidecar_are_excused():
    (reboot,) = counted([pod(status(running(60), ended(1, 10, 255, "Unknown"), 1))])
    assert reboot.is_excused
    spec = {"restartPolicy": "Never", "initContainers": [{"name": "proxy", "restartPolicy": "Always"}]}
    proxy = status(ended(2, 12, 137), name="proxy")
    assert counted([pod(status(ended(1, 10, 0)), init=[proxy], spec=spec)])[-1].is_excused
    assert not counted([pod(status(running()), init=[proxy], spec=spec)])[-1].is_excused


def test_an_init_containers_death_is_found_and_placed():
    (death,) = counted([pod(status(waiting("PodInitializing")), init=[status(ended(1, 5), name="setup")])])
    assert advice.whereabouts(death) == "init container setup"


@pytest.mark.parametrize(
    ("code", "reason", "how", "cause"),
    [
        (137, "OOMKilled", Exit(None, 9, True), "out of memory"),
        (3, "OOMKilled", Exit(3), None),
        (137, "Error", Exit(None, 9), None),
        (128, "StartError", Exit(128), "its command cannot be started"),
    ],
)
def test_the_status_names_only_what_it_knows(code, reason, how, cause):
    (death,) = counted([pod(status(ended(1, 10, code, reason)))])
    named = advice.cause_in_status(death, None)
    assert death.exit == how
    assert (named and named.cause) == cause


def test_a_probe_is_blamed_only_for_its_own_container_and_life():
    (death,) = counted([pod(status(running(101), ended(1, 100, 0, "Completed", length=20), 1))])
    killing = "Container {} failed liveness probe, will be restarted"
    said = event("Unhealthy", "Liveness probe failed: no pulse", 95)
    assert fatal_probe(death, [event("Killing", killing.format("agent"), 5, 99), said]) == (
        "liveness",
        said.message,
    )
    assert fatal_probe(death, [event("Killing", killing.format("agent"), 5, 60), said]) is None
    assert fatal_probe(death, [event("Killing", killing.format("proxy"), 99), said]) is None


def crashes_that_count(*sightings):
    fallen, count = (), 0
    for death in counted(*sightings):
        counts, fallen = after_fall(fallen, death)
        count += counts
    return count


def looping(name, deaths):
    return pod(status(waiting(), ended(deaths, 100 * deaths), deaths - 1), name=name)


def test_a_crash_counts_each_time_that_every_replica_has_crashed():
    assert crashes_that_count([looping("a", 5), pod(status(running()), name="b")]) == 0
    assert crashes_that_count([looping(name, 1) for name in "abc"]) == 1
    assert crashes_that_count([looping(name, 3) for name in "abc"]) == 3
    assert crashes_that_count([looping("a", 5), pod(status(running(9)), name="b")], [looping("b", 1)]) == 1


def test_neither_a_replacement_nor_a_pod_that_cannot_work_excuses_a_crash():
    failed = pod(status(ended(1, 10)), phase="Failed")
    assert crashes_that_count([failed, pod(status(running(21)), name="next", created=20)]) == 1
    (death,) = deaths_since([looping("a", 1), pod(name="b")], {}, out_of_action={"b"})
    assert death.siblings == ()


def test_of_the_deaths_before_a_run_only_those_that_it_is_still_down_from_count():
    def kept(*pods):
        return [(death.pod.name, death.life) for death in still_down(counted(pods), pods)]

    assert kept(looping("a", 7), pod(status(running(50), ended(2, 40), 2), name="b")) == [("a", 7)]
    failed = [pod(status(ended(1, 10 * n)), name=str(n), phase="Failed") for n in (1, 2)]
    assert kept(*failed, pod(status(running(30)), created=30)) == []
    assert kept(*failed) == [("2", 1)]


def test_a_memo_comes_back_whole_and_a_foreign_one_reads_as_none():
    marks = {"a/agent": CountedTo(2, "c2", 1.0)}
    memo = WorkloadMemo("dev", "ns/job/a", "w", "run", 3, 5.0, Rival(None, 6.0), marks, ("a",))
    assert WorkloadMemo.from_json(memo.to_json()) == memo
    for text in (None, "", "[1]", "{", '{"colour": 1}'):
        assert WorkloadMemo.from_json(text) == WorkloadMemo()
