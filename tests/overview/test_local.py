"""Several workspaces on this machine."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from console.overview import keeping
from console.overview.glance import glance_of
from console.overview.places import KnownPlace, folder, known_places
from console.workspace.options import Options
from tests.support.fleet import CommandLineFleet, at


def troubled(root, agent="builder-1"):
    fleet = CommandLineFleet(root)
    fleet.crash_task(9, agent, [at(0), at(1), at(2)])
    return fleet


def listed(fleet):
    return {each["name"]: each for each in fleet.list("workspaces")}


def test_status_of_all_names_each_agents_workspace(fleet, tmp_path):
    assert "No workspaces yet" in fleet.ok("status", "--all").out
    fleet.checkin("calm-1", state="idle")
    fleet.ok("workspaces", "add", fleet.root)
    assert fleet.run("status", "--all").code == 0
    assert fleet.list("workspaces", "add", troubled(tmp_path / "api").root)["target"] == "api"
    ran = fleet.run("status", "--all", "--json", env={"AGENT_CONSOLE_DB": str(tmp_path / "other.db")})
    assert ran.code == 3
    assert [(agent["workspace"], agent["id"]) for agent in ran.json["agents"]] == [
        ("api", "builder-1"),
        ("fleet", "calm-1"),
    ]
    assert not (tmp_path / "other.db").exists()
    assert ran.json["workspaces"][0] == {
        "name": "api",
        "path": str(tmp_path / "api"),
        "ssh": None,
        "reachable": True,
        "needs_attention": 1,
        "agents": 1,
        "state": "ok",
        "problem": None,
        "older": False,
    }
    assert "! api" in fleet.run("status", "--all").out


def test_a_late_answer_continues_the_table(fleet, monkeypatch):
    glances = [
        glance_of(KnownPlace(name, "/x"), 0, '{"agents": [{"id": "a-1"}], "brake": null}')
        for name in ("a", "a-rather-long-name")
    ]
    for glance in glances:
        keeping.keep(KnownPlace("", f"/{glance.place.name}"))
    import_module("console.commands.workspaces")  # before it could take a patched name for good
    for module, command, column in (
        ("all_status", "status --all", "a-1"),
        ("workspaces", "workspaces", "ok"),
    ):
        monkeypatch.setattr(f"console.commands.{module}.answers", lambda *_: ([each] for each in glances))
        _, first, late = fleet.run(*command.split()).out.splitlines()
        assert first.index(column) == late.index(column)


def test_a_monitor_is_remembered_and_answers_with_no_heavy_import(fleet):
    fleet.checkin("calm-1", state="idle")
    fleet.start_monitor()
    assert [(place.name, place.path) for place in known_places()] == [("fleet", str(fleet.root))]
    script = (
        "import sys; from console.workspace import asking\n"
        "asking._GREETING_SECONDS = asking._ANSWER_SECONDS = 60\n"
        "from console.commands.main import execute; execute(['status', '--all']); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "calm-1" in printed
    assert {"argparse", "dataclasses", "sqlalchemy", "subprocess"}.isdisjoint(printed.split())


def test_one_that_is_gone_or_damaged_shows_as_such(fleet, tmp_path):
    fleet.ok("workspaces", "add", troubled(tmp_path / "api").root)
    shutil.rmtree(tmp_path / "api")
    Path(folder(), "odd.json").write_text('{"path": "x", "ssh": "-oProxyCommand=false"}')
    found = listed(fleet)
    assert (found["api"]["state"], found["api"]["agents"]) == ("gone", None)
    assert "damaged" in found["odd"]["problem"]
    assert fleet.run("status", "--all").code == 3
    for name in found:
        fleet.ok("workspaces", "remove", name)
    assert listed(fleet) == {}
    assert fleet.run("workspaces", "remove", "../home").code == 4


def test_a_workspace_is_listed_once_and_names_do_not_clash(fleet, tmp_path):
    first, second = (str(troubled(tmp_path / each / "my app").root) for each in "ab")
    assert [keeping.keep(keeping.place_at(path)).name for path in (first, second, first)] == [
        "my-app",
        "my-app-2",
        "my-app",
    ]
    assert "another workspace is called" in fleet.run("workspaces", "add", second, "--name", "my-app").err
    keeping.keep(keeping.place_at(second), "shop")
    keeping.remember(Options(Path(second)))
    assert [place.name for place in known_places()] == ["my-app", "shop"]


@pytest.mark.parametrize(
    "given",
    [
        ("--", "-oProxyCommand=false:x"),
        ("a@-b:x",),
        ("a b:x",),
        ("$(id):x",),
        (":x",),
        ("server:a\nb",),
        ("server:a\\'b",),
        ("ssh://server:22/x",),
        ("/no/such/folder",),
        ("server:x", "--name", "../x"),
    ],
)
def test_a_bad_place_is_refused(fleet, monkeypatch, given):
    monkeypatch.setenv("PATH", "/nonexistent")  # with no ssh, even a wrong acceptance reaches nothing
    assert fleet.run("workspaces", "add", *given).code == 2
    assert known_places() == []


def test_agents_and_read_only_change_nothing(fleet, tmp_path):
    assert fleet.run("workspaces", "add", fleet.root, env={"AGENT_CONSOLE_AGENT": "a-1"}).code == 1
    assert fleet.run("--read-only", "workspaces", "add", fleet.root).code == 1
    assert known_places() == []
    keeping.remember(Options(troubled(tmp_path / "api").root))
    assert fleet.run("--read-only", "status", "--all").code == 3
    assert os.listdir(tmp_path / "api") == ["tasks"]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ana:s3/c@ret@db:5432/fleet?sslmode=require",
        "postgresql://ana@db:5432/fleet?password=s3&sslmode=require",
    ],
)
def test_a_database_is_remembered_without_its_password(fleet, url):
    keeping.remember(Options(fleet.root, url))
    assert known_places()[0].variables == {
        "AGENT_CONSOLE_DB": "postgresql://ana@db:5432/fleet?sslmode=require"
    }


def test_an_unwritable_list_does_not_stop_a_monitor(fleet, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(fleet.write("a-file", "")))
    keeping.remember(Options(fleet.root))
    assert known_places() == []
