"""Builds the Lambda bundle, and runs it on this machine."""
