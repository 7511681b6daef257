"""From what a model's trees or weights sum to, to its probabilities.

Inside the package, results are laid out (outputs, rows), so that loops run along the rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from shortlist.compiled import Array, kernel

KINDS = ("identity", "share", "logistic", "softmax", "exp")


@dataclass(frozen=True)
class Link:
    """Reads sums that are counted in units of 1 / `scale`.

    "identity": one sum per class, or a regressor's prediction. "share": the second of two
    classes' probability. "logistic": its log-odds. "softmax": one margin per class. "exp": the
    logarithm of a regressor's prediction.
    """

    kind: str = "identity"
    scale: float = 1.0

    def raw(self, sums: Array) -> Array:
        """A forest's probabilities, a booster's margins or a regressor's prediction."""
        if self.kind == "share":
            # Subtracting before dividing keeps ties between the two classes exact.
            return np.asarray(np.concatenate([self.scale - sums, sums]) / self.scale)
        values = sums / self.scale
        if self.kind == "logistic":
            return np.concatenate([-values, values])
        return np.exp(values) if self.kind == "exp" else values

    def response(self, sums: Array) -> Array:
        """A classifier's probabilities or a regressor's prediction."""
        if self.kind == "logistic":
            return _logistic(sums[0] / self.scale)
        if self.kind == "softmax":
            return _softmax(sums / self.scale)
        return self.raw(sums)


@kernel
def _logistic(margins: Array) -> Array:
    probabilities = np.empty((2, len(margins)))
    for row in range(len(margins)):
        share = 1.0 / (1.0 + math.exp(-margins[row]))
        probabilities[0, row] = 1.0 - share
        probabilities[1, row] = share
    return probabilities


@kernel
def _softmax(margins: Array) -> Array:
    classes, rows = margins.shape
    probabilities = np.empty((classes, rows))
    for row in range(rows):
        largest, total = -math.inf, 0.0
        for label in range(classes):
            largest = max(largest, margins[label, row])
        for label in range(classes):
            probabilities[label, row] = math.exp(margins[label, row] - largest)
            total += probabilities[label, row]
        for label in range(classes):
            probabilities[label, row] /= total
    return probabilities
