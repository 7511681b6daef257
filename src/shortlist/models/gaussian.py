"""Quadratic discriminant analysis and Gaussian naive Bayes: one normal distribution per class."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from shortlist.compiled import Array, blocks, in_threads, kernel
from shortlist.errors import UnreadableModelError
from shortlist.forest.inputs import Inputs
from shortlist.links import Link


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A class's margin is base − ‖(row − mean) · whitening‖² / 2."""

    means: Array  # (classes, columns)
    whitening: Array  # (classes, columns, columns), or (classes, 1, columns) for a diagonal
    base: Array  # (classes,)

    link: ClassVar[Link] = Link("softmax")
    takes_missing: ClassVar[bool] = False

    def __post_init__(self) -> None:
        classes, width = self.means.shape
        shapes = [(classes, width, width), (classes, 1, width)]
        if self.whitening.shape not in shapes or self.base.shape != (classes,):
            raise UnreadableModelError("its means and covariances differ in size")

    @property
    def width(self) -> int:
        return int(self.means.shape[1])

    def sums(self, matrix: Array) -> Array:
        """(rows, columns) to (classes, rows)."""
        parts = in_threads(
            lambda block: _distances(self.means, self.whitening, matrix[block]),
            blocks(len(matrix), 1024),
        )
        return np.asarray(self.base[:, None] - np.concatenate(list(parts), axis=1) / 2)


def read_qda(model: Any) -> tuple[Gaussian, Inputs]:
    scalings = np.array(model.scalings_)
    whitening = np.array(model.rotations_) / np.sqrt(scalings)[:, None, :]
    base = np.log(model.priors_) - np.log(scalings).sum(axis=1) / 2
    return Gaussian(np.array(model.means_, float), np.ascontiguousarray(whitening), base), Inputs()


def read_naive_bayes(model: Any) -> tuple[Gaussian, Inputs]:
    variances = np.array(model.var_, float)
    base = np.log(model.class_prior_) - np.log(variances).sum(axis=1) / 2
    return Gaussian(np.array(model.theta_, float), variances[:, None, :] ** -0.5, base), Inputs()


@kernel
def _distances(means: Array, whitening: Array, matrix: Array) -> Array:
    """Squared Mahalanobis distances. Unlike with BLAS, a row's last bit ignores its batch."""
    classes, width = means.shape
    distances = np.zeros((classes, len(matrix)))
    whitened = np.empty(width)
    for label in range(classes):
        for row in range(len(matrix)):
            if whitening.shape[1] == 1:
                for axis in range(width):
                    offset = matrix[row, axis] - means[label, axis]
                    whitened[axis] = offset * whitening[label, 0, axis]
            else:
                whitened[:] = 0.0
                for column in range(width):
                    offset = matrix[row, column] - means[label, column]
                    for axis in range(width):
                        whitened[axis] += offset * whitening[label, column, axis]
            total = 0.0
            for axis in range(width):
                total += whitened[axis] ** 2
            distances[label, row] = total
    return distances
