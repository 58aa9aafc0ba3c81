import json
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest

from tests.toolsets.farm.grower import UNKNOWN
from toolbarn.toolsets.farm.views import Metric

ACROSS = "list_production_batches_cross_property"


@pytest.fixture
def sites(alice, bob, farm):
    """Two with batches and an empty one. A stranger's rows stand beside them, to be left out."""
    north, empty = alice.property("North", farm), alice.property("Empty")
    pea, kale = alice.crop(farm), alice.crop(north, "Kale")
    rack, closed = alice.zone(farm), alice.zone(farm, "Closed")
    alice.batch(farm, pea, 10, "2027-01-05", rack, status="harvested", harvestedGrams=4000)
    alice.batch(farm, pea, 5, "2027-01-31", rack, status="completed", harvestedGrams=500)
    alice.batch(farm, pea, 8, "2027-02-01", rack, status="light")
    alice.batch(farm, pea, 4, "2027-02-02", closed)
    alice.batch(north, kale, 2.5, "2027-02-10", status="cancelled")
    alice.call("update_farm_zone", zoneId=closed, isActive=False)
    bob.batch(theirs := bob.property(), bob.crop(theirs), harvestedGrams=1)
    return [north, farm, empty]


def compared(user, sites, metrics, **more):
    comparison = user.call("compare_properties", propertyIds=sites, metrics=metrics, **more)["comparison"]
    return [(entry["name"], *entry["metrics"].values()) for entry in comparison["properties"]]


def test_each_metric_is_worked_out_for_each_property_in_the_order_asked(alice, sites):
    assert compared(alice, sites, list(get_args(Metric))) == [
        # batches, active, cancelled, trays, grams, yield, utilization
        ("North", 1, 0, 1, 2.5, 0, None, None),
        ("Green Valley", 4, 2, 0, 27, 4500, 300, 0.2),
        ("Empty", 0, 0, 0, 0, 0, None, None),
    ]


def test_statistics_agree_with_the_comparison(alice, sites, farm):
    metrics = list(get_args(Metric))
    stats = alice.call("get_property", property_id=farm, includeStats=True)["stats"]
    assert compared(alice, [farm], metrics) == [("Green Valley", *(stats.pop(name) for name in metrics))]
    assert stats == {"child_count": 1, "crop_count": 1, "zone_count": 2, "user_count": 1}
    assert set(alice.call("get_property", property_id=farm)) == {"success", "property"}


def test_a_timeframe_picks_batches_by_their_start(alice, sites, farm):
    assert compared(alice, [farm], ["tray_count"], timeframe="2027-01-31/2027-02-01") == [("Green Valley", 13)]
    recent = alice.property("Recent")
    crop = alice.crop(recent)
    for days_ago in (-5, 5, 40):
        alice.batch(recent, crop, start=str(datetime.now(UTC).date() - timedelta(days_ago)))
    assert compared(alice, [recent], ["batch_count"], timeframe="30d") == [("Recent", 1)]


def test_lists_may_come_as_json_text_and_repeats_count_once(alice, sites):
    assert compared(alice, json.dumps(sites * 2), '["tray_count", "tray_count"]') == compared(
        alice, sites, ["tray_count"]
    )
    assert alice.call(ACROSS, property_ids=sites * 2)["total"] == 5


def test_an_unknown_metric_is_refused_with_the_list(alice, farm):
    message = alice.error("compare_properties", propertyIds=[farm], metrics=["profit"])["message"]
    assert all(name in message for name in get_args(Metric))


def test_one_inaccessible_property_refuses_the_whole_call(alice, bob, farm):
    denied = [bob.property(), UNKNOWN, "p1"]
    for result in (
        alice.attempt("compare_properties", propertyIds=[farm, *denied], metrics=["batch_count"]),
        alice.attempt(ACROSS, property_ids=[farm, *denied]),
    ):
        assert set(result) == {"success", "error"}
        assert (result["error"]["code"], result["error"]["details"]) == (4004, {"property_ids": denied})


def test_aggregations_cover_all_matches_and_not_just_the_page(alice, sites):
    expected = {
        "property": [("Green Valley", 4, 27, 4500), ("North", 1, 2.5, 0)],
        "crop": [("Kale", 1, 2.5, 0), ("Pea", 4, 27, 4500)],
        "zone": [("Closed", 1, 4, 0), ("Rack", 3, 23, 4500), (None, 1, 2.5, 0)],
        "month": [("2027-01", 2, 15, 4500), ("2027-02", 3, 14.5, 0)],
        "status": [
            ("planned", 1, 4, 0),
            ("light", 1, 8, 0),
            ("harvested", 1, 10, 4000),
            ("completed", 1, 5, 500),
            ("cancelled", 1, 2.5, 0),
        ],
    }
    for by, groups in expected.items():
        result = alice.call(ACROSS, property_ids=sites, aggregateBy=by, limit=1)
        found = result["aggregations"]["groups"]
        assert [(g["name"], g["batch_count"], g["tray_count"], g["harvest_grams"]) for g in found] == groups
        assert (result["total"], result["next_offset"], result["batches"][0]["propertyName"]) == (5, 1, "North")


def test_filters_narrow_the_aggregations_too(alice, sites):
    result = alice.call(ACROSS, property_ids=sites, aggregateBy="month", startDateTo="2027-01-30")
    (group,) = result["aggregations"]["groups"]
    assert (result["total"], group["key"], group["yield_per_tray"]) == (1, "2027-01", 400)
    nothing = alice.call(ACROSS, property_ids=sites, aggregateBy="crop", status="soaking")
    assert (nothing["total"], nothing["aggregations"]["groups"]) == (0, [])
