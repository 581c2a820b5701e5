"""Asks a workspace by running `status --json` there: over ssh, or here when no monitor answers."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from console.overview.bounded import BoundedRuns, Printed, TooMuchOutput
from console.overview.glance import FAILING, NEEDS_ATTENTION, SLOW, UNREACHABLE, Glance, glance_of, gone
from console.overview.places import KnownPlace
from console.overview.reaching import environment_for, query_command
from store.errors import UserError, spell_os_error
from store.text import one_line

SECONDS = 10.0
LARGEST_ANSWER = 32 * 1024 * 1024
_MOST_VALUES = 2_000_000
"""Empty objects take over twenty times their length once they are parsed."""
_LOCAL_AT_ONCE = 4
"""Each takes a second of CPU, so all at once would make all seem slow."""
_SSH_FAILED, _NO_SUCH_PROGRAM = 255, 127


class StatusRuns:
    def __init__(self) -> None:
        self._runs = BoundedRuns()
        self._local_turns = threading.Semaphore(_LOCAL_AT_ONCE)

    def glance(self, place: KnownPlace, arguments: Sequence[str]) -> Glance:
        env = environment_for(place)
        env["SSH_ASKPASS_REQUIRE"] = "never"  # BatchMode does not reach a jump host
        try:
            with nullcontext() if place.ssh else self._local_turns:
                printed = self._runs.run(query_command(place, arguments), env, SECONDS, LARGEST_ANSWER)
        except TimeoutError:
            return Glance(place, SLOW, f"no answer within {SECONDS:g} s")
        except TooMuchOutput:
            return Glance(place, FAILING, f"its answer is over {LARGEST_ANSWER >> 20} MiB")
        except UserError as error:
            return Glance(place, UNREACHABLE, str(error))
        except OSError as error:
            return Glance(place, UNREACHABLE, spell_os_error(error))
        if sum(map(printed.output.count, ",[{")) > _MOST_VALUES:
            return Glance(place, FAILING, f"its answer has over {_MOST_VALUES:,} values")
        if printed.code in (0, NEEDS_ATTENTION):
            with suppress(ValueError):
                return glance_of(place, printed.code, printed.output)
        return _failure(place, printed)

    def end(self) -> None:
        self._runs.end()


def _failure(place: KnownPlace, printed: Printed) -> Glance:
    _, ours, message = printed.errors.rpartition("agent-console: ")
    said = one_line(message if ours else message.strip().rpartition("\n")[2], 300)
    if place.ssh and printed.code == _SSH_FAILED:
        cause = said.rstrip(".") or "ssh failed"
        return Glance(place, UNREACHABLE, f"{cause}. `ssh {place.ssh}` must work without a prompt.")
    if place.ssh and printed.code == _NO_SUCH_PROGRAM:
        step = "Install it, or add the workspace again with --program."
        return Glance(place, FAILING, f"agent-console was not found on {place.ssh}. {step}")
    if said.startswith(("there is no command --at", "unrecognized arguments: --at")):
        return Glance(place, FAILING, "its release is too old for --at")
    if "is not a folder. Name the workspace" in said:  # every release says so, and has no exit code for it
        return gone(place)
    if printed.code in (0, NEEDS_ATTENTION):
        return Glance(place, FAILING, "its answer is not that of `agent-console status --json`")
    return Glance(place, FAILING, said or f"`status` exited with {printed.code}")
