"""From a URL and no token to a login page."""

import re
from typing import Any
from urllib.parse import urlsplit

import httpx2

from toolbarn.doctor.steps import Broken, Finding, Step

METADATA = "/.well-known/oauth-protected-resource"
SERVICE_ONLY = Finding("skip", "there is no issuer")
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
CIMD = "client ID metadata documents (CIMD)"
REGISTRATIONS = {"client_id_metadata_document_supported": CIMD, "registration_endpoint": "dynamic registration (DCR)"}
CLIENT_AUTH = "token_endpoint_auth_methods_supported"


class Login:
    def __init__(self, url: str, http: httpx2.Client) -> None:
        self._url = url
        self._http = http
        parts = urlsplit(url)
        self._documents = [f"{parts.scheme}://{parts.netloc}{METADATA}{path}" for path in (parts.path.rstrip("/"), "")]
        self._challenged_scopes: set[str] = set()
        self._issuer: dict[str, Any] | None = None

    @property
    def steps(self) -> dict[str, Step]:
        return {
            "reachable": self._reach,
            "401": self._check_refusal,
            "challenge": self._read_challenge,
            "metadata": self._read_metadata,
            "root metadata": self._read_root_metadata,
            "resource": self._check_resource,
            "issuer": self._read_issuer,
            "PKCE": self._check_pkce,
            "registration": self._find_registration,
        }

    def _reach(self) -> Finding:
        try:
            self._reply = self._http.post(
                self._url, json=PING, headers={"accept": "application/json, text/event-stream"}
            )
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Broken(f"{_cause(error)}. Check the URL, its DNS record and its certificate.") from None
        return Finding("ok", f"{self._url} answers")

    def _check_refusal(self) -> Finding:
        status = self._reply.status_code
        if status == 401:
            return Finding("ok", "a request without a token is refused")
        if status >= 500:
            cure = "The function does not start: its log names the setting or secret to correct."
        elif status == 429:
            cure = "The gateway is throttling: wait, or raise RateLimit."
        elif status >= 400:
            cure = "Use the stack's McpUrl output, which ends in /mcp, and put no authorizer or firewall before it."
        elif status >= 300:
            cure = f"Clients drop their token at a redirect: use {self._reply.headers.get('location', 'the final URL')}"
        else:
            cure = "Anyone can call this server, and no client will log in to it. Check that it is the right one."
        raise Broken(f"A request without a token got HTTP {status}, not 401. {cure}")

    def _read_challenge(self) -> Finding:
        header = self._reply.headers.get("www-authenticate")
        if header is None and "x-amzn-remapped-www-authenticate" in self._reply.headers:
            return Finding("warn", "the gateway renames WWW-Authenticate, so clients must use the well-known paths")
        if header is None:
            raise Broken("The 401 has no WWW-Authenticate header. Make whatever is in front of the server pass it on.")
        fields = dict(re.findall(r'(\w+)="([^"]*)"', header))
        if not header.lower().startswith("bearer") or "resource_metadata" not in fields:
            raise Broken("The challenge names no resource_metadata. Remove the authorizer or proxy that answers first.")
        self._challenged_scopes = set(fields.get("scope", "").split())
        if fields["resource_metadata"] not in self._documents:
            raise Broken(
                f"The challenge points to {fields['resource_metadata']}, not {self._documents[0]}. "
                "Use the URL that the server calls its own, or correct TOOLBARN_PUBLIC_URL."
            )
        return Finding("ok", f"points to {fields['resource_metadata']}")

    def _read_metadata(self) -> Finding:
        self._metadata = self._read_document(self._documents[0])
        scopes = _texts(self._metadata, "scopes_supported")
        if not scopes:
            raise Broken("It lists no scopes_supported, so a client would ask for none. Enable a tool set.")
        if unlisted := sorted(self._challenged_scopes - set(scopes)):
            raise Broken(f"It lacks {unlisted[0]}, which the challenge asks for. Spell the scopes alike in both.")
        return Finding("ok", f"lists {len(scopes)} scopes, such as {scopes[0]}")

    def _read_root_metadata(self) -> Finding:
        root = self._read_document(self._documents[1])
        if _texts(root, "authorization_servers") != _texts(self._metadata, "authorization_servers"):
            raise Broken("The two documents name different issuers. Serve both from the function.")
        return Finding("ok", f"{METADATA} agrees")

    def _check_resource(self) -> Finding:
        resource = self._metadata.get("resource")
        if resource not in (self._url, self._url.rstrip("/")):
            raise Broken(
                f"The server calls itself {resource}, not {self._url}, and clients refuse that. "
                "Use that URL, or correct TOOLBARN_PUBLIC_URL."
            )
        return Finding("ok", "equals the URL")

    def _read_issuer(self) -> Finding:
        issuers = _texts(self._metadata, "authorization_servers")
        if not issuers:
            return SERVICE_ONLY
        issuer = issuers[0]
        found = self._find_issuer_document(issuer)
        if found.get("issuer") != issuer:
            raise Broken(f"{issuer} calls itself {found.get('issuer')}. Set TOOLBARN_OIDC_ISSUER to exactly that.")
        for endpoint in ("authorization_endpoint", "token_endpoint"):
            if not found.get(endpoint):
                raise Broken(f"{issuer} has no {endpoint}. Give it a login page: in Cognito, a domain.")
        self._issuer = found
        return Finding("ok", f"{issuer} logs users in at {found['authorization_endpoint']}")

    def _check_pkce(self) -> Finding:
        if self._issuer is None:
            return SERVICE_ONLY
        if "S256" not in _texts(self._issuer, "code_challenge_methods_supported"):
            raise Broken("The issuer does not advertise S256, so clients refuse it. Turn PKCE with S256 on there.")
        return Finding("ok", "S256")

    def _find_registration(self) -> Finding:
        if self._issuer is None:
            return Finding("ok", "service tokens only")
        offered = [method for field, method in REGISTRATIONS.items() if self._issuer.get(field)]
        if offered == [CIMD] and "none" not in _texts(self._issuer, CLIENT_AUTH):
            return Finding("warn", f'Claude ignores CIMD until {CLIENT_AUTH} lists "none": give it a client id')
        if offered:
            return Finding("ok", " and ".join(offered))
        return Finding("warn", "pre-registered clients only: give each a client id, or turn CIMD on at the issuer")

    def _find_issuer_document(self, issuer: str) -> dict[str, Any]:
        """In the places, and the order, that the MCP specification gives."""
        parts = re.fullmatch(r"(https?://[^/]+)(.*?)/?", issuer)
        if parts is None:
            raise Broken(f"The issuer {issuer} is not a URL. Correct TOOLBARN_OIDC_ISSUER.")
        origin, path = parts.groups()
        places = [
            f"{origin}/.well-known/{name}{path}" for name in ("oauth-authorization-server", "openid-configuration")
        ]
        for place in dict.fromkeys([*places, f"{origin}{path}/.well-known/openid-configuration"]):
            if isinstance(found := self._get(place), dict):
                return found
        raise Broken(f"{issuer} serves no metadata ({found}). Check that it is up, and TOOLBARN_OIDC_ISSUER.")

    def _read_document(self, url: str) -> dict[str, Any]:
        if isinstance(found := self._get(url), dict):
            return found
        raise Broken(
            f"{url} cannot be read ({found}). Route /.well-known/ to the function, with no stage or authorizer."
        )

    def _get(self, url: str) -> dict[str, Any] | str:
        """The document, or why there is none."""
        try:
            reply = self._http.get(url)
            document = reply.json() if reply.status_code == 200 else None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            return _cause(error)
        except ValueError:
            return "it is not JSON"
        return document if isinstance(document, dict) else f"HTTP {reply.status_code}, without a document"


def _texts(document: dict[str, Any], field: str) -> list[str]:
    values = document.get(field)
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".rstrip(": .")
