"""The largest of some named amounts."""

from typing import Any

import altair as alt
import numpy as np

from shortlist.charts.palette import LOWERS
from shortlist.charts.style import TICKS, WIDTH, by_sign, named_axis, styled


def bar_chart(names: Any, amounts: Any, title: str, most: int = 15) -> alt.TopLevelMixin:
    names, amounts = list(names), np.asarray(amounts)
    largest = np.argsort(-np.abs(amounts), kind="stable")[:most]
    bars = [{"name": names[at], "effect": float(amounts[at])} for at in largest]
    return styled(
        alt.Chart({"values": bars}, width=WIDTH, height=24 * len(bars))
        .mark_bar(height=15)
        .encode(
            x=alt.X("effect:Q").title(title).axis(tickCount=5, format=TICKS),
            y=named_axis("name"),
            color=by_sign() if (amounts < 0).any() else alt.value(LOWERS),
            tooltip=["name:N", alt.Tooltip("effect:Q", title="amount", format=".3~g")],
        )
    )
