"""Which features matter most over many cases."""

from collections.abc import Sequence

import altair as alt
import numpy as np

from shortlist.charts.style import CONFIG, LOWERS
from shortlist.compiled import Array


def importance_chart(names: Sequence[str], sizes: Array, output: str, most: int = 15) -> alt.Chart:
    bars = [{"feature": names[at], "size": float(sizes[at])} for at in np.argsort(-sizes)[:most]]
    chart: alt.Chart = (
        alt.Chart({"values": bars}, width=420, height=alt.Step(22))
        .mark_bar(color=LOWERS, height=14)
        .encode(
            x=alt.X("size:Q").title(f"Mean absolute effect on {output}").axis(tickCount=5),
            y=alt.Y("feature:N").sort(None).title(None).axis(ticks=False, labelLimit=260),
            tooltip=["feature:N", alt.Tooltip("size:Q", format=".3~g")],
        )
        .configure(**CONFIG)
    )
    return chart
