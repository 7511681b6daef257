"""Choose a route for a model's output, and explain rows along it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from shortlist.conformal.context import Context
from shortlist.errors import ShortlistError, UnreadableModelError, warn
from shortlist.explain.exact import ExactRoute, Values, exact_route
from shortlist.explain.explanation import Explanation, Interactions, Result
from shortlist.explain.representatives import Representatives
from shortlist.explain.sampled import SampledRoute
from shortlist.explain.subject import CONFORMAL, Subject, needs_background
from shortlist.progress import Advance
from shortlist.rows import Rows, dense

Kind = TypeVar("Kind", bound=Result)
MOST_INTERACTION_BYTES = 8 * 2**30


class Explainer:
    """Shapley values of a model's output, one per column of the table.

    Parameters
    ----------
    model : ConformalClassifier, fitted model or Booster, or function from rows to numbers
    background : rows to compare with, all of which are used, or `representatives(...)` of them
        A ConformalClassifier brings 100 of its calibration rows. Without any, a tree model's sum
        is explained path-dependently, by the training rows that its trees remember.
    output : "raw", "margin", "probability", "confidence" or "credibility"
        By default probability for a classifier and raw otherwise; without a background, what the
        trees sum to. Raw is a forest's probability, a booster's or linear model's margin, or a
        regressor's prediction. Margin differs from it only for a regressor with a link, such as
        a Poisson model's logarithm.
    together : columns that count as one feature, by its name
        They join and leave a coalition together, which is not the same as adding up their values.
    tolerance : float
        Where values are sampled, go on until ‖stderr‖ ≤ tolerance × ‖values‖ for the row. 0 asks
        for exact values, which then takes 16 features at most.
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
        together: Mapping[str, Sequence[Any]] | None = None,
        tolerance: float = 0.1,
        max_walks: int = 100_000,
        random_state: int | None = 0,
    ) -> None:
        if not (isinstance(tolerance, Real) and 0 <= tolerance <= 1):
            raise ShortlistError(
                f"tolerance is {tolerance!r}; give a share from 0 to 1, such as 0.1."
            )
        self.subject: Subject = Subject(model, background, output, together)
        self._effort: tuple[float, int, np.uint64] = (
            tolerance,
            max_walks,
            np.random.SeedSequence(random_state).generate_state(1, np.uint64)[0],
        )
        self._checked_on_real_rows: bool = self.subject.background is not None
        self.tolerance = tolerance
        self.output: str = self.subject.output
        self.background = self.subject.background
        self.feature_names: list[str] = self.subject.players.names(
            self.subject.predictor.layout.feature_names
        )
        self.why_black_box = self.subject.predictor.unread
        if self.subject.predictor.mismatched:
            warn(f"The model is explained as a black box, because {self.why_black_box}.")
        self.route: str = self._route_name(self.output, pairs=False)

    def explain(self, X: Any, label: Any = None, progress: Advance | None = None) -> Explanation:
        """Explain each row of `X`, calling `progress` with each number of rows done.

        `label` defaults to the positive class and, without one, to each row's prediction.
        """
        return self.explain_together(X, [self.output], label, progress)[self.output]

    def explain_together(
        self, X: Any, outputs: Sequence[str], label: Any = None, progress: Advance | None = None
    ) -> dict[str, Explanation]:
        """Explain several outputs, sharing walks. Each equals its separate explanation."""
        return self._run(Explanation, X, outputs, label, progress)

    def interactions(
        self, X: Any, label: Any = None, progress: Advance | None = None
    ) -> Interactions:
        """Split each value into a part of its own and a part shared with each other feature."""
        return self._run(Interactions, X, [self.output], label, progress)[self.output]

    def _run(
        self,
        kind: type[Kind],
        X: Any,
        outputs: Sequence[str],
        label: Any,
        progress: Advance | None,
    ) -> dict[str, Kind]:
        subject, pairs = self.subject, kind is Interactions
        for output in outputs:
            subject.check_output(output)
        if subject.conformal and set(CONFORMAL) & set(outputs):
            subject.conformal.warn_if_pooled()
        X, weights = (X.rows, X.weights) if isinstance(X, Representatives) else (X, None)
        rows = self._checked(dense(subject.predictor.layout.align(X)), pairs)
        labels = subject.labels(rows, label)

        routes: dict[SampledRoute, list[str]] = {}
        for output in dict.fromkeys(outputs):
            if self._exact_for(output) is None:
                routes.setdefault(self._sampled_for(output), []).append(output)
        report, silent = progress or _ignore, _ignore
        found: dict[str, Values] = {}
        for walker, sampled in sorted(routes.items(), key=lambda pair: pair[1][0] not in CONFORMAL):
            found |= walker.explain(rows, labels, sampled, pairs, silent if found else report)
        for output in outputs:
            if output not in found and (route := self._exact_for(output)):
                found[output] = route.explain(rows, labels, pairs, silent if found else report)
        names = subject.players.names(subject.predictor.layout.names_in(X))
        shown = subject.players.shown(rows)
        classes = subject.classes[labels] if len(subject.classes) > 1 else None
        return {
            output: kind.of(
                found[output],
                names,
                shown,
                output,
                classes,
                self._route_name(output, pairs),
                weights,
            )
            for output in outputs
        }

    def _checked(self, rows: Rows, pairs: bool) -> Rows:
        if (
            pairs
            and (size := 8 * len(rows) * len(self.feature_names) ** 2) > MOST_INTERACTION_BYTES
        ):
            raise ShortlistError(
                f"The interactions of {len(rows):,} rows would take {size / 2**30:,.0f} GB; "
                "ask for fewer rows at a time."
            )
        if not self._checked_on_real_rows and len(rows):
            try:
                self.subject.predictor.check(rows)
            except UnreadableModelError as error:
                raise needs_background(error) from None
            self._checked_on_real_rows = True
        return rows

    def _exact_for(self, output: str) -> ExactRoute | None:
        return self._exact if self.subject.is_additive(output) else None

    def _sampled_for(self, output: str) -> SampledRoute:
        reads_rows = output in CONFORMAL and self.subject.context.parts
        return self._sampled_in_context if reads_rows else self._sampled

    def _route_name(self, output: str, pairs: bool) -> str:
        route = self._exact_for(output)
        return route.name if route else self._sampled_for(output).name(pairs)

    @cached_property
    def _exact(self) -> ExactRoute | None:
        subject, reading = self.subject, self.subject.reading
        if reading is not None:
            sources = subject.players.of_column[reading.sources]
            reading = replace(reading, sources=sources, feature_names=self.feature_names)
        return exact_route(reading, subject.background, subject.weights)

    @cached_property
    def _sampled(self) -> SampledRoute:
        return SampledRoute(self.subject, Context(), *self._effort)

    @cached_property
    def _sampled_in_context(self) -> SampledRoute:
        return SampledRoute(self.subject, self.subject.context, *self._effort)


def _ignore(rows: int) -> None:
    pass
