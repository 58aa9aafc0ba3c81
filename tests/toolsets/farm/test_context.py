import pytest

from tests.support.database import sql
from tests.support.function import call_event, result_of, start_instance, token
from tests.toolsets.farm.grower import UNKNOWN, Grower

ZONE = {"name": "Rack", "type": "light", "capacity": 4}


def current(user, **arguments):
    return user.call("get_farm_zones", **arguments)["property"]["name"]


def test_the_argument_comes_first_then_the_switch_then_the_token(tools, alice, farm):
    claimed, switched = alice.property("Claimed"), alice.property("Switched")
    login = Grower(tools, "alice", claims={"property_id": claimed})
    assert current(login) == "Claimed"
    login.call("switch_property_context", property_id=switched)
    assert (current(login), current(login, property_id=farm)) == ("Switched", "Green Valley")


def test_each_tool_that_uses_the_context_needs_one_and_names_it(alice, farm):
    calls = {
        "get_crop_types": {},
        "get_farm_zones": {},
        "list_production_batches": {},
        "create_crop_type": {"name": "Kale", "daysToHarvest": 9},
        "create_farm_zone": ZONE,
        "create_production_batch": {"cropId": alice.crop(farm), "quantity": 1, "startDate": "2027-01-05"},
    }
    assert {alice.error(tool, **arguments)["code"] for tool, arguments in calls.items()} == {4002}
    alice.call("switch_property_context", property_id=farm)
    for tool, arguments in calls.items():
        assert alice.call(tool, **arguments)["property"] == {"id": farm, "name": "Green Valley"}


def test_a_context_belongs_to_one_user_and_login(tools, alice, farm):
    alice.grant("bob", farm, "viewer")
    Grower(tools, "alice", login_session="phone").call("switch_property_context", property_id=farm)
    assert current(Grower(tools, "alice", login_session="phone")) == "Green Valley"
    for other in (alice, Grower(tools, "alice", login_session="desk"), Grower(tools, "bob", login_session="phone")):
        assert other.error("get_farm_zones")["code"] == 4002


def test_a_context_set_on_one_instance_holds_on_another(database_url, farm):
    bearer = token("alice", ["farm:read", "farm:write"])
    with start_instance(database_url) as first, start_instance(database_url) as second:
        first.invoke(call_event("switch_property_context", {"property_id": farm}, bearer=bearer))
        assert result_of(second.invoke(call_event("get_farm_zones", bearer=bearer)))["property"]["id"] == farm


def test_a_claim_opens_nothing(tools, farm):
    for claimed in (farm, UNKNOWN, "not an id"):
        assert Grower(tools, "bob", claims={"property_id": claimed}).error("get_farm_zones")["code"] == 4003


@pytest.mark.parametrize("loss", ["revoked", "deleted by another", "deleted by the user"])
def test_a_lost_context_is_refused_and_never_falls_through_to_the_token(tools, alice, bob, farm, loss):
    alice.grant("bob", farm, "owner")
    login = Grower(tools, "bob", claims={"property_id": bob.property()})
    login.call("switch_property_context", property_id=farm)
    if loss == "revoked":
        alice.grant("bob", farm, "none")
    else:
        (login if loss.endswith("user") else alice).call("delete_property", property_id=farm)
    assert login.error("create_farm_zone", **ZONE)["code"] == 4003
    assert "currentProperty" not in login.call("get_user_profile")


def test_a_switch_tidies_away_logins_that_have_ended(tools, database_url, alice, farm):
    for login in (None, "old"):
        Grower(tools, "alice", login_session=login).call("switch_property_context", property_id=farm)
    sql(database_url, "UPDATE farm_context SET switched_at = now() - interval '91 days'")
    Grower(tools, "alice", login_session="new").call("switch_property_context", property_id=farm)
    assert sql(database_url, "SELECT login_session FROM farm_context ORDER BY 1") == [("",), ("new",)]


def test_a_key_covers_the_property_however_it_was_named(alice, farm):
    alice.call("switch_property_context", property_id=farm)
    first = alice.call("create_farm_zone", **ZONE, idempotency_key="k")
    assert alice.call("create_farm_zone", **ZONE, property_id=farm, idempotency_key="k") == first
    alice.call("switch_property_context", property_id=alice.property("Other"))
    assert alice.error("create_farm_zone", **ZONE, idempotency_key="k")["name"] == "CONFLICT"
    assert alice.call("get_farm_zones")["total"] == 0


def test_a_replay_checks_access_first(alice, bob, farm):
    crop = alice.crop(farm)
    kept, doomed, named = (alice.batch(farm, crop) for _ in range(3))
    alice.grant("bob", farm, "owner")
    calls = [
        ("create_farm_zone", {"property_id": farm, **ZONE}),
        ("create_property", {"parentId": farm, "name": "Shed"}),
        ("update_crop_type", {"cropId": crop, "name": "Kale"}),
        ("update_production_batch", {"batchId": kept, "status": "light"}),
        ("delete_production_batch", {"batchId": doomed}),
        ("delete_production_batch", {"batchId": named, "property_id": farm}),
        ("delete_property", {"property_id": farm, "deactivateOnly": True}),
    ]
    calls = [(tool, arguments | {"idempotency_key": f"k{n}"}) for n, (tool, arguments) in enumerate(calls)]
    for tool, arguments in calls:
        assert bob.call(tool, **arguments) == bob.call(tool, **arguments)
    alice.grant("bob", farm, "viewer")
    assert {bob.error(tool, **arguments)["code"] for tool, arguments in calls} == {4003}


def test_to_a_user_who_has_left_a_deleted_batch_is_like_any_unknown_one(alice, bob, farm):
    alice.grant("bob", farm, "employee")
    deletion = {"batchId": alice.batch(farm, alice.crop(farm)), "idempotency_key": "k"}
    first = bob.call("delete_production_batch", **deletion)
    assert bob.call("delete_production_batch", **deletion, property_id=farm) == first
    alice.grant("bob", farm, "none")
    assert bob.error("delete_production_batch", **deletion) == bob.error("delete_production_batch", batchId=UNKNOWN)


def test_the_retry_of_a_deletion_gets_the_first_answer(alice, farm):
    calls = {
        "delete_production_batch": {"batchId": alice.batch(farm, alice.crop(farm))},
        "delete_property": {"property_id": farm, "force": True},
    }
    for tool, arguments in calls.items():
        first = alice.call(tool, **arguments, idempotency_key=tool)
        assert alice.call(tool, **arguments, idempotency_key=tool) == first
        assert alice.error(tool, **arguments)["name"] in ("NOT_FOUND", "PROPERTY_ACCESS_DENIED")
