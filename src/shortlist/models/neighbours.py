"""A vote among the nearest training rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shortlist.compiled import Array, blocks, in_threads, kernel
from shortlist.errors import UnreadableModelError
from shortlist.links import Link

# Standardised values sit on a grid, so distances are whole numbers: exact however they are summed.
STEPS_PER_UNIT = 256
_REACH = 32 * STEPS_PER_UNIT


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Of training rows at the same distance, the earlier one is nearer."""

    points: Array  # (columns, training rows), on the grid
    labels: Array  # (training rows,)
    classes: int
    k: int

    takes_missing: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not (
            self.labels.shape == self.points.shape[1:]
            and 0 <= self.labels.min() <= self.labels.max() < self.classes
            and 0 < self.k <= len(self.labels)
        ):
            raise UnreadableModelError("its rows and labels do not agree")

    @classmethod
    def of(cls, matrix: Array, labels: Array, classes: int, k: int) -> "Neighbours":
        return cls(_on_grid(matrix.T), labels.astype(np.int32), classes, k)

    @property
    def width(self) -> int:
        return len(self.points)

    @property
    def link(self) -> Link:
        return Link("identity", float(self.k))

    def sums(self, matrix: Array) -> Array:
        """(rows, columns) to votes, (classes, rows)."""
        parts = in_threads(
            lambda block: _vote(
                self.points, self.labels, self.classes, self.k, _on_grid(matrix[block])
            ),
            blocks(len(matrix), 512),
        )
        return np.concatenate(list(parts), axis=1)


def _on_grid(matrix: Array) -> Array:
    return np.asarray(
        np.clip(np.rint(matrix * STEPS_PER_UNIT), -_REACH, _REACH), np.int16, order="C"
    )


@kernel
def _vote(points: Array, labels: Array, classes: int, k: int, matrix: Array) -> Array:
    """Update the previous row's distances in the columns that changed: along a walk, one."""
    width, count = points.shape
    votes = np.zeros((classes, len(matrix)))
    # Squared distances less each point's own |row|², which does not affect their order.
    distances = np.zeros(count, np.int64)
    for column in range(width):
        for point in range(count):
            distances[point] += np.int64(points[column, point]) ** 2
    previous = np.zeros(width, np.int32)
    nearest = np.arange(k)
    for row in range(len(matrix)):
        for column in range(width):
            shift = np.int32(2 * (previous[column] - matrix[row, column]))
            if shift != 0:
                previous[column] = matrix[row, column]
                for point in range(count):
                    distances[point] += np.int32(shift * points[column, point])
        _find_nearest(distances, nearest)
        for voter in nearest:
            votes[labels[voter], row] += 1
    return votes


@kernel
def _find_nearest(distances: Array, nearest: Array) -> None:
    """Replace `nearest`. Its old members bound the new distances, which rules out most points."""
    bound = distances[nearest[0]]
    for point in nearest:
        bound = max(bound, distances[point])
    found = 0
    for point in range(len(distances)):
        if distances[point] > bound:
            continue
        place = min(found, len(nearest) - 1)
        while place > 0 and distances[nearest[place - 1]] > distances[point]:
            nearest[place] = nearest[place - 1]
            place -= 1
        nearest[place] = point
        found += 1
        if found >= len(nearest):
            bound = distances[nearest[-1]] - 1
