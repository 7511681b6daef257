"""Ids of places and cases, however they are spelled."""

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.tables.numbers import MISSING_TEXT, present
from shortlist.tables.sheet import fold
from shortlist.tables.types import text_of


def codes_of(column: pd.Series) -> tuple[Array, pd.Series]:
    """A number for each row, -1 where it is empty; and each number's first spelling."""
    which, seen = pd.factorize(column)
    text = present(text_of(pd.Series(seen)), MISSING_TEXT)
    merged, _ = pd.factorize(text.map(fold, na_action="ignore"))
    names = text[(merged >= 0) & ~pd.Index(merged).duplicated()]
    return np.append(merged, -1)[which], names.reset_index(drop=True)


def matches(ids: pd.Series, known: pd.Series) -> Array:
    """Each id's position among the distinct `known` ones, or -1.

    A spreadsheet drops leading zeros, so an id that is not there as written may match without them.
    """
    own, others = (
        text_of(each).map(fold, na_action="ignore").astype("str") for each in (ids, known)
    )
    found = pd.Index(others).get_indexer(own)
    bare, other_bare = (each.str.replace(r"^0+(\d+)$", r"\1", regex=True) for each in (own, others))
    # Only where that leaves no doubt.
    free = np.flatnonzero(~other_bare.duplicated(keep=False) & ~others.isin(own))
    second = np.append(free, -1)[pd.Index(other_bare.iloc[free]).get_indexer(bare)]
    return np.asarray(np.where(found < 0, second, found))
