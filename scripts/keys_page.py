"""Writes docs/keys.md from the console's bindings: `python -m scripts.keys_page`."""

from pathlib import Path

from console.ui.bindings import keymap_with
from console.ui.kit.keymap import spell_key

PAGE = Path(__file__).parents[1] / "docs" / "keys.md"

_OPENING = """# Keys

`?` shows these in the console. `python -m scripts.keys_page` writes this page from the bindings.
"""
_REMAPPING = """
## Remapping

Name a binding by its id in `agent-console.toml`. The footer, the help and the palette follow.

```toml
[keys]
resume = "f5"
down = ["j", "down", "ctrl+n"]
```

A key is one character, or a name like `enter`, `space`, `f5` or `ctrl+r`. An unknown id, an unknown key or
two bindings on one key stop the console with a message that names them. Only the keys of actions that
are newer than the first release give way to yours; the palette still has their commands.

Ctrl+C quits, except in your editor.

In dialogs, `y` or Enter confirms, `n` or Esc cancels and Tab moves between fields; text
fields take the shell's Ctrl+A, E, K, U and W, and in a reply Ctrl+J begins a new line. These keys are fixed.
"""


def keys_page() -> str:
    groups: dict[str, list[str]] = {}
    for binding in keymap_with({}):
        keys = " ".join(f"`{spell_key(key)}`" for key in binding.keys)
        groups.setdefault(binding.group, []).append(f"| {keys} | {binding.meaning} | `{binding.id}` |\n")
    tables = (
        f"\n## {name}\n\n| Key | Does | Id |\n|---|---|---|\n{''.join(rows)}" for name, rows in groups.items()
    )
    return _OPENING + "".join(tables) + _REMAPPING


if __name__ == "__main__":
    PAGE.write_text(keys_page(), encoding="utf-8")
