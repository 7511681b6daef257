import numpy as np
import pytest
import simulated
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from shortlist import ConformalClassifier, ShortlistError, rank
from shortlist.ranking.hit_rate import HeldOut
from shortlist.ranking.quality import auc, auc_margin, hits_in_top


def held_out(scores, hits):
    return HeldOut(np.array([1 - scores, scores]), hits * 1, 1)


FORMULAS = {
    "probability": "p",
    "confidence": "conf",
    "credibility": "cred",
    "probability_x_confidence": "p * conf",
    "probability_x_credibility": "p * cred",
    "product": "p * conf * cred",
    "probability_x_sum": "p * (conf + cred)",
    "probability_x_squared_sum": "p * (conf**2 + cred)",
    "gap": "cred - (1 - conf)",
    "probability_x_gap": "p * (cred - (1 - conf))",
}


@pytest.mark.parametrize("by", FORMULAS)
def test_best_first_with_ties_by_probability_then_row(by):
    X, y = simulated.numbers(1200, classes=3)
    clf = ConformalClassifier(RandomForestClassifier(8, random_state=0)).fit(X[600:], y[600:])
    X = X[:600]
    cases = clf.assess(X, 2)
    key = cases.set_axis(["", "_", "p", "conf", "cred"], axis=1).eval(FORMULAS[by])
    expected = sorted(range(600), key=lambda row: (-key[row], -cases.probability[row], row))
    ranked = rank(clf, X, label=2, top=200, by=by)
    assert ranked.row.tolist() == expected[:200]
    assert ranked["rank"].tolist() == list(range(1, 201))
    np.testing.assert_array_equal(ranked.confidence, cases.confidence[ranked.row])


def test_pass_and_fail_are_never_guessed():
    X, y = simulated.numbers()
    outcomes = np.array(["Pass", "Fail"])[y]
    clf = ConformalClassifier(RandomForestClassifier(10, random_state=0))
    with pytest.raises(ShortlistError, match="Which of 'Fail' and 'Pass'"):
        rank(clf.fit(X, outcomes), X)
    top = rank(clf.set_params(positive="Fail").fit(X, outcomes), X, top=30)
    assert (outcomes[top.row] == "Fail").mean() > 0.9
    for bad, cause in [({"top": 0}, "at least 1"), ({"by": "risk"}, "'credibility'")]:
        with pytest.raises(ShortlistError, match=cause):
            rank(clf, X, **bad)


def test_the_hit_rate_counts_the_nearest_hundred_and_their_ties():
    scores = np.arange(1000) / 1000
    hits, alike = held_out(scores, scores >= 0.52).alike(np.array([0.0, 0.5, 2.0]))
    assert (hits.tolist(), alike.tolist()) == ([0, 30, 100], [100, 100, 100])
    hits, alike = held_out((scores >= 0.7) * 1.0, scores >= 0.9).alike(np.array([1.0]))
    assert (hits[0], alike[0]) == (100, 300)


@pytest.mark.parametrize(
    ("held", "cases", "top"),
    [(3000, 1500, 100), (400, 3000, 600), (150, 150, 20), (1000, 10_000, 100)],
)
def test_the_range_of_hits_holds_nine_times_in_ten(held, cases, top):
    """The scores overstate the risk twofold, as a forest's can; only outcomes may be trusted."""
    random = np.random.default_rng(0)
    inside = []
    for _ in range(400):
        scores = random.beta(2, 5, held + cases)
        hits = random.random(held + cases) < scores / 2
        listed = held + np.argsort(-scores[held:])[:top]
        expected = held_out(scores[:held], hits[:held]).expect(scores[listed])
        inside.append(expected.low <= hits[listed].sum() <= expected.high)
    assert 0.88 < np.mean(inside) < 0.98


def test_auc_and_its_interval():
    random = np.random.default_rng(0)
    hits = np.arange(400) < 100
    runs = [(random.normal(size=400) + hits).round(1) for _ in range(300)]
    assert auc(runs[0], hits) == pytest.approx(roc_auc_score(hits, runs[0]))
    spread = 1.96 * np.std([auc(scores, hits) for scores in runs])
    assert auc_margin(runs[0], hits) == pytest.approx(spread, rel=0.15)
    assert auc_margin(runs[0], hits, runs[1]) == pytest.approx(spread * 2**0.5, rel=0.15)
    assert auc_margin(runs[0], hits, runs[0]) == 0
    assert hits_in_top(np.zeros(400), hits, 40) == 10
