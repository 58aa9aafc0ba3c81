"""JSON logs through Powertools. They never hold arguments or tokens."""

import json
import logging
from functools import partial
from typing import TextIO

from aws_lambda_powertools import Logger
from aws_lambda_powertools.logging.formatter import LambdaPowertoolsFormatter

logger = Logger(service="toolbarn", logger_handler=logging.NullHandler())


def log_to(stream: TextIO) -> None:
    """Lambda collects stdout. Everything else passes stderr: over stdio, stdout is the protocol."""
    handler = logging.StreamHandler(stream)
    # As ASCII, which Powertools does not do: a traceback can quote stored text that a terminal would obey.
    as_ascii = partial(json.dumps, separators=(",", ":"), default=str)
    handler.setFormatter(
        LambdaPowertoolsFormatter(as_ascii, service="toolbarn", location=None, utc=True, use_rfc3339=True)
    )
    logging.getLogger("toolbarn").handlers = [handler]
    # The SDK's own lines quote malformed requests, which can hold arguments. Its replies say the same to the client.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
