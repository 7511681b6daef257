"""Ids of places and cases, however they are spelled."""

import numpy as np
import pandas as pd

from shortlist.compiled import Array, blocks
from shortlist.tables.numbers import MISSING_TEXT, present
from shortlist.tables.sheet import fold_each
from shortlist.tables.types import text_of


def codes_of(column: pd.Series) -> tuple[Array, pd.Series]:
    """A number for each row, -1 where it is empty; and each number's first spelling."""
    which, seen = pd.factorize(column)
    if column.dtype.kind in "iu":  # these have one spelling
        return which, text_of(pd.Series(seen))
    text = present(text_of(pd.Series(seen)), MISSING_TEXT)
    merged, _ = pd.factorize(fold_each(text))
    names = text[(merged >= 0) & ~pd.Index(merged).duplicated()]
    return np.append(merged, -1)[which], names.reset_index(drop=True)


def matches(ids: pd.Series, known: pd.Series) -> Array:
    """Each id's position among the distinct `known` ones, or -1.

    A spreadsheet drops leading zeros, so an id that is not there as written may match without them.
    """
    own, others = (fold_each(text_of(each)) for each in (ids, known))
    found = pd.Index(others).get_indexer(own)
    bare, other_bare = _bare(own), _bare(others)
    # Only where that leaves no doubt.
    free = np.flatnonzero(~other_bare.duplicated(keep=False) & ~others.isin(own))
    second = np.append(free, -1)[pd.Index(other_bare.iloc[free]).get_indexer(bare)]
    return np.asarray(np.where(found < 0, second, found))


def may_match(ids: pd.Series, others: pd.Series) -> Array:
    """A mask of the ids that `matches` could pair with any of `others`. It needs little memory."""
    wanted = _bare(fold_each(text_of(others))).dropna()
    parts = (_bare(fold_each(text_of(ids.iloc[it]))).isin(wanted) for it in blocks(len(ids), 2**18))
    return np.concatenate([np.empty(0, bool), *parts])


def keys_of(column: pd.Series) -> pd.Series:
    """Like `codes_of`, but a 64-bit hash, so that the batches of a file agree."""
    codes, names = codes_of(column)
    keys = pd.util.hash_array(fold_each(names).to_numpy(object), categorize=False)
    return pd.Series(pd.array(keys).take(codes, allow_fill=True))


def _bare(folded: pd.Series) -> pd.Series:
    return folded.str.replace(r"^0+(\d+)$", r"\1", regex=True)
