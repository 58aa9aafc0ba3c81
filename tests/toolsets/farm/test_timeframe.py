from datetime import date

import pytest

from toolbarn import InvalidArguments
from toolbarn.toolsets.farm.timeframe import read_timeframe

TODAY = date(2027, 3, 31)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("1d", "2027-03-31", "2027-03-31"),
        ("30d", "2027-03-02", "2027-03-31"),
        ("P30D", "2027-03-02", "2027-03-31"),
        ("2 weeks", "2027-03-18", "2027-03-31"),
        ("3m", "2027-01-01", "2027-03-31"),
        ("1y", "2026-04-01", "2027-03-31"),
        ("2027-01-01/2027-01-31", "2027-01-01", "2027-01-31"),
        ("2027-01-01/P1M", "2027-01-01", "2027-01-31"),
        ("P1M/2027-02-28", "2027-02-01", "2027-02-28"),
        ("2027-01-01T00:00:00Z/2027-02-01T00:00:00Z", "2027-01-01", "2027-01-31"),
        ("2027-01-01T08:00-08:00/2027-01-31T23:59:59-08:00", "2027-01-01", "2027-01-31"),
    ],
)
def test_a_timeframe_is_a_run_of_whole_days(text, start, end):
    assert read_timeframe(text, TODAY).model_dump(mode="json") == {"start": start, "end": end}


@pytest.mark.parametrize(
    "text",
    [
        "30",
        "0d",
        "-3d",
        "P",
        "last month",
        "2027-01-01",
        "2027-02-01/2027-01-01",
        "1d/1d",
        "30d/",
        "9999y",
        "9" * 90 + "d",
    ],
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(InvalidArguments, match=r"timeframe: .*30d"):
        read_timeframe(text, TODAY)
