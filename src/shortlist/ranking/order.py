"""Put cases in order."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.conformal.base import Conformal
from shortlist.errors import ShortlistError, check_choice, warn
from shortlist.labels import position_of
from shortlist.models.fingerprints import fingerprints, row_seeds
from shortlist.ranking.cutoff import Cutoff, certify
from shortlist.ranking.hit_rate import HeldOut
from shortlist.ranking.measures import MEASURES, measure
from shortlist.ranking.rules import ListRules
from shortlist.ranking.shift import shift_words
from shortlist.rows import take


class Ranking(NamedTuple):
    frame: pd.DataFrame
    cutoff: Cutoff | None
    passed: int  # how many cases are above the cut-off, whatever `top` keeps of them
    shift: str | None


def rank(
    clf: Conformal,
    X: Any,
    label: Any = None,
    top: int | None = None,
    by: str = "probability",
    min_precision: float | None = None,
    rules: ListRules | None = None,
) -> pd.DataFrame:
    """The rows of `X`, best first.

    `by` is "probability", "confidence", "credibility" or one of seven combinations of those. Ties
    go to the higher probability, then to the earlier row. `min_precision` keeps only the cases
    above a probability that the held-out rows certify for it, with a warning if they certify none.

    The columns are `row` (the position in `X`), `rank`, `hit_rate`, those of `clf.assess`, and
    `unfamiliar`, which marks cases far from all training rows. `rules` add `why_listed` and, with
    a random share, `random_chance` and `inclusion_probability`.
    """
    frame, cutoff, _, shift = ranking(clf, X, label, top, by, min_precision, rules)
    if shift:
        warn(shift)
    if cutoff is not None and not np.isfinite(cutoff.threshold):
        warn(cutoff.words)
    return frame


def ranking(
    clf: Conformal,
    X: Any,
    label: Any,
    top: int | None,
    by: str,
    min_precision: float | None,
    rules: ListRules | None,
) -> Ranking:
    """As `rank`, for a caller that words the warnings itself."""
    if not isinstance(clf, Conformal):
        raise ShortlistError(
            "rank needs a calibrated model; pass ConformalClassifier(model).calibrate(X, y)."
        )
    check_choice("measure to rank by", by, MEASURES)
    if top is not None and not (isinstance(top, Integral) and top > 0):
        raise ShortlistError(f"top is {top!r}; give a whole number of cases, at least 1.")
    label = clf.in_question(label)
    held, at = clf.held_out(), position_of(label, clf.classes_)
    cutoff = None
    if min_precision is not None:
        if held is None or not getattr(clf, "certifies", False):
            raise ShortlistError(
                "min_precision needs rows that were held out from the very model that ranks; "
                "use ConformalClassifier."
            )
        cutoff = certify(held[0][at], held[1] == at, min_precision)
    rows = clf.align(X)
    cases = clf.assess(rows, label)
    probabilities = cases["probability"].to_numpy()
    key = measure(by, cases) * (1 if rules is None else rules.weights(len(cases)))
    order = np.lexsort((-probabilities, -key))
    passes = probabilities >= (-np.inf if cutoff is None else cutoff.threshold)
    if rules is None:
        chosen = pd.DataFrame({"row": order[passes[order]][:top]})
    else:
        values = rows if rules.random_share and not sparse.issparse(rows) else probabilities
        prints = row_seeds(np.uint64(0), fingerprints(values))
        chosen = rules.choose(order, passes, top, prints)
    passed, order = int(passes.sum()), chosen.pop("row").to_numpy()

    frame = cases.iloc[order].reset_index(drop=True)
    hits, alike = (np.nan, 1) if held is None else HeldOut(*held, at).alike(probabilities[order])
    frame.insert(0, "row", order)
    frame.insert(1, "rank", np.arange(1, len(order) + 1))
    frame.insert(2, "hit_rate", hits / alike)
    if (novelty := getattr(clf, "novelty_", None)) is not None:
        frame["unfamiliar"] = novelty.is_far(take(rows, order))
    shift = None if held is None else shift_words(held[0][at], probabilities)
    return Ranking(pd.concat([frame, chosen], axis=1), cutoff, passed, shift)
