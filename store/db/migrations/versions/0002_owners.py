"""Stores each agent's owner, and the schema that each monitor knows.

It only adds nullable columns, so a monitor of schema 0001 can go on until it is stopped.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("agents", sa.Column("kind", sa.Text()))
    op.add_column("agents", sa.Column("early_exits", sa.Text()))
    op.add_column("agents", sa.Column("session", sa.Text()))
    op.add_column("incidents", sa.Column("outage", sa.String()))
    op.add_column("hosts", sa.Column("discovers", sa.Boolean()))
    op.add_column("hosts", sa.Column("workspace", sa.String()))
    op.add_column("hosts", sa.Column("monitor_schema", sa.String()))
