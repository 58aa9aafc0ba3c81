import pytest

from tests.support.database import sql
from tests.toolsets.farm.grower import Grower
from toolbarn.runtime.catalog import Catalog
from toolbarn.testing import Client


@pytest.fixture(scope="module")
def shared_client(toolbarn_postgres):
    """One database and one client for a file: a new client compiles each statement again, which outlasts most tests."""
    with toolbarn_postgres.database(*Catalog(["farm"]).histories) as url, Client(["farm"], url) as client:
        yield client


@pytest.fixture
def database_url(shared_client):
    tables = "farm_property", "farm_crop", "farm_context", "farm_user", "toolbarn_idempotency"
    sql(shared_client.database_url, "; ".join(f"DELETE FROM {table}" for table in tables))
    return shared_client.database_url


@pytest.fixture
def tools(shared_client, database_url):
    return shared_client


@pytest.fixture
def alice(tools):
    return Grower(tools, "alice", roles=["manager"])


@pytest.fixture
def bob(tools):
    return Grower(tools, "bob", roles=["manager"])


@pytest.fixture
def farm(alice):
    """The id of a top-level property of alice's."""
    return alice.property("Green Valley")
