"""One case's Shapley values, by sampled walks or by listing every coalition."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np

from shortlist.compiled import Array, blocks
from shortlist.explain.games import Case, Game
from shortlist.explain.kernels.orders import credit, draw_orders

# From sums (outputs, rows) to the named outputs, each (rows,).
Measure = Callable[[Array, Sequence[str]], list[Array]]

MOST_EXACT_PLAYERS = 16
_FEWEST_TURNS = 64  # per round, so that a tiny background still gives a steady error estimate
_TURNS_AT_ONCE = 128
_FLOOR = 0.01  # values this small, against the output's spread, need no relative precision


class Estimate(NamedTuple):
    values: Array
    stderr: Array
    base: float
    output: float
    walks: int
    converged: bool


@dataclass(frozen=True)
class Effort:
    tolerance: float
    max_walks: int

    def enumerates(self, players: int) -> bool:
        """Whether listing all coalitions costs about as little as sampling to the tolerance."""
        return players <= MOST_EXACT_PLAYERS and 2**players * self.tolerance**2 <= 0.16 * players


def sample(
    game: Game, case: Case, measure: Measure, names: Sequence[str], seed: np.uint64, effort: Effort
) -> dict[str, Estimate]:
    """Add rounds of walks until each output is precise enough.

    A round gives every background row the same number of turns, so the values always add up to
    the output less its mean over the background. An output stops as soon as it is done, so it does
    not depend on which others share its walks.
    """
    size, players = game.starts.shape[1], len(case.cells)
    round_turns = np.tile(np.arange(size), -(-_FEWEST_TURNS // size))
    starts = dict(zip(names, measure(game.starts, names), strict=True))
    ends = {name: float(end[0]) for name, end in zip(names, measure(case.sums, names), strict=True)}
    tallies = {name: np.zeros((2, players)) for name in names}
    done: dict[str, Estimate] = {}
    turns = 0
    while tallies:
        for part in blocks(len(round_turns), _TURNS_AT_ONCE):
            rows = round_turns[part]
            steps = game.walk(case, rows, draw_orders(seed, turns, len(rows), players))
            for name, reached in zip(tallies, measure(steps.sums, list(tallies)), strict=True):
                credit(
                    steps.first,
                    steps.joined,
                    reached,
                    starts[name][rows],
                    ends[name],
                    tallies[name],
                )
            turns += len(rows)
        for name, (total, variance) in list(tallies.items()):
            values, stderr = total / turns, np.sqrt(variance) / turns
            scale = max(
                np.linalg.norm(values), _FLOOR * np.ptp(np.append(starts[name], ends[name]))
            )
            converged = bool(np.linalg.norm(stderr) <= effort.tolerance * scale or scale == 0)
            if converged or 4 * turns >= effort.max_walks:
                base = float(starts[name].mean())
                done[name] = Estimate(values, stderr, base, ends[name], 4 * turns, converged)
                del tallies[name]
    return done


def enumerate_all(
    game: Game, case: Case, measure: Measure, names: Sequence[str]
) -> dict[str, Estimate]:
    """Shapley's formula, over all 2^M coalitions."""
    size, players = game.starts.shape[1], len(case.cells)
    members = (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)
    worth = np.empty((len(names), len(members)))
    for part in blocks(len(members), 2**17 // size):
        turns = np.tile(np.arange(size), part.stop - part.start)
        sums = game.coalitions(case, turns, np.repeat(members[part], size, axis=0))
        worth[:, part] = np.reshape(measure(sums, names), (len(names), -1, size)).mean(axis=2)
    ends = np.ravel(measure(case.sums, names))
    worth[:, 0] = [start.mean() for start in measure(game.starts, names)]

    weights = np.array([1 / (players * comb(players - 1, others)) for others in range(players)])
    pairs = [np.flatnonzero(~members[:, player]) for player in range(players)]
    found = {}
    for name, each, end in zip(names, worth, ends, strict=True):
        values = np.array(
            [
                np.sum(
                    (each[without + 2**player] - each[without]) * weights[np.bitwise_count(without)]
                )
                for player, without in enumerate(pairs)
            ]
        )
        # A black box's last bit may vary with the batch, and a p-value turns that into a step.
        if not np.isclose(each[-1], end, rtol=1e-12, atol=0):
            values += (end - each[-1]) / players
        found[name] = Estimate(values, np.zeros(players), each[0], end, 0, True)
    return found
