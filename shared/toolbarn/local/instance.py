"""A Lambda instance in small: a process that imports a handler once and takes one event at a time."""

import json
import os
import runpy
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, Self
from uuid import uuid4

REPLY_CAP = 6_291_556


class InstanceFailed(Exception):
    """What API Gateway reports as a 5xx of its own: the process died, or its reply was too large."""


class Instance:
    """Runs the `handler` of a file such as functions/api.py; by default, the handler that this file builds."""

    def __init__(self, environment: Mapping[str, str], file: Path | None = None, log: IO[Any] | None = None) -> None:
        command = [sys.executable, "-m", __name__, *([str(file)] if file else [])]
        self._turn = threading.Lock()
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment, start_new_session=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def invoke(self, event: Mapping[str, Any]) -> dict[str, Any]:
        assert self.process.stdin is not None and self.process.stdout is not None
        with self._turn:
            try:
                self.process.stdin.write(json.dumps(event).encode() + b"\n")
                self.process.stdin.flush()
                line = self.process.stdout.readline()
            except (OSError, ValueError):
                line = b""
        if not line.endswith(b"\n"):
            raise InstanceFailed("The handler's process ended without a reply.")
        if len(line) > REPLY_CAP:
            raise InstanceFailed("The reply is larger than Lambda allows.")
        reply: dict[str, Any] = json.loads(line)
        return reply

    def stop(self) -> None:
        """Without warning, as Lambda does."""
        self.process.kill()
        with suppress(OSError):
            self.process.__exit__(None, None, None)


def _serve(file: str | None) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what the handler prints is its log
    if file:
        handler = runpy.run_path(file)["handler"]
    else:
        from toolbarn.server.lambda_handler import build_handler

        handler = build_handler()
    for line in sys.stdin:
        reply = handler(json.loads(line), SimpleNamespace(aws_request_id=str(uuid4())))
        sys.stdout.flush()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1] if sys.argv[1:] else None)
