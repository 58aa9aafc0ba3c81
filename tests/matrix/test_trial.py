"""How a step is judged."""

import json

import pytest


def one(**step):
    return json.dumps({"retries": 1, "cases": [step]})


def gives(raw, tool="echo", **step):
    return one(tool=tool, arguments={"raw": raw}, **step)


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


@pytest.mark.parametrize(
    "file",
    [
        one(tool="list_jars", expect={"jars": [{"label": "plums"}], "length(jars)": 1, "lid": None}),
        one(resource="shelf://jars", expect={"mimeType": "application/json", 'json."1"': "plums"}),
        one(resource="shelf://lids", error=-32602),
        one(tool="echo", for_each=[1, [2]], arguments={"n": "${item}"}, expect={"n": "${item}"}),
        gives(text("plain words"), expect={"text": "plain words"}),
        gives(text("[1, 2]"), expect={"@": [1, 2.0]}),
        gives(text("NO_SUCH_JAR: look again", isError=True), error="NO_SUCH_JAR"),
        gives(text("no", isError=True), tool="list_jars", error=True),
    ],
)
def test_a_right_result_passes(check, file):
    done = check(file)
    assert done.code == 0, done


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        (one(tool="list_jars", expect={"jars[0].label": "figs"}), 'jars[0].label is "plums", expected "figs"'),
        (one(tool="list_jars", expect={"jars": []}), "expected []"),
        (one(tool="list_jars", expect={"length(lid)": 0}), "length(lid) cannot be worked out"),
        (one(tool="list_jars", expect={"jars[?id > `0`]": []}), "cannot be worked out"),
        (one(tool="echo", for_each=[]), "nothing was tested"),
        (one(tool="list_jars", capture={"lid": "lid"}), "there is no lid to capture"),
        (one(tool="list_jars", error=True), "expected an error, but it gave"),
        (one(tool="echo", for_each="many"), 'for_each needs a list, not "many"'),
        (one(resource="shelf://lids"), "it failed"),
        (gives(text("broken", isError=True)), 'it failed: {"text": "broken"}'),
        (gives(text("PARTLY_DENIED", isError=True), error="DENIED"), "expected DENIED, but the error is"),
        (gives(text("", structuredContent={"jars": 3}), "list_jars"), "breaks the outputSchema at $.jars"),
        (gives(text("", structuredContent={}, isError=True), "list_jars", error=True), "breaks the outputSchema"),
        (gives(text('{"jars": []}'), "list_jars"), "gave no structuredContent"),
        (gives({"content": 7}), "the answer is not valid MCP"),
    ],
)
def test_a_wrong_result_fails_with_its_reason(check, file, reason):
    done = check(file)
    assert done.code == 1
    assert reason in done.report


def test_a_read_without_an_answer_is_retried(check, shelf):
    shelf.statuses = {"list_jars": [503]}
    assert check(one(tool="list_jars")).code == 0
    assert shelf.calls == ["list_jars", "list_jars"]


def test_a_wrong_answer_is_not_retried(check, shelf):
    assert check(one(tool="list_jars", expect={"jars": []})).code == 1
    assert shelf.calls == ["list_jars"]


def test_an_outage_is_not_the_error_that_a_case_expects(check, shelf):
    shelf.statuses = {"list_jars": [502, 502]}
    done = check(one(tool="list_jars", error=True))
    assert done.code == 1
    assert "HTTP 502" in done.report


@pytest.mark.parametrize(
    ("status", "kind", "body"),
    [
        (404, "application/json", '{"message": "Not Found"}'),
        (400, "text/plain", "Bad Request"),
        (200, "text/html", "<h1>Sign in</h1>"),
        (200, "application/json", '{"jsonrpc": "2.'),
        (202, "text/plain", ""),
    ],
)
def test_a_reply_that_is_not_mcp_is_not_the_error_that_a_case_expects(check, shelf, status, kind, body):
    shelf.replies = [{"statusCode": status, "headers": {"content-type": kind}, "body": body}]
    done = check("{retries: 0, cases: [{tool: echo, error: true}]}")
    assert done.code == 1
    assert "MCP" in done.report


def test_a_refused_scope_can_be_expected(check, shelf):
    shelf.statuses = {"list_jars": [403]}
    assert check(one(tool="list_jars", error="insufficient_scope", expect={"error.code": 403})).code == 0


def test_a_slow_read_times_out(check):
    done = check(one(tool="echo", arguments={"sleep": 1}, timeout=0.05))
    assert done.code == 1
    assert "no answer within 0.05 s" in done.report
