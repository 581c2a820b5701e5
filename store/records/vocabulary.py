"""The field's words. Their values appear in JSON output and in the database, so they never change."""

from enum import StrEnum


class Kind(StrEnum):
    SUPERVISED = "supervised"
    OBSERVED = "observed"
    REPORTING = "reporting"
    REVIEWER = "reviewer"


class State(StrEnum):
    """In order of precedence, which is also the order of the table."""

    SUSPENDED = "suspended"
    STOPPED = "stopped"
    ESCALATED = "escalated"
    IN_REVIEW = "in_review"
    UNKNOWN = "unknown"
    CRASHED = "crashed"
    PAUSED = "paused"
    RESUMING = "resuming"
    WAITING = "waiting"
    STUCK = "stuck"
    IDLE = "idle"
    WORKING = "working"


class Reason(StrEnum):
    CRITICAL_MARGIN_TIMEOUT = "critical_margin_timeout"
    TIGHT_MARGIN_TIMEOUT = "tight_margin_timeout"
    ACTIVITY_TIMEOUT = "activity_timeout"
    COGNITIVE_LOOP = "cognitive_loop"
    STALL = "stall"
    CLAIM_TIMEOUT = "claim_timeout"
    CRASH_LOOP = "crash_loop"
    VERDICT = "verdict"
    PROVIDER_LIMIT = "provider_limit"
    COOLDOWN = "cooldown"
    CONDITION_BREACH = "condition_breach"
    PERMISSION = "permission"
    NEEDS_INPUT = "needs_input"
    BUDGET = "budget"
    BRAKE = "brake"
    OPERATOR = "operator"
    RESTART_LOOP = "restart_loop"
    DAEMON = "daemon"


HOLDS_ENDED_BY_A_PROMPT = (
    Reason.ACTIVITY_TIMEOUT,
    Reason.COGNITIVE_LOOP,
    Reason.STALL,
    Reason.CRITICAL_MARGIN_TIMEOUT,
    Reason.TIGHT_MARGIN_TIMEOUT,
)


class SetbackKind(StrEnum):
    DIED_AGAIN = "died_again"
    NOT_RESUMED = "not_resumed"


class Activity(StrEnum):
    """What an agent says that it is doing."""

    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"


class Margin(StrEnum):
    CRITICAL = "critical"
    TIGHT = "tight"
    COMFORTABLE = "comfortable"


class Category(StrEnum):
    CODE = "code"
    CONFIG = "config"
    ENVIRONMENT = "environment"
    TASK = "task"
    UNKNOWN = "unknown"


class Restart(StrEnum):
    ON_FAILURE = "on-failure"
    ALWAYS = "always"
    NEVER = "never"


class OnSilence(StrEnum):
    REVIEW = "review"
    RESTART = "restart"


class OnStall(StrEnum):
    WARN = "warn"
    HOLD = "hold"


class StopScope(StrEnum):
    ALL = "all"
    MAIN = "main"


class Language(StrEnum):
    EN = "en"
    ZH = "zh"


class TaskStatus(StrEnum):
    """The status folders, earliest stage first."""

    AVAILABLE = "available"
    CLAIMED = "claimed"
    BLOCKED = "blocked"
    NEEDS_INPUT = "needs_input"
    FAILED = "failed"
    DONE = "done"


STAGE_OF = {status: rank for rank, status in enumerate(TaskStatus)}


class IncidentStatus(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    CLOSED = "closed"


class Phase(StrEnum):
    THESIS = "thesis"
    ANTITHESIS = "antithesis"
    SYNTHESIS = "synthesis"
    ESCALATED = "escalated"
    RESOLVED = "resolved"
    CANCELLED = "cancelled"


class Verdict(StrEnum):
    RESUME = "resume"
    BLOCK = "block"
