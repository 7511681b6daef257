"""Typed columns to a model's matrix, by rules that are plain data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.errors import UnreadableModelError
from shortlist.tables.sheet import Settings, Sheet, tidy
from shortlist.workflow.columns import Column, as_numbers, read_columns

OPERATIONS: dict[str, Callable[[Array, float], Array]] = {
    "add": np.add,
    "multiply": np.multiply,
    "divide": np.divide,
    "at_least": np.maximum,
    "at_most": np.minimum,
    "missing_if": lambda values, mark: np.where(
        np.float32(values) == np.float32(mark), np.nan, values
    ),
}
# Steps that turn every number into 0, for a column that only says whether its value is missing.
TO_ZERO = [("at_least", 0.0), ("at_most", 0.0)]


@dataclass(frozen=True)
class NumberCode:
    source: int
    steps: list[tuple[str, float]]  # OPERATIONS, in order
    missing: float  # the result for a missing value


@dataclass(frozen=True)
class LevelCode:
    source: int
    values: dict[str, float]
    default: float  # for the column's other known levels
    unseen: float
    missing: float


@dataclass(frozen=True)
class Encoding:
    """One code for each column of the matrix."""

    columns: list[Column]
    codes: list[NumberCode | LevelCode]

    def __post_init__(self) -> None:
        for code in self.codes:
            is_text = (
                0 <= code.source < len(self.columns) and self.columns[code.source].kind == "text"
            )
            if not 0 <= code.source < len(self.columns) or is_text != isinstance(code, LevelCode):
                raise UnreadableModelError("its encoding does not fit its columns")

    @property
    def sources(self) -> Array:
        return np.array([code.source for code in self.codes])

    def encode(self, rows: pd.DataFrame) -> Array:
        """Takes any frame with these columns, reading it as it would a file."""
        cells = tidy(rows.reset_index(drop=True))
        sheet = Sheet("X", cells, lambda row: f"row {row + 1}", Settings())
        return self.encode_typed(read_columns(sheet, self.columns))

    def encode_typed(self, typed: pd.DataFrame) -> Array:
        sources = [
            pd.factorize(values) if column.kind == "text" else as_numbers(values)
            for column, (_, values) in zip(self.columns, typed.items(), strict=True)
        ]
        matrix = np.empty((len(self.codes), len(typed)))
        for out, code in zip(matrix, self.codes, strict=True):
            if isinstance(code, NumberCode):
                out[:] = numbers = sources[code.source]
                for operation, amount in code.steps:
                    out[:] = OPERATIONS[operation](out, amount)
                out[np.isnan(numbers)] = code.missing
            else:
                (which, levels), known = sources[code.source], self.columns[code.source].levels
                results = [
                    code.values.get(level, code.default if level in known else code.unseen)
                    for level in levels.tolist()
                ]
                out[:] = np.array([*results, code.missing])[which]
        return np.ascontiguousarray(matrix.T)
