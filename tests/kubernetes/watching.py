"""What the tests of a fleet on Kubernetes share."""

from tests.support.waiting import wait_for

QUICK = '[policy]\nstable_after = "1s"\n'
PLANNER = QUICK + '[agents.planner]\nkubernetes = "deployment/planner"\n'
SELECTED = QUICK + '[[kubernetes]]\nselector = "fleet=agents"\n'
LABELS = {"fleet": "agents"}


def supervise(fleet, config=PLANNER, env=None):
    fleet.configure(config)
    return fleet.start_monitor(env)


def kill(monitor):
    monitor.kill()
    monitor.wait()


def wait_until(fleet, holds, name="planner", seconds=60):
    """Gives the agent's JSON once this holds of it."""

    def met():
        agent = fleet.agent(name)
        return agent if agent and holds(agent) else None

    return wait_for(met, lambda: f"{fleet.agent(name)}\n{fleet.monitor_log()}", seconds)


def wait_crashes(fleet, count, name="planner"):
    return wait_until(fleet, lambda agent: agent["crashes"] == count, name)


def wait_cause(fleet, words, name="planner"):
    return wait_until(fleet, lambda agent: words in (agent["diagnosis"] or {}).get("cause", ""), name)


def wait_warning(fleet, words):
    def found():
        lines = (f"{each['path']}: {each['message']}" for each in fleet.status()["warnings"])
        return next((line for line in lines if words in line), None)

    return wait_for(found, lambda: f"{words} in {fleet.status()['warnings']}\n{fleet.monitor_log()}", 60)


def wait_log(fleet, words, name="planner"):
    wait_for(lambda: words in fleet.run("logs", name).out, lambda: fleet.run("logs", name), 60)
    return fleet.ok("logs", name).out


def crash_lines(fleet):
    return [event["summary"] for event in fleet.events("crashed")]
