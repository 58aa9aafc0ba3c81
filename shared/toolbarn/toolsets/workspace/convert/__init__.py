"""Markdown to Google Docs and back, by way of blocks.py. Nothing here touches the network or the database."""
