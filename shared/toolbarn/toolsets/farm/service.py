"""The rules for changes. Each takes its hierarchy's lock first, so what it checks still holds when it commits."""

from collections.abc import Sequence
from typing import Any

from pydantic.alias_generators import to_camel, to_snake

from toolbarn import Call, Conflict, InvalidArguments, NotFound
from toolbarn.toolsets.farm import access
from toolbarn.toolsets.farm.access import Site
from toolbarn.toolsets.farm.repository import batches, contexts, crops, people, properties, zones
from toolbarn.toolsets.farm.repository.rows import Values
from toolbarn.toolsets.farm.views import Batch, Contents, Crop, Permissions, Property, RoleOrNone, Zone

MOST_LEVELS = 32  # a hierarchy is returned as nested JSON, and parsers limit nesting
LISTED_BY = {"crop": "get_crop_types", "zone": "get_farm_zones", "batch": "list_production_batches"}


def changes_from(fields: Values, clear: Sequence[str] | None = None) -> dict[str, Any]:
    """A field whose value is None stays as it is. `clear` holds published names."""
    changes = {name: value for name, value in fields.items() if value is not None}
    if both := [name for name in clear or () if to_snake(name) in changes]:
        raise InvalidArguments(dict.fromkeys(both, "it is both set and named in clear; do one or the other"))
    changes |= dict.fromkeys(map(to_snake, clear or ()))
    if not changes:
        raise InvalidArguments({"arguments": f"nothing to update; give one of {', '.join(map(to_camel, fields))}"})
    return changes


def not_found(kind: str) -> NotFound:
    """Another tenant's record is refused in the same words as one that does not exist."""
    return NotFound(f"There is no such {kind} here. Send an id from {LISTED_BY[kind]} for this property.")


def create_property(call: Call, parent: Site | None, values: Values) -> Property:
    if parent:
        parent = _open_for_work(call, parent)
        _require_room(call, parent, levels=1)
    property_id = properties.add(call, parent, values)
    if parent is None:
        people.grant(call, property_id, call.user_id, "owner")
    return properties.get(call, property_id)


def update_property(call: Call, site: Site, changes: dict[str, Any]) -> Property:
    moves, parent_id = "parent_id" in changes, changes.pop("parent_id", None)
    if parent_id == site.parent_id and (parent_id is None or site.sees_parent):
        moves = False
    new_parents = [access.require(call, parent_id, "manager", "the new parent")] if moves and parent_id else []
    site, *new_parents = access.hold(call, site, *new_parents, exclusive=True)
    if changes.get("is_active", site.is_active) != site.is_active:
        access.require_role(site, "owner", "Deactivating or reactivating")
    if moves:
        _move(call, site, *new_parents)
    properties.change(call, site, changes)
    return properties.get(call, site.id)


def delete_property(call: Call, site: Site, *, force: bool) -> Contents:
    (site,) = access.hold(call, site, exclusive=True)
    contents = properties.contents(call, site)
    held = ", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in contents if count)
    if held and not force:
        raise Conflict(
            f"The property is not empty ({held}). Send deactivateOnly to keep its records, or force to delete them.",
            details=contents.model_dump(),
        )
    properties.remove(call, site)
    contexts.forget_deleted(call)
    return contents


def set_role(call: Call, site: Site, user_id: str, role: RoleOrNone) -> Permissions:
    (site,) = access.hold(call, site, exclusive=True)
    access.require_grant(call, site, user_id, people.permissions(call, site, user_id).role, role)
    people.grant(call, site.id, user_id, role)
    if not people.has_owner(call, site):
        raise Conflict("A property cannot lose its last owner. Make another user owner first.")
    return people.permissions(call, site, user_id)


def create_crop(call: Call, site: Site | None, values: Values) -> Crop:
    return crops.add(call, site and _open_for_work(call, site), values)


def update_crop(call: Call, site: Site | None, crop_id: str, changes: Values) -> Crop:
    if site:
        access.hold(call, site)
    return crops.change(call, site, crop_id, changes)


def create_zone(call: Call, site: Site, values: Values) -> Zone:
    return zones.add(call, _open_for_work(call, site), values)


def update_zone(call: Call, site: Site, zone_id: str, changes: Values) -> Zone:
    access.hold(call, site)
    return zones.change(call, site, zone_id, changes)


def create_batch(call: Call, site: Site, values: Values) -> Batch:
    site = _open_for_work(call, site)
    crop = crops.find(call, site, values["crop_id"])
    _require_usable("crop", crop.is_active if crop else None)
    if values["zone_id"]:
        _require_usable("zone", zones.is_active(call, site, values["zone_id"]))
    return batches.add(call, site, values)


def update_batch(call: Call, site: Site, batch_id: str, changes: Values) -> Batch:
    access.hold(call, site)
    if zone_id := changes.get("zone_id"):
        present = batches.find(call, site, batch_id)
        if present and present.zone_id != zone_id:
            _require_usable("zone", zones.is_active(call, site, zone_id))
    if batch := batches.change(call, site, batch_id, changes):
        return batch
    raise not_found("batch")


def delete_batch(call: Call, site: Site, batch_id: str) -> None:
    access.hold(call, site)
    if not batches.remove(call, site, batch_id):
        raise not_found("batch")


def _move(call: Call, site: Site, parent: Site | None = None) -> None:
    access.require_move(call, site)
    if parent is None:
        access.require_top_level(call)
        people.grant(call, site.id, call.user_id, "owner")  # it leaves behind the owners that it inherited
    elif properties.contains(call, site, parent):
        raise Conflict("That would form a cycle: the new parent is the property itself or lies below it. Pick another.")
    else:
        _require_active(parent)
        _require_room(call, parent, properties.levels_from(call, site))
    properties.move(call, site, parent)


def _open_for_work(call: Call, site: Site) -> Site:
    (site,) = access.hold(call, site)
    _require_active(site)
    return site


def _require_active(site: Site) -> None:
    if not site.is_active:
        raise Conflict(
            "The property is inactive and takes no new work. Its owner can set isActive with update_property.",
            details={"property_id": site.id},
        )


def _require_room(call: Call, parent: Site, levels: int) -> None:
    if properties.levels_down_to(call, parent) + levels > MOST_LEVELS:
        raise Conflict(f"A hierarchy has {MOST_LEVELS} levels at most. Pick a parent that is higher up.")


def _require_usable(kind: str, is_active: bool | None) -> None:
    if is_active is None:
        raise not_found(kind)
    if not is_active:
        raise Conflict(f"That {kind} is inactive. Pick another from {LISTED_BY[kind]}, or reactivate it.")
