"""The inductive conformal classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from shortlist.compiled import Array
from shortlist.conformal.calibration import POOL_BELOW, Calibration
from shortlist.conformal.levels import rows_needed, significance_of
from shortlist.conformal.scores import SCORES
from shortlist.conformal.split import hold_out
from shortlist.errors import ShortlistError, check_choice, counted, listing, warn
from shortlist.labels import evident_positive, has_classes, position_of
from shortlist.models.boosters import adapt
from shortlist.models.predictor import Predictor
from shortlist.rows import Layout, Rows, take

BACKGROUND_ROWS = 100


class ConformalClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Adds p-values, prediction sets, confidence and credibility to a classifier.

    Parameters
    ----------
    model : classifier or Pipeline with `predict_proba`
        `fit` trains a clone of it. `calibrate` alone uses it as it is.
    nonconformity : "margin" or "inverse_probability"
    class_conditional : bool
        Calibrate each class on its own rows, so that rare classes are covered too.
    positive : class label, optional
        The class in question. Inferred only for 0/1, booleans and yes/no.
    calibration_share : float
        How much of the rows `fit` sets aside.
    random_state : int or None
        Seeds that choice, and that of the default background for explanations.

    Attributes
    ----------
    model_ : the fitted model
    classes_ : array of shape (classes,)
    positive_ : the class in question, or None
    background_ : up to 100 calibration rows

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> clf = ConformalClassifier(RandomForestClassifier(random_state=0)).fit(X[5:], y[5:])
    >>> list(clf.assess(X[:5]))
    ['prediction', 'label', 'probability', 'confidence', 'credibility']
    """

    def __init__(
        self,
        model: Any,
        *,
        nonconformity: str = "margin",
        class_conditional: bool = True,
        positive: Any = None,
        calibration_share: float = 0.2,
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.nonconformity = nonconformity
        self.class_conditional = class_conditional
        self.positive = positive
        self.calibration_share = calibration_share
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, time: Any = None) -> Self:
        """Set rows aside, train on the rest, and calibrate on those set aside.

        With `time` they are the latest period. With `groups` alone no group is on both sides.
        """
        self._check_settings(self.model)
        layout = Layout.of(X)
        rows = layout.align(X)
        y = _labels(y, rows)
        classes = np.unique(y)
        if len(classes) < 2:
            raise ShortlistError(
                f"y holds one class only, {listing(classes)}; add rows with another outcome."
            )
        random = np.random.default_rng(self.random_state)
        held = hold_out(y, self.calibration_share, random, groups, time)
        if not held.any():
            raise ShortlistError(f"{len(y)} rows are too few to set any aside; add more rows.")
        if len(unseen := np.setdiff1d(classes, y[~held])):
            raise ShortlistError(
                f"Every row of class {listing(unseen)} falls among those set aside, so the model "
                "cannot learn it; add earlier rows or more groups of it, or merge it with another."
            )
        training = layout.native(take(rows, np.flatnonzero(~held)))
        model = clone(self.model, safe=False)
        model.fit(training, y[~held])
        return self._calibrate(model, layout, take(rows, np.flatnonzero(held)), y[held])

    def calibrate(self, X: Any, y: Any) -> Self:
        """Calibrate on rows that the fitted model has never seen, replacing any earlier ones."""
        model = adapt(getattr(self, "model_", self.model))
        self._check_settings(model)
        if not has_classes(model):
            raise NotFittedError("The model is not fitted; fit it first, or call fit(X, y).")
        layout = self.predictor_.layout if hasattr(self, "model_") else Layout.of(X, model)
        rows = layout.align(X)
        return self._calibrate(model, layout, rows, _labels(y, rows))

    def predict(self, X: Any) -> Any:
        """The wrapped model's own."""
        rows = self.align(X)
        return self.model_.predict(self.predictor_.layout.native(rows))

    def predict_proba(self, X: Any) -> Any:
        """The wrapped model's own."""
        rows = self.align(X)
        return self.model_.predict_proba(self.predictor_.layout.native(rows))

    def p_values(self, X: Any) -> Array:
        """(rows, classes), with columns as `classes_`."""
        rows = self.align(X)
        return self.calibration_.p_values(self.predictor_.probabilities(rows))

    def predict_set(self, X: Any, coverage: float = 0.9) -> Array:
        """Boolean (rows, classes): the true class is in its row's set `coverage` of the time.

        An empty set means typical of no outcome, not low risk.
        """
        significance, needed = significance_of(coverage), rows_needed(coverage)
        p_values = self.p_values(X)
        for label, table in zip(self.classes_, self.calibration_.tables, strict=True):
            if table.count < needed:
                warn(
                    f"Class {listing([label])} is in every set: it has "
                    f"{counted(table.count, 'calibration row')}, and coverage {coverage} "
                    f"needs {needed}."
                )
        return p_values > significance

    def assess(self, X: Any, label: Any = None) -> pd.DataFrame:
        """Each row's prediction, and its probability, confidence and credibility for `label`.

        `label` defaults to the positive class and, without one, to each row's prediction.
        """
        rows = self.align(X)
        label = self.positive_ if label is None else label
        probabilities = self.predictor_.probabilities(rows)
        predictions = self.predictor_.predictions(rows, probabilities)
        if label is None:
            asked = pd.Index(self.classes_).get_indexer(predictions)
        else:
            asked = np.full(len(predictions), position_of(label, self.classes_))
        self.warn_if_pooled()
        measures = np.empty((3, len(asked)))
        for position in pd.unique(asked).tolist():
            part = np.compress(asked == position, probabilities, axis=1)
            measures[:, asked == position] = (
                part[position],
                self.calibration_.confidence(part, position),
                self.calibration_.credibility(part, position),
            )
        columns = dict(zip(("probability", "confidence", "credibility"), measures, strict=True))
        return pd.DataFrame(
            {"prediction": predictions, "label": self.classes_[asked], **columns},
            index=rows.index if isinstance(rows, pd.DataFrame) else None,
        )

    def align(self, X: Any) -> Rows:
        """`X` in the model's columns and order."""
        self.check_calibrated()
        return self.predictor_.layout.align(X, type(self).__name__)

    def check_calibrated(self) -> None:
        if not hasattr(self, "calibration_"):
            raise NotFittedError(
                "This ConformalClassifier is not fitted yet; call fit(X, y), or calibrate(X, y) "
                "if its model is already fitted."
            )

    def warn_if_pooled(self) -> None:
        if pooled := self.calibration_.pooled:
            warn(
                f"With under {POOL_BELOW} calibration rows, class {listing(self.classes_[pooled])} "
                "is compared with all calibration rows in confidence and credibility."
            )

    def adopt(self, predictor: Predictor, probabilities: Array, labels: Array, rows: Rows) -> Self:
        """Take on a calibration: held-out probabilities, class positions and background rows."""
        classes = np.asarray(predictor.model.classes_)
        if self.positive is None:
            positive = evident_positive(classes)
        else:
            positive = position_of(self.positive, classes)
        self.calibration_ = Calibration(
            probabilities, labels, self.nonconformity, self.class_conditional
        )
        self.predictor_ = predictor
        self.model_ = predictor.model
        self.classes_ = classes
        self.positive_ = None if positive is None else classes.tolist()[positive]
        self.background_ = rows
        self.n_features_in_ = predictor.layout.width
        self.__dict__.pop("feature_names_in_", None)
        if names := predictor.layout.text_names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def _calibrate(self, model: Any, layout: Layout, rows: Rows, y: Array) -> Self:
        labels = pd.Index(np.asarray(model.classes_, object)).get_indexer(y.astype(object))
        if (labels < 0).any():
            raise ShortlistError(
                f"y holds {listing(pd.unique(y[labels < 0]))}, which the model does not know; "
                f"use its classes {listing(model.classes_)}, or fit it again."
            )
        if len(model.classes_) < 2:
            raise ShortlistError("The model knows one class only; fit it on two or more.")
        predictor = Predictor(model, layout, rows)
        background = choose_background(rows, self.random_state)
        self.adopt(predictor, predictor.probabilities(rows), labels, background)
        if absent := [c for c, table in enumerate(self.calibration_.tables) if table.count == 0]:
            warn(
                f"No calibration row has class {listing(self.classes_[absent])}, "
                "so it stays in every prediction set."
            )
        return self

    def _check_settings(self, model: Any) -> None:
        check_choice("nonconformity score", self.nonconformity, SCORES)
        if not hasattr(model, "predict_proba"):
            raise ShortlistError(
                f"{type(model).__name__} has no predict_proba; wrap it in scikit-learn's "
                "CalibratedClassifierCV."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.model, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.model).input_tags
        return tags


def choose_background(rows: Rows, random_state: int | None) -> Rows:
    chosen = np.random.default_rng(random_state).permutation(rows.shape[0])[:BACKGROUND_ROWS]
    return take(rows, np.sort(chosen))


def _labels(y: Any, rows: Rows) -> Array:
    if y is None:
        raise ShortlistError("fit requires y to be passed, but the target y is None.")
    labels: Array = column_or_1d(np.asarray(y), warn=True)
    if len(labels) != rows.shape[0] or len(labels) == 0:
        raise ShortlistError(
            f"X has {counted(rows.shape[0], 'row')} and y has {len(labels):,}; "
            "give at least one row, and one label for each."
        )
    if missing := int(pd.isna(labels).sum()):
        raise ShortlistError(
            f"y is missing (NaN) in {counted(missing, 'row')}; leave out rows without an outcome."
        )
    if labels.dtype == object:
        labels = pd.Series(labels).infer_objects().to_numpy()
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels
