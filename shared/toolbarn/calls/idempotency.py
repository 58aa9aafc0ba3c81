"""Makes a write safe to retry: its key and its result commit with the write itself.

A key's row identifies its call twice. `fingerprint` covers the arguments with every nested default filled in, and
what the resolvers found; all releases compute it alike, so they can serve side by side. `digest` covers only what was
sent, so it outlasts a new optional field, and can be compared when a resolver no longer finds its record.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from toolbarn.arguments.argument import Argument
from toolbarn.db.driver import Statement
from toolbarn.db.sweep import sweeping
from toolbarn.db.transaction import Transaction
from toolbarn.errors import Conflict, UpstreamError
from toolbarn.tools.call import Call
from toolbarn.tools.tool import Tool

CLAIM = """\
INSERT INTO toolbarn_idempotency AS kept (user_id, key, fingerprint, digest, expires_at)
VALUES ($1, $2, $3, $4, now() + interval '24 hours')
ON CONFLICT (user_id, key) DO UPDATE
SET fingerprint = excluded.fingerprint, digest = excluded.digest, result = NULL, expires_at = excluded.expires_at
WHERE kept.expires_at < now()"""
READ = """\
SELECT fingerprint, digest, result FROM toolbarn_idempotency WHERE user_id = $1 AND key = $2 AND expires_at >= now()"""
STORE = f"""\
{sweeping("toolbarn_idempotency", "expires_at < now()")}
UPDATE toolbarn_idempotency SET result = $3 WHERE user_id = $1 AND key = $2"""
RELEASE = "DELETE FROM toolbarn_idempotency WHERE user_id = $1 AND key = $2"


@dataclass(frozen=True)
class Key:
    tool: Tool
    call: Call
    name: str

    @classmethod
    def of(cls, tool: Tool, call: Call) -> "Key | None":
        """An answer to a question serves as a key too, so that it causes one write however often it is sent."""
        if not tool.writes or call.dry_run or call.job_id:
            return None
        answered = call._dialogue.id if call._dialogue else None
        name = call.arguments.get("idempotency_key") or (answered and f"answer:{answered}")
        return cls(tool, call, name) if name else None

    def claim(self, transaction: Transaction, found: dict[str, str]) -> str | None:
        """Takes the key, or returns the result that it has already. A simultaneous repeat waits here for the first.

        `found` is the identity of each resolved parameter.
        """
        fingerprint = _hash([self.tool.name, _plain(self._given(self.tool.parameters.own) | found)])
        digest = f"{self._sent()}:{_hash(to_jsonable_python(found))}"
        if transaction.execute(self._bound(CLAIM, fingerprint, _tied(digest, fingerprint))).row_count:
            return None
        ((kept_fingerprint, kept_digest, result),) = transaction.execute(self._bound(READ)).rows
        if kept_fingerprint != fingerprint and kept_digest != _tied(digest, kept_fingerprint):
            raise Conflict("This idempotency_key was used for another tool or other arguments. Send a new key.")
        if result is None:
            raise UpstreamError(
                "Outcome unknown: an earlier call with this idempotency_key has not reported back, and may have made "
                "its change. Check whether it did; if not, call again with a new key.",
                details={"outcome": "unknown"},
            )
        return str(result)

    def earlier_result(self, transaction: Transaction) -> str | None:
        """Of a call that was sent as this one is, whatever its resolvers found."""
        for fingerprint, digest, result in transaction.execute(self._bound(READ)).rows:
            if result is not None and (digest or "").startswith(_tied(f"{self._sent()}:", fingerprint)):
                return str(result)
        return None

    def store(self, result: str) -> Statement:
        return self._bound(STORE, result)

    def release(self) -> Statement:
        """For a key that was committed as pending, when the write is known not to have happened."""
        return self._bound(RELEASE)

    def _bound(self, sql: str, *more: str) -> Statement:
        return Statement(sql, (self.call.user_id, self.name, *more))

    def _given(self, declared: Mapping[str, Argument]) -> dict[str, Any]:
        """What equals its default is left out: sending it is the same call, and so is one from before it existed."""
        given = {name: value for name, value in self.call.arguments.items() if name in declared}
        changed = {name: value for name, value in given.items() if value != declared[name].info.default}
        return {
            name: value if _json_tells(value) else _Repaired(self.call.repaired[name])
            for name, value in changed.items()
        }

    def _sent(self) -> str:
        declared = self.tool.parameters.published
        options: dict[str, Any] = {"mode": "json", "by_alias": True, "exclude_unset": True, "exclude_defaults": True}
        sent = {
            name: _plain(value)
            if isinstance(value, _Repaired)
            else declared[name].validator.dump_python(value, warnings=False, **options)
            for name, value in self._given(declared).items()
        }
        return _hash([self.tool.name, sent])


@dataclass(frozen=True)
class _Repaired:
    """Stands in for a value that its own JSON does not identify."""

    sent: Any


def _json_tells(value: Any) -> bool:
    """Not of a secret, which is masked; a set, whose order differs by process; or what has no JSON at all."""
    if isinstance(value, str | int | float | Enum | None):
        return True
    if isinstance(value, dict | list | tuple):
        return all(map(_json_tells, [*value, *value.values()] if isinstance(value, dict) else value))
    if isinstance(value, BaseModel):
        return all(_json_tells(item) for _, item in value)
    if is_dataclass(value):
        return all(_json_tells(getattr(value, field.name, None)) for field in fields(value))
    if isinstance(value, Iterable | Secret | SecretStr | SecretBytes):
        return False
    unknown: list[Any] = []
    to_jsonable_python(value, fallback=unknown.append)
    return not unknown


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, bytes_mode="base64")


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _tied(digest: str, fingerprint: str) -> str:
    """A release that knows no digest leaves the old one in a row that it takes over. That one must not match."""
    return f"{fingerprint[:16]}:{digest}"
