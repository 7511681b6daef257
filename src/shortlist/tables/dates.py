"""Dates as people write them."""

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.tables.numbers import present
from shortlist.tables.sheet import Sheet

_CLOCK = r"(?:,?[ T]\d{1,2}:\d\d.*)?"
_NUMERIC = rf"^(\d{{1,4}})[-/.](\d{{1,2}})[-/.](\d{{4}}|\d{{1,2}})({_CLOCK})$"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_NAMED = rf"(?i)(?:[a-z]+,? )?(?:{_DAY}[- ]?{_MONTH}|{_MONTH} {_DAY}),?[- ]?(?:\d\d){{1,2}}{_CLOCK}"


def parse_dates(sheet: Sheet, name: str) -> tuple[Array, Array]:
    """A column as datetime64 (UTC where it has zones), and a mask of cells that are not dates."""
    column = sheet.cells[name]
    if column.dtype.kind == "M":
        return _naive(pd.to_datetime(column, utc=True)), np.zeros(len(column), bool)
    codes, distinct = pd.factorize(present(column.astype("str")))
    text = pd.Series(distinct)
    iso = text.str.fullmatch(rf"\d{{4}}-\d\d-\d\d{_CLOCK}")
    dates = _read(text.where(iso | text.str.fullmatch(_NAMED)))

    if (numeric := ~iso & text.str.fullmatch(_NUMERIC)).any():
        _read_numeric(sheet, name, codes, text[numeric].str.extract(_NUMERIC), dates)
    others = np.append(np.isnat(dates), False)[codes]
    return np.append(dates, np.datetime64("NaT", "us"))[codes], others


def _read_numeric(sheet: Sheet, name: str, codes: Array, parts: pd.DataFrame, dates: Array) -> None:
    """Fills in `dates`, in the one order of day and month that fits."""
    year_first = parts[0].str.len() == 4
    dates[parts.index[year_first]] = _in_order(parts[year_first], "ymd")
    parts = parts[~year_first]
    known = sheet.settings.date_order or sheet.orders.get(name)
    readings = {order: _in_order(parts, order) for order in ([known] if known else ["dmy", "mdy"])}
    best, *other = sorted(readings, key=lambda order: np.isnat(readings[order]).sum())
    dates[parts.index] = readings[best]
    if (
        other
        and not np.isnat(dates).any()
        and (differ := readings[best] != readings[other[0]]).any()
    ):
        if not np.isnat(readings[other[0]]).any():
            raise sheet.complain(
                name,
                np.isin(codes, parts.index[differ]),
                "which could have the day or the month first; say which with --date-order dmy or "
                "mdy (date_order= in Python)",
            )
        sheet.orders[name] = best


def _in_order(parts: pd.DataFrame, order: str) -> Array:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    year = year.mask(
        year.str.len() == 2, year.lt("69").map({True: "20", False: "19"}).astype("str") + year
    )
    text = year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2)
    # Checked strictly first: the lenient parser would swap an impossible month with the day.
    possible = pd.to_datetime(text, format="%Y-%m-%d", errors="coerce").notna()
    return _read((text + parts[3].str.lstrip(",")).where(possible & (year.str.len() == 4)))


def _read(text: pd.Series) -> Array:
    return _naive(pd.to_datetime(text, format="mixed", errors="coerce", utc=True))


def _naive(moments: pd.Series) -> Array:
    return np.array(moments.dt.tz_localize(None), "datetime64[us]")
