"""Codex as a model that only reads its prompt. It has no one switch for that."""

import json
import tomllib
from pathlib import Path

from store.errors import UserError

_SYSTEM_CONFIG = Path("/etc/codex/config.toml")
_FEATURES_OFF = (
    "shell_tool",
    "view_image",
    "image_generation",
    "browser_use",
    "computer_use",
    "apps",
    "plugins",
    "tool_suggest",
    "multi_agent",
    "model_catalog_lookup",
    "goals",
    "memories",
    "hooks",
)


def consult_command(home: Path) -> tuple[str, ...]:
    """The user's config is still read, since it names the provider and the model."""
    servers = sorted(_mcp_servers(_SYSTEM_CONFIG) | _mcp_servers(home / "config.toml"))
    servers_off = ",".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in servers)
    # `--disable` would fail on a feature that the installed version does not know.
    settings = [f"features.{name}=false" for name in _FEATURES_OFF]
    settings += ["web_search=disabled", "notify=[]", f"mcp_servers={{{servers_off}}}"]
    flags = (word for setting in settings for word in ("-c", setting))
    return "codex", "exec", "--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral", *flags, "-"


def _mcp_servers(config: Path) -> set[str]:
    try:
        text = config.read_text(encoding="utf-8-sig")
        return set(tomllib.loads(text).get("mcp_servers", ()))
    except FileNotFoundError:
        return set()
    except (ValueError, TypeError) as error:
        raise UserError(f"cannot tell which MCP servers {config} has: {error}. Mend that file.") from None
