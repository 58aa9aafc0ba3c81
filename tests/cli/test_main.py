import json
import subprocess
import sys

import jwt
import pytest

from tests.support.command import output_of, toolbarn


@pytest.mark.parametrize(
    ("words", "settings", "said"),
    [
        ("call add_tsak", {}, "Did you mean add_task?"),
        ("call add_task title=Buy milk", {}, "'milk' is not key=value"),
        ("token create", {}, "--user"),
        ("token create --user a --ttl 91d", {}, "90 days at most"),
        ("token create --user a --ttl soon", {}, "such as 30d"),
        ("token create --user a --scope todo", {}, "'todo' is not a scope"),
        ("tools", {"TOOLBARN_TOOLSETS": "nope"}, "There is no tool set nope"),
        ("migrate", {"DATABASE_URL": "postgresql://u:hunter2@h:x/d"}, "DATABASE_URL cannot be read"),
        ("fly", {}, "invalid choice"),
    ],
)
def test_an_error_is_one_line_on_stderr(words, settings, said):
    done = toolbarn(*words.split(), **settings)
    assert (done.returncode > 0, done.stdout, done.stderr.count("\n")) == (True, "", 1)
    assert said in done.stderr
    assert "hunter2" not in done.stderr


def test_help_imports_no_library():
    listed = subprocess.run([sys.executable, "-X", "importtime", "-m", "toolbarn", "--help"], capture_output=True)
    assert b"serve" in listed.stdout
    assert not any(name in listed.stderr for name in (b"pydantic", b"sqlalchemy", b"mcp"))


def test_a_failed_call_prints_its_envelope_and_exits_non_zero(database_url):
    done = toolbarn("call", "complete_task", "task_id=none", DATABASE_URL=database_url)
    assert (done.returncode, json.loads(done.stdout)["error"]["name"]) == (1, "TASK_NOT_FOUND")


def test_a_result_cannot_command_the_terminal(database_url):
    title = "é \x1b[2J \x9b \u202e"
    printed = output_of("call", "add_task", "--user", "ada", f"title={title}", DATABASE_URL=database_url)
    assert json.loads(printed)["task"]["title"] == title
    assert "é" in printed
    assert printed.replace("\n", "").isprintable()


def test_a_token_has_what_was_asked_for():
    def claims(*words):
        printed = output_of("token", "create", "--user", "ada", *words, TOOLBARN_TOOLSETS="todo")
        return jwt.decode(printed.removesuffix("\n"), options={"verify_signature": False})

    plain, chosen = claims(), claims("--role", "admin", "--scope", "act-as", "--scope", "todo:read", "--ttl", "15m")
    assert (plain["scope"], plain["roles"], plain["exp"] - plain["iat"]) == ("todo:read todo:write", [], 30 * 86_400)
    assert (chosen["scope"], chosen["roles"], chosen["exp"] - chosen["iat"]) == ("act-as todo:read", ["admin"], 900)


def test_tools_are_listed_readably():
    assert "    title= [description=] [priority=]" in output_of("tools")
    assert "    priority: low | medium | high\n" in output_of("tools", "add_task")
