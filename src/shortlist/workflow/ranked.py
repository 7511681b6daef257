"""From a model and new cases to a ranked, explained list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortlist.charts.segments import largest
from shortlist.compiled import Array, blocks
from shortlist.errors import counted
from shortlist.explain.explanation import Explanation
from shortlist.ranking.hit_rate import Expectation, HeldOut
from shortlist.ranking.order import Ranking, ranking
from shortlist.tables.formats import open_sheet
from shortlist.tables.sheet import Settings, Sheet
from shortlist.tables.types import infer, text_of
from shortlist.workflow import cases
from shortlist.workflow.columns import read_columns
from shortlist.workflow.fitted import FittedModel
from shortlist.workflow.list_options import ListOptions
from shortlist.workflow.progress import Progress, silent
from shortlist.workflow.reasons import Describer
from shortlist.workflow.students import Explaining, Intervals

MEASURES = ["rank", "hit_rate", "probability", "confidence", "credibility"]
_EXPLAINED_AT_ONCE = 2048


@dataclass
class RankedList:
    model: FittedModel
    source: str  # the name of the file of cases
    candidates: int
    measures: pd.DataFrame  # as `rank` gives them
    features: pd.DataFrame  # this and the next are in the list's order
    carried: pd.DataFrame  # the id, then the columns to keep
    by: str
    describer: Describer
    explaining: Explaining
    notes: list[str]
    stop: str  # in words: what the rules left out, and where a precision stops the list
    findings: pd.Series | None  # each case's last ones, if any are known
    severity: str | None  # the column that weighs the measure

    def __post_init__(self) -> None:
        self.held_out = HeldOut(*self.model.classifier.held_out(), self.model.positive)
        self.interval_words = ""  # set once a reason has had an interval

    def __len__(self) -> int:
        return len(self.measures)

    def title(self, name: str) -> str:
        return self.describer.title(name)

    @property
    def expected(self) -> Expectation:
        return self.held_out.expect(self.measures["probability"].to_numpy())

    def explained(
        self, outputs: Sequence[str], progress: Progress
    ) -> Iterator[tuple[dict[str, Any], dict[str, Explanation], int]]:
        """For each case in order: its values, the explanations of its batch, its row in those."""
        with progress(f"Explaining {counted(len(self), 'case')}", len(self)) as advance:
            for batch in blocks(len(self), _EXPLAINED_AT_ONCE):
                rows = self.features.iloc[batch]
                why = self.explaining.explain(rows, outputs, advance)
                self.interval_words = max(each.interval_words for each in why.values())
                self.notes += [note for note in self.explaining.notes if note not in self.notes]
                names = list(rows)
                for row, values in enumerate(rows.to_numpy(object).tolist()):
                    yield dict(zip(names, values, strict=True)), why, row

    def _reasons(self, values: dict[str, Any], why: Explanation, row: int, most: int) -> list[str]:
        effects, reach = why.values[row], None if why.reach is None else why.reach[row]
        return [
            str(
                self.describer.reason(at, values, effects[at], None if reach is None else reach[at])
            )
            for at in largest(effects, most)
        ]

    def table(self, reasons: int, progress: Progress = silent) -> pd.DataFrame:
        """The list as rows, with each case's largest reasons for its probability in words."""
        most = min(reasons, len(self.describer.titles))
        words = [
            self._reasons(values, why["probability"], row, most)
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
    keep: Sequence[str] = (),
    descriptions: Path | None = None,
    intervals: Intervals | None = None,
    settings: Settings | None = None,
    progress: Progress = silent,
    **choices: Any,
) -> RankedList:
    """`choices` are those of `Ranker.rank`."""
    with progress(f"Reading {path.name}"):
        described = cases.descriptions_for(model, descriptions, keep)
        wanted = [*model.stored.layout.feature_names, *keep]
        sheet = open_sheet(path, wanted, settings or Settings())
    return Ranker(model, described, intervals).rank(sheet, keep=keep, progress=progress, **choices)


class Ranker:
    """A model with its descriptions, ready for any number of lists."""

    def __init__(
        self,
        model: FittedModel,
        descriptions: dict[str, list[str]],
        intervals: Intervals | None = None,
    ) -> None:
        self.model, self.describer = model, Describer(model, descriptions)
        self._explaining = Explaining(model, intervals or Intervals(), descriptions=descriptions)

    def score(self, sheet: Sheet) -> RankedList:
        """All of its cases, numbered from 1 instead of named, and without their past."""
        return self.rank(sheet, id_column="", findings=False)

    def rank(
        self,
        sheet: Sheet,
        *,
        top: int | None = None,
        by: str = "probability",
        min_precision: float | None = None,
        options: ListOptions | None = None,
        id_column: str | None = None,
        keep: Sequence[str] = (),
        findings: bool = True,
        progress: Progress = silent,
    ) -> RankedList:
        model, options = self.model, options or ListOptions()
        with (
            progress(f"Scoring {counted(len(sheet.cells), 'case')}"),
            cases.pooling_already_noted(),
        ):
            surprises = cases.Surprises(model)
            features = surprises.see(read_columns(sheet, model.columns))
            carried = cases.carried(
                sheet, model.summary.id if id_column is None else id_column, keep
            )
            rules = options.rules(sheet, model.summary, carried.iloc[:, 0])
            found = ranking(model.classifier, features, None, top, by, min_precision, rules)
        order = found.frame["row"].to_numpy()
        return RankedList(
            model=model,
            source=sheet.name,
            candidates=len(features),
            measures=found.frame,
            features=features.iloc[order].reset_index(drop=True),
            carried=carried.iloc[order].reset_index(drop=True),
            by=by,
            describer=self.describer,
            explaining=self._explaining,
            notes=sheet.notes + surprises.notes() + _drift_notes(found),
            stop=" ".join([*options.words(rules), _stop_words(found, rules is not None)]).strip(),
            findings=_findings(model, sheet, order) if findings else None,
            severity=options.severity,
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
