"""Google's OAuth endpoints, which have no discovery document. They follow RFC 6749, 7009 and 7636."""

import base64
import hashlib
import secrets
from dataclasses import dataclass
from urllib.parse import urlencode

CLIENT_ID, CLIENT_SECRET = "client.apps.googleusercontent.com", "the client's secret"


@dataclass
class Grant:
    email: str
    scopes: set
    revoked: bool = False


class Accounts:
    def __init__(self):
        self.codes, self.refresh_tokens, self.access_tokens = {}, {}, {}

    def consent(self, query, email, withheld=()):
        """Where the browser is sent once `email` has agreed."""
        assert (query["client_id"], query["response_type"]) == (CLIENT_ID, "code")
        assert (query["code_challenge_method"], query["access_type"]) == ("S256", "offline")
        code = f"4/{secrets.token_urlsafe()}"
        self.codes[code] = query, Grant(email, set(query["scope"].split()) - set(withheld))
        return f"{query['redirect_uri']}?{urlencode({'state': query['state'], 'code': code})}"

    def token(self, form):
        if (form["client_id"], form["client_secret"]) != (CLIENT_ID, CLIENT_SECRET):
            return 401, {"error": "invalid_client"}
        reply = {"access_token": f"ya29.{secrets.token_urlsafe()}", "token_type": "Bearer", "expires_in": 3599}
        if form["grant_type"] == "refresh_token":
            grant = self.refresh_tokens.get(form["refresh_token"])
        elif grant := self._redeem(form):
            reply["refresh_token"] = f"1//{secrets.token_urlsafe()}"
            self.refresh_tokens[reply["refresh_token"]] = grant
        if not grant or grant.revoked:
            return 400, {"error": "invalid_grant"}
        self.access_tokens[reply["access_token"]] = grant
        return 200, reply | {"scope": " ".join(sorted(grant.scopes))}

    def revoke(self, form):
        grant = self.refresh_tokens.get(form["token"])
        if not grant or grant.revoked:
            return 400, {"error": "invalid_token"}
        grant.revoked = True
        return 200, {}

    def _redeem(self, form):
        query, grant = self.codes.pop(form["code"], ({}, None))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        asked = query.get("code_challenge"), query.get("redirect_uri")
        fits = 43 <= len(form["code_verifier"]) <= 128 and asked == (challenge.decode(), form["redirect_uri"])
        return grant if fits else None
