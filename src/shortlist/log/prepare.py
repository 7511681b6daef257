"""Derive a history and current cases from a log."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from shortlist.errors import ShortlistError, counted, listing
from shortlist.log.conditions import Condition
from shortlist.log.derived import Derived
from shortlist.log.visits import find_visits
from shortlist.progress import Progress, silent
from shortlist.rows import as_rows
from shortlist.tables.formats import open_sheet
from shortlist.tables.sheet import Settings, Sheet, fold, sheet_of
from shortlist.tables.write import write_table

FILES = ("history", "cases", "descriptions")


@dataclass(frozen=True, eq=False, repr=False)
class Prepared:
    """
    Attributes
    ----------
    history : one row per visit: the place, the date, `hit`, and what was known before that day
    cases : one row per place on the day in question, with its `last_visit` and `last_findings`
    descriptions : `column`, `description` and `unit`
    notes : which rows were left out, and why
    """

    history: pd.DataFrame
    cases: pd.DataFrame
    descriptions: pd.DataFrame
    notes: list[str]

    @property
    def feature_names(self) -> list[str]:
        return list(self.history.columns[3:])

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write history.csv, cases.csv and descriptions.csv. Descriptions that are there stay."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        descriptions, path = self.descriptions, folder / "descriptions.csv"
        if path.exists():
            own = open_sheet(path, ["column"], Settings())
            names = own.cells[own.heading("column", "move it away")]
            new = descriptions[~descriptions["column"].isin(names)]
            descriptions = pd.concat([own.cells.rename(columns=fold), new])
        for name, table in zip(FILES, (self.history, self.cases, descriptions), strict=True):
            write_table(table, folder / f"{name}.csv")

    def __repr__(self) -> str:
        return (
            f"<Prepared: {counted(len(self.history), 'visit')}, {counted(len(self.cases), 'case')}>"
        )


def prepare(
    log: Any,
    *,
    group: str,
    time: str,
    target: str,
    as_of: Any = None,
    owner: str | None = None,
    known: Sequence[str] = (),
    where: Sequence[str] = (),
    register: Any = None,
    settings: Settings | None = None,
    progress: Progress = silent,
) -> Prepared:
    """Every feature of a visit comes from earlier days, so that nothing it found can leak into it.

    Parameters
    ----------
    log : a frame or a file, with one row per visit
    group, time : the columns with the place and the date
    target : what makes a visit a hit, such as "score<=85", "result=fail|closed" or a yes/no column
    as_of : the day to plan for, from which on rows are ignored; by default the day after the last
    owner : a column of the log or the register, whose record over all its places is added
    known : columns that are known before a visit. Of all others, only the previous visit's is used
    where : rules that a row must meet to count, such as "type=routine"
    register : a frame or file with one row per place, whose columns are all taken as known
    """
    rule = Condition.parse(target)
    known, where = ([each] if isinstance(each, str) else each for each in (known, where))
    filters = [Condition.parse(each) for each in where]
    with progress("Reading the log"):
        sheet = _opened(log, "the log", [group, time, rule.column], settings)
        group, time, result = sheet.require([group, time, rule.column])
        known = sheet.require(known, "check the name after --known")
        if barred := {group, time, result} & set(known):
            raise ShortlistError(
                f"{listing(barred)} cannot be a known column of a visit; leave it out."
            )
        listed = None if register is None else _opened(register, "the register", [group], settings)
    with progress("Finding the visits"):
        visits = find_visits(sheet, group, time, rule, filters, as_of)
    with progress("Deriving the features"):
        table = Derived(sheet, visits, listed, group, time, result)
        owned = None if owner is None else sheet.find(owner)
        table.add_record(rule)
        table.add_log_columns([*known, *filter(None, [owned])])
        table.add_register_columns()
        if owner is not None:
            table.add_record(rule, owned or (listed or sheet).heading(owner, "check --owner"))
        return Prepared(*table.split(rule), table.notes)


def _opened(table: Any, name: str, wanted: list[str], settings: Settings | None) -> Sheet:
    if isinstance(table, str | os.PathLike):
        return open_sheet(Path(table), wanted, settings or Settings())
    return sheet_of(pd.DataFrame(as_rows(table)).rename(columns=str), name, settings)
