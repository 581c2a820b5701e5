"""Stores each agent's owner, and the schema that each monitor knows.

It only adds tables and nullable columns, so a monitor of schema 0001 can go on until it is stopped.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("agents", sa.Column("kind", sa.Text()))
    op.add_column("agents", sa.Column("early_exits", sa.Text()))
    op.add_column("agents", sa.Column("session", sa.Text()))
    op.add_column("agents", sa.Column("headway", sa.Text()))
    op.add_column("agents", sa.Column("runner_memo", sa.String()))
    op.add_column("hosts", sa.Column("selection_problems", sa.Text()))
    op.add_column("reviews", sa.Column("scene", sa.Text()))
    op.add_column("incidents", sa.Column("outage", sa.String()))
    op.add_column("incidents", sa.Column("exchanges", sa.Text()))
    op.create_table(
        "corrections",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=False, index=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("incident_id", sa.String(), nullable=False),
        sa.Column("evidence", sa.String()),
        sa.Column("category", sa.Text(), nullable=False),
        sa.Column("cause", sa.String()),
        sa.Column("fixes", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_corrections"),
    )
    op.add_column("hosts", sa.Column("discovers", sa.Boolean()))
    op.add_column("hosts", sa.Column("workspace", sa.String()))
    op.add_column("hosts", sa.Column("monitor_schema", sa.String()))
    _add_ledger()
    _add_versions()


def _add_ledger() -> None:
    for name in ("prices", "spending", "brake"):
        op.add_column("hosts", sa.Column(name, sa.Text()))
    op.add_column("hosts", sa.Column("fleet_budget", sa.Float()))
    tokens = "input output cache_read cache_write cache_write_1h"
    op.create_table(
        "spend",
        *_required(sa.DateTime(timezone=True), "at"),
        *_required(sa.String, "agent_id model"),
        *_required(sa.BigInteger, f"{tokens} estimated_tokens unpriced_tokens"),
        *_required(sa.Float, "cost assumed_cost"),
        sa.PrimaryKeyConstraint("at", "agent_id", "model", name="pk_spend"),
    )
    op.create_index("ix_spend_agent_id", "spend", ["agent_id"])
    for table, columns in (
        ("calls", [*_required(sa.BigInteger, f"{tokens} account"), *_required(sa.Integer, "day")]),
        ("accounts", _required(sa.Text, "account")),
    ):
        key = sa.Column("key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False)
        op.create_table(table, key, *columns, sa.PrimaryKeyConstraint("key", name=f"pk_{table}"))


def _add_versions() -> None:
    for name in ("history_from", "versioned"):
        op.add_column("fleet", sa.Column(name, sa.BigInteger()))
    digest = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "stamps",
        sa.Column("row", digest, autoincrement=False),
        *_required(sa.String, "kind key"),
        *_required(sa.BigInteger, "since earned_from"),
        *_required(sa.Boolean, "is_turn"),
        sa.Column("base", sa.BigInteger()),
        sa.PrimaryKeyConstraint("row", name="pk_stamps"),
    )
    op.create_table(
        "versions",
        sa.Column("row", digest, autoincrement=False),
        *_required(sa.BigInteger, "since until"),
        *_required(sa.Boolean, "is_turn"),
        sa.Column("base", sa.BigInteger()),
        sa.Column("data", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("row", "since", name="pk_versions"),
    )
    op.create_index("ix_versions_until", "versions", ["until"])


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]
