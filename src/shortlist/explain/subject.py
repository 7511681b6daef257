"""What is being explained: the model, its background, and the outputs that it has."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.conformal.calibrated import Calibrated
from shortlist.conformal.context import Context, Facts
from shortlist.errors import ShortlistError, check_choice
from shortlist.explain.players import Players
from shortlist.explain.representatives import Representatives
from shortlist.forest.form import Forest
from shortlist.labels import evident_positive, has_classes, position_of
from shortlist.links import Link
from shortlist.models.boosters import adapt, margin_function
from shortlist.models.predictor import Predictor
from shortlist.rows import Layout, Rows, dense, take

OUTPUTS = ("raw", "margin", "probability", "confidence", "credibility")
CONFORMAL = ("confidence", "credibility")


class Subject:
    """`background` is None only for a bare tree model. `weights` have mean 1."""

    def __init__(
        self,
        model: Any,
        background: Any,
        output: str | None,
        together: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        weights = None
        if isinstance(background, Representatives):
            background, weights = background.rows, background.weights / background.weights.mean()
        self.conformal = model if isinstance(model, Calibrated) else None
        self.predictor, self.background = _predictor_and_background(adapt(model), background)
        # Held here, so that calibrating the classifier again cannot change this explainer.
        self._calibration = model.calibration_ if self.conformal else None
        self.context: Context = model.context_ if self.conformal else Context()
        self.model, self.reading = self.predictor.model, self.predictor.reading
        self.players = Players.of(self.predictor.layout, together)
        self.link = Link() if self.reading is None else self.reading.form.link
        self.is_classifier = has_classes(self.model)
        self.weights = (
            np.ones(0 if self.background is None else len(self.background))
            if weights is None
            else weights
        )

        self.output = output or ("probability" if hasattr(self.model, "predict_proba") else "raw")
        if self.background is None and output is None and not self.is_additive(self.output):
            self.output = "raw" if self.is_classifier else "margin"
        self.check_output(self.output)
        self.classes = (
            np.asarray(self.model.classes_)
            if self.is_classifier
            else np.arange(self._count_outputs())
        )
        self._positive = evident_positive(self.classes)
        if self.conformal and model.positive_ is not None:
            self._positive = position_of(model.positive_, self.classes)

    def is_additive(self, output: str) -> bool:
        """Whether the output is the model's sum itself, rather than a function of it."""
        if self.reading is None or output in CONFORMAL:
            return False
        return self.link.is_plain or (self._is_margin(output) and self.link.kind != "calibrated")

    def measure(
        self, label: int, sums: Array, outputs: Sequence[str], draws: Array | None = None
    ) -> list[Array]:
        """The named outputs for one class, each (rows,).

        For a conformal output, the context's lines follow the model's own sums.
        """
        facts = Facts()
        if set(outputs) & set(CONFORMAL):
            sums, lines = np.split(sums, [len(sums) - self.context.count])
            facts = self.context.facts(lines, draws)
        responses = None if all(map(self._is_margin, outputs)) else self.link.response(sums)
        found = []
        for output in outputs:
            if responses is None or self._is_margin(output):
                found.append(self.link.margin(sums)[label])
            elif output in CONFORMAL:
                found.append(getattr(self._calibration, output)(responses, label, facts))
            else:
                found.append(responses[label])
        return found

    def outputs(self, rows: Rows, labels: Array) -> Array:
        """Each row's output for its own class."""
        sums = self.call(rows) if self.reading is None else self.reading.sums(rows)
        draws, found = None, np.empty(len(labels))
        if self.output in CONFORMAL:
            sums, draws = np.vstack([sums, self.context.lines(rows)]), self.context.draws_of(rows)
        for label in np.unique(labels).tolist():
            own = labels == label
            part, drawn = np.compress(own, sums, axis=1), None if draws is None else draws[own]
            [found[own]] = self.measure(label, part, [self.output], drawn)
        return found

    def fixed_label(self, label: Any) -> int | None:
        """The position of the class in question, or None if that is each row's prediction."""
        if len(self.classes) == 1 and label is not None:
            raise ShortlistError("This model has one output and no classes; leave label out.")
        if label is not None:
            return position_of(label, self.classes)
        return 0 if len(self.classes) == 1 else self._positive

    def labels(self, rows: Rows, label: Any) -> Array:
        """For each row, the position of the class that stays fixed while it is explained."""
        if (fixed := self.fixed_label(label)) is not None or len(rows) == 0:
            return np.full(len(rows), fixed or 0)
        if not self.is_classifier:
            return np.asarray(self.call(rows).argmax(axis=0))
        if self.reading is None:
            predictions = np.ravel(self.model.predict(self.predictor.layout.native(rows)))
        else:
            predictions = self.predictor.predictions(rows, self.predictor.probabilities(rows))
        return np.asarray(pd.Index(self.classes).get_indexer(predictions))

    def call(self, rows: Rows) -> Array:
        """The model itself, as (outputs, rows)."""
        margins = margin_function(self.model) if self._is_margin(self.output) else None
        if margins is None and self.output == "raw":
            margins = getattr(self.model, "decision_function", None)
        method = margins or next(
            getattr(self.model, name)
            for name in ("predict_proba", "predict", "__call__")
            if hasattr(self.model, name)
        )
        result = self.predictor.call(method, rows)
        return (
            np.concatenate([-result, result]) if self.is_classifier and len(result) == 1 else result
        )

    def check_output(self, output: str) -> None:
        check_choice("output", output, OUTPUTS)
        if output in CONFORMAL and not self.conformal:
            raise ShortlistError(
                f"Only a ConformalClassifier has its {output} explained; pass "
                "ConformalClassifier(model).calibrate(X, y), or a function that gives it."
            )
        if output == "probability" and not (
            hasattr(self.model, "predict_proba") or callable(self.model)
        ):
            raise ShortlistError(
                f"{type(self.model).__name__} has no probabilities; use output='raw'."
            )
        if self.background is None and not self.is_additive(output):
            other = ", or use output='margin'" if self.is_additive("margin") else ""
            raise ShortlistError(
                f"This model's {output} is not the sum of its trees; pass background=, some "
                f"typical rows to compare each case with{other}."
            )
        if self.reading is None and self._is_margin(output) != self._is_margin(self.output):
            raise ShortlistError(
                "A black box's margin comes from another call than its other outputs; "
                f"make an Explainer with output={output!r}."
            )

    def _is_margin(self, output: str) -> bool:
        return output == "margin" or (output == "raw" and self.is_classifier)

    def _count_outputs(self) -> int:
        if isinstance(form := getattr(self.reading, "form", None), Forest):
            return len(form.base)
        return len(self.call(take(self.background, slice(2))))


def _predictor_and_background(model: Any, background: Any) -> tuple[Predictor, Rows | None]:
    if isinstance(model, Calibrated):
        model.check_calibrated()
        rows = model.background_ if background is None else model.align(background)
        return model.predictor_, _checked_background(rows)
    if not (hasattr(model, "predict") or hasattr(model, "predict_proba") or callable(model)):
        raise ShortlistError(
            f"A {type(model).__name__} cannot be explained; pass a fitted model or a function."
        )
    layout = Layout.of(background, model)
    rows = None if background is None else _checked_background(layout.align(background))
    predictor = Predictor(model, layout, rows)
    if rows is None and not isinstance(getattr(predictor.reading, "form", None), Forest):
        raise needs_background(predictor.unread or "it is not made of trees")
    return predictor, rows


def needs_background(reason: object) -> ShortlistError:
    return ShortlistError(
        f"This model needs a background, because {reason}; pass background=, some typical rows "
        "to compare each case with."
    )


def _checked_background(rows: Rows) -> Rows:
    if dense(rows).ndim != 2 or 0 in rows.shape:
        raise ShortlistError(
            f"The background has shape {rows.shape}; pass a table with at least one row."
        )
    return rows.copy()
