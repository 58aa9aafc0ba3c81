"""From an Authorization header to a caller."""

from collections.abc import Mapping
from typing import Any

import jwt

from toolbarn.runtime.caller import Caller, is_identifier
from toolbarn.server import tokens
from toolbarn.server.settings import Settings


class BadToken(Exception):
    """The message goes into a header, so it is fixed text and never quotes the token."""


class Authenticator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def caller(self, token: str) -> Caller:
        try:
            claims = tokens.verify(token, self._settings.jwt_secret(), self._settings.audiences)
        except jwt.ExpiredSignatureError:
            raise BadToken("The token has expired.") from None
        except jwt.InvalidAudienceError:
            raise BadToken(f"The token is not for {self._settings.resource}.") from None
        except (jwt.InvalidTokenError, ValueError, OverflowError):
            raise BadToken("The token is not valid.") from None
        if not is_identifier(claims["sub"]):
            raise BadToken("The token's subject cannot be a user id.")
        session = _first_identifier(claims, "sid", "origin_jti", "jti")
        return Caller(claims["sub"], _words(claims.get("scope")), _words(claims.get("roles")), session, claims)


def _first_identifier(claims: Mapping[str, Any], *names: str) -> str | None:
    return next((claims[name] for name in names if is_identifier(claims.get(name))), None)


def _words(claim: Any) -> frozenset[str]:
    words = claim.split() if isinstance(claim, str) else claim if isinstance(claim, list) else []
    return frozenset(word for word in words if is_identifier(word))
