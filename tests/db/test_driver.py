import ast
import hashlib
import inspect
import textwrap
import time

import pg8000
import pytest
from pg8000.core import CoreConnection

from tests.support.database import Relay, connect
from toolbarn.db import driver


def test_the_pg8000_internals_that_we_replace_are_the_ones_that_we_read():
    """If this fails, compare db/driver.py with the new pg8000, then update the digest."""
    replaced = [CoreConnection.execute_unnamed, CoreConnection.close, pg8000.Connection.commit, pg8000.Cursor.execute]
    code = "".join(ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(method)))) for method in replaced)
    assert hashlib.sha256("".join(filter(str.isalnum, code)).encode()).hexdigest()[:12] == "3921898a6a29"


def test_a_statement_and_a_commit_take_one_round_trip_each(database_url):
    relay = Relay(database_url)
    with relay.listening() as url, connect(url) as connection:
        connection.execute_simple("BEGIN")
        before = relay.round_trips
        assert connection.run("SELECT CAST(:a AS int) + 1, CAST(:b AS text)", a=1, b="'; --") == ([2, "'; --"],)
        connection.commit()
        assert relay.round_trips - before == 2


@pytest.mark.parametrize("statement", ["SELEC :a", "SELECT 1 / (CAST(:a AS int) - 1)", "SELECT CAST(:a AS uuid)"])
def test_an_error_at_any_stage_leaves_the_connection_in_step(database_url, statement):
    with connect(database_url) as connection:
        with pytest.raises(pg8000.ProgrammingError):
            connection.run(statement, a=1)
        connection.rollback()
        assert connection.run("SELECT CAST(:a AS int)", a=7) == ([7],)


def test_no_reply_is_awaited_past_the_deadline(database_url):
    with connect(database_url) as connection:
        connection.deadline = time.monotonic()
        with pytest.raises(pg8000.InterfaceError, match="network error"):
            connection.run("SELECT pg_sleep(30)")


def test_a_statement_is_read_once_and_its_values_each_time(database_url):
    with connect(database_url) as connection:
        cursor, before = connection.cursor(), driver._numbered.cache_info().hits
        for word in ("one", "%s"):
            cursor.execute("SELECT CAST(%s AS text), '%s', 7 %% 4", [word])
            assert cursor.fetchall() == ([word, "%s", 3],)
        assert driver._numbered.cache_info().hits == before + 1
