"""Tables 4.2, 5.1 and A.1 to A.4 of Bakker's thesis (TU Delft, 2020), with its figures in brackets.

Its settings: the margin score, pooled over the classes, a fifth of the training rows to calibrate,
and five-fold cross-validation four times over. It names no model settings, so these are each
library's defaults on columns as they are, with text one-hot. Its ships are private, and the
simulated fleet stands in for them. Its text describes one churn set and its figures another.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from xgboost import XGBClassifier

from benchmarks import data
from benchmarks.timing import heading, row
from shortlist import ConformalClassifier, evaluate
from shortlist.ranking.measures import MEASURES

SETS = {
    "fleet": "ship",
    "churn": "churn",
    "telco_churn": "churn",
    "adult": "adult",
    "spambase": "spambase",
}
MODELS = {
    "knn": KNeighborsClassifier(),
    "rf": RandomForestClassifier(n_jobs=-1, random_state=0),
    "xgb": XGBClassifier(random_state=0),
    "lr": LogisticRegression(),
    # scikit-learn now refuses the collinear columns that it then only warned of.
    "qda": QuadraticDiscriminantAnalysis(reg_param=1e-3),
    "nb": GaussianNB(),
}
TOPS = (5, 10, 25, 50)
PUBLISHED = pd.read_csv(Path(__file__).with_name("thesis_figures.csv"), index_col=[0, 1, 2, 3])


def theirs(table, name, model, what, form):
    value = PUBLISHED["value"].get((table, SETS[name], model, what))
    return "" if value is None else f" ({value:{form}})"


def evaluations():
    for name in SETS:
        X, y = data.numeric(name, one_hot=True)
        y = (y == max(y)).astype(int)  # in each of these the hit sorts last
        for short, model in MODELS.items():
            clf = ConformalClassifier(model, class_conditional=False)
            with warnings.catch_warnings(action="ignore"):  # unscaled, lr does not converge
                yield (name, short), evaluate(clf, X, y, repeats=4, rankers=False)


def report_aucs(found):
    heading("Table 4.2: AUC", "data", "model", "model's", "p-values", "conformal label")
    for (name, model), each in found.items():
        own, gap, label = each.auc().frame()["auc"]
        row(
            *(name, model, f"{own:.3f}{theirs('auc', name, model, 'model', '.3f')}", f"{gap:.3f}"),
            f"{label:.3f}{theirs('auc', name, model, 'conformal', '.3f')}",
        )


def report_correlations(found):
    for model in ("rf", "xgb"):
        heading(f"Tables 5.1 and A.1 to A.3: correlation with error, {model}", "measure", *SETS)
        own = {name: found[name, model].correlations().frame()["correlation"] for name in SETS}
        for at, (key, measure) in enumerate(MEASURES.items()):
            cells = (f"{own[n][at]:.2f}{theirs('correlation', n, model, key, '.2f')}" for n in SETS)
            row(measure.words, *(cell.replace("-", "−") for cell in cells))


def report_precision(found):
    heading(
        "Table A.4: precision@k in %, by probability / by that times 1 − the smaller p-value",
        *("data", "model", *(f"k = {top}" for top in TOPS)),
    )
    significant = 0
    for (name, model), each in found.items():
        trials, cells = each.trials, []
        chance = np.where(
            trials.cases["prediction"], trials.own["probability"], 1 - trials.own["probability"]
        )
        trials.orderings["product"] = chance * (1 - trials.p_values.min(axis=1))
        for top in TOPS:
            ours = (each.lists.precision(key, top).mean for key in ("probability", "product"))
            keys = [
                ("precision", SETS[name], model, f"{key}@{top}")
                for key in ("probability", "product")
            ]
            cell = " / ".join(f"{100 * value:.0f}" for value in ours)
            if keys[0] in PUBLISHED.index:
                cell += (
                    f" ({' / '.join(f'{100 * value:.0f}' for value in PUBLISHED['value'][keys])})"
                )
            cells.append(cell)
            significant += each.lists.precision("product", top, less="probability").p_value < 0.05
        row(name, model, *cells)
    print(f"\nDifferences with p < 0.05: {significant} of {len(found) * len(TOPS)}.")


def run():
    found = dict(evaluations())
    report_aucs(found)
    report_correlations(found)
    report_precision(found)
