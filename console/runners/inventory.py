"""What a run is made of, as far as only its runner can tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Inventory:
    versions: Mapping[str, str] = field(default_factory=dict)
    """By what each is the version of, such as "image". Neither is cleaned or masked yet."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """Its program and script, by the names that the operator knows."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Those that do not come from the monitor."""
    gaps: tuple[str, ...] = ()
    """What it depends on that cannot be read."""
