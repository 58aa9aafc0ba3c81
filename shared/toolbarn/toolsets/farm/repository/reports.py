"""Metrics over batches, each report in one statement."""

from collections.abc import Iterable, Sequence
from typing import Any, get_args

from sqlalchemy import ColumnElement, FromClause, any_, func, literal_column, select, true

from toolbarn import Call
from toolbarn.toolsets.farm.access import Site, roles_on
from toolbarn.toolsets.farm.ids import id_array
from toolbarn.toolsets.farm.models import BATCHES, CROPS, FINISHED, PROPERTIES, ZONES
from toolbarn.toolsets.farm.repository import rows
from toolbarn.toolsets.farm.repository.batches import Selection
from toolbarn.toolsets.farm.repository.rows import Query
from toolbarn.toolsets.farm.views import Group, Grouping, Metric, PropertyMetrics, Stats, Totals

Columns = dict[str, ColumnElement[Any]]

GROWING = BATCHES.c.status.not_in(FINISHED)
NAMED = {"crop": (BATCHES.c.crop_id, CROPS), "zone": (BATCHES.c.zone_id, ZONES)}


def compare(call: Call, selection: Selection, metrics: Sequence[Metric]) -> list[PropertyMetrics]:
    """In the order in which the properties were named."""
    found = {row["id"]: row for row in rows.fetch(call, _compared(selection, metrics))}
    ordered = (found[property_id] for property_id in selection.property_ids if property_id in found)
    return [PropertyMetrics(id=row.pop("id"), name=row.pop("name"), metrics=row) for row in ordered]


def stats(call: Call, site: Site) -> Stats | None:
    child = PROPERTIES.alias()
    query = _compared(Selection(site), get_args(Metric)).add_columns(
        rows.count(child, child.c.parent_id == site.id).label("child_count"),
        rows.count(CROPS, CROPS.c.property_id == site.id).label("crop_count"),
        rows.count(ZONES, ZONES.c.property_id == site.id).label("zone_count"),
        rows.count(roles_on(site)).label("user_count"),
    )
    found: list[Stats] = rows.fetch(call, query)
    return found[0] if found else None


def aggregate(call: Call, selection: Selection, by: Grouping) -> list[Group]:
    sums: FromClause
    if by == "property":
        sums = _sums_of_each(selection)
        query = (
            select(PROPERTIES.c.id.label("key"), PROPERTIES.c.name)
            .join_from(PROPERTIES, sums, sums.c.batches > 0)
            .where(_named(selection))
            .order_by(*rows.by_name(PROPERTIES))
        )
    elif by in NAMED:
        key, table = NAMED[by]
        sums = _sums_by(selection, key)
        named = select(sums.c.key, table.c.name).outerjoin_from(sums, table, table.c.id == sums.c.key)
        query = named.order_by(*rows.by_name(table))
    else:
        sums = _sums_by_month(selection) if by == "month" else _sums_by(selection, BATCHES.c.status)
        query = select(sums.c.key, sums.c.key.label("name")).order_by(sums.c.key)
    return rows.fetch(call, query.add_columns(*_pick(_metrics(sums), Totals.__annotations__)))


def _compared(selection: Selection, names: Sequence[Metric]) -> Query:
    room = (
        select(func.sum(ZONES.c.capacity).label("trays"), func.array_agg(ZONES.c.id).label("zone_ids"))
        .where(ZONES.c.property_id == PROPERTIES.c.id, ZONES.c.is_active)
        .lateral()
    )
    placed = func.sum(BATCHES.c.quantity).filter(GROWING, BATCHES.c.zone_id == any_(room.c.zone_ids))
    sums = _sums_of_each(selection, placed.label("placed_trays"))
    utilization = rows.rounded(func.coalesce(sums.c.placed_trays, 0) / room.c.trays)
    return (
        select(PROPERTIES.c.id, PROPERTIES.c.name, *_pick(_metrics(sums) | {"zone_utilization": utilization}, names))
        .select_from(PROPERTIES.join(room, true()).join(sums, true()))
        .where(_named(selection))
    )


def _named(selection: Selection) -> ColumnElement[bool]:
    return PROPERTIES.c.id == any_(id_array(selection.property_ids))


def _sums_of_each(selection: Selection, *more: ColumnElement[Any]) -> FromClause:
    """To join to properties, since reading each one's stretch of the index is faster than grouping them all."""
    return select(*_sums(), *more).where(BATCHES.c.property_id == PROPERTIES.c.id, *selection.filters).lateral()


def _sums_by(selection: Selection, key: ColumnElement[Any]) -> FromClause:
    return select(key.label("key"), *_sums()).where(selection.condition).group_by(key).subquery()


def _sums_by_month(selection: Selection) -> FromClause:
    """Summed by day first, so that a date is formatted once a day and not once a batch."""
    days = _sums_by(selection, BATCHES.c.start_day)
    totals = (func.sum(column).label(column.name) for column in days.c if column is not days.c.key)
    return select(func.to_char(days.c.key, "YYYY-MM").label("key"), *totals).group_by(literal_column("1")).subquery()


def _sums() -> list[ColumnElement[Any]]:
    """Postgres computes only those that the outer query uses."""
    trays = func.sum(BATCHES.c.quantity)
    return [
        func.count().label("batches"),
        func.count().filter(GROWING).label("growing"),
        func.count().filter(BATCHES.c.status == "cancelled").label("cancelled"),
        trays.label("trays"),
        trays.filter(BATCHES.c.harvested_grams.is_not(None)).label("harvested_trays"),
        func.sum(BATCHES.c.harvested_grams).label("grams"),
    ]


def _metrics(sums: FromClause) -> Columns:
    return {
        "batch_count": sums.c.batches,
        "active_batch_count": sums.c.growing,
        "cancelled_batch_count": sums.c.cancelled,
        "tray_count": rows.rounded(func.coalesce(sums.c.trays, 0)),
        "harvest_grams": rows.rounded(func.coalesce(sums.c.grams, 0)),
        "yield_per_tray": rows.rounded(sums.c.grams / sums.c.harvested_trays),
    }


def _pick(columns: Columns, names: Iterable[str]) -> list[ColumnElement[Any]]:
    return [columns[name].label(name) for name in names]
