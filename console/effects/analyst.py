"""Running the `analyst_command`, and judging its answer."""

import os
import re
import threading
from collections.abc import Iterable

from console.coding_agents.streams import readable
from console.config.environment import environment_of
from console.config.model import Config
from console.effects.model_output import last_object_with
from console.effects.run_command import run_command
from store.errors import UserError
from store.records.diagnosis import LONGEST_CAUSE, LONGEST_FIX, MOST_FIXES, Diagnosis
from store.records.vocabulary import Category
from store.text import clean, one_line

_LONGEST_EVIDENCE = 1000
_STAMP = re.compile(r"(?:[\d\WTZ]*\W)?")


def run_analyst(config: Config, brief: str, cancel: threading.Event) -> str:
    """What it printed, not yet cleaned. Raises UserError if it failed."""
    ran = run_command(
        config.analyst_command,
        stdin=clean(brief),
        env=environment_of(config, None, os.environ).values,
        timeout=config.analyst_timeout,
        cancel=cancel,
    )
    if not ran.ok:
        raise UserError(f"analyst_command failed: {ran.problem}")
    return ran.stdout


def read_diagnosis(output: str, logs: Iterable[str]) -> Diagnosis:
    """The diagnosis in an analyst's output, if it quotes one of these logs. Else raises ValueError."""
    fields = last_object_with("cause", output)
    if fields is None:
        raise ValueError("it printed no JSON object with a cause")
    cause, quote = fields["cause"], fields.get("evidence")
    if not isinstance(cause, str) or not one_line(cause):
        raise ValueError("it named no cause")
    if len(cause) > LONGEST_CAUSE:
        raise ValueError(f"its cause is longer than {LONGEST_CAUSE} characters")
    category = str(fields.get("category") or Category.UNKNOWN).strip().lower()
    if category not in tuple(Category):
        raise ValueError(f"its category is none of {', '.join(Category)}")
    if not isinstance(quote, str) or (line := _line_quoted(quote, logs)) is None:
        raise ValueError("its evidence is not a line of the log")
    given = fields.get("fixes")
    listed = given[:MOST_FIXES] if isinstance(given, list) else [given]
    fixes = (one_line(fix, LONGEST_FIX) for fix in listed if isinstance(fix, str))
    evidence = one_line(line, _LONGEST_EVIDENCE)
    return Diagnosis(Category(category), one_line(cause, LONGEST_CAUSE), evidence, tuple(filter(None, fixes)))


def _line_quoted(quote: str, logs: Iterable[str]) -> str | None:
    """The log's own line. A quote may differ in spacing, and lack a prefix without words, like a time."""
    wanted = " ".join(clean(quote).split())
    if not any(map(str.isalpha, wanted)):
        return None
    for raw in (line for log in logs for line in reversed(clean(log).splitlines())):
        for line in (raw, *readable(raw)):
            spaced = " ".join(line.split())
            if spaced.endswith(wanted) and _STAMP.fullmatch(spaced.removesuffix(wanted)):
                return line
    return None
