"""How often held-out cases with a similar score were hits."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import betabinom

from shortlist.compiled import Array
from shortlist.conformal.calibration import Calibration

MOST_ALIKE = 100
FEWEST_ALIKE = 20


@dataclass(frozen=True)
class Expectation:
    """The hits that a list should hold, with a 90% range, and those of a list drawn at random."""

    hits: float
    low: int
    high: int
    by_chance: float


class HeldOut:
    """The calibration rows in order of their probability for one class."""

    def __init__(self, calibration: Calibration, label: int) -> None:
        order = np.argsort(calibration.probabilities[label])
        self._scores = calibration.probabilities[label][order]
        self._hits_before = np.concatenate([[0], np.cumsum(calibration.labels[order] == label)])
        self.count = len(order)
        self.share = float(self._hits_before[-1] / self.count)
        # A window over most of a small set would give every case the same rate.
        self._window = min(max(self.count // 5, FEWEST_ALIKE), MOST_ALIKE, self.count)

    def alike(self, probabilities: Array) -> tuple[Array, Array]:
        """For each case, the hits among the held-out cases nearest in rank, and their number."""
        start, stop = self._windows(probabilities)
        return self._hits_before[stop] - self._hits_before[start], stop - start

    def expect(self, probabilities: Array) -> Expectation:
        """The range allows both for chance in the new cases and for the few held-out ones."""
        cases = len(probabilities)
        hits, alike = self.alike(probabilities)
        rate = float(np.mean(hits / alike))
        # The estimate is a weighted mean of held-out outcomes; its weights say how many rows'
        # worth of evidence that is.
        start, stop = self._windows(probabilities)
        edges = [np.bincount(edge, 1 / alike, self.count + 1) for edge in (start, stop)]
        evidence = cases**2 / np.sum(np.cumsum(edges[0] - edges[1]) ** 2)
        outcome = betabinom.pmf(
            np.arange(cases + 1), cases, rate * evidence + 0.5, (1 - rate) * evidence + 0.5
        )
        low, high = np.searchsorted(np.cumsum(outcome), [0.05, 0.95])
        return Expectation(rate * cases, int(low), int(high), self.share * cases)

    def _windows(self, probabilities: Array) -> tuple[Array, Array]:
        scores = self._scores
        centre = (
            scores.searchsorted(probabilities) + scores.searchsorted(probabilities, "right")
        ) // 2
        start = np.clip(centre - self._window // 2, 0, self.count - self._window)
        # Held-out cases with the same score are all in or all out.
        last = scores[start + self._window - 1]
        return scores.searchsorted(scores[start]), scores.searchsorted(last, "right")
