"""Production batches."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, and_, any_, delete, func, literal, select

from toolbarn import Call, Page, page_by_offset
from toolbarn.toolsets.farm.access import Site, Sites
from toolbarn.toolsets.farm.ids import id_array
from toolbarn.toolsets.farm.models import BATCHES, CROPS, PROPERTIES, ZONES, Status
from toolbarn.toolsets.farm.repository import rows
from toolbarn.toolsets.farm.repository.rows import Query, Values
from toolbarn.toolsets.farm.views import Batch

PAGE_SIZE = 100
LATEST_FIRST = BATCHES.c.start_day.desc(), BATCHES.c.created_at.desc(), BATCHES.c.id.desc()


@dataclass(frozen=True)
class Selection:
    """Which batches a list or a report is about."""

    sites: Site | Sites
    first_day: date | None = None
    last_day: date | None = None
    status: Status | None = None
    crop_id: str | None = None
    zone_id: str | None = None

    @property
    def property_ids(self) -> list[str]:
        return [self.sites.id] if isinstance(self.sites, Site) else self.sites

    @property
    def filters(self) -> list[ColumnElement[bool]]:
        equal = {"status": self.status, "crop_id": self.crop_id, "zone_id": self.zone_id}
        conditions = [BATCHES.c[name] == value for name, value in equal.items() if value]
        if self.first_day:
            conditions.append(BATCHES.c.start_day >= self.first_day)
        if self.last_day:
            conditions.append(BATCHES.c.start_day <= self.last_day)
        return conditions

    @property
    def condition(self) -> ColumnElement[bool]:
        ids = self.property_ids
        # Postgres reads an index in order for `=`, and not for `= ANY` of one.
        return and_(BATCHES.c.property_id == (ids[0] if len(ids) == 1 else any_(id_array(ids))), *self.filters)


def find(call: Call, site: Site, batch_id: str) -> Batch | None:
    return rows.first(call, _batches(_this(site, batch_id)), Batch)


def page(call: Call, selection: Selection, limit: int | None, offset: int, total: int | None = None) -> Page[Batch]:
    """Ids first, since OFFSET would join the names to each row that it skips. A known `total` saves counting."""
    matches = selection.condition
    window = select(BATCHES.c.id).where(matches).order_by(*LATEST_FIRST).offset(offset).limit(limit or PAGE_SIZE)
    count = rows.count(BATCHES, matches) if total is None else literal(total)
    found, ids = call.session.execute(select(count, func.json_agg(window.subquery().c.id))).one()
    query = _batches(BATCHES.c.id == any_(id_array(ids or ()))).order_by(*LATEST_FIRST)
    items = page_by_offset(call, query, Batch, limit=limit, offset=0).items
    end = offset + len(items)
    return Page(items, found, next_offset=end if end < found else None)


def add(call: Call, site: Site, values: Values) -> Batch:
    batch_id = rows.add(call, BATCHES, {**_with_day(values), "property_id": site.id, "status": "planned"})
    return rows.one(call, _batches(_this(site, batch_id)), Batch)


def change(call: Call, site: Site, batch_id: str, changes: Values) -> Batch | None:
    rows.change(call, BATCHES, _this(site, batch_id), _with_day(changes))
    return find(call, site, batch_id)


def remove(call: Call, site: Site, batch_id: str) -> bool:
    return bool(call.session.scalar(delete(BATCHES).where(_this(site, batch_id)).returning(BATCHES.c.id)))


def day_of(iso_date: str) -> date:
    return date.fromisoformat(iso_date.partition("T")[0])


def _with_day(values: Values) -> Values:
    return {**values, "start_day": day_of(values["start_date"])} if "start_date" in values else values


def _this(site: Site, batch_id: str) -> ColumnElement[bool]:
    return (BATCHES.c.property_id == site.id) & (BATCHES.c.id == batch_id)


def _batches(which: ColumnElement[bool]) -> Query:
    return (
        select(
            *(column for column in BATCHES.c if column is not BATCHES.c.start_day),
            PROPERTIES.c.name.label("property_name"),
            CROPS.c.name.label("crop_name"),
            ZONES.c.name.label("zone_name"),
            (BATCHES.c.start_day + CROPS.c.days_to_harvest).label("expected_harvest_date"),
        )
        .join_from(BATCHES, PROPERTIES, PROPERTIES.c.id == BATCHES.c.property_id)
        .join(CROPS, CROPS.c.id == BATCHES.c.crop_id)
        .outerjoin(ZONES, ZONES.c.id == BATCHES.c.zone_id)
        .where(which)
    )
