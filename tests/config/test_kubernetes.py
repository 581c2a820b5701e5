import pytest

from console.runners.kubernetes.selectors import matches, parse_selector
from store.errors import UsageError

AGENT = '[agents.a]\nkubernetes = "deployment/a"\n'
SELECTION = '[[kubernetes]]\nselector = "app=a"\n'


@pytest.mark.parametrize(
    "spelling", ["deployment/a.1", "deploy/a.1", "Deployment/a.1", "deployment.apps/a.1"]
)
def test_a_workload_may_be_spelt_as_kubectl_does(load, spelling):
    runner = load(f'[agents.a]\nkubernetes = "{spelling}"\nnamespace = "n"').agents["a"].runner
    assert (runner.kind, dict(runner.settings)) == (
        "kubernetes",
        {"kubernetes": "deployment/a.1", "namespace": "n"},
    )


def test_a_selection_has_the_policy_role_and_tags_of_its_agents(load):
    config = load(f'[policy]\ncrash_window = "1h"\n{SELECTION}role = "r"\ntags = ["t"]\ncrash_limit = 5')
    (selection,) = config.selections
    assert (selection.role, selection.tags, selection.policy.crash_limit) == ("r", ("t",), 5)
    assert selection.policy.crash_window == config.policy.crash_window
    assert config.agents == {}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[agents.a]\nkubernetes = "a"', 'agents.a.kubernetes: must be "deployment/NAME"'),
        ('[agents.a]\nkubernetes = "pod/a"', "agents.a.kubernetes: must be"),
        ('[agents.a]\nkubernetes = "job/a/../b"', "agents.a.kubernetes: must be"),
        (AGENT + 'namespace = "../b"', "agents.a.namespace: must be a namespace's name"),
        (AGENT + 'command = "x"', "a command or a workload, not both"),
        (AGENT + 'restart = "never"', "agents.a.restart: has no effect on a workload"),
        (AGENT + 'schedule = "@daily"', "agents.a.schedule: has no effect"),
        (AGENT + 'policy.stop_signal = "SIGINT"', "stop_signal: has no effect"),
        (AGENT + 'max_memory = "1G"', "set resources.limits.memory"),
        (AGENT + "replicas = 2", "cannot copy an existing workload"),
        (AGENT + AGENT.replace("agents.a", "agents.b"), "is already that of a"),
        ('[agents.a]\ncommand = "x"\nnamespace = "n"', "is only for an agent that is run by `kubernetes`"),
        ('kubernetes = "deployment/a"', "move it into an [agents.NAME] table"),
        ('[kubernetes]\nselector = "a"', "in double brackets"),
        ("[[kubernetes]]", "kubernetes[1].selector: is missing"),
        ('[[kubernetes]]\nselector = ""', "kubernetes[1].selector: is empty"),
        ('[[kubernetes]]\nselector = "app: a"', "'app: a' is no label requirement"),
        ('[[kubernetes]]\nselector = "app=a,"', "'' is no label requirement"),
        (SELECTION + 'namepsace = "n"', "the nearest valid one is namespace"),
        (SELECTION + SELECTION, "kubernetes[2]: selects the same"),
        ("selections = []", "selections: unknown key"),
    ],
)
def test_a_mistake_is_named(load, text, said):
    with pytest.raises(UsageError) as raised:
        load(text)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("selector", "holds"),
    [
        ("a.io/b=1", True),
        ("a.io/b == 1, tier=x", True),
        ("a.io/b=1,tier=y", False),
        ("tier!=x", False),
        ("absent!=x", True),
        ("tier in (y, x),!absent", True),
        ("tier notin (y,x)", False),
        ("absent notin (x)", True),
        ("absent", False),
        ("empty=", True),
        ("absent=", False),
    ],
)
def test_selectors_match_as_kubernetes_defines(selector, holds):
    assert matches(parse_selector(selector), {"a.io/b": "1", "tier": "x", "empty": ""}) == holds
