"""Turns a diagnosis's general fixes into ones that name this agent's own files and variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from console.config.env_files import unused_env_file
from console.config.environment import Environment, environment_of
from console.config.model import AgentConfig, Config
from console.config.shell_syntax import is_shell_syntax
from console.config.variables import references_in
from console.runners.faults import RELOAD
from console.runners.path_advice import add_to_path
from store.errors import FixableError
from store.files import layout
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category
from store.text import one_line

# A rule's fix holds one of these phrases where the place belongs.
_ENVIRONMENT = "the agent's environment"
_VIRTUALENV = "the right virtualenv"

_MONITORS_OWN = "the monitor's own environment"
_CHANGE_MONITORS = (
    "to change the monitor's environment, export the value, then run "
    "`agent-console monitor stop && agent-console monitor --detach` (under systemd, edit its unit); "
    "or keep the value in a file that `env_file` names"
)
_VARIABLE = re.compile(r"\b(?!API\b|URL\b)[A-Z][A-Z0-9_]{2,63}\b")
_CREDENTIAL = re.compile(r"(?:KEY|KEY_ID|TOKEN)$")
_ADDRESS = re.compile(r"(?i)(?:BASE_URL|API_BASE|ENDPOINT|PROXY)$")
_PROVIDERS_WORDS = {"ANTHROPIC": "x-api-key|claude", "CLAUDE": "anthropic|oauth", "GEMINI": "googleapis"}
_ANY_PROVIDERS = re.compile(r"(?:API|LLM|MODEL|AI)_")
_MOST_NAMED = 3


def with_own_fixes(diagnosis: Diagnosis, config: Config, agent_id: str, root: Path, log: str) -> Diagnosis:
    """The config's warnings join the fixes, since one of them may well be the cause."""
    entry = config.agents.get(agent_id)
    if entry is None or not entry.command or diagnosis.provider_limit:
        return diagnosis
    if entry.warnings and is_shell_syntax(entry.command[0]):
        return replace(diagnosis, fixes=(entry.warnings[0], f"do that {RELOAD}"))
    fixes: list[str] = []
    for fix in diagnosis.fixes:
        if _ENVIRONMENT in fix:
            fixes += _placed(fix, config, entry, root, log)
        elif _VIRTUALENV in fix and (folder := _unused_virtualenv(entry, root)):
            fixes.append(f"or use the project's virtualenv: {add_to_path(str(folder))}")
        else:
            fixes.append(fix)
    if diagnosis.category is Category.UNKNOWN and (unused := unused_env_file(entry, root)):
        fixes.append(unused)
    fixes += entry.warnings
    return replace(diagnosis, fixes=tuple(dict.fromkeys(one_line(fix, 1000) for fix in fixes)))


def _placed(fix: str, config: Config, entry: AgentConfig, root: Path, log: str) -> list[str]:
    try:
        environment = environment_of(config, entry, os.environ)
    except FixableError as error:
        return [fix, str(error)]
    named = _VARIABLE.findall(fix)
    places: dict[str, list[str]] = {}
    for name in named or _suspects(fix, entry, environment, log):
        place, detail = _place_of(name, entry, environment)
        places.setdefault(place, []).extend([detail] if detail != name or not named else [])
    places = places or {_place_for_new(entry): []}
    spelt = [f"{place} ({'; '.join(details)})" if details else place for place, details in places.items()]
    fixes = [fix.replace(_ENVIRONMENT, " or ".join(spelt))]
    if unused := unused_env_file(entry, root):
        fixes.append(unused)
    if _MONITORS_OWN in places:
        fixes.append(_CHANGE_MONITORS)
    return fixes


def _suspects(fix: str, entry: AgentConfig, environment: Environment, log: str) -> list[str]:
    """The variables that a fix which names none may mean: those that the log points to, else the agent's."""
    kind = _ADDRESS if "URL" in fix else _CREDENTIAL
    names = [name for name in environment.values if kind.search(name)]
    own = {*entry.env, *(assignment.name for assignment in environment.assignments)}
    of_provider = [name for name in names if _is_of_provider_in(log, name)]
    if of_provider and own.isdisjoint(of_provider):  # merely inherited, so its own key comes first
        of_provider = [name for name in names if name in own and _ANY_PROVIDERS.match(name)] + of_provider
    narrowings = (
        [name for name in names if name in log],
        of_provider,
        [name for name in names if name in own],
        [name for name in names if name.endswith("API_KEY")],
    )
    return next(filter(None, narrowings), [])[:_MOST_NAMED]


def _is_of_provider_in(log: str, name: str) -> bool:
    provider = name.partition("_")[0]
    words = "|".join([re.escape(provider), _PROVIDERS_WORDS.get(provider, re.escape(provider))])
    return len(provider) > len("API") and provider != name and bool(re.search(words, log, re.IGNORECASE))


def _place_of(name: str, entry: AgentConfig, environment: Environment) -> tuple[str, str]:
    """Where the variable's value comes from, and what to look for there."""
    lines: Mapping[str, tuple[Path, int]] = {
        each.name: (each.path, each.line) for each in environment.assignments
    }
    if name in entry.env:
        references = references_in(entry.env[name])
        if not references or references[0] in entry.env.keys() - {name}:
            return f"`env` in {layout.CONFIG}", f"{name}; then reload the monitor"
        name = references[0]
    if name in lines:
        return str(lines[name][0]), f"{name}, line {lines[name][1]}"
    return (_MONITORS_OWN if name in os.environ else _place_for_new(entry)), name


def _place_for_new(entry: AgentConfig) -> str:
    return str(entry.env_file[-1]) if entry.env_file else _MONITORS_OWN


def _unused_virtualenv(entry: AgentConfig, root: Path) -> Path | None:
    if "/" in entry.command[0] or "PATH" in entry.env:
        return None
    folders = (place / name / "bin" for place in (entry.cwd, root) for name in (".venv", "venv"))
    found = next((folder for folder in folders if os.path.exists(folder / "python")), None)
    return None if str(found) in os.environ.get("PATH", "").split(os.pathsep) else found
