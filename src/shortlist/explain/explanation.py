"""The result of explaining some rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.errors import counted

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Shapley values, with `base_values + values.sum(axis=1) == outputs`.

    Attributes
    ----------
    values, stderr : arrays of shape (rows, features)
    base_values : (rows,) the output's mean over the background
    outputs : (rows,)
    feature_names : one per column of the user's table
    data : the explained rows, as a pandas frame
    output : "raw", "probability", "confidence" or "credibility"
    labels : (rows,) the class that each row's output is about; None without classes
    route : "exact", "tree walk", "linear walk" or "black box"
    walks : (rows,) how many walks each row took
    """

    values: Array
    stderr: Array
    base_values: Array
    outputs: Array
    feature_names: list[str]
    data: pd.DataFrame
    output: str
    labels: Array | None
    route: str
    walks: Array

    def __len__(self) -> int:
        return len(self.values)

    def frame(self) -> pd.DataFrame:
        """The values, with the explained rows' index and one column per feature."""
        return pd.DataFrame(self.values, index=self.data.index, columns=self.feature_names)

    def plot(self, row: int | None = None) -> "alt.TopLevelMixin":
        """One row's force plot or, for several rows, each feature's mean absolute value."""
        from shortlist.charts.force import force_chart, force_segments
        from shortlist.charts.importance import importance_chart

        if row is None and len(self) != 1:
            return importance_chart(self.feature_names, np.abs(self.values).mean(0), self.output)
        row = row or 0
        names = [
            f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in zip(self.feature_names, self.data.iloc[row], strict=True)
        ]
        about = "" if self.labels is None else f" for class {self.labels[row]}"
        segments = force_segments(names, self.values[row], self.stderr[row], self.base_values[row])
        return force_chart(segments, f"{self.output.capitalize()}{about}", percent=False)

    def __repr__(self) -> str:
        rows, features = self.values.shape
        size = f"{counted(rows, 'row')} × {counted(features, 'feature')}"
        return f"<Explanation of {self.output}: {size}, {self.route}>"

    def _repr_mimebundle_(self, *args: Any, **kwargs: Any) -> dict[str, str]:
        from shortlist.charts.render import to_svg

        picture = {"image/svg+xml": to_svg(self.plot())} if len(self) else {}
        return {**picture, "text/plain": repr(self)}
