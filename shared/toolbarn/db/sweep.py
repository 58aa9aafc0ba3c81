"""Old rows go with each new one, so that toolbarn's tables shrink without a scheduler."""

SWEEP = 20  # rows for each statement


def sweeping(table: str, expired: str) -> str:
    """Stands before a statement. `expired` follows WHERE. It waits for no row, and runs after that statement."""
    return f"""\
WITH swept AS (
    DELETE FROM {table} WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM {table} WHERE {expired} LIMIT {SWEEP} FOR UPDATE SKIP LOCKED
    ))
)"""
