"""Keys by id. Dispatch, footer, help, palette and the keys page all read the same map."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from console.ui.kit.lines import KEY, Ink, Line
from store.errors import UsageError
from store.files.layout import CONFIG
from store.spelling import likely_meant

if TYPE_CHECKING:  # a monitor words the first rows, and goes without Textual
    from textual.events import Key, Paste

CONFIRMING_KEYS = ("enter", "y", "Y")

_SPELLINGS = {"escape": "Esc", "up": "↑", "down": "↓", "left": "←", "right": "→"}
_SPELLINGS |= {"pageup": "PgUp", "pagedown": "PgDn"}


@dataclass(frozen=True, slots=True)
class Binding:
    id: str
    keys: tuple[str, ...]
    label: str
    meaning: str
    group: str
    places: frozenset[str] = frozenset()
    """Where it works; everywhere if empty. Bindings with no place in common may share a key."""
    gives_way: bool = False
    """It loses its key to a remapped binding, since configs older than it may have taken that key."""


@dataclass(frozen=True, slots=True)
class Press:
    key: str
    typed: str = ""
    """What it adds to a text field."""
    ids: tuple[str, ...] = ()


class Keymap:
    def __init__(self, bindings: Iterable[Binding], remapped: Mapping[str, str] | None = None) -> None:
        self._bindings = {binding.id: binding for binding in bindings}
        for binding_id, keys in (remapped or {}).items():
            self._remap(binding_id, keys)
        taken = {key for binding_id in remapped or () for key in self[binding_id].keys}
        for binding in list(self):
            if binding.gives_way and binding.id not in (remapped or ()):
                kept = tuple(key for key in binding.keys if key not in taken)
                self._bindings[binding.id] = replace(binding, keys=kept)
        for binding_id in remapped or ():
            self._refuse_clash(self[binding_id])

    def __iter__(self) -> Iterator[Binding]:
        return iter(self._bindings.values())

    def __getitem__(self, binding_id: str) -> Binding:
        return self._bindings[binding_id]

    def read(self, event: "Key | Paste") -> Press:
        from textual.events import Paste

        if isinstance(event, Paste):
            return Press("paste", "\n".join(event.text.splitlines()))
        typed = event.character if event.is_printable and event.character else ""
        key = typed.strip() or event.key
        return Press(key, typed, tuple(binding.id for binding in self if key in binding.keys))

    def key(self, binding_id: str) -> str:
        """The first key, as a person reads it."""
        return next(map(spell_key, self[binding_id].keys), "")

    def hint(self, binding_id: str, label: str | None = None) -> Line:
        return hint(self.key(binding_id), label or self[binding_id].label)

    def _remap(self, binding_id: str, keys: str) -> None:
        if binding_id not in self._bindings:
            nearest = likely_meant(binding_id, self._bindings)
            advice = f"; did you mean {nearest}?" if nearest else "."
            raise UsageError(f"{CONFIG}: keys.{binding_id} is not a binding{advice} See docs/keys.md")
        names = [keys] if keys == "," else [name.strip() for name in keys.split(",")]
        self._bindings[binding_id] = replace(
            self[binding_id], keys=tuple(_key_named(name, binding_id) for name in names)
        )

    def _refuse_clash(self, binding: Binding) -> None:
        for other in self:
            meet = not binding.places or not other.places or binding.places & other.places
            shared = set(binding.keys) & set(other.keys)
            if other is not binding and meet and shared:
                raise UsageError(
                    f"{CONFIG}: keys.{binding.id} takes {min(shared)!r}, which is the key of {other.id}; "
                    f"choose another, or remap {other.id} too"
                )


def _key_named(name: str, binding_id: str) -> str:
    from textual.keys import Keys, key_to_character

    if len(name) == 1:
        return name
    lowered = {"esc": "escape"}.get(name.lower(), name.lower())
    if lowered in {key.value for key in Keys} or (lowered.startswith("alt+") and len(lowered) == 5):
        return lowered
    if name and (character := key_to_character(lowered)) and character.isascii():
        return character
    raise UsageError(
        f"{CONFIG}: keys.{binding_id} has {name!r}, which is not a key; write one like R, ctrl+r or f5"
    )


def spell_key(key: str) -> str:
    return key if len(key) == 1 else _SPELLINGS.get(key) or key.title()


def hint(key: str, label: str) -> Line:
    return [(key, KEY), (f" {label}", Ink.MUTED)]
