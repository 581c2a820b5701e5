"""`mcp`: an agent's mailbox as MCP tools, over stdio."""

import argparse
from pathlib import Path

from store.errors import UsageError, how_to_add_extra


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="ID", help="who is served (default: AGENT_CONSOLE_AGENT)")
    parser.add_argument("--name", help="as for `hook`: without an id, serve the session that calls")


def run(root: Path, args: argparse.Namespace) -> int:
    try:
        from console.coding_agents.mcp_server import build_server
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        raise UsageError(f"the MCP SDK 2 is not installed; {how_to_add_extra('mcp')}") from None
    build_server(root, args.agent, args.name).run()
    return 0
