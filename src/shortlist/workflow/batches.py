"""A file of cases of any length, read for a model as often as is needed."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from shortlist.errors import ShortlistError
from shortlist.tables.formats import open_sheets
from shortlist.tables.sheet import Settings, Sheet
from shortlist.workflow.columns import read_columns
from shortlist.workflow.fitted import FittedModel

CELLS = 2**21
KEPT_CELLS = 4 * CELLS  # a file within this is read only once


class Batch(NamedTuple):
    start: int  # how many cases came before
    sheet: Sheet
    features: pd.DataFrame


class Batches:
    def __init__(
        self, model: FittedModel, path: Path, keep: Sequence[str], settings: Settings
    ) -> None:
        self._columns, self._path, self._settings = model.columns, path, settings
        self._wanted = [*model.stored.layout.feature_names, *keep]
        self._kept: list[Batch] = []
        self._stamp: tuple[int, int] | None = None

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._kept) if self._kept else self._read()

    def _read(self) -> Iterator[Batch]:
        kept: list[Batch] = []
        start = cells = 0
        for sheet in open_sheets(self._path, self._wanted, self._settings, CELLS):
            self._check_unchanged()
            batch = Batch(start, sheet, read_columns(sheet, self._columns))
            start, cells = start + len(sheet.cells), cells + sheet.cells.size
            kept = [*kept, batch] if cells <= KEPT_CELLS else []
            yield batch
        self._kept = kept

    def _check_unchanged(self) -> None:
        found = self._path.stat()
        self._stamp = self._stamp or (found.st_size, found.st_mtime_ns)
        if self._stamp != (found.st_size, found.st_mtime_ns):
            raise ShortlistError(f"{self._path.name} changed while it was read; run this again.")
