"""API Gateway's HTTP API event, version 2.0."""

import base64
import time
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

GATEWAY_HOST = "abc123.execute-api.eu-west-1.amazonaws.com"


def http_event(
    *, method: str = "POST", path: str = "/mcp", headers: Mapping[str, str] | None = None, body: bytes = b""
) -> dict[str, Any]:
    path, _, query = path.partition("?")
    lowered = {"host": GATEWAY_HOST} | {name.lower(): value for name, value in (headers or {}).items()}
    try:
        text, encoded = body.decode(), False
    except UnicodeDecodeError:
        text, encoded = base64.b64encode(body).decode(), True
    return {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": lowered,
        "requestContext": {
            "domainName": lowered["host"],
            "http": {"method": method, "path": path, "protocol": "HTTP/1.1", "sourceIp": "127.0.0.1"},
            "requestId": str(uuid4()),
            "routeKey": "$default",
            "stage": "$default",
            "timeEpoch": int(time.time() * 1000),
        },
        "body": text,
        "isBase64Encoded": encoded,
    }


def reply_body(reply: Mapping[str, Any]) -> bytes:
    body: str = reply.get("body", "")
    return base64.b64decode(body) if reply.get("isBase64Encoded") else body.encode()
