"""Postgres: the URL, connections, transactions and migrations."""
