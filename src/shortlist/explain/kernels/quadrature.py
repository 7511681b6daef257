"""Exact path-dependent Shapley values and interactions, with rows in the vector lanes.

A Shapley value is ∫₀¹ ∂F/∂tᵢ dt, where F is the expected output when each player is present with
probability t. That is a polynomial, so Gauss–Legendre quadrature with half as many points as a path
has players is exact (Wettenstein et al., 2026). At one point t, a split sends a row to its first
child with probability

    p = r + b·δ,   b = t / f,   f = t + (1 − t)·w,

where r is that child's share of the cover, w the share that passed the path's earlier tests on the
same player, and δ is 1 − r if the row goes there, −r if it does not, and 0 if it failed one of those
earlier tests. Going down, `reach` multiplies these; coming up, `worth` is the expected leaf value.
The split then credits its player with

    δ · (w / f²) · reach · (worth of the first child − worth of the second),

and its interaction with another player on the path is half that times ∂ log(reach) / ∂tⱼ, which is
(1 − wⱼ) / fⱼ if the row passed the tests on j, and −1 / (1 − t) if not. Every factor is bounded, so
the result is stable at any depth.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from shortlist.compiled import Array, helper, kernel
from shortlist.explain.kernels.paths import Part, Trees, left_share
from shortlist.explain.kernels.vectors import (
    above,
    aligned,
    load,
    multiply_add,
    spread,
    store,
    where,
)

_LEVEL = np.dtype(
    [
        ("player", "i8"),
        ("earlier", "i8"),  # the level of the path's previous test on this player, or 0
        ("second", "i8"),  # the child still to visit
        ("in_second", "i8"),
        ("share", "f8"),
        ("weight", "f8"),  # w below this split, for the child being visited
        ("passed", "u8"),  # the rows that pass this player's tests down to that child
    ]
)


class Rules(NamedTuple):
    """Row n holds the n-point Gauss–Legendre rule on (0, 1), in the dtype to compute in."""

    points: Array
    weights: Array


def rules(trees: Trees, dtype: Any) -> Rules:
    counts = np.unique((trees.widths + 1) // 2)
    table = np.zeros((2, counts.max() + 1, max(counts.max(), 1)), dtype)
    for count in counts[counts > 0]:
        points, weights = np.polynomial.legendre.leggauss(count)
        table[:, count, :count] = (points + 1) / 2, weights / 2
    return Rules(table[0], table[1])


@kernel
def path_dependent(
    trees: Trees,
    part: Part,
    rule: Rules,
    unit: float,
    rows: Array,
    lanes: Any,
    out: Array,
    pairs: Any,
) -> None:
    """Fill `out` (rows, players) and, unless it is None, the off-diagonal of `pairs`.

    `rows` are slot values, and `unit` is what a leaf value of 1 is worth.
    """
    width, like, players = len(lanes), rule.points, trees.players
    block = aligned(rows.shape[1] * width, like)
    block[:] = 0
    credit = aligned(players * width, like)
    shared = aligned((0 if pairs is None else players * (players - 1) // 2) * width, like)
    used = np.zeros(len(shared) // width, np.bool_)
    largest = np.finfo(like.dtype).max
    for start in range(0, len(rows), width):
        count = min(width, len(rows) - start)
        for lane in range(count):
            for slot in range(rows.shape[1]):
                value = rows[start + lane, slot]
                block[uint64(slot * width + lane)] = (
                    value if value == np.inf else min(value, largest)
                )
        credit[:] = 0
        _visit(trees, part, rule, unit, block, lanes, credit, shared, used, pairs)
        for lane in range(count):
            for player in range(players):
                out[start + lane, player] = credit[uint64(player * width + lane)]
        if pairs is not None:
            _spill(shared, used, width, pairs[start : start + count])


@kernel
def _visit(
    trees: Trees,
    part: Part,
    rule: Rules,
    unit: float,
    block: Array,
    lanes: Any,
    credit: Array,
    shared: Array,
    used: Array,
    pairs: Any,
) -> None:
    """One block of rows through every tree, depth first. The root is on level 1."""
    nodes, cover, values, column = trees.nodes, trees.cover, trees.values, part.column
    like, most, depth = rule.points, rule.points.shape[1], trees.depth + 2
    size = depth * most * len(lanes)
    reach, worth = aligned(size, like), aligned(2 * size, like)
    deltas, terms = aligned(depth * len(lanes), like), aligned(most * len(lanes), like)
    pull, gain, rise = np.empty((3, depth, most), like.dtype)
    levels = np.zeros(depth, _LEVEL)
    levels[0].weight, levels[0].passed = 1.0, ~uint64(0)
    latest = np.zeros(trees.players, np.int64)
    real, largest = like.dtype.type, np.finfo(like.dtype).max
    zero = spread(0.0, load(block, 0, lanes))
    for point in range(most):
        store(reach, most + point, zero + 1.0)

    for tree in part.trees:
        count = (trees.widths[tree] + 1) // 2
        index, level = uint64(trees.roots[tree]), 1
        while level:
            # Enter a split. Its first child is one that splits again, if either does.
            node, here, at = nodes[index], levels[uint64(level)], level * most
            left = uint64(node.left)
            swap = uint64(nodes[left].left == left)
            first, second = left + swap, left + (swap ^ uint64(1))
            player = trees.slot_player[node.slot]
            earlier = levels[uint64(latest[player])]
            right = above(load(block, node.slot, lanes), min(node.threshold, largest))
            follows = earlier.passed & (right ^ (swap - uint64(1)))
            share = left_share(cover, np.int64(left))
            share = 1.0 - share if swap else share
            delta = where(follows, 1.0 - share, where(earlier.passed, -share, zero))
            weight = real(earlier.weight)
            for point in range(count):
                t = rule.points[count, point]
                inverse = real(1) / (t + (real(1) - t) * weight)
                pull[level, point] = t * inverse
                gain[level, point] = rule.weights[count, point] * weight * inverse * inverse
            here.player, here.earlier = player, latest[player]

            if nodes[first].left != first:
                here.second, here.in_second, here.share = second, 0, share
                here.weight, here.passed = earlier.weight * share, follows
                latest[player] = level
                store(deltas, level, delta)
                for point in range(count):
                    chance = multiply_add(delta, pull[level, point], share)
                    store(reach, at + most + point, load(reach, at + point, lanes) * chance)
                if pairs is not None:
                    _rises(rule, count, here.weight, rise, level)
                index, level = first, level + 1
                continue

            # Two leaves.
            other = values[second, column] * unit
            gap = values[first, column] * unit - other
            result, total = (2 * level + levels[uint64(level - 1)].in_second) * most, zero
            moved = delta * gap
            for point in range(count):
                store(
                    worth,
                    result + point,
                    multiply_add(moved, pull[level, point], other + share * gap),
                )
                total = multiply_add(load(reach, at + point, lanes), gain[level, point], total)
                if pairs is not None:
                    store(terms, point, load(reach, at + point, lanes) * gain[level, point] * moved)
            store(credit, player, multiply_add(total, moved, load(credit, player, lanes)))
            if pairs is not None:
                _share_out(terms, rule, count, rise, levels, level, latest, lanes, shared, used)

            # Come up, as far as a split whose second child is still to be visited.
            level -= 1
            while level:
                here, at = levels[uint64(level)], level * most
                second = uint64(here.second)
                is_leaf = nodes[second].left == second
                if not (is_leaf or here.in_second):
                    earlier = levels[uint64(here.earlier)]
                    here.in_second = 1
                    here.weight = earlier.weight * (1.0 - here.share)
                    here.passed = earlier.passed & ~here.passed
                    for point in range(at, at + count):
                        rest = load(reach, point, lanes) - load(reach, point + most, lanes)
                        store(reach, point + most, rest)
                    if pairs is not None:
                        _rises(rule, count, here.weight, rise, level)
                    index, level = second, level + 1
                    break
                result, total = (2 * level + levels[uint64(level - 1)].in_second) * most, zero
                below, delta = 2 * (at + most), load(deltas, level, lanes)
                leaf = zero + values[second, column] * unit
                for point in range(count):
                    others = leaf if is_leaf else load(worth, below + most + point, lanes)
                    gaps = load(worth, below + point, lanes) - others
                    chance = multiply_add(delta, pull[level, point], here.share)
                    store(worth, result + point, multiply_add(chance, gaps, others))
                    weighed = load(reach, at + point, lanes) * gaps
                    total = multiply_add(weighed, gain[level, point], total)
                    if pairs is not None:
                        store(terms, point, weighed * gain[level, point] * delta)
                store(
                    credit,
                    here.player,
                    multiply_add(total, delta, load(credit, here.player, lanes)),
                )
                latest[uint64(here.player)] = here.earlier
                if pairs is not None:
                    _share_out(terms, rule, count, rise, levels, level, latest, lanes, shared, used)
                level -= 1


@helper
def _rises(rule: Rules, count: int, weight: float, rise: Array, level: int) -> None:
    for point in range(count):
        t = rule.points[count, point]
        rise[level, point] = 0.5 * (1.0 - weight) / (t + (1.0 - t) * weight)


@helper
def _share_out(
    terms: Array,
    rule: Rules,
    count: int,
    rise: Array,
    levels: Array,
    level: int,
    latest: Array,
    lanes: Any,
    shared: Array,
    used: Array,
) -> None:
    """Credit a split's interaction with each other player above it."""
    player = levels[level].player
    zero = failed = spread(0.0, load(terms, 0, lanes))
    for point in range(count):
        fall = -0.5 / (1.0 - rule.points[count, point])
        failed = multiply_add(load(terms, point, lanes), fall, failed)
    for upper in range(1, level):
        other = levels[upper].player
        if other == player or latest[uint64(other)] != upper:
            continue
        passed = zero
        for point in range(count):
            passed = multiply_add(load(terms, point, lanes), rise[upper, point], passed)
        high = max(player, other)
        pair = uint64(high * (high - 1) // 2 + min(player, other))
        so_far = load(shared, pair, lanes) if used[pair] else zero
        store(shared, pair, so_far + where(levels[upper].passed, passed, failed))
        used[pair] = True


@kernel
def _spill(shared: Array, used: Array, width: int, pairs: Array) -> None:
    """Move a block's interactions to (rows, players, players), one line of the matrix at a time."""
    players = pairs.shape[1]
    partners, sources = np.empty((2, players), np.uint64)
    for player in range(players):
        count = 0
        for other in range(players):
            high = max(player, other)
            pair = high * (high - 1) // 2 + min(player, other)
            if other != player and used[pair]:
                partners[count], sources[count] = other, pair * width
                count += 1
        for lane in range(uint64(len(pairs))):
            for at in range(count):
                pairs[lane, player, partners[at]] = shared[sources[at] + lane]
    used[:] = False
