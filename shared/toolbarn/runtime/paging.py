"""Pages for every list: one statement gives the total and the rows, bounded in count and in size."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json
from sqlalchemy import Select, Text, cast, func, literal, select, tuple_

from toolbarn.runtime.call import Call
from toolbarn.runtime.errors import InvalidArguments
from toolbarn.runtime.results import fits, reply_size
from toolbarn.runtime.types import Keyword

DEFAULT_ITEMS = 100
DEFAULT_BYTES = 60_000
SEPARATOR = "\x1e"  # JSON never holds this unescaped
POSITION = "toolbarn_position"

Limit = Annotated[int | None, Field(description="Page size; without it, up to 100 items.", ge=1, le=1000)]
Cursor = Annotated[Keyword | None, Field(description="`next_cursor` of the page before.")]
Offset = Annotated[int, Field(description="Items to skip: `next_offset` of the page before.", ge=0, le=2**31 - 1)]

Item = TypeVar("Item", bound=BaseModel)
Query = Select[*tuple[Any, ...]]


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    total: int
    next_cursor: str | None = None
    next_offset: int | None = None


def page_by_cursor(
    call: Call, query: Query, item: type[Item], *, order_by: Sequence[Any], limit: int | None, cursor: str | None
) -> Page[Item]:
    """Gives each row once, even while rows come and go. `order_by` is ascending, never null, and unique as a whole.

    The query's columns are the item's fields, and it selects only rows that the caller may see.
    """
    rest = query.add_columns(func.json_build_array(*(cast(key, Text) for key in order_by)).label(POSITION))
    if cursor is not None:
        position = zip(_read_cursor(call, cursor, len(order_by)), order_by, strict=True)
        rest = rest.where(tuple_(*order_by) > tuple_(*(cast(literal(text), key.type) for text, key in position)))
    rows, total, more = _fetch(call, query, rest.order_by(None).order_by(*order_by), limit)
    positions = [row.pop(POSITION) for row in rows]
    next_cursor = _write_cursor(call, to_json(positions[-1])) if more else None
    return Page([item.model_validate(row) for row in rows], total, next_cursor=next_cursor)


def page_by_offset(call: Call, query: Query, item: type[Item], *, limit: int | None, offset: int) -> Page[Item]:
    """As page_by_cursor, for a query that has a total order of its own."""
    rows, total, more = _fetch(call, query, query.offset(offset), limit)
    next_offset = offset + len(rows) if more else None
    return Page([item.model_validate(row) for row in rows], total, next_offset=next_offset)


def _fetch(call: Call, whole: Query, rest: Query, limit: int | None) -> tuple[list[Any], int, bool]:
    """The rows that fit, the total, and whether more follow. Postgres builds the JSON: pg8000 reads columns slowly."""
    most_items = limit or DEFAULT_ITEMS
    budget = call.reply_budget * 9 // 10  # the rest is for what the tool puts around the page
    most_bytes = budget // 2 if limit else min(DEFAULT_BYTES, budget // 2)

    page = rest.limit(most_items + 1).subquery("page")
    row = cast(func.row_to_json(page.table_valued()), Text)
    rows = select(row.label("json")).offset(0).subquery()  # OFFSET keeps the planner from building each row twice
    running = func.sum(func.octet_length(rows.c.json)).over(rows=(None, 0))
    sized = select(rows.c.json, running.label("bytes"), func.row_number().over(rows=(None, 0)).label("n")).subquery()
    kept = (sized.c.n == 1) | ((sized.c.n <= most_items) & (sized.c.bytes <= most_bytes))
    count = select(func.count()).select_from(whole.order_by(None).subquery()).scalar_subquery()
    statement = select(count, func.count(), func.string_agg(sized.c.json, SEPARATOR).filter(kept)).select_from(sized)

    call.session.flush()
    total, found, joined = call.session.connection().execute(statement).one()
    texts = _within(budget, joined) if joined else []
    return from_json(f"[{','.join(texts)}]"), total, found > len(texts)


def _within(budget: int, joined: str) -> list[str]:
    """Quotes and non-ASCII text grow when escaped, which Postgres did not count. One row always stays."""
    texts = joined.split(SEPARATOR)
    if not fits(joined, budget):
        size = reply_size(joined)
        while size > budget and len(texts) > 1:
            size -= reply_size(texts.pop())
    return texts


def _write_cursor(call: Call, position: bytes) -> str:
    # The digest catches a cursor that is damaged or comes from another list. Access does not rest on it.
    digest = hashlib.sha256(to_json([call.user_id, call.tool]) + position).digest()[:6]
    return base64.urlsafe_b64encode(digest + position).decode().rstrip("=")


def _read_cursor(call: Call, cursor: str, length: int) -> list[str]:
    try:
        position = base64.urlsafe_b64decode(cursor + "==")[6:]
        keys = from_json(position) if _write_cursor(call, position) == cursor else None
    except ValueError:
        keys = None
    if isinstance(keys, list) and len(keys) == length and all(isinstance(key, str) for key in keys):
        return keys
    raise InvalidArguments({"cursor": "send next_cursor from this list's last page as it was, or none to start over"})
