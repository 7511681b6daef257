"""XGBoost's and LightGBM's bare Boosters as scikit-learn-style models, and any model's margins."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from shortlist.compiled import Array
from shortlist.errors import not_installed
from shortlist.models.lineage import kind_of, unwrap

_MARGIN_OPTIONS: dict[str, dict[str, Any]] = {
    "catboost": {"prediction_type": "RawFormulaVal"},
    "lightgbm": {"raw_score": True},
    "xgboost": {"output_margin": True},
}


class Booster:
    def __init__(self, booster: Any, names: list[str] | None, width: int) -> None:
        self.booster = booster
        self.n_features_in_ = width
        if names:
            self.feature_names_in_ = np.array(names, object)

    def predict(self, X: Any) -> Array:
        return self._call(X)

    def margins(self, X: Any) -> Array:
        return self._call(X, **_MARGIN_OPTIONS[kind_of(self.booster).partition(".")[0]])

    def _call(self, X: Any, **options: Any) -> Array:
        if kind_of(self.booster) == "xgboost.Booster":
            import xgboost

            X = xgboost.DMatrix(X, enable_categorical=True)
        return np.asarray(self.booster.predict(X, **options))


class ClassifyingBooster(Booster):
    def __init__(self, booster: Any, names: list[str] | None, width: int, classes: int) -> None:
        super().__init__(booster, names, width)
        self.classes_ = np.arange(max(classes, 2))

    def predict_proba(self, X: Any) -> Array:
        result = self._call(X)
        if result.ndim == 2:
            return result
        if len(self.classes_) > 2:  # multi:softmax predicts the class itself
            return np.asarray(softmax(self.margins(X), axis=1))
        return np.column_stack([1 - result, result])

    def predict(self, X: Any) -> Array:
        return np.asarray(self.predict_proba(X).argmax(axis=1))


def adapt(model: Any) -> Any:
    """Anything but a bare Booster is returned as it is."""
    if kind_of(model) == "xgboost.Booster":
        learner = json.loads(model.save_config())["learner"]
        objective = learner["objective"]["name"]
        classes = int(learner["learner_model_param"]["num_class"])
        columns = model.feature_names, model.num_features()
    elif kind_of(model) == "lightgbm.Booster":
        objective = "".join(re.findall(r"\nobjective=(\w+)", model.model_to_string(1)))
        classes = model.num_model_per_iteration()
        columns = (model.feature_name(), model.num_feature())
    else:
        return model
    if objective in ("binary", "binary:logistic") or objective.startswith("multi"):
        return ClassifyingBooster(model, *columns, classes)
    return Booster(model, *columns)


def margin_function(model: Any) -> Callable[[Any], Any] | None:
    """The model's own way to its output before the link, if it has one."""
    transformers, estimator = unwrap(model)
    options = _MARGIN_OPTIONS.get(kind_of(estimator).partition(".")[0])
    if isinstance(model, Booster):
        return model.margins
    if options is not None:
        return partial(_through, transformers, partial(estimator.predict, **options))
    return getattr(model, "decision_function", None)


def _through(transformers: list[Any], last: Callable[[Any], Any], X: Any) -> Any:
    for transformer in transformers:
        X = transformer.transform(X)
    return last(X)


def import_xgboost(otherwise: str) -> Any:
    try:
        import xgboost
    except ImportError:
        raise not_installed("XGBoost", "xgboost", otherwise) from None
    return xgboost
