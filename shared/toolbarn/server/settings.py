"""The settings, read from the environment."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from toolbarn.db.url import parse_url
from toolbarn.problem import SetupError

DEFAULT_TOOLSETS = "todo,farm"
LOCAL_PORT = 8000
LOCAL_URL = f"http://127.0.0.1:{LOCAL_PORT}"
SHORTEST_SECRET = 32

Secret = Callable[[], str]
"""Asked at each use, since a deployed secret can rotate."""


@dataclass(frozen=True)
class Settings:
    jwt_secret: Secret
    public_url: str
    audiences: tuple[str, ...]  # the first is the endpoint's URL
    allowed_origins: tuple[str, ...]

    @property
    def resource(self) -> str:
        return self.audiences[0]


def read_settings(jwt_secret: Secret, local_url: str = LOCAL_URL) -> Settings:
    """Without TOOLBARN_PUBLIC_URL the default audience counts too, so that a local token works on any port."""
    named = os.environ.get("TOOLBARN_PUBLIC_URL", "").strip()
    origins = [_origin(named)] if named else [local_url, LOCAL_URL]
    allowed = tuple(origin.rstrip("/").lower() for origin in _comma_list("TOOLBARN_ALLOWED_ORIGINS"))
    return Settings(jwt_secret, origins[0], tuple(f"{origin}/mcp" for origin in origins), allowed)


def toolset_names() -> list[str]:
    return _comma_list("TOOLBARN_TOOLSETS") or DEFAULT_TOOLSETS.split(",")


def configured_database_url() -> Secret | None:
    url = os.environ.get("DATABASE_URL")
    if not url:
        return None
    parse_url(url)
    return lambda: url


def configured_jwt_secret() -> Secret | None:
    secret = os.environ.get("MCP_JWT_SECRET")
    if not secret:
        return None
    if len(secret.encode()) < SHORTEST_SECRET:
        raise SetupError(f"MCP_JWT_SECRET is shorter than {SHORTEST_SECRET} bytes. Make one: openssl rand -hex 32")
    return lambda: secret


def _comma_list(variable: str) -> list[str]:
    return [item.strip() for item in os.environ.get(variable, "").split(",") if item.strip()]


def _origin(url: str) -> str:
    origin = url.rstrip("/").removesuffix("/mcp")
    parts = urlsplit(origin)
    if parts.scheme not in ("http", "https") or not parts.netloc or origin != f"{parts.scheme}://{parts.netloc}":
        raise SetupError("TOOLBARN_PUBLIC_URL must be an origin without a path, such as https://mcp.example.com")
    return origin
