import time

import jwt
import pytest

from tests.support.database import sql
from tests.toolsets.workspace.browser import agree, code_on, link, query_of, shown_code, visit
from toolbarn.toolsets.workspace.scopes import SCOPES

SEARCH = {"query": "plan"}


def says_to_connect(error):
    return error["name"] == "AUTHORIZATION_ERROR" and "Call connect_google" in error["message"]


def test_the_consent_link_asks_for_offline_access_with_pkce(tools, google, monkeypatch):
    monkeypatch.setenv("TOOLBARN_PUBLIC_URL", "https://mcp.example.com/")
    result = tools.call("connect_google", user_google_email="alice@example.com")
    query = query_of(result["consent_url"])
    assert result["connected"] is False
    assert query["redirect_uri"] == "https://mcp.example.com/workspace/google/callback"
    assert [query[name] for name in ("code_challenge_method", "access_type")] == ["S256", "offline"]
    assert query["login_hint"] == "alice@example.com"
    assert {SCOPES["drive_read"], SCOPES["docs_write"]} == set(query["scope"].split()) & set(SCOPES.values())
    assert google.calls == []


def test_the_callback_links_nothing_until_the_user_sends_its_code(tools, google):
    page = visit(tools, agree(tools, google))
    assert "Do not share this code" in page.text
    assert (page.headers["cache-control"], page.headers["referrer-policy"]) == ("no-store", "no-referrer")
    assert google.calls == []
    assert says_to_connect(tools.error("search_drive_files", **SEARCH))

    linked = tools.call("connect_google", code=code_on(page.text).lower().replace("-", " "))
    assert (linked["connected"], linked["email"]) == (True, "alice@example.com")
    assert linked["access"] == ["drive_read", "docs_read", "docs_write"]
    assert tools.call("search_drive_files", **SEARCH)["files"] == []


def test_a_code_works_only_for_the_user_who_asked_and_only_once(tools, google):
    code, bob = shown_code(tools, google), tools.as_user("bob")
    shown_code(bob, google, "bob@example.com")
    assert "code" in bob.error("connect_google", code=code)["details"]["fields"]
    assert "code" in tools.error("connect_google", code="AAAA-AAAA-AAAA-AAAA")["details"]["fields"]
    tools.call("connect_google", code=code)
    assert "code" in tools.error("connect_google", code=code)["details"]["fields"]


def test_a_code_expires(tools, google):
    code = shown_code(tools, google)
    sql(tools.database_url, "UPDATE workspace_consent SET expires_at = expires_at - interval '301 seconds'")
    assert "expired" in tools.error("connect_google", code=code)["message"]


def test_a_state_works_once_and_a_newer_link_voids_it(tools, google):
    older, newer = agree(tools, google), agree(tools, google)
    assert visit(tools, newer, "HEAD").status_code == 405
    assert [visit(tools, url).status_code for url in (older, newer, newer)] == [400, 200, 400]


def test_a_state_expires(tools, google, monkeypatch):
    with monkeypatch.context() as earlier:
        past = time.time() - 601
        earlier.setattr("toolbarn.toolsets.workspace.vault.time", type("Clock", (), {"time": lambda: past}))
        url = agree(tools, google)
    assert visit(tools, url).status_code == 400


def test_a_state_that_was_not_signed_here_is_refused_without_the_database(tools, google):
    url = agree(tools, google)
    state = query_of(url)["state"]
    claims = jwt.decode(state, options={"verify_signature": False})
    tools.database_url = "postgresql://nobody@127.0.0.1:9/none"
    for other in (jwt.encode(claims, "k" * 32), jwt.encode(claims, None, "none"), "", "%00", "é"):
        assert visit(tools, url.replace(state, other)).status_code == 400


def test_a_refusal_at_google_shows_no_code_and_none_of_the_query(tools, google):
    page = visit(tools, agree(tools, google).partition("&code")[0] + "&error=<b>access_denied")
    assert page.status_code == 400 and "no consent" in page.text and "access_denied" not in page.text


def test_no_secret_is_stored_in_the_clear(tools, google):
    url = agree(tools, google)
    code = code_on(visit(tools, url).text)
    rows = sql(tools.database_url, "SELECT * FROM workspace_consent")
    tools.call("connect_google", code=code)
    stored = repr([rows, sql(tools.database_url, "SELECT * FROM workspace_account")])
    assert "alice@example.com" in stored
    for secret in (*google.accounts.refresh_tokens, query_of(url)["code"], code, code.replace("-", "")):
        assert secret not in stored


def test_a_token_in_another_users_row_does_not_open(alice, bob):
    token = "SELECT sealed_refresh_token FROM workspace_account WHERE user_id = 'alice'"
    sql(alice.database_url, f"UPDATE workspace_account SET sealed_refresh_token = ({token})")
    assert says_to_connect(bob.error("search_drive_files", **SEARCH))
    alice.call("search_drive_files", **SEARCH)


def test_after_a_change_of_key_a_user_can_disconnect_or_connect_again(alice, bob, google, monkeypatch):
    monkeypatch.setenv("TOOLBARN_GOOGLE_KEY", "another key, which is long enough too")
    assert says_to_connect(alice.error("search_drive_files", **SEARCH))
    link(alice, google)
    alice.call("search_drive_files", **SEARCH)
    assert bob.call("disconnect_google")["revoked"] is False


def test_a_user_has_one_account(alice, google):
    error = alice.error("connect_google", code=shown_code(alice, google, "work@example.com"))
    assert error["name"] == "CONFLICT" and "disconnect_google" in error["message"]
    assert alice.call("connect_google")["email"] == "alice@example.com"


def test_linking_refuses_an_account_other_than_the_one_named(tools, google):
    error = tools.error("connect_google", code=shown_code(tools, google), user_google_email="work@example.com")
    assert error["name"] == "AUTHORIZATION_ERROR"
    assert tools.call("connect_google")["connected"] is False


def test_every_tool_refuses_an_email_that_is_not_the_callers(alice, bob, google):
    values = {"query": "a", "file_id": "1abc", "title": "a", "markdown": "a", "revision": "r"}
    google.calls.clear()
    for tool in alice.list_tools():
        arguments = {name: values[name] for name in tool.input_schema.get("required", ())}
        error = alice.error(tool.name, user_google_email="bob@example.com", **arguments)
        assert error["name"] == "AUTHORIZATION_ERROR" and "user_google_email" in error["message"]
    assert google.calls == []
    alice.call("search_drive_files", user_google_email="Alice@Example.com", **SEARCH)


def test_access_that_was_not_granted_is_named_and_can_be_added(tools, google):
    link(tools, google, "alice@example.com", [SCOPES["drive_read"]])
    assert 'access ["drive_read"]' in tools.error("search_drive_files", **SEARCH)["message"]
    assert {"drive_read", "gmail_send"} <= set(link(tools, google, access=["gmail_send"])["access"])
    tools.call("search_drive_files", **SEARCH)


def test_disconnecting_revokes_the_token_and_forgets_the_user(alice, bob, google):
    alice.call("search_drive_files", **SEARCH)
    assert alice.call("disconnect_google")["revoked"] is True
    assert [grant.revoked for grant in google.accounts.refresh_tokens.values()] == [True, False]
    users = "SELECT user_id FROM workspace_account UNION ALL SELECT user_id FROM workspace_search"
    assert sql(alice.database_url, users) == [("bob",)]
    assert says_to_connect(alice.error("search_drive_files", **SEARCH))
    assert alice.call("disconnect_google")["revoked"] is False


def test_the_link_stays_while_google_cannot_revoke_it(alice, google):
    google.script("revoke", *[(503, {})] * 4)
    assert alice.error("disconnect_google")["retryable"] is True
    assert alice.call("disconnect_google")["revoked"] is True


def test_an_account_revoked_at_google_says_to_connect_and_can_be_disconnected(alice, google):
    google.accounts.revoke({"token": next(iter(google.accounts.refresh_tokens))})
    assert says_to_connect(alice.error("search_drive_files", **SEARCH))
    alice.call("disconnect_google")
    assert alice.call("connect_google")["connected"] is False


@pytest.mark.parametrize("method", ["token", "userinfo.get"])
def test_an_outage_while_linking_says_to_start_over(tools, google, method):
    google.script(method, *[(503, {})] * 4)
    error = tools.error("connect_google", code=shown_code(tools, google))
    assert "new link" in error["message"] and error["retryable"] is False
