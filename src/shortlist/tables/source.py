"""What the reader of each format hands over."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from shortlist.errors import ShortlistError


class Source(NamedTuple):
    header: list[str]
    batches: Iterator[pd.DataFrame]  # their index numbers the records
    locate: Callable[[int], str]  # such a number, in words
    rows: int  # about how many there are
    separator: str = ""


def numbered(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    start = 0
    for batch in batches:
        yield batch.set_axis(pd.RangeIndex(start, start + len(batch)))
        start += len(batch)


def empty_file(path: Path) -> ShortlistError:
    return ShortlistError(f"{path.name} is empty; give a table with a header and a row per case.")
