import crepes
import crepes.extras
import naive
import numpy as np
import pytest
import simulated
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from shortlist import ConformalClassifier
from shortlist.conformal.p_values import ScoreTable
from shortlist.conformal.scores import margin


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "draw",
    [
        lambda random, n: random.random(n),
        lambda random, n: random.integers(0, 6, n) / 5,
        lambda random, n: 10.0 ** random.uniform(-320, 0, n),
        lambda random, n: 1 - 10.0 ** random.uniform(-17, -10, n),
        lambda random, n: np.full(n, 0.5),
    ],
    ids=["uniform", "ties", "near zero", "near one", "constant"],
)
def test_lookup_equals_counting(draw, seed):
    random = np.random.default_rng(seed)
    held = draw(random, [0, 1, 2, 40, 900][seed])
    beside = [np.nextafter(held, 2), np.nextafter(held, -1)]
    scores = np.concatenate([held, *beside, draw(random, 50), [-1.0, 0.0, 1.0, 7.0]])
    np.testing.assert_array_equal(ScoreTable(held).p_values(scores), naive.p_values(held, scores))


def test_margin_is_the_formula():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(4), 50)
    for label in range(4):
        rival = np.delete(probabilities, label, axis=1).max(axis=1)
        expected = 0.5 - (probabilities[:, label] - rival) / 2
        np.testing.assert_array_equal(margin(probabilities.T.copy(), label), expected)


@pytest.mark.parametrize(
    "model", [RandomForestClassifier(30, random_state=0), KNeighborsClassifier(8)]
)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("class_conditional", [True, False])
@pytest.mark.parametrize("score", ["margin", "inverse_probability"])
def test_equal_to_crepes_unsmoothed(model, classes, class_conditional, score):
    X, y = simulated.numbers(900, classes=classes)
    model.fit(X[:400], y[:400])
    ours = ConformalClassifier(model, nonconformity=score, class_conditional=class_conditional)
    ours.calibrate(X[400:700], y[400:700])

    # crepes leaves out the constant and the factor, which would round ties differently.
    def their_margin(*arguments):
        return 0.5 + crepes.extras.margin(*arguments) / 2

    theirs = crepes.WrapClassifier(model).calibrate(
        X[400:700],
        y[400:700],
        nc=their_margin if score == "margin" else crepes.extras.hinge,
        class_cond=class_conditional,
    )
    np.testing.assert_array_equal(
        ours.p_values(X[700:]), theirs.predict_p(X[700:], smoothing=False)
    )
