"""The other explainers. Each builds a function from rows to values."""

import io
import multiprocessing
import os
import sys
import time
import warnings

import numpy as np
import pandas as pd
import shap
import shapiq
import xgboost
from woodelf import WoodelfExplainer

CORES = os.cpu_count()


def xgboost_own(model, _, kind="pred_contribs"):
    return lambda rows: model.get_booster().predict(xgboost.DMatrix(rows), **{kind: True})


def xgboost_pairs(model, _):
    return xgboost_own(model, None, "pred_interactions")


def lightgbm_own(model, _):
    return lambda rows: model.predict(rows, pred_contrib=True)


def shap_trees(model, background):
    masker = None if background is None else shap.maskers.Independent(background, len(background))
    explainer = shap.TreeExplainer(model, masker)
    return lambda rows: explainer.shap_values(rows, check_additivity=False)


def shapiq_trees(model, _):
    explainer = shapiq.TreeExplainer(model, index="SV", max_order=1, class_index=1)
    return lambda rows: explainer.explain_X(rows)


def woodelf(model, background):
    names = [f"f{at}" for at in range(background.shape[1])]
    explainer = WoodelfExplainer(model, pd.DataFrame(background, columns=names))
    return lambda rows: explainer.shap_values(pd.DataFrame(rows, columns=names), verbose=False)


def _time_in_worker(build, model, background, rows, warm, barrier, results):
    warnings.simplefilter("ignore")
    sys.stderr = io.StringIO()  # shap's progress bar
    try:
        explain = build(model, background)
        if warm:
            explain(rows[:1])
        barrier.wait()
        start = time.perf_counter()
        explain(rows)
        results.put(time.perf_counter() - start)
    except Exception as error:
        barrier.abort()
        results.put(f"fails ({type(error).__name__})")


def on_every_core(build, model, background, rows, limit, warm=True):
    """For a peer with one thread: seconds with the rows shared among processes, or why not.

    Starting the processes and building the explainer are not counted.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    barrier, results = context.Barrier(CORES), context.Queue()
    workers = [
        context.Process(
            target=_time_in_worker, args=(build, model, background, share, warm, barrier, results)
        )
        for share in np.array_split(rows, CORES)
    ]
    for worker in workers:
        worker.start()
    deadline = time.perf_counter() + limit
    for worker in workers:
        worker.join(max(deadline - time.perf_counter(), 0))
    late = any(worker.is_alive() for worker in workers)
    for worker in workers:
        worker.kill()
    if late or any(worker.exitcode for worker in workers):
        return "slower, stopped" if late else "fails (killed)"
    found = [results.get() for _ in workers]
    return next((each for each in found if isinstance(each, str)), None) or max(found)
