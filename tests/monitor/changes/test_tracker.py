"""A real monitor tells what changed."""

from console.monitor.changes.comparison import NO_GOOD_RUN, NOTHING_CHANGED
from tests.monitor.agents import QUICK, agent
from tests.support.feishu import FeishuServer
from tests.support.git import GitFolder
from tests.support.waiting import wait_for

FAILS_IF_BROKEN = """['sh', '-c', 'test -e ../broken || exit 0; echo "Error: the widget broke"; exit 1']"""


def changes_of(fleet, name):
    return wait_for(lambda: (fleet.agent(name)["diagnosis"] or {}).get("changes"), fleet.monitor_log)


def test_a_crash_is_compared_with_the_last_good_run_even_by_another_monitor(fleet):
    repo, untouched = GitFolder(fleet.root / "a"), GitFolder(fleet.root / "b")
    repo.commit("Works")
    untouched.commit("Works")
    fleet.write("keys.env", "API_KEY=the-first-value\n")
    with FeishuServer() as feishu:
        fleet.configure(
            f"{QUICK}crash_limit = 1\n"
            + agent("a", FAILS_IF_BROKEN, 'cwd = "a"\nenv_file = "keys.env"')
            + agent("b", FAILS_IF_BROKEN, 'cwd = "b"')
            + agent("never", "['false']")
            + feishu.config
        )
        monitor = fleet.start_monitor()
        records = [fleet.root / f".agent-console/good-runs/{name}.json" for name in "ab"]
        wait_for(lambda: all(path.exists() and '"good": {' in path.read_text() for path in records))
        monitor.kill()
        monitor.wait()
        commit = repo.commit("Rework the widget")
        fleet.write("keys.env", "API_KEY=the-second-value\n")
        fleet.write("broken", "")
        fleet.start_monitor()
        fleet.run("start", "a", "b", "--no-wait")
        told = ["variable changed: API_KEY", f"new commit: {commit} Rework the widget"]
        assert changes_of(fleet, "a")[-2:] == told
        assert changes_of(fleet, "b")[-1] == NOTHING_CHANGED
        assert changes_of(fleet, "never")[-1] == NO_GOOD_RUN
        wait_for(lambda: any(told[1] in message.text for message in feishu.messages), fleet.monitor_log)
    assert told[1] in fleet.ok("show", "a").out
    report = wait_for(lambda: fleet.list("incidents", fleet.agent("a")["incident_id"])[0]["report"])
    assert told[1] in (fleet.root / report).read_text()
    assert "the-first-value" not in records[0].read_text()
