"""Join trees, numbered as their library numbers them, into one Forest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from shortlist.compiled import Array
from shortlist.errors import UnreadableModelError
from shortlist.forest.form import Forest
from shortlist.links import Link

# Divisible by 1 to 16, so the class shares of small leaves are exact and 1/3 + 2/3 ties with 1.
_SMALL_FRACTIONS = 720_720


@dataclass
class Tree:
    """One tree, parents before their children. A row goes right above the threshold."""

    left: Array  # -1 at a leaf
    right: Array
    feature: Array
    threshold: Array
    missing_right: Array
    values: Array  # (nodes, outputs per leaf)
    cover: Array
    output: int = 0
    # For a categorical node, whether each code goes right; the last entry is for any other code.
    categories: dict[int, Array] = field(default_factory=dict)


def float32_boundary(threshold: Array, *, inclusive: bool) -> Array:
    """The largest float64 whose float32 cast is below `threshold` (or equal, if `inclusive`).

    Libraries cast a row before they compare it. Moving the threshold instead gives the same side
    for every float64, and leaves one kind of comparison.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        below = threshold.astype(np.float32)
        too_high = below > threshold if inclusive else below >= threshold
        below = np.where(too_high, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        rounds_down = middle.astype(np.float32) == below
    return np.asarray(np.where(rounds_down, middle, np.nextafter(middle, -np.inf)))


def assemble(
    trees: Sequence[Tree],
    base: Array,
    link: str,
    width: int,
    *,
    average: bool = False,
    slope: float = 1.0,
    takes_missing: bool = True,
    single_precision: bool = False,
    float32: Literal["<", "<="] | None = None,
) -> Forest:
    """A forest whose sums are `base` plus the sum (or the average) of the trees' leaves.

    `float32` says that the library casts a row to float32, and on which comparison it goes left.
    """
    if not trees:
        raise UnreadableModelError("it has no trees")
    sizes = np.array([len(tree.left) for tree in trees])
    starts = np.cumsum(sizes) - sizes

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in trees])

    inner = joined("left") >= 0
    order, roots, left = _siblings_together(starts, joined("left"), joined("right"))
    values = np.where(inner[:, None], 0.0, joined("values").astype(float))
    reach = np.maximum.reduceat(np.abs(values).max(axis=1), starts).sum() + np.abs(base).max()
    unit = _SMALL_FRACTIONS * 2.0 ** math.floor(math.log2(2**51 / _SMALL_FRACTIONS / (reach or 1)))
    scale = unit * (len(trees) if average else 1)
    threshold = np.where(inner, joined("threshold"), 0.0)
    if float32:
        threshold[inner] = float32_boundary(threshold[inner], inclusive=float32 == "<=")
    category_set, category_right = _category_sets(trees, starts, len(inner))
    return Forest(
        roots=roots.astype(np.int32),
        output=np.array([tree.output for tree in trees], np.int32),
        left=left.astype(np.int32),
        feature=np.where(inner, joined("feature"), 0).astype(np.int32)[order],
        threshold=threshold[order],
        missing_right=(inner & joined("missing_right"))[order],
        category_set=category_set[order],
        category_right=category_right,
        values=np.rint(values[order] * unit),
        cover=joined("cover").astype(float)[order],
        base=np.rint(base * scale),
        link=Link(link, scale, slope),
        width=width,
        takes_missing=takes_missing,
        single_precision=single_precision,
    )


def _siblings_together(starts: Array, left: Array, right: Array) -> tuple[Array, Array, Array]:
    """Renumber, dropping pruned nodes. Gives the old node at each place, roots, left children."""
    parents = np.flatnonzero(left >= 0)
    tree = np.searchsorted(starts, parents, side="right") - 1
    roots = 2 * np.searchsorted(parents, starts) + np.arange(len(starts))
    first_child = 2 * np.arange(len(parents)) + tree + 1
    order = np.empty(len(starts) + 2 * len(parents), np.intp)
    order[roots] = starts
    order[first_child] = starts[tree] + left[parents]
    order[first_child + 1] = starts[tree] + right[parents]
    children = np.full(len(left), -1)
    children[parents] = first_child
    return order, roots, np.where(children[order] < 0, np.arange(len(order)), children[order])


def _category_sets(trees: Sequence[Tree], starts: Array, nodes: int) -> tuple[Array, Array]:
    sides = {
        start + node: right
        for start, tree in zip(starts, trees, strict=True)
        for node, right in tree.categories.items()
    }
    table = np.empty((len(sides), max(map(len, sides.values()), default=1)), bool)
    for row, right in zip(table, sides.values(), strict=True):
        row[: len(right)] = right
        row[len(right) :] = right[-1]
    distinct, which = np.unique(table, axis=0, return_inverse=True)
    category_set = np.full(nodes, -1, np.int32)
    category_set[list(sides)] = which
    return category_set, distinct
