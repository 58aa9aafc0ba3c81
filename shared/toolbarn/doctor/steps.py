"""What a step can find, and the order of steps."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "skip", "FAIL"]
    detail: str


class Broken(Exception):
    """The message names the cause and the cure."""


Step = Callable[[], Finding]


def walk(steps: Mapping[str, Step]) -> Iterator[tuple[str, Finding]]:
    """Up to the first that is broken, since each builds on the last."""
    for name, step in steps.items():
        try:
            yield name, step()
        except Broken as error:
            yield name, Finding("FAIL", str(error))
            return
