"""`attach` to a real pod's terminal."""

import pytest

from tests.kubernetes.watching import QUICK
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

pytestmark = pytest.mark.real_cluster

SHELL = {"command": ["sh"], "stdin": True, "tty": True}


@pytest.fixture
def watched(cluster, fleet):
    cluster.deployment("shell", **SHELL)
    fleet.configure(QUICK + '[[kubernetes]]\nselector = "!ignored"\n')
    fleet.start_monitor()
    fleet.wait_state("shell", "working")
    return fleet


def terminal(fleet, kubeconfig, *arguments):
    return Terminal("-C", fleet.root, *arguments, env={"KUBECONFIG": str(kubeconfig)})


def test_keys_and_sizes_reach_the_pod_and_leaving_does_not_end_it(cluster, watched):
    # The operator's kubeconfig has another default namespace than the monitor's.
    with terminal(watched, cluster.api.kubeconfig, "attach", "shell") as attached:
        attached.see("Ctrl+Q goes back")
        attached.press("kept=$((6 * 7)); echo is $kept", "enter")
        attached.see("is 42")
        attached.resize(100, 30)
        attached.press("until [ \"$(stty size)\" = '30 100' ]; do sleep 0.1; done; echo size $?", "enter")
        attached.see("size 0")
        attached.press("\x11")
        assert attached.wait_for_exit() == 0
        assert attached.is_restored
    with terminal(watched, cluster.kubeconfig) as console:
        console.see("shell", "working")
        console.press("t")
        console.see("Ctrl+Q goes back")
        console.press("echo still $kept", "enter")
        console.see("still 42")
        console.press("\x11")
        console.see("working")
    assert cluster.container_status(cluster.pod("shell"))["restartCount"] == 0
    assert len(watched.events("attach")) == 2


def test_the_pods_end_gives_the_terminal_back(cluster, watched):
    with terminal(watched, cluster.kubeconfig, "attach", "shell") as attached:
        attached.see("Ctrl+Q goes back")
        attached.press("exit", "enter")
        attached.wait_for_exit()
        assert attached.is_restored
        assert b"Traceback" not in attached.output


def test_what_stands_in_the_way_is_named(cluster, watched, tmp_path):
    cluster.deployment("plain")
    cluster.deployment("once", **SHELL, stdinOnce=True)
    wait_for(lambda: list(watched.states().values()) == ["working"] * 3, watched.states, 60)
    for name, kubeconfig, cause in (
        ("plain", cluster.kubeconfig, "has no terminal"),
        ("once", cluster.kubeconfig, "has no terminal"),
        ("shell", cluster.monitor_login.kubeconfig, "pods/attach"),
        ("shell", tmp_path / "none", "a login of your own"),
    ):
        with terminal(watched, kubeconfig, "attach", name) as refused:
            assert refused.wait_for_exit() == 1
            assert cause in refused.output.decode()
    assert watched.events("attach") == []
