"""Create the farm"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "farm_property",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("parent_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("description", sa.String(), nullable=True),
        sa.Column("location", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("metadata", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["parent_id"], ["farm_property.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_farm_property_parent_id"), "farm_property", ["parent_id"], unique=False)
    op.create_table(
        "farm_user",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=True),
        sa.Column("email", sa.String(), nullable=True),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("global_roles", postgresql.ARRAY(sa.String()), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "farm_context",
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("login_session", sa.String(), nullable=False),
        sa.Column("property_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("switched_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["farm_user.id"]),
        sa.PrimaryKeyConstraint("user_id", "login_session"),
    )
    op.create_table(
        "farm_crop",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("property_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("days_to_harvest", sa.Integer(), nullable=False),
        sa.Column("seed_density", sa.Float(), nullable=True),
        sa.Column("expected_yield", sa.Float(), nullable=True),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["property_id"], ["farm_property.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_farm_crop_property_id"), "farm_crop", ["property_id"], unique=False)
    op.create_table(
        "farm_grant",
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("property_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("role", sa.Enum("viewer", "employee", "manager", "admin", "owner", name="farm_role"), nullable=False),
        sa.ForeignKeyConstraint(["property_id"], ["farm_property.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["farm_user.id"]),
        sa.PrimaryKeyConstraint("user_id", "property_id"),
    )
    op.create_index(op.f("ix_farm_grant_property_id"), "farm_grant", ["property_id"], unique=False)
    op.create_table(
        "farm_lineage",
        sa.Column("property_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("ancestor_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("distance", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["ancestor_id"], ["farm_property.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["property_id"], ["farm_property.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("property_id", "ancestor_id"),
    )
    op.create_index(op.f("ix_farm_lineage_ancestor_id"), "farm_lineage", ["ancestor_id"], unique=False)
    op.create_table(
        "farm_zone",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("property_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("capacity", sa.Integer(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["property_id"], ["farm_property.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("property_id", "id", name="farm_zone_of_property"),
    )
    op.create_table(
        "farm_batch",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("property_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("crop_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("zone_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column(
            "status",
            sa.Enum(
                "planned",
                "soaking",
                "sowing",
                "germination",
                "blackout",
                "light",
                "harvest_ready",
                "harvested",
                "completed",
                "cancelled",
                name="farm_status",
            ),
            nullable=False,
        ),
        sa.Column("quantity", sa.Float(), nullable=False),
        sa.Column("start_date", sa.String(), nullable=False),
        sa.Column("start_day", sa.Date(), nullable=False),
        sa.Column("seed_lot", sa.String(), nullable=True),
        sa.Column("notes", sa.String(), nullable=True),
        sa.Column("linked_order_ids", sa.JSON(), nullable=False),
        sa.Column("harvested_grams", sa.Float(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["crop_id"], ["farm_crop.id"]),
        sa.ForeignKeyConstraint(["property_id", "zone_id"], ["farm_zone.property_id", "farm_zone.id"]),
        sa.ForeignKeyConstraint(["property_id"], ["farm_property.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "farm_batch_by_start",
        "farm_batch",
        ["start_day", "created_at", "id"],
        unique=False,
        postgresql_include=["property_id"],
    )
    op.create_index(
        "farm_batch_of_property",
        "farm_batch",
        ["property_id", "start_day", "created_at", "id"],
        unique=False,
        postgresql_include=["status", "crop_id", "zone_id", "quantity", "harvested_grams"],
    )
    op.create_index(op.f("ix_farm_batch_crop_id"), "farm_batch", ["crop_id"], unique=False)
    op.create_index(op.f("ix_farm_batch_zone_id"), "farm_batch", ["zone_id"], unique=False)
