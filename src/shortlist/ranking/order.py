"""Put cases in order."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.conformal.base import Conformal
from shortlist.errors import ShortlistError, check_choice, check_count, warn
from shortlist.labels import position_of
from shortlist.models.fingerprints import fingerprints, row_seeds
from shortlist.ranking.cutoff import Cutoff, certify
from shortlist.ranking.hit_rate import HeldOut
from shortlist.ranking.measures import MEASURES, measure
from shortlist.ranking.rules import ListRules
from shortlist.ranking.shift import shift_words
from shortlist.rows import Rows, take


class Ranking(NamedTuple):
    frame: pd.DataFrame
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
    if not isinstance(clf, Conformal):
        raise ShortlistError(
            "rank needs a calibrated model; pass ConformalClassifier(model).calibrate(X, y)."
        )
    ordering = Ordering(clf, label, top, by, min_precision)
    rows = clf.align(X)
    cases = judged(clf, rows, ordering.label, bool(rules and rules.random_share))
    frame, _, shift = ordering.of(cases, rules)
    if shift:
        warn(shift)
    if ordering.cutoff is not None and not np.isfinite(ordering.cutoff.threshold):
        warn(ordering.cutoff.words)
    return marked(clf, frame, take(rows, frame["row"].to_numpy()))


def judged(clf: Conformal, rows: Rows, label: Any, will_draw: bool) -> pd.DataFrame:
    """All that an ordering needs of some rows, so that those need not be kept."""
    cases = clf.assess(rows, label)
    if will_draw:
        values = cases["probability"].to_numpy() if sparse.issparse(rows) else rows
        cases["print"] = row_seeds(np.uint64(0), fingerprints(values))
    return cases


def marked(clf: Conformal, frame: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    novelty = getattr(clf, "novelty_", None)
    return frame if novelty is None else frame.assign(unfamiliar=novelty.is_far(rows))


class Ordering:
    """Checks what is asked before any row is scored. The arguments are those of `rank`."""

    def __init__(
        self, clf: Conformal, label: Any, top: int | None, by: str, min_precision: float | None
    ) -> None:
        check_choice("measure to rank by", by, MEASURES)
        if top is not None:
            check_count("top", top)
        self.label, self._top, self._by = clf.in_question(label), top, by
        self._held, self._at = held, at = clf.held_out(), position_of(self.label, clf.classes_)
        self.cutoff: Cutoff | None = None
        if min_precision is not None:
            if held is None or not getattr(clf, "certifies", False):
                raise ShortlistError(
                    "min_precision needs rows that were held out from the very model that ranks; "
                    "use ConformalClassifier."
                )
            self.cutoff = certify(held[0][at], held[1] == at, min_precision)

    def of(self, cases: pd.DataFrame, rules: ListRules | None) -> Ranking:
        """`cases` are as `judged` gives them."""
        probabilities, held = cases["probability"].to_numpy(), self._held
        shift = None if held is None else shift_words(held[0][self._at], probabilities)
        key = measure(self._by, cases) * (1 if rules is None else rules.weights(len(cases)))
        order = np.lexsort((-probabilities, -key))
        del key
        passes = probabilities >= (-np.inf if self.cutoff is None else self.cutoff.threshold)
        if rules is None:
            chosen = pd.DataFrame({"row": order[passes[order]][: self._top]})
        else:
            prints = np.asarray(cases.get("print", np.zeros(len(cases), np.uint64)))
            chosen = rules.choose(order, passes, self._top, prints)
        order = chosen.pop("row").to_numpy()
        frame = cases.drop(columns="print", errors="ignore").iloc[order].reset_index(drop=True)
        rates = np.full(len(order), np.nan)
        if held is not None:
            rates = HeldOut(*held, self._at).rates(frame["probability"].to_numpy())
        first = pd.DataFrame(
            {"row": order, "rank": np.arange(1, len(order) + 1), "hit_rate": rates}, copy=False
        )
        return Ranking(pd.concat([first, frame, chosen], axis=1), int(passes.sum()), shift)
