"""The entry point.

Agents run `hook` and `checkin` on every tool call, so those skip argparse. So does a `status` that a monitor
answers.
"""

import gc
import os
import sys

from store.errors import UsageError, UserError, spell_os_error
from store.files import layout
from store.known_secrets import known
from store.secret_choice import secrets_among

PLAIN_STATUS_FLAGS = frozenset({"--json", "--ended"})
"""A `status` with no others is put to the monitor first."""

_VALUED_FLAGS = ("-C", "--db", "--now", "--at")
_INTERRUPTED = 130


def main() -> None:
    gc.disable()  # importing makes no garbage; the commands that stay turn it on again
    code = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (OSError, ValueError, AttributeError):
        pass
    os._exit(code)  # all is committed and closed, and tearing down the modules takes a tenth of a second


def execute(arguments: list[str]) -> int:
    flags, command, rest = split_arguments(arguments)
    known.learn(secrets_among({**os.environ, "--db": flags.get("--db", "")}))
    if flags.pop("--home", None) is not None:
        flags.setdefault("-C", layout.home_workspace())
    if "--at" in flags:
        flags["--read-only"] = ""
    if command == "hook":
        from console.commands import hook

        return 0 if "--read-only" in flags else hook.run(flags.get("-C"), flags.get("--now"), rest)
    try:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="replace")
        if command == "checkin" and flags.keys() <= {*_VALUED_FLAGS, "--read-only"}:
            from console.commands import checkin

            if "--read-only" in flags:
                raise UserError("a check-in writes to a mailbox; run it without --read-only or --at")
            return checkin.run(flags.get("-C"), flags.get("--now"), rest)
        if command == "status" and PLAIN_STATUS_FLAGS.issuperset(rest) and _names_only_a_place(arguments):
            return _status(arguments, flags, rest)
        if command == "status" and not flags and set(rest) - PLAIN_STATUS_FLAGS == {"--all"}:
            from console.commands.all_status import status_of_all

            return status_of_all("--json" in rest, "--ended" in rest)
        return _parse_and_run(arguments)
    except UserError as error:
        return complain(str(error), error.exit_code)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        return complain(spell_os_error(error), 1)


def _parse_and_run(arguments: list[str]) -> int:
    from console.commands.parser import run

    return run(arguments)


def _names_only_a_place(arguments: list[str]) -> bool:
    """Whether the global flags say no more than which fleet is meant, in a way that the parser would take."""
    flags, _, rest = split_arguments(arguments)
    if "--home" in flags:
        return arguments[: -len(rest) - 1] == ["--home"]
    return flags.keys() <= {"-C", "--db"} and not any(value.startswith("-") for value in flags.values())


def _status(arguments: list[str], flags: dict[str, str], rest: list[str]) -> int:
    from console.commands.output_form import form_of_stdout
    from console.workspace.asking import Inquiry

    database = flags.get("--db") or os.environ.get("AGENT_CONSOLE_DB") or None
    inquiry = Inquiry(layout.workspace_to_open(flags.get("-C"), database), database)
    try:
        match inquiry.ask("status", flags=rest, form=vars(form_of_stdout())):
            case {"code": int(code), "output": str(output)}:
                try:  # noqa: SIM105 - contextlib is slow to import
                    sys.stdout.write(output)
                except BrokenPipeError:
                    pass  # a reader that has gone does not change the exit code
                return code
        code = _parse_and_run(arguments)
        if inquiry.is_ignored:
            complain(f"the monitor does not answer, and may be frozen. Read {layout.MONITOR_LOG}.")
        return code
    finally:
        inquiry.close()


def complain(message: str, code: int = UsageError.exit_code) -> int:
    from store.text import clean

    print(f"agent-console: {clean(message)}", file=sys.stderr)
    return code


def split_arguments(arguments: list[str]) -> tuple[dict[str, str], str | None, list[str]]:
    """The global flags, the command, and what follows it."""
    flags: dict[str, str] = {}
    words = iter(arguments)
    for word in words:
        flag, joined, value = word.partition("=")
        if not word.startswith("-"):
            rest = list(words)
            # An unknown flag's value must not hide a hook, whose usage error would block a tool call.
            if "hook" in rest and flags.keys() - {*_VALUED_FLAGS, "--read-only", "--home"}:
                return flags, "hook", rest[rest.index("hook") + 1 :]
            return flags, word, rest
        if word.startswith("-C") and len(word) > 2:
            flags["-C"] = word[2:].removeprefix("=")
        else:
            flags[flag] = next(words, "") if flag in _VALUED_FLAGS and not joined else value
    return flags, "hook" if arguments[-1:] == ["hook"] else None, []
