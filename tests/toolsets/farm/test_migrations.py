import shutil
from contextlib import closing
from dataclasses import replace

from tests.toolsets.farm.grower import Grower
from toolbarn.db.engine import Database
from toolbarn.db.migrations import migrate
from toolbarn.runtime.catalog import Catalog
from toolbarn.testing import Client


def test_batches_stored_under_the_first_migration_are_whole_after_the_rest(toolbarn_postgres, tmp_path):
    runtime, farm = Catalog(["farm"]).histories
    shutil.copy(farm.folder / "0001_create_the_farm.py", tmp_path)
    with toolbarn_postgres.database(runtime, replace(farm, folder=tmp_path)) as url, Client(["farm"], url) as tools:
        alice = Grower(tools, "alice", roles=["manager"])
        site = alice.property()
        batch = alice.batch(site, alice.crop(site), zone=alice.zone(site), harvestedGrams=300)
        report = {"property_ids": [site], "aggregateBy": "zone"}
        before = alice.call("list_production_batches_cross_property", **report)
        with closing(Database(lambda: url)) as database:
            assert migrate(database, [farm])
        assert alice.call("list_production_batches_cross_property", **report) == before
        assert alice.call("delete_production_batch", batchId=batch)["batchId"] == batch
