"""Where a list can stop and still promise a precision: Learn then Test (Angelopoulos et al., 2021).

Thresholds are tested from the top down, each by an exact binomial test of its held-out precision,
and a run of tests ends at its first failure. A run that started only at the very top would often
end on a few unlucky rows, so the allowed risk is shared between up to four starts. A run that
reaches the next start adds its share to that one's.
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
import scipy

from shortlist.compiled import Array
from shortlist.errors import ShortlistError

RISK = 0.1
_STEPS = 48  # over which the number of rows grows fourfold
_STARTS = 4
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Cutoff:
    precision: float  # as asked
    threshold: float  # the least probability to keep; infinite if none is certified
    best: float | None  # if none is: the highest precision that could be, in whole percent

    @property
    def words(self) -> str:
        asked = f"{100 * self.precision:.4g}%"
        if math.isfinite(self.threshold):
            return (
                f"Of cases with a probability from {self.threshold:.1%} up, at least {asked} are "
                f"hits, with {1 - RISK:.0%} confidence, if they are like the held-out ones."
            )
        could = (
            f"the most that they certify is {self.best:.0%}" if self.best else "they certify none"
        )
        return f"The held-out cases certify no cut-off at a precision of {asked}; {could}."


def certify(scores: Array, hits: Array, precision: float) -> Cutoff:
    if not (isinstance(precision, Real) and 0 < precision < 1):
        raise ShortlistError(
            f"The precision is {precision!r}; give a share between 0 and 1, as 0.7."
        )
    order = np.argsort(-scores)
    falling, found = scores[order], np.cumsum(hits[order])
    if math.isfinite(threshold := _lowest(falling, found, precision)):
        return Cutoff(precision, threshold, None)
    lower = np.arange(math.ceil(100 * precision) - 1, 0, -1) / 100
    best = next((each for each in lower.tolist() if _lowest(falling, found, each) < math.inf), None)
    return Cutoff(precision, threshold, best)


def _lowest(falling: Array, found: Array, precision: float) -> float:
    # Twice the rows that could pass without a single miss.
    first = max(_FEWEST_ROWS, 2 * math.log(RISK / _STARTS) / math.log(precision))
    steps = max(math.ceil(_STEPS * math.log(len(falling) / first, 4)), 0) + 1
    sizes = np.minimum(first * 4 ** (np.arange(steps) / _STEPS), len(falling))
    thresholds = falling[sizes.astype(int) - 1]
    rows = np.searchsorted(-falling, -thresholds, "right")  # ties are all in
    p_values = scipy.stats.binom.sf(found[rows - 1] - 1, rows, precision)
    starts = range(steps)[:: max(_STEPS, -(-steps // _STARTS))]
    lowest, risk = math.inf, 0.0
    for step, p_value in enumerate(p_values):
        risk += RISK / len(starts) * (step in starts)
        if risk and p_value <= risk:
            lowest = float(thresholds[step])
        else:
            risk = 0.0
    return lowest
