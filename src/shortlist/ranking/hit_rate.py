"""How often held-out cases with a similar score were hits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from shortlist.compiled import Array, blocks

MOST_ALIKE = 100
FEWEST_ALIKE = 20
_AT_ONCE = 2**19  # cases, so that a list of millions takes little memory


@dataclass(frozen=True)
class Expectation:
    """The hits that a list should hold, with a 90% range, and those of a list drawn at random."""

    hits: float
    low: int
    high: int
    by_chance: float


class HeldOut:
    """The calibration rows in order of their probability for one class."""

    def __init__(self, probabilities: Array, labels: Array, label: int) -> None:
        order = np.argsort(probabilities[label])
        self._scores = probabilities[label][order]
        self._hits_before = np.concatenate([[0], np.cumsum(labels[order] == label)])
        self.count = len(order)
        self.share = float(self._hits_before[-1] / self.count)
        # A window over most of a small set would give every case the same rate.
        self._window = min(max(self.count // 5, FEWEST_ALIKE), MOST_ALIKE, self.count)

    def alike(self, probabilities: Array) -> tuple[Array, Array]:
        """For each case, the hits among the held-out cases nearest in rank, and their number."""
        start, stop = self._windows(probabilities, self._window)
        return self._hits_before[stop] - self._hits_before[start], stop - start

    def rates(self, probabilities: Array) -> Array:
        rates = np.empty(len(probabilities))
        for part in blocks(len(rates), _AT_ONCE):
            rates[part] = np.divide(*self.alike(probabilities[part]))
        return rates

    def expect(self, probabilities: Array) -> Expectation:
        """The sum of the hit rates, with a range that allows for chance on both sides."""
        if len(probabilities) == 0:
            return Expectation(0.0, 0, 0, 0.0)
        hits, low, high = self._predict(probabilities, self._window)
        # Wide windows flatten the very top of the scores, so the range also spans a close look.
        _, close_low, close_high = self._predict(probabilities, max(self._window // 4, 1))
        by_chance = self.share * len(probabilities)
        return Expectation(hits, min(low, close_low), max(high, close_high), by_chance)

    def _predict(self, probabilities: Array, window: int) -> tuple[float, int, int]:
        """The mean and a 90% beta-binomial range."""
        cases, edges = len(probabilities), np.zeros(self.count + 1)
        rate = 0.0
        for part in blocks(cases, _AT_ONCE):
            start, stop = self._windows(probabilities[part], window)
            hits, sizes = self._hits_before[stop] - self._hits_before[start], stop - start
            rate += float(np.sum(hits / sizes)) / cases
            for edge, sign in ((start, 1), (stop, -1)):
                edges += np.bincount(edge, sign / sizes, self.count + 1)
        # That is a weighted mean of held-out outcomes; the weights say how many rows' worth.
        evidence = cases**2 / np.sum(np.cumsum(edges) ** 2)
        prior = rate * evidence + 0.5, (1 - rate) * evidence + 0.5
        parts = (np.arange(it.start, it.stop) for it in blocks(cases + 1, _AT_ONCE))
        chances = np.concatenate([beta_binomial(hits, cases, *prior) for hits in parts])
        low, high = np.searchsorted(np.cumsum(chances), [0.05, 0.95])
        return rate * cases, int(min(low, rate * cases)), int(max(high, np.ceil(rate * cases)))

    def _windows(self, probabilities: Array, window: int) -> tuple[Array, Array]:
        scores = self._scores
        below = scores.searchsorted(probabilities)
        up_to = scores.searchsorted(probabilities, "right")
        start = np.clip((below + up_to) // 2 - window // 2, 0, self.count - window)
        # Held-out cases with the same score are all in or all out.
        last = scores[start + window - 1]
        return scores.searchsorted(scores[start]), scores.searchsorted(last, "right")


def beta_binomial(hits: Array, cases: int, a: float, b: float) -> Array:
    """The chance of each number of hits. scipy.stats has this, but is slow to load.

    >>> beta_binomial(np.arange(3), 2, 2, 1).round(3).tolist()
    [0.167, 0.333, 0.5]
    """
    ways = -np.log(cases + 1) - betaln(cases - hits + 1, hits + 1)
    return np.asarray(np.exp(ways + betaln(hits + a, cases - hits + b) - betaln(a, b)))
