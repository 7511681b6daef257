"""Open delimited text, workbooks and Parquet as a Sheet."""

import csv
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import python_calamine
from pyarrow import parquet

from shortlist.compiled import blocks
from shortlist.errors import ShortlistError, first_line, listing
from shortlist.tables import limits
from shortlist.tables.delimited import open_delimited
from shortlist.tables.sheet import (
    Settings,
    Sheet,
    as_text,
    find_header,
    names_held,
    past_details,
    tidy,
    under_header,
)
from shortlist.tables.source import Source, empty_file, numbered

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def open_sheet(
    path: Path, wanted: Sequence[str], settings: Settings, may_be_empty: bool = False
) -> Sheet:
    """`wanted` are column names, by which the header is found."""
    [sheet] = open_sheets(path, wanted, settings, None, may_be_empty)
    return sheet


def open_sheets(
    path: Path,
    wanted: Sequence[str],
    settings: Settings,
    cells: int | None,
    may_be_empty: bool = False,
) -> Iterator[Sheet]:
    """The file in batches of about `cells` cells. They share their notes, and what they settle."""
    if not path.is_file():
        raise ShortlistError(f"There is no file {path}; check the path.")
    if path.stat().st_size == 0:
        raise empty_file(path)
    suffix = path.suffix.lower()
    reader = (
        _workbook if suffix in WORKBOOKS else _parquet if suffix == ".parquet" else open_delimited
    )
    found = False
    try:
        with reader(path, wanted, settings, cells) as source:
            shared = Sheet(
                path.name, pd.DataFrame(), source.locate, settings, source.separator, source.rows
            )
            for batch, following in pairwise(chain(source.batches, [None])):
                sheet = under_header(
                    replace(shared, cells=tidy(batch)), source.header, following is None
                )
                if len(sheet.cells):
                    found = True
                    yield sheet
            if may_be_empty and not found:
                found = True
                yield under_header(
                    replace(
                        shared, cells=pd.DataFrame(columns=range(len(source.header)), dtype="str")
                    ),
                    source.header,
                    False,
                )
    except (
        *(csv.Error, duckdb.Error, pa.ArrowException, python_calamine.CalamineError),
        *(EOFError, OSError, UnicodeError, zipfile.BadZipFile, zlib.error),
    ) as error:
        reason = first_line(error).rpartition("Input Error: ")[2]
        raise ShortlistError(
            f"{path.name} cannot be read as a table ({reason}); correct it, or export it again "
            "as CSV, Excel or Parquet."
        ) from None
    if not found:
        raise ShortlistError(f"{path.name} has a header but no rows; add a row for each case.")


@contextmanager
def _workbook(
    path: Path, wanted: Sequence[str], settings: Settings, cells: int | None
) -> Iterator[Source]:
    limits.check_workbook(path)
    with python_calamine.load_workbook(path) as book:
        names = book.sheet_names
        if settings.sheet in names:
            names = [settings.sheet]
        elif settings.sheet is not None and len(names) > 1:
            raise ShortlistError(
                f"{path.name} has no sheet {settings.sheet!r}; use one of {listing(names)}."
            )
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in names
        }
    headers = {name: find_header(grid, wanted) for name, grid in grids.items() if grid}
    if not headers:
        raise empty_file(path)
    held = {name: names_held(grids[name][row], wanted) for name, row in headers.items()}
    best, *equal = (name for name in held if held[name] == max(held.values()))
    if equal:
        raise ShortlistError(
            f"{path.name} could be read from sheet {listing([best, *equal])}; {settings.choosing}."
        )
    start = headers[best] + past_details(grids[best][headers[best] :], wanted) + 1
    header, rows = grids[best][start - 1], grids[best][start:]
    columns = {at: _workbook_column([row[at] for row in rows]) for at in range(len(header))}
    table = pd.DataFrame(columns)
    batches = (
        table[part] for part in blocks(len(table), cells // len(header) if cells else len(table))
    )
    yield Source(
        [as_text(name) for name in header], batches, lambda at: f"row {start + at + 1}", len(table)
    )


def _workbook_column(values: list[Any]) -> pd.Series:
    if all(type(value) in (int, float) or value == "" for value in values):
        return pd.Series([None if value == "" else value for value in values], dtype=float)
    return pd.Series([as_text(value) for value in values], dtype="str")


@contextmanager
def _parquet(
    path: Path, wanted: Sequence[str], settings: Settings, cells: int | None
) -> Iterator[Source]:
    with parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        limits.check_columns(path, len(names))
        limits.check_cells(path, 0 if cells else len(names) * file.metadata.num_rows)
        pieces = (
            file.iter_batches(cells // len(names) + 1, columns=names)
            if cells
            else [file.read(names)]
        )
        # A nullable type keeps long whole-number ids exact beside a missing one.
        types = {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype()}.get
        batches = numbered(
            piece.to_pandas(types_mapper=types, ignore_metadata=True) for piece in pieces
        )
        yield Source(names, batches, lambda at: f"row {at + 1}", file.metadata.num_rows)
