"""Numbers in plain words, the same in every list and page."""

import math
from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np
import pandas as pd

from shortlist.ranking.hit_rate import Expectation
from shortlist.tables.sheet import as_text
from shortlist.workflow.columns import Column, as_days
from shortlist.workflow.fitted import Performance


def percent(share: float) -> str:
    """Never rounded to a certainty that it is not.

    >>> percent(0.224), percent(0.9996), percent(0.001), percent(1)
    ('22%', '>99%', '<1%', '100%')
    """
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def _in_prose(share: float) -> str:
    return percent(share).replace(">", "over ").replace("<", "under ")


def points(effect: float) -> str:
    """An effect on a share, in percentage points.

    >>> points(0.0412), points(-0.0004)
    ('+4.1', '−0.04')
    """
    size = abs(100 * effect)
    return ("+" if effect > 0 else "−") + (f"{size:.1f}" if size >= 0.1 else f"{size:.2f}")


def give_or_take(reach: float | None) -> str:
    """Half an interval's width in points, rounded up so that it still holds.

    >>> give_or_take(0.01234), give_or_take(0.00012), give_or_take(None)
    (' ± 1.3', ' ± 0.02', '')
    """
    if not reach:
        return ""
    decimals = 1 if reach >= 0.001 else 2
    return f" ± {math.ceil(reach * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}"


def value_words(column: Column, value: Any, unit: str) -> str:
    if pd.isna(value):
        return "missing"
    if column.kind in ("text", "date"):
        return as_text(value)
    if column.kind == "yes/no" and value in (0, 1) and not unit:
        return "yes" if value else "no"
    # Without a unit, four or five digits may be a year or a postal code.
    number = _number(column, value, grouped=bool(unit) or abs(value) >= 100_000)
    return number + unit if unit[:1] in "%°" else f"{number} {unit}"


def _number(column: Column, value: float, grouped: bool) -> str:
    if not math.isfinite(value):
        return str(value)
    # Enough decimals to tell cases apart: a latitude needs more than a tonnage.
    spread = column.percentiles[95] - column.percentiles[5] if column.percentiles else 0
    size = min(spread, abs(value)) or abs(value) or 1
    decimals = int(np.clip(2 - math.floor(math.log10(size)), 0, 10))
    text = f"{value:,.{decimals}f}" if grouped else f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def standing(column: Column, value: Any) -> tuple[str, str]:
    """Whether a value is high, low or rare among past cases: in a word, and in full."""
    if pd.isna(value):
        return _how_common(column.missing)
    if column.kind == "text":
        if value not in column.levels:
            return "rare", "seldom or never seen in past cases"
        return _how_common(column.levels[value])
    if not column.percentiles:
        return "rare", "never filled in for past cases"
    number = as_days(value) if column.kind == "date" else value
    below = bisect_left(column.percentiles, number) / 101
    above = 1 - bisect_right(column.percentiles, number) / 101
    if column.kind == "yes/no" and value in (0, 1):
        return _how_common((1 - below - above) * (1 - column.missing))
    high, low = ("late", "early") if column.kind == "date" else ("high", "low")
    word, share, than = (high, below, "above") if below > above else (low, above, "below")
    if share < 0.7:
        return "typical", "neither high nor low"
    return (
        f"very {word}" if share >= 0.95 else word,
        f"{than} about {min(share, 0.99):.0%} of past cases",
    )


def _how_common(share: float) -> tuple[str, str]:
    word = "rare" if share < 0.05 else "uncommon" if share < 0.25 else "common"
    return word, f"as in {_in_prose(share)} of past cases"


def hit_rate_words(hits: int, alike: int) -> str:
    were = "was a hit" if hits == 1 else "were hits"
    return f"Of the {alike:,} held-out cases that scored most like this one, {hits:,} {were}."


PROBABILITY_WORDS = "The model’s own estimate of the chance of a hit."


def confidence_words(confidence: float, is_plain: bool) -> str:
    """Confidence is not the chance of being right, so it is never worded as one."""
    if is_plain:
        return f"Looks riskier than {_in_prose(confidence)} of held-out cases that were not hits."
    return f"Fits every other outcome worse than {_in_prose(confidence)} of comparable cases do."


def credibility_words(credibility: float, pooled: bool) -> str:
    others = "held-out cases fit their own outcome" if pooled else "held-out hits"
    return f"Fits a hit at least as well as {_in_prose(credibility)} of {others}."


def expectation_words(expected: Expectation, cases: int) -> str:
    return (
        f"Expect about {expected.hits:,.0f} of these {cases:,} to be hits "
        f"({expected.low:,} to {expected.high:,}), against {expected.by_chance:,.0f} by chance."
    )


def verdict(performance: Performance, column: str) -> str:
    """Better only where the 95% interval says so. `column` is the best single one, in words."""
    lead, margin = performance.auc - performance.rule_auc, performance.lead_margin
    if performance.auc - performance.auc_margin <= 0.5:
        return "The model ranks held-out cases no better than chance."
    how = "and better" if lead > margin else "but worse" if lead < -margin else "but no better"
    return f"The model ranks held-out cases better than chance, {how} than “{column}” alone."
