"""From the average to one case's output, a feature at a time."""

from collections.abc import Sequence

import altair as alt

from shortlist.charts.palette import INK, MUTED
from shortlist.charts.style import TICKS, WIDTH, by_sign, named_axis, styled


def waterfall_chart(
    names: Sequence[str], effects: Sequence[float], base: float, title: str
) -> alt.TopLevelMixin:
    """Read from the top, where the average is."""
    steps, start = [{"name": "average", "end": float(base)}], float(base)
    for name, effect in zip(names, effects, strict=True):
        end = start + float(effect)
        steps.append(
            {
                "name": name,
                "start": start,
                "end": end,
                "edge": max(start, end),
                "effect": float(effect),
            }
        )
        start = end
    steps.append({"name": "this case", "end": start})

    scale = alt.Scale(zero=False, nice=False, padding=48)
    rows = alt.Chart().encode(
        y=named_axis("name"),
        x=alt.X("end:Q", scale=scale).title(title).axis(tickCount=6, format=TICKS),
    )
    moves = rows.transform_filter("isValid(datum.effect)")
    ends = rows.transform_filter("!isValid(datum.effect)")
    return styled(
        alt.layer(
            rows.mark_line(
                interpolate="step-before", color=MUTED, strokeWidth=0.7, orient="horizontal"
            ),
            moves.mark_bar(height=16).encode(
                x2="start:Q",
                color=by_sign(),
                tooltip=["name:N", alt.Tooltip("effect:Q", format="+.3~g")],
            ),
            moves.mark_text(align="left", dx=5).encode(
                x="edge:Q", text=alt.Text("effect:Q", format="+.3~g"), color=by_sign()
            ),
            ends.mark_point(filled=True, size=70, color=INK, opacity=1),
            ends.mark_text(align="left", dx=9, color=INK, fontWeight=700).encode(
                text=alt.Text("end:Q", format=".3~g")
            ),
            data={"values": steps},
        ).properties(width=WIDTH, height=26 * len(steps))
    )
