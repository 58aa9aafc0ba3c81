"""Everything that `toolbarn` offers to a tool author."""

from toolbarn.problem import SetupError
from toolbarn.runtime.call import Call
from toolbarn.runtime.caller import Caller
from toolbarn.runtime.errors import Conflict, InvalidArguments, NotAuthorized, NotFound, ToolError, UpstreamError
from toolbarn.runtime.paging import Cursor, Limit, Offset, Page, page_by_cursor, page_by_offset
from toolbarn.runtime.tool import Effect
from toolbarn.runtime.toolset import Toolset
from toolbarn.runtime.types import Date, Id, Keyword, NonBlank, Resolve, Service
from toolbarn.runtime.upstream import Upstream

__all__ = [
    "Call",
    "Caller",
    "Conflict",
    "Cursor",
    "Date",
    "Effect",
    "Id",
    "InvalidArguments",
    "Keyword",
    "Limit",
    "NonBlank",
    "NotAuthorized",
    "NotFound",
    "Offset",
    "Page",
    "Resolve",
    "Service",
    "SetupError",
    "ToolError",
    "Toolset",
    "Upstream",
    "UpstreamError",
    "page_by_cursor",
    "page_by_offset",
]
