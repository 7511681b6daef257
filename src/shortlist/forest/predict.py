"""Add up the leaves that rows fall into."""

import numpy as np
from numba import uint64

from shortlist.compiled import Array, blocks, in_threads, kernel
from shortlist.forest.packed import Packed, slot_values

BLOCK_CELLS = 2**16  # slot values that stay in cache while every tree passes over them


def sum_leaves(trees: Packed, matrix: Array) -> Array:
    """(rows, columns) to (outputs, rows)."""
    sums = np.empty((len(trees.base), len(matrix)))

    def fill(block: slice) -> None:
        sums[:, block] = _descend(trees, slot_values(trees.slots, matrix[block]))

    size = min(max(BLOCK_CELLS // len(trees.slots.feature), 64), 2048)
    list(in_threads(fill, blocks(len(matrix), size)))
    return sums


@kernel
def _descend(trees: Packed, rows: Array) -> Array:
    """All rows step down a tree together: independent loads, and no branch to mispredict."""
    nodes, values, output = trees.nodes, trees.values, trees.output
    count = len(rows)
    sums = np.empty((len(trees.base), count))
    for label in range(len(trees.base)):
        sums[label, :] = trees.base[label]
    at = np.empty(count, np.uint32)
    moving = np.empty(count, np.uint32)
    for root in trees.roots:
        for row in range(count):
            at[row] = root
            moving[row] = row
        remaining = uint64(count)
        while remaining:
            kept = uint64(0)
            for index in range(remaining):
                row = moving[index]
                node = nodes[at[row]]
                child = uint64(node.left) + uint64(rows[row, node.slot] > node.threshold)
                at[row] = child
                moving[kept] = row
                kept += uint64(nodes[child].left != child)
            remaining = kept
        for column in range(values.shape[1]):
            label = uint64(output[root]) + uint64(column)
            for row in range(count):
                sums[label, row] += values[at[row], column]
    return sums
