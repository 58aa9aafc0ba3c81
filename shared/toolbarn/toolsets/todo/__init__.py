"""A to-do list for each user."""

from toolbarn.toolsets.todo.tools import todo

__all__ = ["todo"]
