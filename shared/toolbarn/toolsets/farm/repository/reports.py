"""Metrics over batches, each report in one statement."""

from collections.abc import Iterable, Sequence
from typing import Any, get_args

from sqlalchemy import ColumnElement, DateTime, Subquery, Table, cast, func, literal_column, select

from toolbarn import Call
from toolbarn.toolsets.farm.access import Site, roles_on, within
from toolbarn.toolsets.farm.models import BATCHES, CROPS, FINISHED, PROPERTIES, ZONES, Status
from toolbarn.toolsets.farm.repository import rows
from toolbarn.toolsets.farm.repository.batches import Selection
from toolbarn.toolsets.farm.repository.rows import Query
from toolbarn.toolsets.farm.views import Group, Grouping, Metric, PropertyMetrics, Stats, Totals

Columns = dict[str, ColumnElement[Any]]

NAMED_GROUPS: dict[Grouping, tuple[ColumnElement[Any], Table]] = {
    "property": (BATCHES.c.property_id, PROPERTIES),
    "crop": (BATCHES.c.crop_id, CROPS),
    "zone": (BATCHES.c.zone_id, ZONES),
}


def compare(call: Call, selection: Selection, metrics: Sequence[Metric]) -> list[PropertyMetrics]:
    """In the order in which the properties were named."""
    found = {row["id"]: row for row in rows.fetch(call, _by_property(selection, metrics))}
    ordered = (found[property_id] for property_id in selection.property_ids if property_id in found)
    return [PropertyMetrics(id=row.pop("id"), name=row.pop("name"), metrics=row) for row in ordered]


def stats(call: Call, site: Site) -> Stats | None:
    child = PROPERTIES.alias()
    query = _by_property(Selection(site), get_args(Metric)).add_columns(
        rows.count(child, child.c.parent_id == site.id).label("child_count"),
        rows.count(CROPS, CROPS.c.property_id == site.id).label("crop_count"),
        rows.count(ZONES, ZONES.c.property_id == site.id).label("zone_count"),
        rows.count(roles_on(site)).label("user_count"),
    )
    return rows.first(call, query, Stats)


def aggregate(call: Call, selection: Selection, by: Grouping) -> list[Group]:
    if by in NAMED_GROUPS:
        key, table = NAMED_GROUPS[by]
        sums = _sums(selection, key)
        query = (
            select(sums.c.key, table.c.name)
            .outerjoin_from(sums, table, table.c.id == sums.c.key)
            .order_by(*rows.by_name(table))
        )
    elif by == "status":
        sums = _sums(selection, BATCHES.c.status)
        query = select(sums.c.key, sums.c.key.label("name"))
    else:
        sums = _sums(selection, func.date_trunc(literal_column("'month'"), cast(BATCHES.c.start_day, DateTime)))
        month = func.to_char(sums.c.key, "YYYY-MM")
        query = select(month.label("key"), month.label("name")).order_by(sums.c.key)
    query = query.add_columns(*_pick(_metrics(sums), Totals.model_fields))
    groups = [Group.model_validate(row) for row in rows.fetch(call, query)]
    return sorted(groups, key=lambda group: get_args(Status).index(group.key)) if by == "status" else groups


def _by_property(selection: Selection, names: Sequence[Metric]) -> Query:
    sums = _sums(selection, BATCHES.c.property_id)
    room = (
        select(ZONES.c.property_id, func.sum(ZONES.c.capacity).label("trays"))
        .where(within(ZONES.c.property_id, selection.property_ids), ZONES.c.is_active)
        .group_by(ZONES.c.property_id)
        .subquery()
    )
    utilization = rows.rounded(func.coalesce(sums.c.placed_trays, 0) / room.c.trays)
    return (
        select(PROPERTIES.c.id, PROPERTIES.c.name, *_pick(_metrics(sums) | {"zone_utilization": utilization}, names))
        .outerjoin_from(PROPERTIES, sums, sums.c.key == PROPERTIES.c.id)
        .outerjoin(room, room.c.property_id == PROPERTIES.c.id)
        .where(within(PROPERTIES.c.id, selection.property_ids))
    )


def _sums(selection: Selection, key: ColumnElement[Any]) -> Subquery:
    """Postgres computes only those that the outer query uses."""
    growing, trays = BATCHES.c.status.not_in(FINISHED), func.sum(BATCHES.c.quantity)
    open_zones = select(ZONES.c.id).where(within(ZONES.c.property_id, selection.property_ids), ZONES.c.is_active)
    sums = select(
        key.label("key"),
        func.count().label("batches"),
        func.count().filter(growing).label("growing"),
        func.count().filter(BATCHES.c.status == "cancelled").label("cancelled"),
        trays.label("trays"),
        trays.filter(BATCHES.c.harvested_grams.is_not(None)).label("harvested_trays"),
        trays.filter(growing, BATCHES.c.zone_id.in_(open_zones)).label("placed_trays"),
        func.sum(BATCHES.c.harvested_grams).label("grams"),
    )
    return sums.where(selection.condition).group_by(key).subquery()


def _metrics(sums: Subquery) -> Columns:
    return {
        "batch_count": func.coalesce(sums.c.batches, 0),
        "active_batch_count": func.coalesce(sums.c.growing, 0),
        "cancelled_batch_count": func.coalesce(sums.c.cancelled, 0),
        "tray_count": rows.rounded(func.coalesce(sums.c.trays, 0)),
        "harvest_grams": rows.rounded(func.coalesce(sums.c.grams, 0)),
        "yield_per_tray": rows.rounded(sums.c.grams / sums.c.harvested_trays),
    }


def _pick(columns: Columns, names: Iterable[str]) -> list[ColumnElement[Any]]:
    return [columns[name].label(name) for name in names]
