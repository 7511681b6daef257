"""The past cases that a model file keeps, to show beside new ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.models.reading import Reading
from shortlist.ranking.similar import Likeness
from shortlist.tables.types import text_of
from shortlist.workflow.history import History

SHOWN = 5


class LookAlike(NamedTuple):
    id: str
    group: str
    time: str
    hit: bool
    proximity: float


@dataclass(frozen=True, eq=False)
class PastCases:
    likeness: Likeness
    ids: list[str]
    groups: list[str]
    times: list[str]
    hits: Array

    @classmethod
    def of(cls, history: History, reading: Reading, typed: pd.DataFrame, most: int) -> "PastCases":
        """The latest `most` if the history has times, and otherwise a sample."""
        sheet, roles, time = history.sheet, history.roles, history.time()
        order = np.random.default_rng(0).permutation(len(typed))
        kept = np.sort(order[:most]) if time is None else np.argsort(time, kind="stable")[-most:]

        def written(name: str | None) -> list[str]:
            if name is None:
                return [""] * len(kept)
            values = sheet.cells[sheet.require([name])[0]].iloc[kept]
            return list(text_of(values).fillna(""))

        ids = written(roles.id) if roles.id else [f"past case {at + 1}" for at in kept]
        likeness = Likeness.of(reading, typed.iloc[kept], history.hits[kept])
        return cls(likeness, ids, written(roles.group), written(roles.time), history.hits[kept])

    def like(self, reading: Reading, rows: pd.DataFrame) -> list[list[LookAlike]]:
        found: list[list[LookAlike]] = [[] for _ in range(len(rows))]
        for row, at, near in self.likeness.closest(reading, rows, SHOWN).itertuples(index=False):
            about = self.ids[at], self.groups[at], self.times[at]
            found[row].append(LookAlike(*about, bool(self.hits[at]), near))
        return found
