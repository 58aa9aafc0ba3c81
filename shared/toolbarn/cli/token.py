"""toolbarn token create"""

import argparse
import re
from datetime import timedelta

from toolbarn.cli.common import add_identity_options, caller_from, checked_catalog, jwt_secret
from toolbarn.server import tokens
from toolbarn.server.settings import read_settings

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    create = actions.add_parser("create", help="print a new service token")
    add_identity_options(create, user_required=True)
    create.add_argument("--ttl", type=_duration, default=tokens.DEFAULT_LIFE, help="such as 15m or 12h (default: 30d)")


def run(options: argparse.Namespace) -> None:
    caller = caller_from(options, checked_catalog(migrations=False))
    settings = read_settings(jwt_secret())
    scopes, roles = sorted(caller.scopes), sorted(caller.roles)
    print(tokens.mint(settings.jwt_secret(), settings.resource, caller.user_id, scopes, roles, options.ttl))


def _duration(text: str) -> timedelta:
    found = re.fullmatch(r"([1-9][0-9]{0,7})([smhd])", text.strip().lower())
    if not found:
        raise argparse.ArgumentTypeError("give a number and one of s, m, h or d, such as 30d")
    return timedelta(seconds=int(found[1]) * UNITS[found[2]])
