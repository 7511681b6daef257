"""What the held-out rows say about any probabilities: p-values, confidence and credibility."""

from functools import reduce

import numpy as np

from shortlist.compiled import Array
from shortlist.conformal.p_values import ScoreTable
from shortlist.conformal.scores import SCORES

# With n rows no p-value is below 1 / (n + 1), so one tiny class would cap every confidence.
POOL_BELOW = 20


class Calibration:
    """From held-out probabilities (classes, rows) and each row's true class, as a position."""

    def __init__(
        self, probabilities: Array, labels: Array, nonconformity: str, class_conditional: bool
    ) -> None:
        self.probabilities = probabilities
        self.labels = labels
        self.nonconformity = nonconformity
        by_class = [
            self._scores(np.ascontiguousarray(probabilities[:, labels == label]), label)
            for label in range(len(probabilities))
        ]
        everyone = ScoreTable(np.concatenate(by_class))
        self.tables = [ScoreTable(own) if class_conditional else everyone for own in by_class]
        self.pooled = [
            label
            for label, own in enumerate(by_class)
            if class_conditional and len(own) < POOL_BELOW
        ]
        self._assessing = [
            everyone if label in self.pooled else table for label, table in enumerate(self.tables)
        ]

    def p_values(self, probabilities: Array) -> Array:
        """(rows, classes), each class against its own category however small."""
        return np.stack(
            [
                table.p_values(self._scores(probabilities, label))
                for label, table in enumerate(self.tables)
            ],
            axis=1,
        )

    def credibility(self, probabilities: Array, label: int) -> Array:
        """The class's p-value, pooled if the class is small."""
        return self._assessing[label].p_values(self._scores(probabilities, label))

    def confidence(self, probabilities: Array, label: int) -> Array:
        """1 − the largest p-value of another class."""
        others = (other for other in range(len(self.tables)) if other != label)
        return 1.0 - reduce(np.maximum, (self.credibility(probabilities, o) for o in others))

    def _scores(self, probabilities: Array, label: int) -> Array:
        return SCORES[self.nonconformity](probabilities, label)
