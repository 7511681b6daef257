"""Open delimited text, workbooks and Parquet as a Sheet."""

import csv
import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import duckdb
import pandas as pd
import pyarrow as pa
import python_calamine

from shortlist.errors import ShortlistError, listing
from shortlist.tables.sheet import (
    HEADER_SEARCH_ROWS,
    Settings,
    Sheet,
    as_text,
    find_header,
    names_held,
    tidy,
    under_header,
)

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def open_sheet(path: Path, wanted: Sequence[str], settings: Settings) -> Sheet:
    """`wanted` are column names, by which the header is found."""
    if not path.is_file():
        raise ShortlistError(f"There is no file {path}; check the path.")
    suffix = path.suffix.lower()
    reader = _workbook if suffix in WORKBOOKS else _parquet if suffix == ".parquet" else _delimited
    if path.stat().st_size == 0:
        raise _empty(path)
    try:
        sheet, header = reader(path, wanted, settings)
    except (
        *(csv.Error, duckdb.Error, pa.ArrowException, python_calamine.CalamineError),
        *(EOFError, OSError, UnicodeError, zlib.error),
    ) as error:
        reason = str(error).partition("\n")[0].rpartition("Input Error: ")[2].rstrip(". ")
        raise ShortlistError(
            f"{path.name} cannot be read as a table ({reason}); correct it, or export it again "
            "as CSV, Excel or Parquet."
        ) from None
    sheet.cells = tidy(sheet.cells)
    return under_header(sheet, header)


def _empty(path: Path) -> ShortlistError:
    return ShortlistError(f"{path.name} is empty; give a table with a header and a row per case.")


def _delimited(path: Path, wanted: Sequence[str], settings: Settings) -> tuple[Sheet, list[str]]:
    data = path.read_bytes()
    data = gzip.decompress(data) if path.suffix.lower() == ".gz" else data
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise UnicodeError("it is not text")
    lines = io.TextIOWrapper(io.BytesIO(data), found["encoding"])
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    if not "".join(head).strip():
        raise _empty(path)
    skipped = find_header([re.split(r'[,;\t|"]', line) for line in head], wanted)
    text = "".join(head[skipped:]) + lines.read()

    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        copy = Path(folder, "table.csv")
        copy.write_text(text, "utf-8", newline="")
        quoting = """quote = '"', escape = '"', comment = '', skip = 0"""
        [(separator,)] = database.execute(
            f"SELECT Delimiter FROM sniff_csv(?, {quoting}, all_varchar = true, "
            "ignore_errors = true, sample_size = 200)",
            [str(copy)],
        ).fetchall()
        header = next(csv.reader(head[skipped:], delimiter=separator, skipinitialspace=True))
        # One spare column catches rows that are longer than the header.
        columns = {f"c{position}": "VARCHAR" for position in range(len(header) + 1)}
        # With padding, duckdb's parallel reader cannot follow a line break inside quotes.
        parallel = '"' not in text
        table = database.sql(
            f"SELECT * FROM read_csv(?, {quoting}, delim = ?, columns = ?, parallel = ?, "
            "auto_detect = false, header = false, null_padding = true)",
            params=[str(copy), separator, columns, parallel],
        ).to_arrow_table()

    def locate(record: int) -> str:
        reader = csv.reader(io.StringIO(text), delimiter=separator)
        next(islice(filter(None, reader), record, None), None)
        return f"line {skipped + reader.line_num}"

    cells = table.to_pandas().iloc[1:]
    if (overflow := tidy(cells.iloc[:, -1:]).first_valid_index()) is not None:
        raise ShortlistError(
            f"{path.name} has more cells on {locate(overflow)} than in its header; put quotes "
            f"around values that hold {separator!r}."
        )
    return Sheet(path.name, cells.iloc[:, :-1], locate, settings, separator), header


def _workbook(path: Path, wanted: Sequence[str], settings: Settings) -> tuple[Sheet, list[str]]:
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
        raise _empty(path)
    held = {name: names_held(grids[name][row], wanted) for name, row in headers.items()}
    best, *equal = (name for name in held if held[name] == max(held.values()))
    if equal:
        raise ShortlistError(
            f"{path.name} could be read from sheet {listing([best, *equal])}; "
            "choose one with --sheet (sheet= in Python)."
        )
    start = headers[best] + 1
    header, rows = grids[best][start - 1], grids[best][start:]
    columns = {at: _workbook_column([row[at] for row in rows]) for at in range(len(header))}
    sheet = Sheet(path.name, pd.DataFrame(columns), lambda at: f"row {start + at + 1}", settings)
    return sheet, [as_text(name) for name in header]


def _workbook_column(values: list[Any]) -> pd.Series:
    if all(type(value) in (int, float) or value == "" for value in values):
        return pd.Series([None if value == "" else value for value in values], dtype=float)
    return pd.Series([as_text(value) for value in values], dtype="str")


def _parquet(path: Path, wanted: Sequence[str], settings: Settings) -> tuple[Sheet, list[str]]:
    # Nullable types keep long whole-number ids exact beside a missing one.
    cells = pd.read_parquet(path, dtype_backend="numpy_nullable")
    cells = cells.reset_index(drop=not any(cells.index.names))
    return Sheet(path.name, cells, lambda at: f"row {at + 1}", settings), list(cells.columns)
