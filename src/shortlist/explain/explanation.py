"""The results of explaining some rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from shortlist.charts.view import Shown, View
from shortlist.compiled import Array
from shortlist.errors import counted, not_installed
from shortlist.explain import views
from shortlist.explain.contrast import Contrast
from shortlist.explain.exact import Values
from shortlist.rows import Rows

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, eq=False, repr=False)
class Result(Shown):
    """
    Attributes
    ----------
    values, stderr : one line per row; `stderr` is zero on the exact routes
    base_values : (rows,) the output's mean over the background
    outputs : (rows,) `base_values` plus the sum of the row's values
    feature_names : one per column of the user's table
    data : the explained rows, as a pandas frame
    output : which output was explained
    labels : (rows,) the class that each row's output is about; None without classes
    route : how the values were computed
    walks : (rows,) how many walks each row took
    weights : (rows,) what each row counts for in means: 1, unless representatives were explained
    """

    values: Array
    stderr: Array
    base_values: Array
    outputs: Array
    feature_names: list[str]
    rows: Rows
    output: str
    labels: Array | None
    route: str
    walks: Array
    weights: Array

    @classmethod
    def of(
        cls,
        found: Values,
        names: list[str],
        rows: Rows,
        output: str,
        labels: Array | None,
        route: str,
        weights: Array | None,
    ) -> Self:
        count = len(found.base)
        stderr = np.broadcast_to(0.0, found.values.shape) if found.stderr is None else found.stderr
        walks = np.zeros(count, int) if found.walks is None else found.walks
        weights = np.ones(count) if weights is None else weights
        return cls(
            found.values,
            stderr,
            found.base,
            found.outputs,
            names,
            rows,
            output,
            labels,
            route,
            walks,
            weights,
        )

    @cached_property
    def data(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows).infer_objects().set_axis(self.feature_names, axis=1)

    @property
    def output_words(self) -> str:
        return "raw output" if self.output == "raw" else self.output

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')} × {counted(len(self.feature_names), 'feature')}"
        return f"<{type(self).__name__} of {self.output}: {size}, {self.route}>"


class Explanation(Result):
    """Shapley values, (rows, features), with `base_values + values.sum(axis=1) == outputs`.

    Each view has `.frame()`, `.plot()` and `.save(path)`, and shows itself in a notebook. A `row`
    is a position, and `most` is how many features to name.
    """

    @property
    def reach(self) -> Array | None:
        """Half the width of each value's interval. Only approximate values have one."""
        return None

    @property
    def interval_words(self) -> str:
        return ""

    def frame(self) -> pd.DataFrame:
        """The values, with the explained rows' index and one column per feature."""
        return pd.DataFrame(self.values, index=self.data.index, columns=self.feature_names)

    def plot(self, row: int | None = None) -> "alt.TopLevelMixin":
        """One row's force plot or, for several rows, each feature's importance."""
        return (
            self.importance() if row is None and len(self) != 1 else self.force(row or 0)
        ).plot()

    def force(self, row: int = 0) -> View:
        """What pushes one row's output up, against what pushes it down."""
        return views.force(self, row)

    def waterfall(self, row: int = 0, most: int = 10) -> View:
        """From the average to one row's output, a feature at a time."""
        return views.waterfall(self, row, most)

    def bars(self, row: int = 0, most: int = 10) -> View:
        """One row's largest values side by side, with their intervals if they have any."""
        return views.bars(self, row, most)

    def importance(self, most: int = 15) -> View:
        """Each feature's mean absolute value."""
        return views.importance(self, most)

    def beeswarm(self, most: int = 15) -> View:
        """A dot per row and feature, coloured by how high the feature is in that row."""
        return views.beeswarm(self, most)

    def stacked(self, order: str = "output", most: int = 6) -> View:
        """Many force plots on their side, ordered by "output" or "similarity"."""
        return views.stacked(self, order, most)

    def dependence(
        self, feature: str, colour: str | None = None, interactions: "Interactions | None" = None
    ) -> View:
        """A feature against its value, coloured by the feature that it interacts with most.

        That one is read from `interactions` if given, and otherwise estimated from these values.
        """
        return views.dependence(self, feature, colour, interactions)

    def beside(self, other: "Explanation") -> Contrast:
        """Compare with another output's explanation of the same rows."""
        return Contrast(self, other)

    def to_shap(self) -> object:
        """A `shap.Explanation`, for shap's own plots. Needs shap installed."""
        try:
            import shap
        except ImportError:
            raise not_installed("shap", "shap") from None

        return shap.Explanation(
            values=self.values,
            base_values=self.base_values,
            data=self.data.to_numpy(),
            feature_names=list(self.feature_names),
            error_std=np.array(self.stderr),
        )


class Interactions(Result):
    """Symmetric values, (rows, features, features). Each line sums to that feature's Shapley value.

    Half of a pair's interaction stands on either side of the diagonal.
    """

    @cached_property
    def strengths(self) -> Array:
        """(features, features): the mean absolute values."""
        total = np.zeros(self.values.shape[1:])
        for matrix, weight in zip(self.values, self.weights, strict=True):
            total += weight * np.abs(matrix)
        return np.asarray(total / (self.weights.sum() or 1))

    def frame(self) -> pd.DataFrame:
        """Every pair, strongest first, with the mean absolute size of its whole interaction."""
        first, second = np.triu_indices(len(self.feature_names), 1)
        names = np.array(self.feature_names, object)
        pairs = {
            "first": names[first],
            "second": names[second],
            "interaction": 2 * self.strengths[first, second],
        }
        return pd.DataFrame(pairs).sort_values(
            "interaction", ascending=False, kind="stable", ignore_index=True
        )

    def plot(self, most: int = 12) -> "alt.TopLevelMixin":
        """The features that interact most, as a matrix."""
        from shortlist.charts.matrix import matrix_chart

        shared = 2 * self.strengths * (1 - np.eye(len(self.feature_names)))
        chosen = np.argsort(-shared.sum(axis=1), kind="stable")[:most]
        names = [self.feature_names[at] for at in chosen]
        return matrix_chart(
            names,
            shared[np.ix_(chosen, chosen)],
            f"Mean absolute interaction in {self.output_words}",
        )
