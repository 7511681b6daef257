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


@dataclass(frozen=True)
class NumberCode:
    source: int
    steps: list[tuple[str, float]]  # OPERATIONS, in order
    missing: float  # the result for a missing value


@dataclass(frozen=True)
class LevelCode:
    """None stands for a value that the model refuses."""

    source: int
    values: dict[str, float]
    default: float  # for the column's other known levels
    unseen: float | None
    missing: float | None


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
        cells = rows.reset_index(drop=True)
        sheet = Sheet("the cases", tidy(cells), lambda row: f"row {row + 1}", Settings())
        return self.encode_typed(read_columns(sheet, self.columns), sheet)

    def encode_typed(self, typed: pd.DataFrame, sheet: Sheet | None = None) -> Array:
        """`sheet` is where a refused value is looked up; built-in models refuse none."""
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
                out[:] = self._look_up(code, *sources[code.source], sheet)
        return np.ascontiguousarray(matrix.T)

    def _look_up(
        self, code: LevelCode, which: Array, levels: pd.Index, sheet: Sheet | None
    ) -> Array:
        column = self.columns[code.source]
        results = [
            code.values.get(level, code.default if level in column.levels else code.unseen)
            for level in levels.tolist()
        ] + [code.missing]
        refused = np.array([result is None for result in results])[which]
        if sheet is not None and refused.any():
            raise sheet.complain(
                column.name,
                refused,
                "which the model's encoder refuses; correct it, or fit the model with "
                "handle_unknown='ignore'",
            )
        return np.array(results, float)[which]
