"""From a model and new cases to a ranked, explained list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortlist.charts.segments import largest
from shortlist.compiled import Array, blocks
from shortlist.errors import counted
from shortlist.explain.explanation import Explanation
from shortlist.labels import position_of
from shortlist.ranking.hit_rate import Expectation, HeldOut
from shortlist.ranking.order import Ranking, ranking
from shortlist.tables.formats import open_sheet
from shortlist.tables.sheet import Settings, Sheet
from shortlist.tables.types import infer, text_of
from shortlist.workflow import cases, wording
from shortlist.workflow.columns import read_columns
from shortlist.workflow.descriptions import titles
from shortlist.workflow.fitted import FittedModel
from shortlist.workflow.list_options import ListOptions
from shortlist.workflow.progress import Progress, silent
from shortlist.workflow.students import Explaining, Intervals

MEASURES = ["rank", "hit_rate", "probability", "confidence", "credibility"]
_EXPLAINED_AT_ONCE = 2048


class Reason(NamedTuple):
    column: int
    title: str
    value: str
    standing: str
    standing_in_full: str
    effect: float
    reach: float | None  # half the width of its interval, if it is approximate

    def __str__(self) -> str:
        does = "Raises" if self.effect > 0 else "Lowers"
        effect = wording.points(self.effect) + wording.give_or_take(self.reach)
        standing = f" ({self.standing})" if self.standing else ""
        return f"{does} ({effect} points): {self.title} = {self.value}{standing}"


@dataclass
class RankedList:
    model: FittedModel
    source: str  # the name of the file of cases
    candidates: int
    measures: pd.DataFrame  # as `rank` gives them
    features: pd.DataFrame  # this and the next are in the list's order
    carried: pd.DataFrame  # the id, then the columns to keep
    by: str
    descriptions: dict[str, list[str]]
    notes: list[str]
    intervals: Intervals
    stop: str  # in words: what the rules left out, and where a precision stops the list
    findings: pd.Series | None  # each case's last ones, if any are known
    severity: str | None  # the column that weighs the measure

    def __post_init__(self) -> None:
        classifier = self.model.classifier
        self.positive = position_of(classifier.positive_, classifier.classes_)
        self.held_out = HeldOut(*classifier.held_out(), self.positive)
        self._titles = titles(self.descriptions)
        self._explaining = Explaining(
            self.model, self.intervals, notes=self.notes, descriptions=self.descriptions
        )
        self.interval_words = ""  # set once a reason has had an interval

    def __len__(self) -> int:
        return len(self.measures)

    def title(self, name: str) -> str:
        return self._titles.get(name, name)

    @property
    def expected(self) -> Expectation:
        return self.held_out.expect(self.measures["probability"].to_numpy())

    def explained(
        self, outputs: Sequence[str], progress: Progress
    ) -> Iterator[tuple[list[Any], dict[str, Explanation], int]]:
        """For each case in order: its values, the explanations of its batch, its row in those."""
        with progress(f"Explaining {counted(len(self), 'case')}", len(self)) as advance:
            for batch in blocks(len(self), _EXPLAINED_AT_ONCE):
                rows = self.features.iloc[batch]
                why = self._explaining.explain(rows, outputs, advance)
                self.interval_words = max(each.interval_words for each in why.values())
                for row, values in enumerate(rows.to_numpy(object).tolist()):
                    yield values, why, row

    def reasons(self, values: list[Any], why: Explanation, row: int, most: int) -> list[Reason]:
        found, effects, players = [], why.values[row], self._explaining.players
        for at in largest(effects, most):
            own = [(self.model.columns[each], values[each]) for each in players.columns(at)]
            shown = ", ".join(
                wording.value_words(column, value, self.descriptions.get(column.name, ["", ""])[1])
                for column, value in own
            )
            title = players.titles.get(at) or self.title(own[0][0].name)
            standing = wording.standing(*own[0]) if len(own) == 1 else ("", self._members(at))
            effect, reach = float(effects[at]), None if why.reach is None else why.reach[row, at]
            found.append(Reason(at, title, shown, *standing, effect, reach))
        return found

    def _members(self, player: int) -> str:
        return ", ".join(
            self.title(self.model.columns[at].name)
            for at in self._explaining.players.columns(player)
        )

    def table(self, reasons: int, progress: Progress = silent) -> pd.DataFrame:
        """The list as rows, with each case's largest reasons for its probability in words."""
        most = min(reasons, len(self._explaining.players))
        words = [
            [str(reason) for reason in self.reasons(values, why["probability"], row, most)]
            for values, why, row in (self.explained(["probability"], progress) if most else [])
        ]
        headings = {at: f"reason_{at + 1}" for at in range(most)}
        in_words = (
            pd.DataFrame(words).reindex(columns=headings).rename(columns=headings).astype("str")
        )
        ruled = self.measures.filter(["why_listed", "random_chance", "inclusion_probability"])
        own = pd.concat([self.measures[MEASURES], ruled, in_words], axis=1)
        if self.findings is not None:
            own[cases.LAST_FINDINGS] = self.findings
        if "unfamiliar" in self.measures:
            own["unfamiliar"] = np.where(self.measures["unfamiliar"], "yes", "no")
        return cases.joined(self.model, self.carried, own, len(MEASURES))


def rank_cases(
    model: FittedModel,
    path: Path,
    *,
    top: int | None = None,
    by: str = "probability",
    min_precision: float | None = None,
    options: ListOptions | None = None,
    id_column: str | None = None,
    keep: Sequence[str] = (),
    descriptions: Path | None = None,
    intervals: Intervals | None = None,
    settings: Settings | None = None,
    progress: Progress = silent,
) -> RankedList:
    names = [column.name for column in model.columns]
    id_column = id_column or model.summary.id
    with progress(f"Reading {path.name}"):
        described = cases.descriptions_for(model, descriptions, keep)
        sheet = open_sheet(path, [*names, *keep], settings or Settings())
        surprises = cases.Surprises(model)
        features = surprises.see(read_columns(sheet, model.columns))
        carried, options = cases.carried(sheet, id_column, keep), options or ListOptions()
        rules = options.rules(sheet, model.summary, carried.iloc[:, 0])
    with progress(f"Scoring {counted(len(features), 'case')}"), cases.pooling_already_noted():
        found = ranking(model.classifier, features, None, top, by, min_precision, rules)
    measures = found.frame
    order = measures["row"].to_numpy()
    return RankedList(
        model,
        sheet.name,
        len(features),
        measures,
        features.iloc[order].reset_index(drop=True),
        carried.iloc[order].reset_index(drop=True),
        by,
        described,
        sheet.notes + surprises.notes() + _drift_notes(found),
        intervals or Intervals(),
        " ".join([*options.words(rules), _stop_words(found, rules is not None)]).strip(),
        _findings(model, sheet, order),
        options.severity,
    )


def _drift_notes(found: Ranking) -> list[str]:
    notes = [found.shift] if found.shift else []
    far = found.frame.get("unfamiliar", pd.Series([False]))
    if far.sum() >= 5 and far.mean() > 0.25:
        notes.append(
            f"{far.sum():,} of the {len(far):,} cases listed are far from all that the model "
            "learned from, so it has little to go on for them."
        )
    return notes


def _stop_words(found: Ranking, has_rules: bool) -> str:
    if found.cutoff is None:
        return ""
    if found.passed == 0 or (found.passed == len(found.frame) and not has_rules):
        return found.cutoff.words
    part = "the other rules change the list" if has_rules else "these are only the first"
    return f"{found.cutoff.words} That is about all {found.passed:,} such cases; {part}."


def _findings(model: FittedModel, sheet: Sheet, order: Array) -> pd.Series | None:
    """From the cases' own column or, failing that, from the model's past cases."""
    summary, listed = (
        model.summary,
        replace(sheet, cells=sheet.cells.iloc[order].reset_index(drop=True)),
    )
    if heading := sheet.find(cases.LAST_FINDINGS):
        return text_of(listed.cells[heading])
    if not (model.past and summary.group and summary.time and (group := sheet.find(summary.group))):
        return None
    time = sheet.find(summary.time)
    before = infer(sheet, time).values.iloc[order] if time else None
    return model.past.findings(listed.cells[group], before)
