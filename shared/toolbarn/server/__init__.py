"""Serves tool sets over HTTP, Lambda and stdio."""
