"""Times the farm's lists and comparisons over loopback HTTP, and counts their statements at two sizes.

Exits with an error if a median reaches the limit, or if a count differs between the sizes.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from statistics import median
from typing import Any, get_args
from urllib.parse import urlsplit

from tests.support.database import Relay, connect, sql
from tests.support.function import LEGACY, start_instance, token
from toolbarn.local.gateway import gateway
from toolbarn.local.scratch import scratch_postgres
from toolbarn.runtime.catalog import Catalog
from toolbarn.toolsets.farm.views import Grouping, Metric

SMALL, LARGE = 20, 1000  # properties, with 100 batches each
LIMIT_MS = 100
WARM_UPS, ROUNDS = 2, 21
READY_FOR_QUERY = b"Z\0\0\0\5"  # ends the reply to each statement

Case = tuple[str, str, str, dict[str, Any]]  # label, user, tool, arguments

# One tenant has every row, so that no access filter makes a query cheap: a root, 9 regions, and sites below them.
# `owner` inherits from the root, and `auditor` has a grant on each property.
SEED = """
CREATE FUNCTION id_of(kind text, n int) RETURNS uuid IMMUTABLE RETURN md5(kind || n)::uuid;
CREATE VIEW sites AS SELECT n, id_of('property', n) AS id FROM generate_series(0, {count} - 1) n;
INSERT INTO farm_property (id, parent_id, name, is_active, created_at, updated_at)
    SELECT id, CASE WHEN n > 9 THEN id_of('property', 1 + n % 9) WHEN n > 0 THEN id_of('property', 0) END,
        'Site ' || n, true, now(), now() FROM sites;
INSERT INTO farm_lineage (property_id, ancestor_id, distance)
    WITH RECURSIVE up(id, above, distance) AS (
        SELECT id, id, 0 FROM farm_property
        UNION ALL SELECT up.id, parent_id, distance + 1 FROM up JOIN farm_property p ON p.id = above
        WHERE parent_id IS NOT NULL)
    SELECT * FROM up;
INSERT INTO farm_user (id, status, global_roles)
    SELECT 'grower-' || n, 'active', '{{}}'::text[] FROM sites
    UNION ALL VALUES ('owner', 'active', '{{}}'::text[]), ('auditor', 'active', '{{}}');
INSERT INTO farm_grant (user_id, property_id, role)
    SELECT 'owner', id_of('property', 0), 'owner'::farm_role
    UNION ALL SELECT 'auditor', id, 'viewer' FROM sites UNION ALL SELECT 'grower-' || n, id, 'employee' FROM sites;
INSERT INTO farm_crop (id, property_id, name, days_to_harvest, is_active, created_at, updated_at)
    SELECT id_of('crop', n), id, 'House mix ' || n, 10, true, now(), now() FROM sites
    UNION ALL SELECT id_of('global', n), NULL, 'Crop ' || n, 12, true, now(), now() FROM generate_series(0, 19) n;
INSERT INTO farm_zone (id, property_id, name, type, capacity, is_active, created_at, updated_at)
    SELECT id_of('zone', n * 3 + z), id, 'Rack ' || z, 'light', 200, true, now(), now()
    FROM sites, generate_series(0, 2) z;
INSERT INTO farm_batch (id, property_id, crop_id, zone_id, status, quantity, start_date, start_day, seed_lot,
        linked_order_ids, harvested_grams, created_at, updated_at)
    SELECT id_of('batch', n * 100 + b), id, CASE WHEN b % 4 = 0 THEN id_of('crop', n) ELSE id_of('global', b % 20) END,
        id_of('zone', n * 3 + b % 3), status, 1 + (n + b) % 20, day::text, day, 'LOT-' || b, '[]',
        CASE WHEN status IN ('harvested', 'completed') THEN 300 * (1 + (n + b) % 20) END, day, day
    FROM sites, generate_series(0, 99) b,
        LATERAL (SELECT current_date - (b * 7 + n % 7) AS day,
            (enum_range(NULL::farm_status))[1 + (n + b) % 10] AS status) batch
    ORDER BY batch.day;
"""


def cases(ids: list[str]) -> Iterator[Case]:
    one, batches = {"property_id": ids[-1]}, len(ids) * 100
    across = "list_production_batches_cross_property"
    yield "inherited roles", "owner", "list_properties", {}
    yield "a grant on each", "auditor", "list_properties", {}
    yield "limit 1,000", "owner", "list_properties", {"limit": 1000}
    yield "limit 1,000", "owner", "get_property_hierarchy", {"limit": 1000}
    yield "with statistics", "owner", "get_property", one | {"includeStats": True}
    yield "a grant on each", "auditor", "get_user_profile", {}
    yield "all users", "owner", "list_users", {}
    yield "one property", "owner", "list_users", one
    yield "one property", "owner", "get_crop_types", one
    yield "one property", "owner", "get_farm_zones", one
    yield "one property", "owner", "list_production_batches", one
    yield "10 properties, by crop", "owner", across, {"property_ids": ids[-10:], "aggregateBy": "crop"}
    everywhere = {"property_ids": ids}
    yield "all", "owner", across, everywhere
    yield "all, one status", "auditor", across, everywhere | {"status": "light"}
    yield "all, last page", "owner", across, everywhere | {"offset": batches - 100}
    yield "all, limit 1,000", "owner", across, everywhere | {"limit": 1000}
    for by in get_args(Grouping):
        yield f"all, by {by}", "owner", across, everywhere | {"aggregateBy": by}
    for by in ("property", "crop", "zone"):
        yield f"all, by {by}, 1,000 groups", "owner", across, everywhere | {"aggregateBy": by, "groupLimit": 1000}
    every = {"metrics": get_args(Metric)}
    yield "10 properties", "owner", "compare_properties", every | {"propertyIds": ids[-10:]}
    yield "all, 30d", "owner", "compare_properties", every | {"propertyIds": ids, "timeframe": "30d"}
    yield "all, all time", "owner", "compare_properties", every | {"propertyIds": ids}


def seed(url: str, count: int) -> list[Case]:
    with connect(url) as connection:
        connection.execute_simple("SET synchronous_commit = on")  # VACUUM passes over rows whose commit is not flushed
        connection.execute_simple(SEED.format(count=count))
        connection.execute_simple("VACUUM ANALYZE")  # as autovacuum would have
    return list(cases([row[0] for row in sql(url, "SELECT id::text FROM sites ORDER BY n")]))


@contextmanager
def serving(url: str) -> Iterator[Callable[[Case], float]]:
    """Yields a function that makes a call to the Lambda handler, and returns the milliseconds to its last byte."""
    bearers = {user: token(user, ["farm:read"], ["admin"]) for user in ("owner", "auditor")}
    with (
        start_instance(url, subprocess.DEVNULL, TOOLBARN_TOOLSETS="farm") as instance,
        gateway(instance.invoke) as origin,
        closing(HTTPConnection(urlsplit(origin).netloc, timeout=60)) as http,
    ):

        def call(case: Case) -> float:
            _, user, tool, arguments = case
            params = {"name": tool, "arguments": arguments}
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
            headers = {
                "authorization": f"Bearer {bearers[user]}",
                "content-type": "application/json",
                "accept": "application/json, text/event-stream",
                "mcp-protocol-version": LEGACY,
            }
            start = time.perf_counter()
            http.request("POST", "/mcp", body, headers)
            reply = http.getresponse().read()
            elapsed = time.perf_counter() - start
            result = json.loads(reply)["result"]["structuredContent"]
            assert result["success"] and result.get("total") != 0, result
            return elapsed * 1000

        yield call


class Recorder(Relay):
    replies = b""

    def to_client(self, data: bytes) -> bytes:
        self.replies += data
        return data


def count_statements(url: str, calls: list[Case]) -> list[int]:
    """On the wire, BEGIN and COMMIT included. The relay is slow, so nothing is timed through it."""
    relay, counts = Recorder(url), []
    with relay.listening() as relayed, serving(relayed) as call:
        call(calls[0])  # connects
        for case in calls:
            relay.replies = b""
            call(case)
            counts.append(relay.replies.count(READY_FOR_QUERY))
    return counts


def time_calls(url: str, calls: list[Case]) -> list[tuple[float, ...]]:
    """Round by round, so that a busy moment does not fall on one case."""
    with serving(url) as call:
        rounds = [[call(case) for case in calls] for _ in range(WARM_UPS + ROUNDS)]
    return list(zip(*rounds[WARM_UPS:], strict=True))


def main() -> None:
    histories = Catalog(["farm"]).histories
    with scratch_postgres() as postgres, postgres.database(*histories) as small, postgres.database(*histories) as large:
        few = count_statements(small, seed(small, SMALL))
        calls = seed(large, LARGE)
        many = count_statements(large, calls)
        times = time_calls(large, calls)
        version = sql(large, "SHOW server_version")[0][0]
    print(
        f"Postgres {version}, Python {sys.version.split()[0]}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n"
    )
    print(f"| tool | case | median ms | slowest ms | statements at {SMALL} | at {LARGE:,} |\n{'| --- ' * 6}|")
    misses = []
    for (label, _, tool, _), taken, before, after in zip(calls, times, few, many, strict=True):
        print(f"| `{tool}` | {label} | {median(taken):.0f} | {max(taken):.0f} | {before} | {after} |")
        if median(taken) >= LIMIT_MS or before != after:
            misses.append(f"{tool} ({label})")
    if misses:
        sys.exit(f"Not under {LIMIT_MS} ms with a fixed number of statements: {', '.join(misses)}")


if __name__ == "__main__":
    main()
