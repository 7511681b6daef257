"""Exact Shapley values of tree models, beside the fastest peer for each job."""

import copy
import os
from collections import defaultdict
from functools import partial
from statistics import geometric_mean

import numpy as np
import shap
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

from benchmarks import data, peers
from benchmarks.timing import against, heading, row, timed
from shortlist import Explainer

# The kernels were tuned on the first two.
SETS = os.environ.get("SETS", "adult spambase clinvar avila fleet").split()
ROWS = 10_000
PEER_SECONDS = 3  # a peer whose cost is per row gets about this long, and its time is scaled up
WOODELF_TREES = 4
FEW = (1, 10, 100)


def prepare(name):
    """Three fitted models, 10,000 rows to explain and 10,000 for backgrounds."""
    X, y = data.numeric(name)
    y = np.unique(y, return_inverse=True)[1]
    train, _, labels, _ = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    models = {
        "XGBoost": XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.1),
        # Without a floor on a leaf's weight, LightGBM diverges on Avila's tiny classes.
        "LightGBM": LGBMClassifier(n_estimators=300, num_leaves=31, min_child_weight=1, verbose=-1),
        "forest": RandomForestClassifier(100, n_jobs=-1, random_state=0),
    }
    random = np.random.default_rng(0)
    # A small set's repeated rows are moved a little, so that neither side gains by repeats.
    rows, background = (X[random.choice(len(X), ROWS, len(X) < ROWS)] for _ in range(2))
    if len(X) < ROWS:
        rows, background = (
            each * random.normal(1, 0.05, each.shape) for each in (rows, background)
        )
    return {key: model.fit(train, labels) for key, model in models.items()}, rows, background


def ours(explainer, method, labels):
    return lambda rows: [getattr(explainer, method)(rows, label) for label in labels]


def classes_of(model, peer):
    """Those that a peer explains: woodelf only the first, shapiq one, and the others all."""
    if len(model.classes_) == 2 or peer == "shapiq":
        return [1]
    return [0] if peer == "woodelf" else model.classes_


def per_row(measure, rows):
    """Seconds for all rows, from as many as fit in PEER_SECONDS; and on what, if not all."""
    count = 2 * peers.CORES
    while True:
        seconds = measure(rows[:count])
        if isinstance(seconds, str):
            return seconds, ""
        if count == len(rows) or seconds > PEER_SECONDS / 3:
            return seconds * len(rows) / count, f"{count:,} rows" if count < len(rows) else ""
        count = int(min(len(rows), count * min(PEER_SECONDS / seconds, 30)))


def peer_times(builders, model, background, rows):
    """By peer: seconds or a reason, and the part that it was timed on."""
    found = {}
    for name, build in builders.items():
        if name in ("XGBoost", "LightGBM"):
            explain = build(model, background)
            found[name] = per_row(
                lambda some, explain=explain: best_of(lambda: explain(some), 0), rows
            )
        elif name == "woodelf":
            # Its cost is mostly per leaf, so it gets every row; and of a forest, only some trees.
            part, scale = model, 1
            if isinstance(model, RandomForestClassifier):
                part, scale = copy.copy(model), len(model.estimators_) / WOODELF_TREES
                part.estimators_, part.n_estimators = (
                    model.estimators_[:WOODELF_TREES],
                    WOODELF_TREES,
                )
            # It is stopped only once it has lost to shap.
            limit = found["shap"][0] / scale + 10
            seconds = peers.on_every_core(build, part, background, rows, limit, warm=False)
            seconds = seconds if isinstance(seconds, str) else seconds * scale
            found[name] = seconds, f"{WOODELF_TREES} trees" if scale > 1 else ""
        else:
            found[name] = per_row(
                lambda some, build=build: peers.on_every_core(build, model, background, some, 300),
                rows,
            )
    return found


def jobs(models, background):
    """Title, target, model, background, our method, rows, and the peers."""
    xgb, lgb, forest = models.values()
    yield "XGBoost, path-dependent", 25, xgb, None, "explain", ROWS, {"XGBoost": peers.xgboost_own}
    yield (
        "LightGBM, path-dependent",
        25,
        lgb,
        None,
        "explain",
        ROWS,
        {"LightGBM": peers.lightgbm_own},
    )
    both = {"shap": peers.shap_trees, "shapiq": peers.shapiq_trees}
    yield "forest, path-dependent", 25, forest, None, "explain", ROWS, both
    both = {"shap": peers.shap_trees, "woodelf": peers.woodelf}
    for name, size in [(name, size) for name in models for size in (100, ROWS)][:-1]:
        yield (
            f"{name}, background of {size:,}",
            10,
            models[name],
            background[:size],
            "explain",
            ROWS,
            both,
        )
    yield (
        "XGBoost, interactions",
        10,
        xgb,
        None,
        "interactions",
        1000,
        {"XGBoost": peers.xgboost_pairs},
    )


def best_of(work, seconds=0.3):
    """The least time over a few runs, after one to warm up."""
    first, _ = timed(work)
    return (
        min(timed(work)[0] for _ in range(int(np.clip(seconds / first, 2, 20))))
        if first < 2
        else first
    )


def few_rows(explainer, method, builders, model, background, rows):
    """Against the fastest peer, built and warm. One with a single thread is credited with more."""
    ratios = []
    for name, build in builders.items():
        if name == "woodelf":  # its time hardly falls with the rows
            continue
        peer, explain = build(model, background), ours(explainer, method, classes_of(model, name))
        threaded = name in ("XGBoost", "LightGBM")
        ratios.append([])
        for count in FEW:
            some = rows[: count if threaded else min(count, 4)]
            theirs = best_of(partial(peer, some)) * count / len(some)
            theirs /= 1 if threaded else min(count, peers.CORES)
            ratios[-1].append(theirs / best_of(partial(explain, rows[:count])))
    return np.min(ratios, axis=0)


def check(model, rows):
    """The values are the peer's, so the race is over the same result."""
    found = Explainer(model, output="raw").explain(rows[:3], 1).values
    theirs = shap.TreeExplainer(model).shap_values(rows[:3], check_additivity=False)
    np.testing.assert_allclose(found, theirs[..., 1] if theirs.ndim == 3 else theirs, atol=1e-4)


def run():
    ratios, few, building, targets = defaultdict(list), defaultdict(list), defaultdict(list), {}
    heading("Exact values, set by set", "data", "work", "Shortlist", "peers", "ratio")
    for name in SETS:
        models, rows, background = prepare(name)
        for key, model in models.items():
            check(model, rows)
            times = [
                best_of(lambda kind=kind, model=model: kind(model))
                for kind in (Explainer, shap.TreeExplainer)
            ]
            building[key].append(times)
        for title, targets[title], model, against_rows, method, count, builders in jobs(
            models, background
        ):
            theirs = peer_times(builders, model, against_rows, rows[:count])
            finished = {
                peer: time for peer, (time, _) in theirs.items() if not isinstance(time, str)
            }
            fastest = min(finished, key=finished.get)
            explainer = Explainer(model, against_rows, "raw")
            explain = ours(explainer, method, classes_of(model, fastest))
            explain(rows[:100])
            seconds = best_of(partial(explain, rows[:count]))
            ratios[title].append(finished[fastest] / seconds)
            words = [
                f"{peer} {time}"
                if isinstance(time, str)
                else f"{peer} {time:,.1f} s" + (f" (from {part})" if part else "")
                for peer, (time, part) in theirs.items()
            ]
            row(name, title, f"{seconds:.3g} s", "; ".join(words), f"{ratios[title][-1]:,.0f}×")
            if against_rows is None or len(against_rows) == 100:
                few[title].append(few_rows(explainer, method, builders, model, against_rows, rows))

    heading("Exact values", "work", "geometric mean", "lowest", "target")
    for title, found in ratios.items():
        mean = geometric_mean(found)
        row(
            title,
            f"{mean:,.0f}×",
            f"{min(found):,.0f}×",
            against(f"{targets[title]}×", mean >= targets[title]),
        )
    heading("A few rows", "work", *(f"{count} (lowest)" for count in FEW), "target")
    for title, found in few.items():
        cells = (f"{geometric_mean(each):.1f}× ({min(each):.1f}×)" for each in np.transpose(found))
        row(title, *cells, against("never slower", np.min(found) >= 1))
    heading(
        "Building an explainer", "model", *(f"{name}: ours / shap's" for name in SETS), "target"
    )
    for key, found in building.items():
        cells = (f"{own * 1e3:,.0f} / {theirs * 1e3:,.0f} ms" for own, theirs in found)
        row(key, *cells, against("no longer", all(own <= theirs for own, theirs in found)))
