"""The commands that run the monitor, serve agents, and set a fleet up."""

from console.commands import checkin, connect, mcp
from console.commands.arguments.shared import Adder, completes


def add_monitor(add: Adder) -> None:
    monitor = add("monitor", "monitor:monitor", "run, stop or reload this host's monitor")
    monitor.add_argument("order", nargs="?", choices=("stop", "reload"), help="for the one that is running")
    how = monitor.add_mutually_exclusive_group()
    how.add_argument(
        "--once", action="store_true", help="make one pass, finish its effects, print its decisions"
    )
    how.add_argument("--detach", action="store_true", help="run in the background")
    monitor.add_argument("--agents", action="store_true", help="with stop: stop its agents too")
    monitor.add_argument("--reason", metavar="TEXT", help="with reload: why, for the record")


def add_for_agents(add: Adder) -> None:
    reporting = add("checkin", "", "an agent reports, and is shown its directive", json=False)
    for flag, metavar, text in checkin.FLAGS:  # it parses these itself; they are here for completion
        if flag != "--help":
            reporting.add_argument(flag, help=text, action="store" if metavar else "store_true")
    add("hook", "", "record a coding agent's hook event, read from standard input", json=False)
    mcp.configure(add("mcp", "setup:serve_mcp", "serve an agent its mailbox over MCP", json=False))
    connect.configure(
        add("connect", "setup:connect_agent", "add our hooks to Claude Code or Codex", json=False)
    )


def add_setup(add: Adder) -> None:
    consult = add("consult", "consult:consult", "have claude or codex answer a brief, with no tools", False)
    consult.add_argument("program", metavar="claude|codex", help="it reads the brief on standard input")
    add("init", "setup:init", "write a commented config")
    doctor = add("doctor", "doctor:doctor", "check the set-up")
    doctor.add_argument("--notify", action="store_true", help="also send a test notice to each channel")
    backup = add("backup", "setup:backup", "write a consistent copy of the database")
    completes(
        backup.add_argument("file", metavar="FILE", help="a SQLite file that does not exist yet"), "file"
    )
    copy = add("copy-to", "setup:copy_to", "copy the whole fleet into an empty database")
    copy.add_argument("url", metavar="URL", help="a postgresql:// URL or a SQLite path")
    completion = add("completion", "completion:completion", "print a shell completion script", json=False)
    completion.add_argument(
        "shell", choices=("bash", "zsh", "agents"), help="`agents` lists ids for the scripts"
    )
