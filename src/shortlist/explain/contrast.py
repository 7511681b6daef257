"""Two outputs' explanations of the same rows, such as probability beside confidence."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from shortlist.charts.view import Shown, View
from shortlist.errors import ShortlistError

if TYPE_CHECKING:
    import altair as alt

    from shortlist.explain.explanation import Explanation

_BINS = 41


class Contrast(Shown):
    def __init__(self, first: "Explanation", second: "Explanation") -> None:
        if len(first) == 0 or not first.data.equals(second.data):
            raise ShortlistError(
                "These explain different rows, or none; explain the same rows twice."
            )
        same = first.output == second.output
        self._names = ["first", "second"] if same else [first.output, second.output]
        self._both = first, second

    def frame(self) -> pd.DataFrame:
        """For each, the mean absolute value, the same without zeros, and the number of zeros."""
        rows = []
        for why in self._both:
            total, nonzero = why.weights @ np.abs(why.values).sum(axis=1), why.values != 0
            cells = why.weights.sum() * why.values.shape[1]
            rows.append(
                (
                    total / cells,
                    total / (why.weights @ nonzero.sum(axis=1) or np.nan),
                    (~nonzero).sum(),
                )
            )
        columns = ["mean_absolute", "mean_absolute_nonzero", "zeros"]
        return pd.DataFrame(rows, pd.Index(self._names, name="output"), columns)

    def histogram(self) -> View:
        """The values that are not zero, on shared bins."""
        reach = max(np.abs(why.values).max() for why in self._both) or 1.0
        edges = np.linspace(-reach, reach, _BINS + 1)
        table = pd.concat(
            pd.DataFrame(
                {
                    "output": name,
                    "start": edges[:-1],
                    "end": edges[1:],
                    "count": np.histogram(why.values[why.values != 0], edges)[0],
                }
            )
            for name, why in zip(self._names, self._both, strict=True)
        ).reset_index(drop=True)
        return View(table, "histogram.histogram_chart", (table,))

    def differences(self, most: int = 15) -> View:
        """Per feature, the second's mean value less the first's; the largest in size first."""
        first, second = self._both
        gaps = second.values - first.values
        table = pd.DataFrame(
            {
                "feature": first.feature_names,
                "difference": np.average(gaps, axis=0, weights=first.weights),
                "absolute_difference": np.average(np.abs(gaps), axis=0, weights=first.weights),
            }
        ).sort_values("difference", key=abs, ascending=False, kind="stable", ignore_index=True)
        title = f"Mean effect on {self._names[1]} less that on {self._names[0]}"
        return View(table, "bars.bar_chart", (table["feature"], table["difference"], title, most))

    def plot(self) -> "alt.TopLevelMixin":
        from shortlist.charts.style import side_by_side

        return side_by_side(self.histogram().plot(), self.differences().plot())

    def __repr__(self) -> str:
        return repr(self.frame())
