"""The list as one HTML file that needs no network."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortlist.charts.force import force_template
from shortlist.charts.segments import NAMED
from shortlist.errors import ShortlistError
from shortlist.explain.explanation import Explanation
from shortlist.explain.views import segments_of
from shortlist.ranking.measures import MEASURES
from shortlist.tables.sheet import as_text
from shortlist.workflow import wording
from shortlist.workflow.pages import write_page
from shortlist.workflow.progress import Progress, silent
from shortlist.workflow.ranked import RankedList

USUAL_CASES = 100
MOST_CASES = 2000
_OUTPUTS = ("probability", "confidence")
_UNTYPICAL = 0.1  # with every p-value this low, the 90% prediction set is empty


def write_report(ranked: RankedList, path: Path, progress: Progress = silent) -> None:
    if len(ranked) > MOST_CASES:
        raise ShortlistError(
            f"A report holds at most {MOST_CASES:,} cases, not {len(ranked):,}; lower --top, "
            "or write .csv, .xlsx or .parquet."
        )
    cases = _cases(ranked, progress)
    summary = ranked.model.summary
    with progress("Writing the report"):
        write_page(
            "report.html",
            path,
            ranked=ranked,
            summary=summary,
            simulated=summary.simulated,
            ordering=" × ".join(filter(None, [MEASURES[ranked.by].words, ranked.severity])),
            source=ranked.source,
            expected=ranked.expected,
            cases=cases,
            verdict=wording.verdict(
                summary.performance, ranked.title(summary.performance.rule_column)
            ),
            chart=force_template(bool(ranked.interval_words)).to_dict(),
        )


def _cases(ranked: RankedList, progress: Progress) -> list[dict[str, Any]]:
    classifier = ranked.model.classifier
    pooled = set(classifier.calibration_.pooled)
    hits, alike = ranked.held_out.alike(ranked.measures["probability"].to_numpy())
    headings = [ranked.title(name) for name in ranked.carried]
    carried = ranked.carried.to_numpy(object)
    past, reading = ranked.model.past, ranked.model.stored.reading
    similar = past.like(reading, ranked.features) if past else [[]] * len(ranked)
    is_plain = ranked.model.scoring.is_plain and len(classifier.classes_) == 2
    cases = []
    for at, (values, why, row) in enumerate(ranked.explained(_OUTPUTS, progress)):
        case = ranked.measures.iloc[at].to_dict()
        shown = ["" if pd.isna(value) else as_text(value) for value in carried[at]]
        case |= {
            "id": shown[0],
            "kept": [pair for pair in zip(headings[1:], shown[1:], strict=True) if pair[1]],
            "hit_words": wording.hit_rate_words(hits[at], alike[at]),
            "similar": similar[at],
            "findings": None if ranked.findings is None else _findings(ranked.findings[at]),
            "why_listed": case.get("why_listed", ""),
            "unfamiliar": case.get("unfamiliar", False),
            "untypical": max(case["credibility"], 1 - case["confidence"]) <= _UNTYPICAL,
            "words": {
                "probability": wording.PROBABILITY_WORDS,
                "confidence": wording.confidence_words(
                    case["confidence"], is_plain and not pooled - {ranked.positive}
                ),
                "credibility": wording.credibility_words(
                    case["credibility"],
                    ranked.positive in pooled or not classifier.class_conditional,
                ),
            },
            "why": {output: _why(ranked, values, why[output], row) for output in _OUTPUTS},
        }
        cases.append(case)
    return cases


def _findings(text: Any) -> list[str]:
    return [] if pd.isna(text) else text.split("; ")


def _why(ranked: RankedList, values: list[Any], why: Explanation, row: int) -> dict[str, Any]:
    reasons = ranked.reasons(values, why, row, NAMED)
    names = {reason.column: reason.title for reason in reasons}
    segments = segments_of(why, row, names)
    return {
        "reasons": list(enumerate(reasons, 1)),
        "segments": [
            {
                key: np.round(part, 6) if isinstance(part, float) else part
                for key, part in each.items()
            }
            for each in segments
        ],
    }
