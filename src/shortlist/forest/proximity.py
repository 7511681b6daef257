"""How alike two rows are to a forest: the share of its trees in which they reach the same leaf."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shortlist.compiled import Array, blocks, in_threads, kernel
from shortlist.forest.form import Forest
from shortlist.forest.predict import find_leaves

MOST_TREES = 100


@dataclass(frozen=True, eq=False)
class Proximity:
    forest: Forest
    leaves: Array  # (trees, past rows), counted from each tree's root

    def __post_init__(self) -> None:
        sizes = np.diff(self.forest.roots, append=len(self.forest.left))[:MOST_TREES]
        if self.leaves.dtype.kind != "u" or not (self.leaves.max(axis=1) < sizes).all():
            raise ValueError("the leaves are not the forest's")

    @classmethod
    def of(cls, forest: Forest, matrix: Array) -> "Proximity":
        leaves = find_leaves(forest.packed, matrix, MOST_TREES) - forest.packed.roots[:MOST_TREES]
        return cls(forest, np.ascontiguousarray(leaves.T, np.min_scalar_type(leaves.max())))

    def closest(self, matrix: Array, k: int, kinds: Array) -> tuple[Array, Array]:
        """Of each kind of past row, the k closest and their proximities: (rows, kinds, k).

        Of equally close rows the later comes first. Past the last that shares a leaf, both are 0.
        """
        trees, count = self.leaves.shape
        if kinds.shape != (count,) or kinds.min() < 0:
            raise ValueError("the kinds do not fit the past rows")
        leaves = find_leaves(self.forest.packed, matrix, trees)
        keys = np.zeros((len(matrix), kinds.max() + 1, k), np.int64)
        first, members = self._members

        def fill(part: slice) -> None:
            _closest(first, members, kinds, leaves[part], keys[part])

        list(in_threads(fill, blocks(len(matrix), 256)))
        return keys % count, keys // count / trees

    @cached_property
    def _members(self) -> tuple[Array, Array]:
        """The past rows leaf by leaf, and where each node's start."""
        nodes = self.leaves + self.forest.roots[: len(self.leaves), None].astype(np.int64)
        counts = np.bincount(nodes.ravel(), minlength=len(self.forest.left))
        members = np.argsort(self.leaves, axis=1, kind="stable").astype(np.uint32)
        return np.concatenate([[0], np.cumsum(counts)]), members.ravel()


@kernel
def _closest(first: Array, members: Array, kinds: Array, leaves: Array, keys: Array) -> None:
    """A key is the number of shared leaves times the number of past rows, plus the past row."""
    shared, met = np.zeros(len(kinds), np.int32), np.empty(len(kinds) + 1, np.uint32)
    for row in range(len(leaves)):
        count = np.uint64(0)
        for leaf in leaves[row]:
            for past in members[first[leaf] : first[leaf + 1]]:
                met[count] = past
                count += np.uint64(shared[past] == 0)
                shared[past] += 1
        for past in met[:count]:
            key, kind, place = shared[past] * len(kinds) + past, kinds[past], keys.shape[2] - 1
            shared[past] = 0
            if key > keys[row, kind, place]:
                while place and key > keys[row, kind, place - 1]:
                    keys[row, kind, place] = keys[row, kind, place - 1]
                    place -= 1
                keys[row, kind, place] = key
