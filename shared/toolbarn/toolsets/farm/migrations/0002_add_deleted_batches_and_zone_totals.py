"""Add deleted batches and zone totals"""

import sqlalchemy as sa
from alembic import op

revision = "0002_1e1f43"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "farm_deleted_batch",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("property_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.ForeignKeyConstraint(["property_id"], ["farm_property.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_farm_deleted_batch_property_id"), "farm_deleted_batch", ["property_id"], unique=False)
    op.create_index(
        "farm_batch_by_zone",
        "farm_batch",
        ["property_id", "zone_id"],
        unique=False,
        postgresql_include=["quantity", "harvested_grams"],
    )
    # Reports look rows up by these columns once for each property or zone. Where one value fills a column, as with one
    # big site among empty ones, Postgres would expect every lookup to match all rows, and scan the table for each.
    op.execute("ALTER TABLE farm_batch ALTER property_id SET (n_distinct = -0.01)")
    op.execute("ALTER TABLE farm_batch ALTER zone_id SET (n_distinct = -0.03)")
    op.execute("ALTER TABLE farm_zone ALTER property_id SET (n_distinct = -0.3)")
    op.execute("ALTER TABLE farm_property ALTER parent_id SET (n_distinct = -0.3)")
