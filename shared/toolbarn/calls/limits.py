"""Rate limits, counted in Postgres so that they hold over all instances.

A period starts with a user's first call in it. The count commits before the call's own transaction begins, so it
stands if the call fails, and the user's other calls wait for one statement only.
"""

from collections.abc import Sequence
from typing import Any

from toolbarn.db.driver import DriverConnection, Statement
from toolbarn.db.sweep import sweeping
from toolbarn.errors import RateLimited
from toolbarn.tools.rate_limit import RateLimit
from toolbarn.tools.tool import Tool

# Waiting for the disk would hold the row's lock. A crash of the database then forgets a moment's calls.
# $4 and $5 are the overall limit: a call which that refuses does not use up the tool's own.
COUNT = """\
INSERT INTO toolbarn_counter AS counter (user_id, name, calls, ends_at)
SELECT $1, $2, 1, now() + make_interval(secs => $3) FROM set_config('synchronous_commit', 'off', true)
WHERE NOT EXISTS (SELECT FROM toolbarn_counter WHERE (user_id, name) = ($1::varchar, $4) AND calls > $5)
ON CONFLICT (user_id, name) DO UPDATE SET
    calls = CASE WHEN counter.ends_at > now() THEN counter.calls + 1 ELSE 1 END,
    ends_at = CASE WHEN counter.ends_at > now() THEN counter.ends_at ELSE excluded.ends_at END
RETURNING name, calls, greatest(ceil(extract(epoch FROM ends_at - clock_timestamp())), 1)::integer"""
# Only with the last count, and Postgres runs it after that: a call that holds others' rows must wait for none.
COUNT_AND_SWEEP = f"""\
{sweeping("toolbarn_counter", "ends_at < now() AND user_id <> $1::varchar")}
{COUNT}"""
REFUND = "UPDATE toolbarn_counter SET calls = calls - 1 WHERE user_id = $1 AND name = $2 AND calls > 0"


class Allowance:
    """One call's count against the overall limit and its tool's own."""

    def __init__(self, user_id: str, limits: Sequence[tuple[str, RateLimit]]) -> None:
        """Each limit comes with the name of its tool, which is empty for the overall one. That one is first."""
        self._limits = {f"{tool}/{limit.period}": (tool, limit) for tool, limit in limits}
        self.statements: list[Statement] = []
        self.is_counted = False
        # For a call that ends in a question: a tool's own limit counts only the round that has the answers.
        self.refunds = [Statement(REFUND, (user_id, name)) for name, (tool, _) in self._limits.items() if tool]
        earlier: tuple[str | None, int | None] = (None, None)
        for position, (name, (_, limit)) in enumerate(self._limits.items(), 1):
            sql = COUNT_AND_SWEEP if position == len(limits) else COUNT
            self.statements.append(Statement(sql, (user_id, name, limit.seconds, *earlier)))
            earlier = name, limit.calls

    @classmethod
    def of(cls, tool: Tool, user_id: str, overall: RateLimit | None) -> "Allowance | None":
        limits = [(name, limit) for name, limit in (("", overall), (tool.name, tool.rate_limit)) if limit]
        return cls(user_id, limits) if limits else None

    def verify(self, rows: Sequence[Sequence[Any]], _: DriverConnection) -> None:
        self.is_counted = True
        for name, calls, seconds in rows:
            tool, limit = self._limits[name]
            if calls > limit.calls:
                raise RateLimited(
                    f"You have reached the limit of {limit.calls} per {limit.period} on calls of "
                    f"{tool or 'all tools together'}; nothing changed. Try again in {seconds} s.",
                    details={"retry_after": seconds, "limit": str(limit)},
                    retryable=True,
                )
