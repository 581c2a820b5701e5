import pytest

from console.config.environment import environment_of
from console.ingest.roster import setup_of
from store.errors import UsageError

WORKER = "[agents.worker]\ncommand = 'run'\n"


@pytest.mark.parametrize(("count", "ids"), [(0, []), (1, ["worker-1"]), (2, ["worker-1", "worker-2"])])
def test_replicas_are_numbered_from_one(load, count, ids):
    assert list(load(f"{WORKER}replicas = {count}").agents) == ids


def test_a_replica_remembers_its_table_and_takes_its_name_as_the_role(load):
    replica = load(f"{WORKER}replicas = 2").agents["worker-2"]
    assert replica.replica_of == "worker"
    assert setup_of(replica).replica_of == "worker"
    assert replica.role == "worker"
    assert load(f"{WORKER}replicas = 1\nrole = 'tester'").agents["worker-1"].role == "tester"


def test_a_replicas_number_is_a_variable_that_env_can_use(load):
    config = load(WORKER + "replicas = 2\nenv.PORT = '800${AGENT_CONSOLE_REPLICA}'")
    values = environment_of(config, config.agents["worker-2"], {"AGENT_CONSOLE_REPLICA": "9"}).values
    assert values == {"AGENT_CONSOLE_AGENT": "worker-2", "AGENT_CONSOLE_REPLICA": "2", "PORT": "8002"}


def test_scaling_changes_no_replicas_setup(load):
    few, many = (load(f"{WORKER}replicas = {count}").agents["worker-1"] for count in (1, 5))
    assert setup_of(few) == setup_of(many)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (WORKER + "replicas = -1", "worker.replicas: must be a whole number from 0 to 1,000"),
        (WORKER + "replicas = 1000000000", "from 0 to 1,000"),
        (WORKER + "replicas = '2'", "without quotes"),
        (WORKER + "replicas = 2\n[agents.worker-2]", "would make worker-2, which has a table of its own"),
        ("[agents.worker-1]\n" + WORKER + "replicas = 2", "would make worker-1"),
        (WORKER + "replicas = 2\nenv.AGENT_CONSOLE_REPLICA = '1'", "is set by the monitor"),
        (f"[agents.{'w' * 63}]\ncommand = 'run'\nreplicas = 1", "1 to 64 characters"),
        ("[agents.inc]\ncommand = 'run'\nreplicas = 1", "may not begin with REV- or INC-"),
        ("[agents.a]\ncontainer = 'box'\nreplicas = 1", "cannot copy an existing container"),
        ("[agents.a]\nreplicas = 1", "needs a command"),
        ("".join(f"[agents.w{n}]\ncommand = 'x'\nreplicas = 1000\n" for n in range(11)), "10,000 replicas"),
    ],
    ids=lambda value: value[-30:],
)
def test_replicas_that_cannot_be_are_refused(load, text, said):
    with pytest.raises(UsageError, match=said):
        load(text)
