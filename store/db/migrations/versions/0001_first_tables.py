"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TIME = sa.DateTime(timezone=True)
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _columns(kind: Any, names: str) -> list[sa.Column[Any]]:
    """A name that ends in `?` may be null."""
    return [sa.Column(name.rstrip("?"), kind, nullable=name.endswith("?")) for name in names.split()]


def _table(name: str, key: str, *groups: list[sa.Column[Any]]) -> sa.Table:
    columns = [column for group in groups for column in group]
    return op.create_table(name, *columns, sa.PrimaryKeyConstraint(key, name=f"pk_{name}"))


def upgrade() -> None:
    fleet = _table(
        "fleet",
        "id",
        _columns(sa.Integer, "id"),
        _columns(sa.BigInteger, "revision"),
        _columns(sa.String, "home?"),
    )
    op.bulk_insert(fleet, [{"id": 1, "revision": 0}])
    _table(
        "agents",
        "key",
        _columns(
            sa.String, "key id host role? last_exit? setback? incident_id? session_id? doing? last_error?"
        ),
        _columns(sa.BigInteger, "revision signs"),
        _columns(
            _TIME,
            "first_seen start_at? stopped_at? crashed_at? last_life_at? quiet_since? activity_since? "
            "resets_at?",
        ),
        _columns(
            sa.Text,
            "tags setup? observation? run? crash_times diagnosis? provider_waited? suspension? hold? "
            "pause? resume? auto_resumes probation? last_move? activity? vitals? calls usage? claim? "
            "question?",
        ),
        _columns(
            sa.Boolean, "has_reported offers_reviews gone awaits_permission wait_noticed failing hooked"
        ),
        _columns(sa.Integer, "resumes crashes"),
    )
    op.create_index("ix_agents_revision", "agents", ["revision"])
    _table(
        "incidents",
        "key",
        _columns(sa.String, "key id agent_id host report? task? acknowledged_by? outcome?"),
        _columns(sa.BigInteger, "revision"),
        _columns(sa.Text, "reason diagnosis status blocks"),
        _columns(_TIME, "opened_at noticed_at? closed_at?"),
        _columns(sa.Integer, "crash_count"),
        _columns(sa.Boolean, "filed recovered wound_up archived"),
    )
    op.create_index("ix_incidents_revision", "incidents", ["revision"])
    _table(
        "reviews",
        "key",
        _columns(sa.String, "key id agent_id evidence reviewer_id? escalation? outcome?"),
        _columns(sa.BigInteger, "revision"),
        _columns(sa.Text, "reason stage phase passed_over resolution?"),
        _columns(_TIME, "opened_at limits_from turn_since closed_at?"),
        _columns(sa.Boolean, "advisory escalation_noticed relapsed wound_up"),
        _columns(sa.Integer, "rounds bad_answers"),
    )
    op.create_index("ix_reviews_revision", "reviews", ["revision"])
    _table(
        "hosts",
        "key",
        _columns(sa.String, "key name config_signature? problem?"),
        _columns(sa.BigInteger, "revision"),
        _columns(sa.Text, "policy language resume_command request?"),
        _columns(sa.Boolean, "notifies scanned silence_noticed"),
        _columns(sa.Integer, "monitor_pid?"),
        _columns(_TIME, "last_pass_at? last_acted_at?"),
    )
    op.create_index("ix_hosts_revision", "hosts", ["revision"])
    _table(
        "files",
        "key",
        _columns(sa.String, "key host path signature problem?"),
        _columns(sa.BigInteger, "revision"),
        _columns(sa.Text, "entry?"),
        _columns(_TIME, "problem_until?"),
        _columns(sa.Boolean, "gone"),
    )
    op.create_index("ix_files_revision", "files", ["revision"])
    _table(
        "jobs",
        "key",
        _columns(sa.String, "key id host subject actor text title? error? awaits?"),
        _columns(sa.BigInteger, "revision"),
        _columns(sa.Text, "kind"),
        _columns(_TIME, "created_at due_at"),
        _columns(sa.Integer, "attempts"),
        _columns(sa.Boolean, "gone"),
    )
    op.create_index("ix_jobs_revision", "jobs", ["revision"])
    _table(
        "notices",
        "key",
        _columns(sa.String, "key id channel kind title agent_id? incident_id? cause? error?"),
        _columns(sa.BigInteger, "revision"),
        _columns(sa.Text, "lines"),
        _columns(_TIME, "created_at due_at?"),
        _columns(sa.Integer, "attempts"),
        _columns(sa.Boolean, "gone"),
    )
    op.create_index("ix_notices_revision", "notices", ["revision"])
    _table("texts", "key", _columns(sa.String, "key text"))
    _table("sources", "key", _columns(sa.String, "key"))
    _table(
        "events",
        "number",
        _columns(_SERIAL, "number"),
        _columns(_TIME, "at"),
        _columns(sa.String, "kind agent_id? actor summary"),
    )
    op.create_index("ix_events_agent_id", "events", ["agent_id"])
    _table(
        "crashes",
        "number",
        _columns(_SERIAL, "number"),
        _columns(sa.String, "source agent_id status log_tail task_id?"),
        _columns(_TIME, "at"),
        _columns(sa.Text, "diagnosis"),
        _columns(sa.Boolean, "counted"),
    )
    op.create_index("ix_crashes_agent_id", "crashes", ["agent_id"])
    op.create_index("ix_crashes_source", "crashes", ["source"], unique=True)
    _table(
        "samples",
        "number",
        _columns(_SERIAL, "number"),
        _columns(sa.String, "agent_id"),
        _columns(_TIME, "at"),
        _columns(sa.Float, "coherence? risk?"),
    )
    op.create_index("ix_samples_agent_id", "samples", ["agent_id"])
    _table(
        "messages",
        "number",
        _columns(_SERIAL, "number"),
        _columns(sa.String, "session_id author"),
        _columns(_TIME, "at"),
        _columns(sa.Text, "phase argument"),
        _columns(sa.Boolean, "drafted"),
    )
    op.create_index("ix_messages_session_id", "messages", ["session_id"])
    _table(
        "notes",
        "number",
        _columns(_SERIAL, "number"),
        _columns(_TIME, "at"),
        _columns(sa.String, "summary agent_id topic session_id? incident_id?"),
        _columns(sa.Text, "tags"),
        _columns(sa.Boolean, "is_fix"),
    )
    op.create_index("ix_notes_topic", "notes", ["topic"])
    still_open = sa.text("closed_at IS NULL")
    for cases in ("incidents", "reviews"):
        op.create_index(
            f"uq_{cases}_open",
            cases,
            ["agent_id"],
            unique=True,
            sqlite_where=still_open,
            postgresql_where=still_open,
        )
