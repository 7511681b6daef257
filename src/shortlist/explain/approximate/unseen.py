"""Tell rows that a student was taught on from new ones that merely repeat them."""

import numpy as np
import scipy

from shortlist.compiled import Array
from shortlist.errors import ShortlistError
from shortlist.models.fingerprints import fingerprints, row_seeds
from shortlist.rows import Rows

_BEYOND_CHANCE = 1e-6


def row_prints(rows: Rows) -> Array:
    return row_seeds(np.uint64(0), fingerprints(rows))


def check_unseen(taught: Array, rows: Rows) -> None:
    """Real tables repeat rows, so new ones may be among the taught as often as those are twins.

    Leaving all such rows out instead would calibrate on harder rows than those to come.
    """
    seen = int(np.isin(row_prints(rows), taught).sum())
    _, counts = np.unique(taught, return_counts=True)
    twins = int(counts[counts > 1].sum())
    # Twins come in pairs, so they count for half as much evidence.
    table = [[seen, len(rows) - seen], [(twins + 1) // 2, (len(taught) - twins) // 2]]
    if scipy.stats.fisher_exact(table, "greater").pvalue < _BEYOND_CHANCE:
        raise ShortlistError(
            f"{seen:,} of these {len(rows):,} rows were given to fit, which would make the "
            "intervals too narrow; calibrate on other rows."
        )
