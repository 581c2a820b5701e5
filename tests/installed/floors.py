"""The lowest versions that pyproject.toml allows."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

EXTRAS = ("postgres", "apprise", "mcp", "metrics", "kubernetes")


def lowest_pins():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    optional = [text for extra in EXTRAS for text in project["optional-dependencies"][extra]]
    return [_lowest(Requirement(text)) for text in project["dependencies"] + optional]


def _lowest(requirement):
    (floor,) = [clause.version for clause in requirement.specifier if clause.operator == ">="]
    return f"{requirement.name}=={floor}"
