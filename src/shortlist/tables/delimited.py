"""Delimited text, of any size, as batches of text cells."""

import csv
import gzip
import io
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import chardet
import duckdb
import pandas as pd

from shortlist.errors import ShortlistError
from shortlist.tables import limits
from shortlist.tables.sheet import HEADER_SEARCH_ROWS, Settings, find_header, past_details, tidy
from shortlist.tables.source import Source, empty_file, numbered

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BLOCK = 2**20


@contextmanager
def open_delimited(
    path: Path, wanted: Sequence[str], settings: Settings, cells: int | None
) -> Iterator[Source]:
    limits.check_text(path, 0 if cells else path.stat().st_size)
    with _bytes(path) as file:
        limits.check_line(path, len(file.readline(limits.LONGEST_LINE).rpartition(b"\r")[2]))
    encoding = _encoding(path)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))

    def lines() -> IO[str]:
        return io.TextIOWrapper(_bytes(path), encoding)

    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        # duckdb gets UTF-8 with one kind of line end, from the header on.
        with (
            lines() as text,
            (copy := Path(folder, "table.csv")).open("w", encoding="utf-8", newline="") as out,
        ):
            head = list(
                islice(iter(lambda: text.readline(limits.LONGEST_LINE), ""), HEADER_SEARCH_ROWS)
            )
            limits.check_line(path, max(map(len, head), default=0))
            if not "".join(head).strip():
                raise empty_file(path)
            skipped = find_header([re.split(r'[,;\t|"]', line) for line in head], wanted)
            limits.check_columns(path, max(map(head[skipped].count, ",;\t|")) + 1)
            block, quoted, count = "".join(head[skipped:]), False, 0
            while block:
                out.write(block)
                limits.check_text(path, 0 if cells else copy.stat().st_size)
                quoted = quoted or '"' in block
                count = count + block.count("\n")
                block = text.read(_BLOCK)
        database.execute("SET enable_progress_bar = false")
        database.execute("SET temp_directory = ?", [folder])
        [(separator,)] = database.execute(
            """SELECT Delimiter FROM sniff_csv(?, quote = '"', escape = '"', comment = '', skip = 0,
            all_varchar = true, ignore_errors = true, sample_size = 200, max_line_size = ?,
            buffer_size = ?)""",
            [str(copy), limits.LONGEST_LINE, 2 * limits.LONGEST_LINE],
        ).fetchall()
        records = list(
            filter(None, csv.reader(head[skipped:], delimiter=separator, skipinitialspace=True))
        )
        header = records[details := past_details(records, wanted)]

        def locate(record: int) -> str:
            with lines() as text:
                reader = csv.reader(islice(text, skipped, None), delimiter=separator)
                next(islice(filter(None, reader), record, None), None)
                return f"line {skipped + reader.line_num}"

        # One spare column catches rows that are longer than the header. With padding, duckdb's
        # parallel reader cannot follow a line break inside quotes.
        columns = {f"c{position}": "VARCHAR" for position in range(len(header) + 1)}
        if cells:
            # Otherwise it keeps what it has read for as long as there is memory.
            database.execute("SET memory_limit = ?", [f"{200 + len(columns) // 4}MB"])
        table = database.read_csv(
            str(copy),
            sep=separator,
            quotechar='"',
            escapechar='"',
            columns=columns,
            parallel=not (quoted or cells),
            auto_detect=False,
            header=False,
            null_padding=True,
            max_line_size=limits.LONGEST_LINE,
            buffer_size=2 * limits.LONGEST_LINE,
        )
        pieces = (
            table.to_arrow_reader(cells // len(columns) + 2) if cells else [table.to_arrow_table()]
        )

        def batches() -> Iterator[pd.DataFrame]:
            for batch in numbered(piece.to_pandas() for piece in pieces):
                if (overflow := tidy(batch.iloc[:, -1:]).first_valid_index()) is not None:
                    raise ShortlistError(
                        f"{path.name} has more cells on {locate(overflow)} than in its header; "
                        f"put quotes around values that hold {separator!r}."
                    )
                yield batch.loc[details + 1 :].iloc[:, :-1]

        yield Source(header, batches(), locate, count - 1, separator)


def _bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _encoding(path: Path) -> str:
    """From the start of the file and, as ASCII tells nothing, the first blocks that are not."""
    with _bytes(path) as file:
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        sample = next(blocks, b"")
        if b"\0" not in sample:  # UTF-16 shows at once, and cannot be cut at single bytes
            sample += b"".join(islice((block for block in blocks if not block.isascii()), 4))
        else:
            sample = sample[:_BLOCK]
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise UnicodeError("it is not text")
    return found["encoding"]
