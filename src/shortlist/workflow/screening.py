"""What each column achieves alone: the rule that a model must beat, and a sign of leaks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.conformal.split import hold_out
from shortlist.ranking.quality import auc
from shortlist.workflow.columns import Column, as_numbers

GIVES_AWAY = 0.95
STANDS_OUT = 0.85
VALIDATION_SHARE = 0.25
VALIDATION_ROWS = 50_000  # enough to choose by; the chosen model then trains on everything

Scorer = Callable[[pd.Series], Array]


class Rule(NamedTuple):
    column: str
    how: str
    auc: float
    score: Scorer


def validation_rows(hits: Array, rows: Array, groups: Any, time: Any) -> tuple[Array, Array]:
    """Some of `rows`, and a mask of those to validate on, split as the calibration was."""
    random = np.random.default_rng(1)
    rows = np.sort(random.permutation(rows)[:VALIDATION_ROWS])
    units = [None if each is None else each[rows] for each in (groups, time)]
    if all(each is None or len(pd.unique(each)) > 1 for each in units):
        check = hold_out(hits[rows], VALIDATION_SHARE, random, *units)
        if all(np.bincount(hits[rows][part], minlength=2).min() > 1 for part in (check, ~check)):
            return rows, check
    return rows, hold_out(hits[rows], VALIDATION_SHARE, random)


def screen(columns: list[Column], typed: pd.DataFrame, hits: Array, check: Array) -> list[Rule]:
    """Each column's best rule, best first.

    Rules learn from the rows outside `check`. Each is credited with its lower AUC of the two
    parts, so that neither overfitting nor luck among many columns makes a winner.
    """
    best = []
    for column in columns:
        values = typed[column.name]
        rules = []
        for how, score in _scorers(column, values[~check], hits[~check]).items():
            scores = score(values)
            merit = min(auc(scores[part], hits[part]) for part in (check, ~check))
            rules.append(Rule(column.name, how, merit, score))
        best.append(max(rules, key=lambda rule: rule.auc))
    return sorted(best, key=lambda rule: -rule.auc)


def leak_warnings(rules: list[Rule], target: str) -> list[str]:
    """Columns that nearly decide the outcome, or a few that tower over all the rest."""
    lifts = [rule.auc - 0.5 for rule in rules]
    gaps = [
        count
        for count in range(1, min(6, len(rules) - 4))
        if rules[count - 1].auc >= STANDS_OUT and lifts[count - 1] >= 1.5 * lifts[count]
    ]
    return [
        f"{rule.column!r} {'gives' if rule.auc >= GIVES_AWAY else 'may give'} {target!r} away "
        f"(AUC {rule.auc:.2f} by itself); if it is only known after a check, --drop it."
        for place, rule in enumerate(rules)
        if rule.auc >= GIVES_AWAY or place < max(gaps, default=0)
    ]


def _scorers(column: Column, values: pd.Series, hits: Array) -> dict[str, Scorer]:
    if column.kind == "text":
        return {"by level": _by_hit_rate(lambda v: v.fillna(""), values, hits)}
    middle, edges = column.percentiles[50:51] or [0.0], np.unique(column.percentiles[10:100:10])

    def filled(some: pd.Series) -> Array:
        return np.nan_to_num(as_numbers(some), nan=middle[0])

    def band(some: pd.Series) -> pd.Series:
        return pd.Series(np.where(some.isna(), -1, np.searchsorted(edges, as_numbers(some))))

    return {
        "highest first": filled,
        "lowest first": lambda some: -filled(some),
        "by range": _by_hit_rate(band, values, hits),
    }


def _by_hit_rate(key: Callable[[pd.Series], pd.Series], values: pd.Series, hits: Array) -> Scorer:
    totals = pd.Series(hits).groupby(np.asarray(key(values))).agg(["sum", "size"])
    rates = (totals["sum"] + 5 * hits.mean()) / (totals["size"] + 5)
    return lambda some: np.asarray(key(some).map(rates).fillna(hits.mean()), float)
