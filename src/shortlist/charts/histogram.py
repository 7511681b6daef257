"""How large two outputs' values are."""

import altair as alt
import pandas as pd

from shortlist.charts.palette import CATEGORIES
from shortlist.charts.style import records, styled


def histogram_chart(bins: pd.DataFrame) -> alt.TopLevelMixin:
    """`bins` has output, start, end and count. Nearly all values are tiny, hence the log scale."""
    powers = [0, *(10**power for power in range(len(str(bins["count"].max()))))]
    return styled(
        alt.Chart(records(bins), width=360, height=280)
        .mark_rect(opacity=0.55)
        .encode(
            x=alt.X("start:Q")
            .title("Effect, where not zero")
            .axis(tickCount=5, format="~g", grid=False),
            x2="end:Q",
            y=alt.Y("count:Q").title("Values (log scale)").scale(type="symlog").axis(values=powers),
            y2=alt.datum(0),
            color=alt.Color("output:N")
            .sort(None)
            .scale(range=CATEGORIES)
            .legend(title=None, orient="top"),
            tooltip=["output:N", "count:Q"],
        )
    )
