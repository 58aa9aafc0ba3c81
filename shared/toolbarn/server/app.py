"""The FastAPI application: everything is wired here, once a process."""

from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from toolbarn.db.engine import Database
from toolbarn.runtime import faults
from toolbarn.runtime.catalog import Catalog
from toolbarn.runtime.dispatch import Dispatcher
from toolbarn.server.binding import REPLY_BUDGET
from toolbarn.server.endpoint import METADATA_PATH, Endpoint
from toolbarn.server.logs import logger
from toolbarn.server.settings import Settings

Handler = Callable[[Request], Awaitable[Response]]


def build_app(settings: Settings, catalog: Catalog, database: Database) -> FastAPI:
    dispatcher = Dispatcher(database, REPLY_BUDGET)
    endpoint = Endpoint(settings, catalog, dispatcher)
    metadata = {
        "resource": settings.resource,
        "scopes_supported": catalog.scopes,
        "bearer_methods_supported": ["header"],
    }
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.router.routes += [
        Route("/mcp", endpoint),
        Route("/mcp/", endpoint),
        Route("/health", _document({"status": "ok"})),
        Route(METADATA_PATH, _document(metadata)),
        Route(f"{METADATA_PATH}/mcp", _document(metadata)),
    ]
    for toolset in catalog.toolsets.values():
        app.router.routes += [Route(path, _own_route(route, dispatcher)) for path, route in toolset.routes.items()]
    return app


def _document(content: dict[str, Any]) -> Handler:
    async def serve(_: Request) -> Response:
        return JSONResponse(content)

    return serve


def _own_route(route: Callable[..., Awaitable[Response]], dispatcher: Dispatcher) -> Handler:
    async def serve(request: Request) -> Response:
        try:
            return await route(request, dispatcher.run)
        except Exception as error:
            request_id, told = str(uuid4()), faults.explain(error, repeatable=False)
            fault = faults.describe(error, request.query_params.values())
            logger.error("route failed", extra={"request_id": request_id, "outcome": told.name, "fault": fault})
            return PlainTextResponse(f"{told.message} Request id: {request_id}", 503 if told.retryable else 500)

    return serve
