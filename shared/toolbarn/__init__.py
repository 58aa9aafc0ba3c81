"""The names that a tool author imports; runtime/authoring.py lists them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolbarn.runtime.authoring import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that the command line starts without pydantic and SQLAlchemy.
        authoring = import_module("toolbarn.runtime.authoring")
        if name == "__all__" or name in authoring.__all__:
            return getattr(authoring, name)
        raise AttributeError(f"module 'toolbarn' has no attribute {name!r}")
