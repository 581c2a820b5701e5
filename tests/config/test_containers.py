import pytest


@pytest.mark.parametrize("line", ["stop_scope = 'all'", "policy = { stop_scope = 'all' }"])
def test_a_container_cannot_have_all_its_processes_signalled(fleet, line):
    fleet.configure(f"[agents.a]\ncontainer = 'box'\n{line}\n")
    assert "tini -g" in fleet.run("doctor").out


def test_the_fleets_stop_settings_do_not_refuse_a_container(fleet):
    fleet.configure("[policy]\nstop_scope = 'all'\n[agents.a]\ncontainer = 'box'\nstop_signal = 'INT'\n")
    assert "Docker does not answer" in fleet.run("doctor").out
