"""Which rows to set aside."""

from typing import Any

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.errors import ShortlistError


def hold_out(
    y: Array, share: float, random: np.random.Generator, groups: Any = None, time: Any = None
) -> Array:
    """A mask of about `share` of the rows.

    With `time`, the latest period; groups may then repeat, since purging them would leave almost
    no training rows. With `groups` alone, whole groups. Otherwise that share of every class.
    """
    if not 0 < share < 1:
        raise ShortlistError(f"The calibration share is {share}; give one between 0 and 1.")
    if time is not None:
        return _last_units(_moments(_per_row(time, len(y), "time")), share, "time")
    if groups is not None:
        codes, _ = pd.factorize(_per_row(groups, len(y), "groups"))
        # A row without a group is a group of its own.
        codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
        return _last_units(random.permutation(codes.max() + 1)[codes], share, "group")
    held = np.zeros(len(y), bool)
    codes, classes = pd.factorize(y)
    for code in range(len(classes)):
        members = random.permutation(np.flatnonzero(codes == code))
        held[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return held


def _per_row(values: Any, rows: int, name: str) -> pd.Series:
    array = values if isinstance(values, pd.Series) else np.asarray(values)
    if array.shape != (rows,):
        raise ShortlistError(
            f"{name} has shape {array.shape}; give one value for each of {rows} rows."
        )
    return pd.Series(array)


def _moments(time: pd.Series) -> Array:
    if time.isna().any():
        raise ShortlistError(
            f"time is missing in {time.isna().sum()} rows; fill it in or leave those rows out."
        )
    if time.dtype.kind not in "iufM":
        try:
            time = pd.to_datetime(time.astype(str), format="ISO8601", utc=True)
        except ValueError:
            raise ShortlistError(
                "time holds text that is not in year-month-day order; pass dates or numbers."
            ) from None
    return np.asarray(pd.factorize(time, sort=True)[0])


def _last_units(unit: Array, share: float, name: str) -> Array:
    """The rows of the highest-numbered units, cut between units as near to `share` as can be."""
    sizes = np.bincount(unit)
    if len(sizes) < 2:
        raise ShortlistError(
            f"Every row has the same {name}, so none can be set aside by it; leave the {name} out."
        )
    after = len(unit) - np.cumsum(sizes)[:-1]
    return np.asarray(unit > np.abs(after - share * len(unit)).argmin())
