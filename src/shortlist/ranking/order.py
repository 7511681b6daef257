"""Put cases in order."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from shortlist.conformal.classifier import ConformalClassifier
from shortlist.errors import ShortlistError, check_choice, listing
from shortlist.labels import position_of
from shortlist.ranking.hit_rate import HeldOut

MEASURES: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "probability": lambda cases: cases["probability"],
    "confidence": lambda cases: cases["confidence"],
    "credibility": lambda cases: cases["credibility"],
    "probability_x_confidence": lambda cases: cases["probability"] * cases["confidence"],
}


def rank(
    clf: ConformalClassifier,
    X: Any,
    label: Any = None,
    top: int | None = None,
    by: str = "probability",
) -> pd.DataFrame:
    """The rows of `X`, best first.

    `by` is "probability", "confidence", "credibility" or "probability_x_confidence". Ties go to
    the higher probability, then to the earlier row. The columns are `row` (the position in `X`),
    `rank`, `hit_rate` and those of `clf.assess`.
    """
    if not isinstance(clf, ConformalClassifier):
        raise ShortlistError(
            "rank needs a calibrated model; pass ConformalClassifier(model).calibrate(X, y)."
        )
    check_choice("measure to rank by", by, MEASURES)
    if top is not None and not (isinstance(top, Integral) and top > 0):
        raise ShortlistError(f"top is {top!r}; give a whole number of cases, at least 1.")
    clf.check_calibrated()
    label = clf.positive_ if label is None else label
    if label is None:
        raise ShortlistError(
            f"Which of {listing(clf.classes_)} should come first? Pass it as label=, "
            "or as positive= to ConformalClassifier."
        )
    cases = clf.assess(X, label)
    order = np.lexsort((-cases["probability"], -MEASURES[by](cases)))[:top]
    ranked = cases.iloc[order].reset_index(drop=True)
    held_out = HeldOut(clf.calibration_, position_of(label, clf.classes_))
    hits, alike = held_out.alike(ranked["probability"].to_numpy())
    ranked.insert(0, "row", order)
    ranked.insert(1, "rank", np.arange(1, len(order) + 1))
    ranked.insert(2, "hit_rate", hits / alike)
    return ranked
