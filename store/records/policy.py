"""The numbers that govern agents. Field names are the keys of the config file's `[policy]` table."""

from dataclasses import dataclass
from datetime import timedelta

from store.records.vocabulary import OnSilence, OnStall, StopScope


@dataclass(frozen=True, slots=True)
class Policy:
    crash_limit: int = 3
    crash_window: timedelta = timedelta(minutes=30)
    stable_after: timedelta = timedelta(seconds=10)
    resume_timeout: timedelta = timedelta(seconds=150)
    stop_timeout: timedelta = timedelta(seconds=10)
    stop_signal: str = "SIGTERM"
    stop_scope: StopScope = StopScope.ALL
    restart_delay: timedelta | None = None
    provider_wait_limit: timedelta = timedelta(hours=6)
    remind_after: timedelta = timedelta(hours=4)
    archive_after: timedelta = timedelta(days=30)
    min_coherence: float = 0.40
    max_risk: float = 0.60
    critical_margin_timeout: timedelta = timedelta(minutes=5)
    tight_margin_timeout: timedelta = timedelta(minutes=15)
    activity_timeout: timedelta = timedelta(minutes=30)
    on_silence: OnSilence = OnSilence.REVIEW
    claim_timeout: timedelta = timedelta(minutes=200)
    waiting_notice_after: timedelta = timedelta(minutes=5)
    loop_repeats: int = 5
    on_stall: OnStall = OnStall.WARN
    auto_resume_limit: int = 2
    thesis_timeout: timedelta = timedelta(minutes=2)
    reviewer_timeout: timedelta = timedelta(minutes=30)
    review_timeout: timedelta = timedelta(hours=6)
    review_rounds: int = 5
    collusion_window: timedelta = timedelta(hours=24)
    probation: timedelta = timedelta(hours=1)
    token_budget: int | None = None
    cost_budget: float | None = None
    daily_budget: float | None = None
