"""Promises about the source that the import contracts cannot state."""

import ast
from collections import Counter
from dataclasses import fields
from pathlib import Path

from store.records.agents import Agent
from store.records.vocabulary import Kind

PROJECT = Path(__file__).parents[1]
NODES = [
    (path.relative_to(PROJECT).as_posix(), node)
    for package in ("console", "store")
    for path in (PROJECT / package).rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
]


def test_no_two_classes_share_a_name():
    names = Counter(node.name.lstrip("_") for _, node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_rules_change_an_agents_lifecycle():
    groups = {"setup", "observation", "runs", "crashes", "restraints", "recovery", "cases", "life", "work"}
    assert groups < {field.name for field in fields(Agent)}
    writers = {
        path.rpartition("/")[0]
        for path, node in NODES
        if isinstance(node, ast.Call)
        and path != "store/db/significance.py"  # its copies are versions, and never enter the live fleet
        and ast.unparse(node.func) == "replace"
        and groups & {keyword.arg for keyword in node.keywords}
    }
    assert writers == {"console/rules"}


def test_nothing_asks_which_owner_an_agent_has():
    kinds = {f"Kind.{kind.name}" for kind in Kind}
    users = {path for path, node in NODES if isinstance(node, ast.Attribute) and ast.unparse(node) in kinds}
    assert users == {
        "store/records/agents.py",
        "store/db/released.py",
        "console/rules/roster.py",
        "console/owners/registry.py",
    }
