import json
from pathlib import Path

import pytest


@pytest.fixture
def toolsets():
    return ["farm"]


SAMPLES = Path(__file__).parents[3] / "samples" / "farm"
FIRST = ["create_property", "create_crop_type", "create_farm_zone", "create_production_batch"]
LAST = ["delete_production_batch", "delete_property"]


def test_every_tool_has_a_sample_that_works(tools):
    grower = tools.as_user("alice", roles=["manager"])
    names = {tool.name for tool in tools.list_tools()}
    assert {path.stem for path in SAMPLES.glob("*.json")} == names
    ids = {}
    for name in [*FIRST, *sorted(names - {*FIRST, *LAST}, reverse=True), *LAST]:
        text = (SAMPLES / f"{name}.json").read_text()
        for placeholder, value in ids.items():
            text = text.replace(placeholder, value)
        sample = json.loads(text)
        assert sample["name"] == name
        result = grower.call(name, **sample["arguments"])
        ids |= {f"<{kind}_id>": result[kind]["id"] for kind in ("property", "crop", "zone", "batch") if kind in result}
