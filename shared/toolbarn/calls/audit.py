"""The audit trail: a row for each call of a tool that writes. It holds no argument and no result."""

from datetime import timedelta
from typing import Any
from uuid import uuid4

from sqlalchemy import func, select

from toolbarn.calls.results import Result
from toolbarn.db.driver import Statement
from toolbarn.db.pool import Database
from toolbarn.db.sweep import sweeping
from toolbarn.db.tables import AUDIT
from toolbarn.tools.call import Call
from toolbarn.tools.tool import Tool

STARTED = "started"  # an outside write, until its call reports back
READING_SECONDS = 120

# If a COMMIT went unanswered, the failure's row waits here for that transaction, and gives way if it took effect.
RECORD = f"""\
{sweeping("toolbarn_audit", "time < now() - make_interval(days => $8) ORDER BY time")}
INSERT INTO toolbarn_audit AS kept (id, time, tool, caller, user_id, token_id, request_id, outcome)
VALUES ($1, clock_timestamp(), $2, $3, $4, $5, $6, $7)
ON CONFLICT (id) DO UPDATE SET outcome = excluded.outcome WHERE kept.outcome = '{STARTED}'"""


class AuditEntry:
    """One call's row. However often it is written, there is one, and its first final outcome stands."""

    def __init__(self, tool: Tool, call: Call, days: int) -> None:
        self._success = "queued" if tool.is_job and not call.job_id else "success"
        self._values = (uuid4(), call.tool, call.caller.user_id, call.user_id, call.caller.token_id, call.request_id)
        self._days = days

    def record(self, outcome: str) -> Statement:
        return Statement(RECORD, (*self._values, outcome, self._days))

    def record_result(self, result: Result) -> Statement:
        if result.error_name is None:
            return self.record(self._success)
        if result.is_a_question:
            return self.record("asked")
        outcome = result.data["error"]["details"].get("outcome")
        is_ours = outcome in ("unknown", "partial", "applied")  # an author's details may hold anything
        return self.record(f"{result.error_name} ({outcome})" if is_ours else result.error_name)


def read_trail(database: Database, user: str | None, since: timedelta | None) -> list[dict[str, Any]]:
    """Oldest first. `user` finds what that user did, and what was done for them."""
    query = select(*(column for column in AUDIT.c if not column.primary_key)).order_by(AUDIT.c.time)
    if user is not None:
        query = query.where((AUDIT.c.caller == user) | (AUDIT.c.user_id == user))
    if since is not None:
        query = query.where(func.now() - AUDIT.c.time <= since)
    with database.connect(READING_SECONDS) as connection:
        return list(map(dict, connection.execute(query).mappings()))
