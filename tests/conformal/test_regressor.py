import numpy as np
import pandas as pd
import polars as pl
import pytest
import simulated
from crepes import ConformalRegressor as Crepes
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from shortlist import ConformalRegressor, ShortlistError, ShortlistWarning


class Zero:
    def predict(self, X):
        return np.zeros(len(X))


def noisy(rows, seed, targets=1):
    """The noise grows with the first column, and each target has units of its own."""
    random = np.random.default_rng(seed)
    X = random.uniform(0, 1, (rows, 3))
    y = (X[:, 1:2] + random.normal(size=(rows, targets)) * X[:, :1]) * 100.0 ** np.arange(targets)
    return X, y[:, 0] if targets == 1 else y


def holds(ends, y):
    return (ends[..., 0] <= y) & (y <= ends[..., 1])


@parametrize_with_checks([ConformalRegressor(Ridge())])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_nineteen_rows_give_the_largest_error_and_eighteen_none():
    X, y = np.zeros((19, 1)), np.arange(1.0, 20)
    ends = ConformalRegressor(Zero()).calibrate(X, y).predict_interval(X[:1], 0.95)
    np.testing.assert_allclose(ends, [[-19, 19]])
    with pytest.warns(ShortlistWarning, match="needs 19 calibration rows, not 18"):
        ends = ConformalRegressor(Zero()).calibrate(X[1:], y[1:]).predict_interval(X[:1], 0.95)
    assert ends.tolist() == [[-np.inf, np.inf]]


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.9, 0.95])
@pytest.mark.parametrize("rows", [20, 39, 100])
def test_leaving_each_row_out_covers_exactly_as_many_as_it_must(coverage, rows):
    X, y = np.zeros((rows, 1)), np.random.default_rng(0).normal(size=rows)
    covered = sum(
        holds(
            ConformalRegressor(Zero())
            .calibrate(X[1:], np.delete(y, at))
            .predict_interval(X[:1], coverage),
            y[at],
        )[0]
        for at in range(rows)
    )
    assert covered == np.ceil(round(coverage * rows, 9))


def test_agrees_with_crepes():
    (X, y), (new, _) = noisy(250, 0), noisy(30, 1)
    model = LinearRegression().fit(*noisy(100, 2))
    ours = ConformalRegressor(model, difficulty=lambda X: X[:, 0] + 0.1).calibrate(X, y)
    theirs = Crepes().fit(y - model.predict(X), sigmas=X[:, 0] + 0.1)
    expected = theirs.predict_int(model.predict(new), sigmas=new[:, 0] + 0.1, confidence=0.9)
    np.testing.assert_allclose(ours.predict_interval(new), expected, 0, 1e-6)


@pytest.mark.parametrize("difficulty", ["none", "neighbours", "learned"])
@pytest.mark.parametrize("fits", [True, False])
def test_coverage_for_each_target_and_for_all(difficulty, fits):
    """One neighbour has no error on its training rows, so calibrating on those would show."""
    each, together = [], []
    for seed in range(12):
        (X, y), (new, truth) = noisy(500, seed, 3), noisy(300, 99 + seed, 3)
        model = KNeighborsRegressor(1)
        if fits:
            found = ConformalRegressor(model, difficulty=difficulty).fit(X, y)
        else:
            found = ConformalRegressor(model.fit(X[:300], y[:300]), difficulty=difficulty)
            found.calibrate(X[300:], y[300:])
        each.append(holds(found.predict_interval(new), truth).mean(axis=0))
        together.append(holds(found.predict_interval(new, joint=True), truth).all(axis=1).mean())
    np.testing.assert_allclose(np.mean(each, axis=0), 0.905, 0, 0.035)
    assert np.mean(together) == pytest.approx(0.905, abs=0.035)


def test_a_learned_difficulty_follows_the_noise():
    (X, y), (new, truth) = noisy(8000, 0), noisy(4000, 1)
    hard = new[:, 0] > 0.8
    plain, learned = (
        ConformalRegressor(Ridge(), difficulty=each).fit(X, y).predict_interval(new)
        for each in ("none", "learned")
    )
    assert holds(plain, truth)[hard].mean() < 0.8 < 0.85 < holds(learned, truth)[hard].mean()
    assert np.ptp(learned, axis=1).mean() < np.ptp(plain, axis=1).mean()


def test_a_difficulty_of_zero_is_no_division_by_zero():
    X, y = noisy(300, 0)
    found = ConformalRegressor(Ridge(), difficulty=lambda X: X[:, 0].round()).fit(X, y)
    assert np.isfinite(found.predict_interval(X)).all()


@pytest.mark.parametrize("difficulty", ["neighbours", "learned"])
def test_frames_with_text_and_gaps_align_by_name(difficulty):
    X, _ = simulated.mixed()
    steps = make_column_transformer((OrdinalEncoder(), ["port", "kind"]), remainder="passthrough")
    model = make_pipeline(steps, HistGradientBoostingRegressor(max_iter=10))
    found = ConformalRegressor(model, difficulty=difficulty).fit(X, X.age + X.visits)
    expected = found.predict_interval(X)
    np.testing.assert_array_equal(found.predict_interval(pl.from_pandas(X.iloc[:, ::-1])), expected)
    np.testing.assert_allclose(expected.mean(axis=1), found.predict(X))
    assert found.predict_interval(X[:0]).shape == (0, 2)


def test_bad_input_names_its_cause():
    X, y = noisy(50, 0)
    with pytest.raises(NotFittedError, match="call fit"):
        ConformalRegressor(Ridge()).predict_interval(X)
    for work, cause in [
        (lambda: ConformalRegressor(Ridge()).fit(X, np.append(y[1:], np.nan)), "NaN"),
        (lambda: ConformalRegressor(Ridge()).fit(X, pd.Series(["a"] * 50)), "finite number"),
        (lambda: ConformalRegressor(Ridge()).fit(X, y[1:]), "50 rows and y has 49"),
        (lambda: ConformalRegressor(Ridge(), difficulty="hard").fit(X, y), "'neighbours'"),
        (lambda: ConformalRegressor(Ridge(), difficulty=lambda X: -X[:, 0]).fit(X, y), "zero"),
        (lambda: ConformalRegressor(Zero()).calibrate(X, X), "1 target and y has 3"),
        (lambda: ConformalRegressor(Ridge()).fit(X, y).predict_interval(X, 90), "between 0 and 1"),
    ]:
        with pytest.raises(ShortlistError, match=cause):
            work()
