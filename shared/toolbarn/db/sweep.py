"""Old rows go with each new one, so that toolbarn's tables shrink without a scheduler."""

SWEEP = 20  # rows for each statement


def sweeping(table: str, selection: str) -> str:
    """A WITH clause that deletes some expired rows, and skips any that another call holds.

    `selection` is their condition, with any ORDER BY.
    """
    return f"""\
WITH swept AS (
    DELETE FROM {table} WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM {table} WHERE {selection} LIMIT {SWEEP} FOR UPDATE SKIP LOCKED
    ))
)"""
