"""How long work tells its caller where it is."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

Advance = Callable[[int], None]


class Progress(Protocol):
    def __call__(self, step: str, total: int | None = None) -> AbstractContextManager[Advance]:
        """Spans one step, and gives a function to call with each amount of work done."""


@contextmanager
def silent(step: str, total: int | None = None) -> Iterator[Advance]:
    yield lambda amount: None
