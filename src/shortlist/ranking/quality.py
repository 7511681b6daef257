"""How well an ordering puts hits first."""

import numpy as np
from scipy.stats import rankdata

from shortlist.compiled import Array


def auc(scores: Array, hits: Array) -> float:
    """The chance that a hit outranks another case, ties counting half; 0.5 without both kinds."""
    found, others = int(hits.sum()), int((~hits).sum())
    if not (found and others):
        return 0.5
    return float((rankdata(scores)[hits].mean() - (found + 1) / 2) / others)


def auc_margin(scores: Array, hits: Array, rival: Array | None = None) -> float:
    """Half the width of a 95% interval for the AUC, or for its lead over a rival's (DeLong)."""
    variance = 0.0
    for side in (hits, ~hits):
        if side.sum() < 2:
            return 0.5
        places = _placements(scores, side) - (0 if rival is None else _placements(rival, side))
        variance += places.var(ddof=1) / side.sum()
    return float(1.96 * np.sqrt(variance))


def hits_in_top(scores: Array, hits: Array, top: int) -> float:
    """Cases tied at the cut-off count for their share, so the file's order has no say."""
    cut = np.sort(scores)[-top]
    above = scores > cut
    return float(hits[above].sum() + (top - above.sum()) * hits[scores == cut].mean())


def _placements(scores: Array, side: Array) -> Array:
    """For each case on one side, the share of the other side that it outranks."""
    return np.asarray((rankdata(scores)[side] - rankdata(scores[side])) / max((~side).sum(), 1))
