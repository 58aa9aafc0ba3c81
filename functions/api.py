"""The function behind API Gateway."""

from toolbarn.server.lambda_handler import build_handler

handler = build_handler()
