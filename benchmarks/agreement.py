"""What crepes and MAPIE compute too: the same results, and how much sooner.

The models hand back their input, so that only each library's own time counts.
"""

import crepes
import crepes.extras
import numpy as np
from crepes.martingales import SimpleJumper, semi_online_p_values
from mapie.calibration import VennAbersCalibrator
from mapie.classification import SplitConformalClassifier
from mapie.regression import SplitConformalRegressor
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from benchmarks.timing import against, heading, row, timed
from shortlist import ConformalClassifier, ConformalRegressor, DriftMonitor

HELD, NEW, STREAM = 10_000, 100_000, 20_000
TARGET = 2


class Given(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return X[:, : len(self.classes_)]

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


class First(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return X[:, 0]


def classification(classes):
    """Simulated probabilities, with a last column to calibrate by, and labels that follow them."""
    random = np.random.default_rng(0)
    X = random.dirichlet(np.ones(classes), HELD + NEW)
    y = (X.cumsum(axis=1) < random.random((len(X), 1))).sum(axis=1)
    X = np.column_stack([X, random.integers(5, size=len(X))])
    return Given().fit(X, y), X[:HELD], y[:HELD], X[HELD:], y[HELD:]


def of_classifiers(classes):
    model, X, y, new, _ = classification(classes)

    def ours(**settings):
        return ConformalClassifier(
            model, nonconformity="inverse_probability", **settings
        ).calibrate(X, y)

    def wrapped(**settings):
        return crepes.WrapClassifier(model).calibrate(X, y, **settings)

    yield (
        f"p-values by class, {classes} classes",
        "crepes",
        lambda: ours().p_values(new),
        lambda: wrapped(class_cond=True).predict_p(new, smoothing=False),
    )
    yield (
        f"p-values by a column, {classes} classes",
        "crepes",
        lambda: ours(class_conditional=False, category=classes).p_values(new),
        lambda: wrapped(mc=lambda rows: rows[:, -1]).predict_p(new, smoothing=False),
    )
    yield (
        f"sets, {classes} classes",
        "MAPIE",
        lambda: ours(class_conditional=False).predict_set(new),
        lambda: SplitConformalClassifier(model).conformalize(X, y).predict_set(new)[1][:, :, 0],
    )


def of_two_classes():
    model, X, y, new, later = classification(2)
    yield (
        "Venn-Abers intervals",
        "MAPIE",
        lambda: ConformalClassifier(model).calibrate(X, y).probability_interval(new),
        lambda: (
            VennAbersCalibrator(model, cv="prefit")
            .fit(X, y)
            .predict_proba(new, p0_p1_output=True)[1]
        ),
    )
    stream, outcomes = new[:STREAM], later[:STREAM]

    def watched():
        monitor = DriftMonitor(ConformalClassifier(model).calibrate(X[:40], y[:40]))
        return monitor.update(stream[40:], outcomes[40:]).frame()["p_value"].to_numpy()[1000:]

    def theirs():
        rows, labels = np.vstack([X[:40], stream[40:]]), np.append(y[:40], outcomes[40:])
        p_values = semi_online_p_values(crepes.extras.margin(rows[:, :2], model.classes_, labels))
        SimpleJumper().apply(p_values)
        return p_values[1040:]

    yield "online p-values and a martingale", "crepes", watched, theirs


def of_regressors():
    random = np.random.default_rng(0)
    X = random.normal(size=(HELD + NEW, 1))
    (X, new), y = np.split(X, [HELD]), X[:HELD, 0] + random.normal(size=HELD)
    model = First().fit(X, y)

    def ours():
        return ConformalRegressor(model).calibrate(X, y).predict_interval(new)

    yield (
        "intervals",
        "crepes",
        ours,
        lambda: crepes.WrapRegressor(model).calibrate(X, y).predict_int(new, confidence=0.9),
    )
    yield (
        "intervals",
        "MAPIE",
        ours,
        lambda: SplitConformalRegressor(model).conformalize(X, y).predict_interval(new)[1][:, :, 0],
    )


def steady(work):
    """The median of 31 runs, unless one takes over two seconds."""
    first = timed(work)
    return first if first[0] > 2 else timed(work, 31 if first[0] < 0.2 else 3)


def run():
    heading(
        f"Calibrating on {HELD:,} rows and answering for {NEW:,}",
        *("work", "peer", "Shortlist", "peer's", "largest difference", "ratio", "target"),
    )
    for work, peer, *both in (
        *of_classifiers(2),
        *of_classifiers(12),
        *of_two_classes(),
        *of_regressors(),
    ):
        both[0]()  # compiles
        (ours, found), (theirs, expected) = map(steady, both)
        gap = np.abs(np.asarray(found, float) - expected).max()
        row(
            *(work, peer, f"{ours * 1e3:,.2f} ms", f"{theirs * 1e3:,.2f} ms", f"{gap:.0e}"),
            *(f"{theirs / ours:,.1f}×", against(f"{TARGET}×", theirs / ours >= TARGET)),
        )
