"""Why a run could not start, for any runner."""

import errno

from store.errors import UserError
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category

RELOAD = "in agent-console.toml, then run `agent-console monitor reload`"


class CannotStartError(UserError):
    """The config asks for something that cannot work, so trying again is of no use."""

    def __init__(self, cause: str, evidence: str, *fixes: str) -> None:
        super().__init__(f"{evidence}\n{', '.join(fixes)}")
        self.diagnosis = Diagnosis(Category.CONFIG, cause, evidence, fixes)


def diagnose_start(error: Exception) -> Diagnosis:
    """Diagnose whatever a start raised, foreseen or not."""
    if isinstance(error, CannotStartError):
        return error.diagnosis
    if not isinstance(error, OSError):
        evidence = f"{type(error).__name__}: {error}"
        fix = "report this as a bug in agent-console, with the traceback from the monitor's log"
        return Diagnosis(Category.ENVIRONMENT, "unexpected error while starting it", evidence, (fix,))
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        fix = "free some space on the disk that holds .agent-console/"
        return Diagnosis(Category.ENVIRONMENT, "disk full", str(error), (fix,))
    if error.errno == errno.E2BIG:
        fix = f"shorten `command` or `env` {RELOAD}"
        return Diagnosis(Category.CONFIG, "command or environment too long", str(error), (fix,))
    fixes = (
        "check that the monitor's user can write .agent-console/runs/ and .agent-console/logs/",
        "check free disk space and memory, and the limits on processes and open files (`ulimit -a`)",
    )
    return Diagnosis(Category.ENVIRONMENT, "the system refused to start it", str(error), fixes)
