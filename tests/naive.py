"""Slow, obvious versions of what the kernels compute."""

from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd


def forest_sums(forest, matrix):
    sums = np.tile(forest.base[:, None], len(matrix)).astype(float)
    for index, row in enumerate(matrix):
        for node, output in zip(forest.roots, forest.output, strict=True):
            while forest.left[node] != node:
                node = forest.left[node] + goes_right(forest, node, row[forest.feature[node]])
            sums[output : output + forest.values.shape[1], index] += forest.values[node]
    return sums


def goes_right(forest, node, value):
    if np.isnan(value):
        return bool(forest.missing_right[node])
    if forest.category_set[node] < 0:
        return bool(value > forest.threshold[node])
    sides = forest.category_right[forest.category_set[node]]
    return bool(sides[int(value)] if 0 <= value < len(sides) else sides[-1])


def p_values(calibration_scores, scores):
    return np.array(
        [(1 + np.sum(calibration_scores >= s)) / (len(calibration_scores) + 1) for s in scores]
    )


def shapley(function, case, background):
    """Shapley's formula. `case` is a table of one row, of the same kind as `background`."""
    players = background.shape[1]
    coalitions = [c for size in range(players + 1) for c in combinations(range(players), size)]
    mixtures = []
    for coalition in coalitions:
        rows = background.copy()
        for player in coalition:
            if isinstance(rows, pd.DataFrame):
                rows.isetitem(player, case.iloc[:, player].array.repeat(len(rows)))
            else:
                rows[:, player] = case[0, player]
        mixtures.append(rows)
    join = pd.concat if isinstance(background, pd.DataFrame) else np.concatenate
    means = np.asarray(function(join(mixtures)), float).reshape(len(coalitions), -1).mean(axis=1)
    worth = dict(zip(map(frozenset, coalitions), means, strict=True))

    values = np.zeros(players)
    for coalition, value in worth.items():
        for player in set(range(players)) - coalition:
            size = len(coalition)
            weight = factorial(size) * factorial(players - size - 1) / factorial(players)
            values[player] += weight * (worth[coalition | {player}] - value)
    return values
