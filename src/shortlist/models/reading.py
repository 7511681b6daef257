"""Read a fitted model into its array form, and check that form against the model itself."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from shortlist.compiled import Array, blocks
from shortlist.errors import ShortlistError, UnreadableModelError, listing
from shortlist.forest.form import Forest
from shortlist.forest.from_hist import read_hist_gradient_boosting
from shortlist.forest.from_sklearn import read_forest, read_gradient_boosting
from shortlist.forest.from_xgboost import read_xgboost
from shortlist.forest.inputs import Inputs
from shortlist.models.gaussian import Gaussian, read_naive_bayes, read_qda
from shortlist.models.lineage import kind_of, trace, unwrap
from shortlist.models.linear import Linear, read_linear
from shortlist.models.neighbours import Neighbours
from shortlist.rows import Layout, Rows, as_rows, take

Form: TypeAlias = Forest | Linear | Gaussian | Neighbours

_READERS: dict[str, Callable[[Any], tuple[Form, Inputs]]] = {
    **{
        f"{family}{task}": reader
        for task in ("Classifier", "Regressor")
        for family, reader in {
            "sklearn.DecisionTree": read_forest,
            "sklearn.ExtraTree": read_forest,
            "sklearn.ExtraTrees": read_forest,
            "sklearn.RandomForest": read_forest,
            "sklearn.GradientBoosting": read_gradient_boosting,
            "sklearn.HistGradientBoosting": read_hist_gradient_boosting,
            "xgboost.XGB": read_xgboost,
            "xgboost.XGBRF": read_xgboost,
        }.items()
    },
    "sklearn.GaussianNB": read_naive_bayes,
    "sklearn.LinearDiscriminantAnalysis": read_linear,
    "sklearn.LogisticRegression": read_linear,
    "sklearn.LogisticRegressionCV": read_linear,
    "sklearn.QuadraticDiscriminantAnalysis": read_qda,
    "sklearn.SGDClassifier": read_linear,
}
_CHECKED_ROWS = 128
_BLOCK_CELLS = 2**23  # encoded at a time: a one-hot matrix can be far wider than its source


class Encoder(Protocol):
    def encode(self, rows: Rows) -> Array:
        """Aligned rows to a C-ordered float64 matrix."""


@dataclass(frozen=True)
class Preprocessing:
    """A Pipeline's own transformers, then its estimator's reading of what they give."""

    layout: Layout
    transformers: list[Any]
    inputs: Inputs

    def transform(self, rows: Rows) -> Rows:
        if not self.transformers:
            return rows
        rows = self.layout.native(rows)
        for transformer in self.transformers:
            rows = transformer.transform(rows)
        return as_rows(rows)

    def encode(self, rows: Rows) -> Array:
        return self.inputs.encode(self.transform(rows))


@dataclass(frozen=True, eq=False)
class Reading:
    """A model as Shortlist computes it: the same bits for a row, whatever its batch."""

    encoder: Encoder
    form: Form
    sources: Array  # for each of the form's columns, the user's column that it was made from
    feature_names: list[str]

    def encode(self, rows: Rows) -> Array:
        matrix = self.encoder.encode(rows)
        if not self.form.takes_missing and not np.isfinite(matrix).all():
            sources = np.unique(self.sources[~np.isfinite(matrix).all(axis=0)])
            names = listing(self.feature_names[source] for source in sources)
            raise ShortlistError(
                f"The model cannot take the NaN or infinite values in {names}; fill them in, "
                "or put an imputer before the model in a Pipeline."
            )
        return matrix

    def sums(self, rows: Rows) -> Array:
        """(outputs, rows), for `form.link` to read."""
        parts = blocks(rows.shape[0], _BLOCK_CELLS // len(self.sources))
        return np.concatenate([self.form.sums(self.encode(take(rows, part))) for part in parts], 1)


def read_model(model: Any, layout: Layout, rows: Rows) -> Reading:
    """Raises UnreadableModelError for a model without a form, or one that its form misstates."""
    if isinstance(getattr(model, "reading", None), Reading):
        return model.reading  # type: ignore[no-any-return]
    if layout.width is None:
        raise UnreadableModelError("its input is not a table")
    transformers, estimator = unwrap(model)
    form, inputs = read_estimator(estimator)
    sources = np.array([column.source for column in trace(transformers, layout.width)])
    if len(sources) != form.width:
        raise UnreadableModelError("its columns cannot be traced through the Pipeline")
    preprocessing = Preprocessing(layout, transformers, inputs)
    reading = Reading(preprocessing, form, sources, layout.feature_names)

    sample = take(rows, slice(_CHECKED_ROWS))
    check_same(form, reading.sums(sample), model, layout.native(sample))
    if isinstance(form, Forest):
        transformed = preprocessing.transform(sample)
        edges = inputs.decode(_edge_rows(form, inputs, inputs.encode(transformed)), transformed)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # on column names
            check_same(form, form.sums(inputs.encode(edges)), estimator, edges)
    return reading


def read_estimator(estimator: Any) -> tuple[Form, Inputs]:
    """Unchecked; `read_model` checks."""
    if kind_of(estimator) not in _READERS:
        raise UnreadableModelError(f"{type(estimator).__name__} has no array form in Shortlist")
    try:
        return _READERS[kind_of(estimator)](estimator)
    except (AttributeError, KeyError) as error:
        # Readers use private attributes, which a new release of a library may move.
        check_is_fitted(estimator)
        raise UnreadableModelError(f"it is stored in an unfamiliar way ({error})") from error


def check_same(form: Form, sums: Array, model: Any, rows: Any) -> None:
    """The tolerance is that of float32, in which some libraries add up."""
    own = model.predict_proba(rows) if hasattr(model, "predict_proba") else model.predict(rows)
    own = np.asarray(own).reshape(len(own), -1).T
    ours = form.link.response(sums)
    if ours.shape != own.shape or not np.allclose(ours, own, 0, 1e-5 * np.abs(own).max()):
        raise UnreadableModelError("its array form does not reproduce its predictions")


def _edge_rows(forest: Forest, inputs: Inputs, real: Array) -> Array:
    """Real rows with values moved to either side of a threshold, to zero and to missing."""
    random = np.random.default_rng(0)
    rows = real[random.integers(len(real), size=_CHECKED_ROWS)]
    finite = np.abs(forest.threshold) < np.finfo(np.float32).max
    splits = np.flatnonzero(forest.inner & finite & (forest.category_set < 0))
    splits = splits[~np.isin(forest.feature[splits], list(inputs.levels))]
    each = np.arange(len(rows))[:, None]
    if len(splits):
        moved = random.choice(splits, (len(rows), min(forest.width, 64)))
        side = forest.threshold[moved]
        side = np.where(random.random(side.shape) < 0.5, side, np.nextafter(side, np.inf))
        rows[each, forest.feature[moved]] = side
    for value in (0.0, np.nan) if forest.takes_missing else (0.0,):
        rows[each, random.integers(forest.width, size=(len(rows), 1))] = value
    for column in (column for column, levels in inputs.levels.items() if not levels):
        rows[:, column] = np.nan
    return rows
