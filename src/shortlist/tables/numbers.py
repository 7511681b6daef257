"""Numbers as people write them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.compiled import Array
from shortlist.tables.sheet import Sheet

_SPREADSHEET_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
# In a text column "none" and a dash may well be answers.
MISSING_TEXT = frozenset({"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", "\\n"})
MISSING = MISSING_TEXT | {"none", "nat", "-", "–", "—", "--", "."} | _SPREADSHEET_ERRORS
_TEMPLATE = r"[+-]?(([1-9]\d{0,2}(T\d{3})+|\d+)(D\d*)?|D\d+)([eE][+-]?\d+)?%?|(?i:[+-]?inf(inity)?)"
_PATTERNS = {
    ".": _TEMPLATE.replace("T", ",").replace("D", r"\."),
    ",": _TEMPLATE.replace("T", r"\.").replace("D", ","),
}


def present(column: pd.Series, marks: frozenset[str] = MISSING) -> pd.Series:
    """A text column in which NA, n/a, ? and the like are missing."""
    return column.mask(column.str.lower().isin(marks))


def parse_numbers(sheet: Sheet, name: str) -> tuple[Array, Array]:
    """A column as float64, and a mask of the cells that hold something else."""
    column = sheet.cells[name]
    nothing = np.zeros(len(column), bool)
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float, na_value=np.nan), nothing
    mark = sheet.marks.get(name)
    if mark == "." or not (mark or _suggests_decimal_commas(sheet)):
        with suppress(pa.ArrowInvalid):
            values = _cast(column.astype("str"))
            if not mark and column.str.contains(".", regex=False).any():
                sheet.marks[name] = "."
            return values, nothing

    codes, distinct = pd.factorize(present(column.astype("str")))
    text = _without_decoration(pd.Series(distinct))
    fits = {mark: text.str.fullmatch(pattern).to_numpy(bool) for mark, pattern in _PATTERNS.items()}
    marked = np.append(text.str.contains("[.,]"), False)[codes]
    if not mark and fits["."].all() and fits[","].all() and marked.any():
        mark = _settle(sheet, name, marked)
    mark = mark or max(fits, key=lambda mark: fits[mark].sum())
    if marked.any() and fits[mark].all():
        sheet.marks[name] = mark
    text = text.where(fits[mark]).str.replace("," if mark == "." else ".", "").str.replace(",", ".")
    values = _cast(text.str.removesuffix("%")) / np.where(text.str.endswith("%"), 100, 1)
    return np.append(values, np.nan)[codes], np.append(~fits[mark], False)[codes]


def looks_like_codes(column: pd.Series) -> bool:
    """Leading zeros, or more digits than a float holds: reading these as numbers changes them."""
    return column.dtype.kind == "O" and bool(column.str.fullmatch(r"0\d+|\d{16,}").any())


def _cast(text: pd.Series) -> Array:
    return np.array(pa.array(text).cast(pa.float64()))


def _without_decoration(text: pd.Series) -> pd.Series:
    """Without currency signs, full width, or spaces between thousands; (5), 5- and −5 are -5."""
    text = text.mask(wide := text.str.contains("[\uff10-\uff19]"), text[wide].str.normalize("NFKC"))
    text = text.str.replace("[$€£¥]", "", regex=True).str.replace("−", "-").str.strip()
    text = text.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)
    gap = "[ '\u2019\u00a0\u202f]"
    grouped = text.str.fullmatch(rf"[+-]?{gap}?\d{{1,3}}({gap}\d{{3}})*([.,]\d*)?{gap}?%?")
    return text.mask(grouped, text.str.replace(gap, "", regex=True))


def _suggests_decimal_commas(sheet: Sheet) -> bool:
    return sheet.settings.decimal == "," or (sheet.separator == ";" and not sheet.settings.decimal)


def _settle(sheet: Sheet, name: str, two_readings: Array) -> str:
    """The decimal mark of a column such as 1.037 or 1,037, where its own values do not say."""
    if sheet.settings.decimal:
        return sheet.settings.decimal
    has_comma = sheet.cells[name].str.contains(",").any()
    if not has_comma and not _suggests_decimal_commas(sheet):
        return "."
    marks = {mark for _, column in sheet.cells.items() if (mark := _evident_mark(column))}
    # Beside decimal commas, 51.924 may still be a pasted coordinate rather than thousands.
    if marks == {"."} or (marks == {","} and has_comma):
        return marks.pop()
    raise sheet.complain(
        name,
        two_readings,
        "which could be a decimal or thousands; give the decimal mark with --decimal "
        "(decimal= in Python)",
    )


def _evident_mark(column: pd.Series) -> str | None:
    if column.dtype.kind != "O":
        return None
    text = _without_decoration(present(column).dropna().drop_duplicates())
    marks = [mark for mark, pattern in _PATTERNS.items() if text.str.fullmatch(pattern).all()]
    return marks[0] if len(marks) == 1 else None
