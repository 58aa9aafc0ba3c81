"""The application as a Lambda handler."""

import sys

from mangum import Mangum

from toolbarn.db.engine import Database
from toolbarn.problem import SetupError
from toolbarn.runtime.catalog import Catalog
from toolbarn.server.app import build_app
from toolbarn.server.logs import log_to
from toolbarn.server.settings import configured_database_url, configured_jwt_secret, read_settings, toolset_names


def build_handler() -> Mangum:
    log_to(sys.stdout)
    database_url, jwt_secret = configured_database_url(), configured_jwt_secret()
    if database_url is None:
        raise SetupError("The function has no database. Set DATABASE_URL or TOOLBARN_DATABASE_SECRET_ARN.")
    if jwt_secret is None:
        raise SetupError("The function has no signing secret. Set MCP_JWT_SECRET or TOOLBARN_JWT_SECRET_ARN.")
    app = build_app(read_settings(jwt_secret), Catalog(toolset_names()), Database(database_url))
    # Mangum would run the lifespan around every invocation.
    return Mangum(app, lifespan="off")
