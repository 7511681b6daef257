"""Choose a route for a model, and explain rows along it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.compiled import Array, blocks, in_threads
from shortlist.conformal.classifier import ConformalClassifier
from shortlist.errors import ShortlistError, check_choice, counted, warn
from shortlist.explain.estimate import (
    MOST_EXACT_PLAYERS,
    Effort,
    Estimate,
    enumerate_all,
    sample,
)
from shortlist.explain.explanation import Explanation
from shortlist.explain.games import BlackBoxGame, Case, Game, game_for
from shortlist.explain.kernels.orders import row_seeds
from shortlist.labels import evident_positive, position_of
from shortlist.models.predictor import Predictor
from shortlist.rows import Layout, Rows, take

OUTPUTS = ("raw", "probability", "confidence", "credibility")
MOST_FEATURES = 60_000
_BATCH_ROWS = 512


class Explainer:
    """Shapley values of a model's output against background rows, one per column of the table.

    Parameters
    ----------
    model : ConformalClassifier, fitted model, or function from rows to numbers
    background : rows to compare with, all of which are used
        A ConformalClassifier brings 100 of its calibration rows.
    output : "raw", "probability", "confidence" or "credibility"
        By default probability for a classifier and raw otherwise. Raw is a forest's probability,
        a booster's or linear model's margin, or a regressor's prediction.
    tolerance : float
        Sample until ‖stderr‖ ≤ tolerance × ‖values‖ for the row. 0 asks for exact values, which
        takes 16 features at most.
    max_walks : int
        Stop there for any one row, with a warning.
    random_state : int or None
        With a row's own values, this fixes its result, whatever batch it comes in.

    Attributes
    ----------
    route : how the values are computed
    why_black_box : the reason, if the model itself has to be called

    Examples
    --------
    >>> background = np.zeros((1, 3))
    >>> Explainer(lambda X: X[:, 0] * X[:, 1], background).explain([[2, 3, 4]]).values
    array([[3., 3., 0.]])
    """

    def __init__(
        self,
        model: Any,
        background: Any = None,
        output: str | None = None,
        *,
        tolerance: float = 0.1,
        max_walks: int = 100_000,
        random_state: int | None = 0,
    ) -> None:
        self._conformal = model if isinstance(model, ConformalClassifier) else None
        self._predictor, self.background = _predictor_and_background(model, background)
        # Held here, so that calibrating the classifier again cannot change this explainer.
        self._calibration = model.calibration_ if self._conformal else None
        self._is_classifier = hasattr(self._predictor.model, "classes_")
        has_probability = hasattr(self._predictor.model, "predict_proba")
        self.output = output or ("probability" if has_probability else "raw")
        self._check_output(self.output)
        self.feature_names = self._predictor.layout.feature_names
        self._effort = _checked_effort(tolerance, max_walks, len(self.feature_names))
        self._seed = np.random.SeedSequence(random_state).generate_state(1, np.uint64)[0]
        self._game = self._choose_game()
        self._exact = self._effort.enumerates(len(self.feature_names))
        self.route = "exact" if self._exact else self._game.route
        self.why_black_box = self._predictor.unread

        outputs = len(self._game.link.raw(self._game.starts))
        self._classes = np.asarray(getattr(self._predictor.model, "classes_", range(outputs)))
        self._positive = evident_positive(self._classes)
        if self._conformal and model.positive_ is not None:
            self._positive = position_of(model.positive_, self._classes)

    def explain(
        self, X: Any, label: Any = None, progress: Callable[[int], None] | None = None
    ) -> Explanation:
        """Explain each row of `X`, calling `progress(1)` after each.

        `label` defaults to the positive class and, without one, to each row's prediction.
        """
        return self.explain_together(X, [self.output], label, progress)[self.output]

    def explain_together(
        self,
        X: Any,
        outputs: Sequence[str],
        label: Any = None,
        progress: Callable[[int], None] | None = None,
    ) -> dict[str, Explanation]:
        """Explain several outputs with the same walks. Each equals its separate explanation."""
        for output in outputs:
            self._check_output(output)
            if self._predictor.reading is None and (output == "raw") != (self.output == "raw"):
                raise ShortlistError(
                    "A black box's raw output comes from another call than its probabilities; "
                    f"make an Explainer with output={output!r}."
                )
        if self._conformal and {"confidence", "credibility"} & set(outputs):
            self._conformal.warn_if_pooled()
        rows = _dense(self._predictor.layout.align(X))
        labels = self._labels(rows, label)
        estimates = []
        for estimate in self._estimates(rows, labels, list(dict.fromkeys(outputs))):
            estimates.append(estimate)
            if progress:
                progress(1)
        return {
            output: self._gather([each[output] for each in estimates], rows, labels, output)
            for output in outputs
        }

    def _estimates(
        self, rows: Rows, labels: Array, outputs: list[str]
    ) -> Iterator[dict[str, Estimate]]:
        def estimate(job: tuple[Case, int]) -> dict[str, Estimate]:
            case, label = job
            measure = partial(self._measure, label)
            if self._exact:
                return enumerate_all(self._game, case, measure, outputs)
            seed = row_seeds(self._seed, case.cells[None])[0]
            return sample(self._game, case, measure, outputs, seed, self._effort)

        for batch in blocks(len(rows), _BATCH_ROWS):
            cases = self._game.deal(take(rows, batch))
            jobs = list(zip(cases, labels[batch].tolist(), strict=True))
            yield from in_threads(estimate, jobs) if self._game.threaded else map(estimate, jobs)

    def _measure(self, label: int, sums: Array, outputs: Sequence[str]) -> list[Array]:
        link = self._game.link
        if list(outputs) == ["raw"]:
            return [link.raw(sums)[label]]
        probabilities = link.response(sums)
        found = []
        for output in outputs:
            if output in ("confidence", "credibility"):
                found.append(getattr(self._calibration, output)(probabilities, label))
            else:
                found.append((link.raw(sums) if output == "raw" else probabilities)[label])
        return found

    def _labels(self, rows: Rows, label: Any) -> Array:
        """For each row, the position of the class that stays fixed along its walks."""
        if len(self._classes) == 1 and label is not None:
            raise ShortlistError("This model has one output and no classes; leave label out.")
        if label is not None:
            return np.full(len(rows), position_of(label, self._classes))
        if self._positive is not None or len(self._classes) == 1 or len(rows) == 0:
            return np.full(len(rows), self._positive or 0)
        if self._is_classifier:
            predictions = self._predictor.model.predict(self._predictor.layout.native(rows))
            return np.asarray(pd.Index(self._classes).get_indexer(np.ravel(predictions)))
        return np.asarray(self._call_black_box(rows).argmax(axis=0))

    def _gather(self, found: list[Estimate], rows: Rows, labels: Array, output: str) -> Explanation:
        if unfinished := sum(not each.converged for each in found):
            warn(
                f"{counted(unfinished, 'row')} stopped at max_walks={self._effort.max_walks} short "
                f"of tolerance={self._effort.tolerance}; stderr gives their error."
            )
        shape = (len(found), len(self.feature_names))
        return Explanation(
            values=np.reshape([each.values for each in found], shape),
            stderr=np.reshape([each.stderr for each in found], shape),
            base_values=np.array([each.base for each in found]),
            outputs=np.array([each.output for each in found]),
            feature_names=self.feature_names,
            data=pd.DataFrame(rows).set_axis(self.feature_names, axis=1),
            output=output,
            labels=self._classes[labels] if len(self._classes) > 1 else None,
            route=self.route,
            walks=np.array([each.walks for each in found], int),
        )

    def _choose_game(self) -> Game:
        if self._predictor.reading is None:
            return BlackBoxGame(self._call_black_box, self.background)
        return game_for(self._predictor.reading, self.background)

    def _call_black_box(self, rows: Rows) -> Array:
        model = self._predictor.model
        methods = ["predict_proba", "predict", "__call__"]
        if self.output == "raw":
            methods.insert(0, "decision_function")
        method = next(name for name in methods if hasattr(model, name))
        result = self._predictor.call(getattr(model, method), rows)
        if method == "decision_function" and self._is_classifier and len(result) == 1:
            return np.concatenate([-result, result])
        return result

    def _check_output(self, output: str) -> None:
        check_choice("output", output, OUTPUTS)
        model = self._predictor.model
        if output in ("confidence", "credibility") and not self._conformal:
            raise ShortlistError(
                f"Only a calibrated model has {output}; pass "
                "ConformalClassifier(model).calibrate(X, y)."
            )
        if output == "probability" and not (hasattr(model, "predict_proba") or callable(model)):
            raise ShortlistError(f"{type(model).__name__} has no probabilities; use output='raw'.")


def _predictor_and_background(model: Any, background: Any) -> tuple[Predictor, Rows]:
    if isinstance(model, ConformalClassifier):
        model.check_calibrated()
        rows = model.background_ if background is None else model.align(background)
        return model.predictor_, _checked_background(rows)
    if not (hasattr(model, "predict") or hasattr(model, "predict_proba") or callable(model)):
        raise ShortlistError(
            f"A {type(model).__name__} cannot be explained; pass a fitted model or a function."
        )
    if background is None:
        raise ShortlistError("Pass background=, some typical rows to compare each case with.")
    layout = Layout.of(background, model)
    rows = _checked_background(layout.align(background))
    return Predictor(model, layout, rows), rows


def _checked_background(rows: Rows) -> Rows:
    if _dense(rows).ndim != 2 or 0 in rows.shape:
        raise ShortlistError(
            f"The background has shape {rows.shape}; pass a table with at least one row."
        )
    return rows.copy()


def _dense(rows: Rows) -> Rows:
    if sparse.issparse(rows):
        raise ShortlistError("Sparse rows cannot be explained; fit and explain on X.toarray().")
    return rows


def _checked_effort(tolerance: float, max_walks: int, features: int) -> Effort:
    if not (isinstance(tolerance, Real) and 0 <= tolerance <= 1):
        raise ShortlistError(f"tolerance is {tolerance!r}; give a share from 0 to 1, such as 0.1.")
    if tolerance == 0 and features > MOST_EXACT_PLAYERS:
        raise ShortlistError(
            f"Exact values take at most {MOST_EXACT_PLAYERS} features, not {features}; "
            "give a tolerance above 0."
        )
    if features > MOST_FEATURES:
        raise ShortlistError(
            f"At most {MOST_FEATURES:,} features can be explained, not {features:,}; select some."
        )
    return Effort(tolerance, max_walks)
