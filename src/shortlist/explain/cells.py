"""Rows cell by cell: fingerprints of their values, and mixtures of two rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.rows import Rows


def fingerprints(rows: Rows) -> Array:
    """uint64 (rows, columns), equal where the values are, whichever dtype a batch gave them."""
    frame = pd.DataFrame(rows, copy=False)
    numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes])
    cells = np.empty(frame.shape, np.uint64)
    numbers = frame if numeric.all() else frame.iloc[:, numeric]
    cells[:, numeric] = _bits(numbers.to_numpy(dtype=float, na_value=np.nan))
    for column in np.flatnonzero(~numeric):
        codes, distinct = pd.factorize(frame.iloc[:, column])
        values = np.array([*distinct, np.nan], object)
        is_number = np.array([isinstance(v, int | float | np.number | np.bool_) for v in values])
        prints = pd.util.hash_array(values.astype(str).astype(object), categorize=False)
        prints[is_number] = _bits(values[is_number].astype(float))
        cells[:, column] = prints[codes]
    return cells


def _bits(numbers: Array) -> Array:
    # NaN has many bit patterns, and adding zero turns -0.0 into 0.0.
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.uint64)


def stack(background: Rows, cases: Rows) -> Rows:
    """Background rows, then cases. Category columns stay categories, with the levels of both."""
    if not isinstance(background, pd.DataFrame):
        return np.concatenate([background, cases])
    pool = pd.concat([background, cases], ignore_index=True)
    for position, dtype in enumerate(background.dtypes):
        column = pool.iloc[:, position]
        if isinstance(dtype, pd.CategoricalDtype) and column.dtype != dtype:
            levels = dtype.categories.union(column.dropna().unique(), sort=False)
            pool.isetitem(position, pd.Categorical(column, levels, dtype.ordered))
    return pool


def mix(pool: Rows, case: int, others: Array, members: Array) -> Rows:
    """Row i has the case's values where `members[i]` holds, and row `others[i]`'s elsewhere."""
    if not isinstance(pool, pd.DataFrame):
        mixed = pool[others]
        np.copyto(mixed, pool[case], where=members)
        return mixed
    dtypes: list[Any] = pool.dtypes.unique().tolist()
    if len(dtypes) == 1 and isinstance(dtypes[0], np.dtype) and dtypes[0].kind in "biuf":
        mixed = mix(pool.to_numpy(), case, others, members)
        return pd.DataFrame(mixed, columns=pool.columns, copy=False)
    return gather(pool, (np.where(member, case, others) for member in members.T))


def gather(pool: Rows, sources: Iterable[Array]) -> Rows:
    """New rows. `sources` gives, column by column, the rows of `pool` that its cells come from."""
    if not isinstance(pool, pd.DataFrame):
        return np.array([column[at] for column, at in zip(pool.T, sources, strict=True)]).T
    columns = {
        name: pd.Series(column.array.take(at), dtype=column.dtype, copy=False)
        for (name, column), at in zip(pool.items(), sources, strict=True)
    }
    return pd.DataFrame(columns, copy=False)
