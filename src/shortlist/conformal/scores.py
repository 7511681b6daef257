"""Nonconformity scores: how badly a row fits a class, from the model's probabilities.

Each takes probabilities (classes, rows) and a class, and gives (rows,).
"""

from collections.abc import Callable

import numpy as np

from shortlist.compiled import Array, kernel


@kernel
def margin(probabilities: Array, label: int) -> Array:
    """0.5 − (the class's probability − the largest other one) / 2."""
    classes, rows = probabilities.shape
    scores = np.zeros(rows)
    for other in range(classes):
        if other != label:
            for row in range(rows):
                scores[row] = max(scores[row], probabilities[other, row])
    for row in range(rows):
        scores[row] = 0.5 - (probabilities[label, row] - scores[row]) / 2
    return scores


def inverse_probability(probabilities: Array, label: int) -> Array:
    """1 − the class's probability."""
    return np.asarray(1.0 - probabilities[label])


SCORES: dict[str, Callable[[Array, int], Array]] = {
    "margin": margin,
    "inverse_probability": inverse_probability,
}
