"""Production batches."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, and_, delete, select

from toolbarn import Call, Page, page_by_offset
from toolbarn.toolsets.farm.access import Site, Sites, within
from toolbarn.toolsets.farm.models import BATCHES, CROPS, PROPERTIES, ZONES, Status
from toolbarn.toolsets.farm.repository import rows
from toolbarn.toolsets.farm.repository.rows import Query, Values
from toolbarn.toolsets.farm.views import Batch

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
    def condition(self) -> ColumnElement[bool]:
        ids = self.property_ids
        # Postgres reads an index in order for `=`, and not for `= ANY` of one.
        conditions = [BATCHES.c.property_id == ids[0] if len(ids) == 1 else within(BATCHES.c.property_id, ids)]
        if self.first_day:
            conditions.append(BATCHES.c.start_day >= self.first_day)
        if self.last_day:
            conditions.append(BATCHES.c.start_day <= self.last_day)
        equal = {"status": self.status, "crop_id": self.crop_id, "zone_id": self.zone_id}
        return and_(*conditions, *(BATCHES.c[name] == value for name, value in equal.items() if value))


def find(call: Call, site: Site, batch_id: str) -> Batch | None:
    return rows.first(call, _batches(_this(site, batch_id)), Batch)


def page(call: Call, selection: Selection, limit: int | None, offset: int) -> Page[Batch]:
    return page_by_offset(
        call, _batches(selection.condition).order_by(*LATEST_FIRST), Batch, limit=limit, offset=offset
    )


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
    # Outer joins on a key, because Postgres drops those when it only counts.
    return (
        select(
            *(column for column in BATCHES.c if column is not BATCHES.c.start_day),
            PROPERTIES.c.name.label("property_name"),
            CROPS.c.name.label("crop_name"),
            ZONES.c.name.label("zone_name"),
            (BATCHES.c.start_day + CROPS.c.days_to_harvest).label("expected_harvest_date"),
        )
        .outerjoin_from(BATCHES, PROPERTIES, PROPERTIES.c.id == BATCHES.c.property_id)
        .outerjoin(CROPS, CROPS.c.id == BATCHES.c.crop_id)
        .outerjoin(ZONES, ZONES.c.id == BATCHES.c.zone_id)
        .where(which)
    )
