"""The guarantee, by simulation: over random splits, each class is covered often enough."""

import numpy as np
import pytest
import simulated
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from shortlist import ConformalClassifier


def coverage_by_class(clf, X, y):
    sets = clf.predict_set(X, coverage=0.9)
    return [
        sets[y == label, at].mean() for at, label in enumerate(clf.classes_) if (y == label).any()
    ]


def mean_and_error(runs):
    return np.mean(runs, axis=0), np.std(runs, axis=0) / np.sqrt(len(runs))


@pytest.mark.filterwarnings("ignore::shortlist.ShortlistWarning")  # Avila has a class of 10 rows
@pytest.mark.parametrize("name", ["adult", "telco_churn", "spambase", "avila"])
def test_real_data_over_repeated_splits(real, name):
    X, y = real.numeric(name)
    runs = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        # A quarter of each class to test on, so that the smallest is always there.
        test = np.zeros(len(y), bool)
        for label in np.unique(y):
            members = random.permutation(np.flatnonzero(y == label))
            test[members[: len(members) // 4]] = True
        forest = RandomForestClassifier(15, min_samples_leaf=3, max_samples=2500, random_state=seed)
        clf = ConformalClassifier(forest, random_state=seed).fit(X[~test], y[~test])
        runs.append(coverage_by_class(clf, X[test], y[test]))
    mean, error = mean_and_error(runs)
    assert np.all(mean >= 0.9 - 3 * error), mean
    # Not by sets that hold everything.
    assert np.all(mean[np.unique(y, return_counts=True)[1] > 500] < 0.93), mean


def test_rare_positives_need_their_own_calibration():
    runs = {True: [], False: []}
    for seed in range(40):
        random = np.random.default_rng(seed)
        y = (random.random(6000) < 0.05).astype(int)
        X = random.normal(size=(6000, 3)) + 0.3 * y[:, None]
        for conditional, found in runs.items():
            clf = ConformalClassifier(LogisticRegression(), class_conditional=conditional)
            found.append(coverage_by_class(clf.fit(X[:3000], y[:3000]), X[3000:], y[3000:]))
    mean, error = mean_and_error(runs[True])
    assert np.all(mean >= 0.9 - 3 * error)
    pooled = np.mean(runs[False], axis=0)
    assert pooled @ [0.95, 0.05] > 0.89
    assert pooled[1] < 0.2


@pytest.mark.filterwarnings("ignore::shortlist.ShortlistWarning")
def test_a_small_calibration_set_covers_exactly():
    """With 19 rows a class, coverage is 18/20. One rank off would give 85% or 95%."""
    X, y = simulated.numbers(6000)
    X += np.random.default_rng(0).normal(0, 0.01, X.shape)
    model = LogisticRegression().fit(X[:500], y[:500])
    X, y, random = X[500:], y[500:], np.random.default_rng(1)
    runs = []
    for _ in range(300):
        held = np.concatenate([random.choice(np.flatnonzero(y == c), 19, False) for c in (0, 1)])
        runs.append(coverage_by_class(ConformalClassifier(model).calibrate(X[held], y[held]), X, y))
    np.testing.assert_allclose(np.mean(runs, axis=0), 0.9, atol=0.012)


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), RandomForestClassifier(5)])
def test_ties_and_certain_probabilities(model):
    """A full tree fits its training rows exactly, so calibrating on those would fail here."""
    runs = []
    for seed in range(20):
        X, y = simulated.numbers(1500, classes=3, seed=seed)
        clf = ConformalClassifier(model.set_params(random_state=seed)).fit(X[:1000], y[:1000])
        runs.append(coverage_by_class(clf, X[1000:], y[1000:]))
    mean, error = mean_and_error(runs)
    assert np.all(mean >= 0.9 - 3 * error)
