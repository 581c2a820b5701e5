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
    "sleep_tool",
    "memories",
    "hooks",
)


def consult_command(home: Path) -> tuple[str, ...]:
    """The user's config is still read, since it names the provider and the model."""
    servers = sorted(_mcp_servers(_SYSTEM_CONFIG) | _mcp_servers(home / "config.toml"))
    servers_off = ",".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in servers)
    settings = ["agents.enabled=false", "web_search=disabled", "notify=[]", f"mcp_servers={{{servers_off}}}"]
    flags = [f"--disable={name}" for name in _FEATURES_OFF] + [f"--config={each}" for each in settings]
    return "codex", "exec", "--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral", *flags, "-"


def _mcp_servers(config: Path) -> set[str]:
    try:
        text = config.read_text(encoding="utf-8-sig")
        return set(tomllib.loads(text).get("mcp_servers", ()))
    except FileNotFoundError:
        return set()
    except (ValueError, TypeError) as error:
        raise UserError(f"cannot tell which MCP servers {config} has: {error}. Mend that file.") from None
