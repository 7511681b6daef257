"""p-values from ready probabilities, beside crepes."""

import crepes
import crepes.extras
import numpy as np

from benchmarks.timing import against, heading, row, timed
from shortlist.conformal.calibration import Calibration

ROWS = 100_000
TARGET = 50


def measure(classes, calibration_rows):
    """Both go from simulated probabilities to class-conditional p-values of the margin score."""
    random = np.random.default_rng(0)
    held, new = (random.dirichlet(np.ones(classes), rows) for rows in (calibration_rows, ROWS))
    labels = random.integers(classes, size=calibration_rows)

    calibration = Calibration(held.T.copy(), labels, "margin", class_conditional=True)
    calibration.p_values(held.T.copy())
    our_time, ours = timed(lambda: calibration.p_values(new.T.copy()), repeats=7)

    scores = crepes.extras.margin(held, np.arange(classes), labels)
    peer = crepes.ConformalClassifier().fit(scores, bins=labels)
    new_scores = crepes.extras.margin(new)  # not timed, though ours is

    def theirs():
        return np.transpose(
            [
                peer.predict_p(new_scores[:, label], np.full(ROWS, label), smoothing=False)
                for label in range(classes)
            ]
        )

    their_time, expected = timed(theirs, repeats=3)
    np.testing.assert_array_equal(ours, expected)
    return our_time, their_time


def run():
    heading(
        f"p-values for {ROWS:,} rows",
        *("classes", "calibration rows", "Shortlist", "crepes", "ratio", "target"),
    )
    for classes, calibration_rows in ((2, 1000), (2, 10_000), (12, 4000)):
        ours, theirs = measure(classes, calibration_rows)
        row(
            *(classes, f"{calibration_rows:,}", f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:,.0f} ms"),
            *(f"{theirs / ours:,.0f}×", against(f"{TARGET}×", theirs / ours >= TARGET)),
        )
