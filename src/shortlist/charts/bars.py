"""The largest of some named amounts."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from shortlist.charts.palette import INK, LOWERS
from shortlist.charts.style import TICKS, WIDTH, by_sign, named_axis, records, styled


def bar_chart(
    names: Any, amounts: Any, title: str, most: int = 15, ends: Any = None, signed: bool = True
) -> alt.TopLevelMixin:
    """`ends` are the lower and the upper ends of an interval around each amount."""
    table = pd.DataFrame({"name": list(names), "effect": np.asarray(amounts)})
    tooltip: list[Any] = ["name:N", alt.Tooltip("effect:Q", title="amount", format=".3~g")]
    if ends is not None:
        table["lower"], table["upper"] = ends
        tooltip += [alt.Tooltip(f"{end}:Q", format=".3~g") for end in ("lower", "upper")]
    shown = table.sort_values("effect", key=abs, ascending=False, kind="stable")[:most]
    rows = alt.Chart().encode(
        x=alt.X("effect:Q").title(title).axis(tickCount=5, format=TICKS),
        y=named_axis("name"),
        tooltip=tooltip,
    )
    colour = by_sign() if signed else alt.value(LOWERS)
    layers = [rows.mark_bar(height=15).encode(color=colour)]
    if ends is not None:
        layers += [
            rows.mark_rule(color=INK, strokeWidth=1.5).encode(x="lower:Q", x2="upper:Q"),
            *(
                rows.mark_tick(color=INK, size=8, thickness=1.5, opacity=1).encode(x=f"{end}:Q")
                for end in ("lower", "upper")
            ),
        ]
    chart = alt.layer(*layers, data=records(shown))
    return styled(chart.properties(width=WIDTH, height=24 * len(shown)))
