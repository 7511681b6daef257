"""The force plot: what pushes one case's output up meets what pushes it down, at the output."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np

from shortlist.charts.style import CONFIG, INK, LOWERS, MUTED, RAISES
from shortlist.compiled import Array

Segment = dict[str, Any]
NAMED = 10


def largest(values: Array, most: int = NAMED) -> list[int]:
    """Positions of the largest values by size, without zeros."""
    return [int(at) for at in np.argsort(-np.abs(values), kind="stable")[:most] if values[at] != 0]


def force_segments(
    names: Sequence[str] | dict[int, str], values: Array, stderr: Array, base: float
) -> list[Segment]:
    """The largest values by name and the rest together, laid out from the output outwards."""
    output = float(base + values.sum())
    named = largest(values)
    segments: list[Segment] = [
        {"kind": "base", "start": float(base)},
        {"kind": "output", "start": output},
    ]
    for kind, sign in (("raises", 1), ("lowers", -1)):
        parts = [
            (str(n), names[at], [at]) for n, at in enumerate(named, 1) if values[at] * sign > 0
        ]
        if rest := [int(at) for at in np.flatnonzero(values * sign > 0) if at not in named]:
            parts.append(("", f"{len(rest)} smaller", rest))
        start = output
        for number, name, members in parts:
            effect = float(values[members].sum())
            segments.append(
                {
                    "kind": kind,
                    "number": number,
                    "name": name,
                    "start": start,
                    "end": start - effect,
                    "effect": effect,
                    "error": float(np.linalg.norm(stderr[members])),
                }
            )
            start -= effect
    return segments


def force_chart(segments: list[Segment] | None, title: str | None, percent: bool) -> alt.LayerChart:
    """With None for segments, a template that fills its container from a data set "segments"."""
    number, effect = (".0%", "+.1%") if percent else (".3~g", "+.3~g")
    axis = alt.Axis(title=title, format=".0%" if percent else "~g", grid=False, tickCount=6)
    if percent:
        # The pushes can overshoot what a share can be.
        axis.labelExpr = "datum.value < 0 || datum.value > 1 ? '' : datum.label"
    at = alt.Chart().encode(x=alt.X("start:Q", axis=axis).scale(zero=False, nice=False, padding=36))
    pushes = at.transform_filter("isValid(datum.end)").encode(
        tooltip=[
            alt.Tooltip("name:N", title="Reason"),
            alt.Tooltip("effect:Q", title="Effect", format=effect),
            alt.Tooltip("error:Q", title="Standard error", format=".2%" if percent else ".2~g"),
        ],
    )
    middles = pushes.transform_calculate(middle="(datum.start + datum.end) / 2").encode(
        x="middle:Q"
    )
    width = "abs(scale('x', datum.end) - scale('x', datum.start))"
    side = (
        alt.Color("kind:N").scale(domain=["raises", "lowers"], range=[RAISES, LOWERS]).legend(None)
    )

    def room(pixels: int) -> alt.ExprRef:
        return alt.ExprRef(f"{width} < {pixels} ? 0 : 1")

    bars = pushes.mark_rect(y=44, y2=72).encode(
        x2="end:Q",
        color=side,
        opacity=alt.when("datum.number").then(alt.value(1)).otherwise(alt.value(0.35)),
    )
    chevron = "datum.kind == 'raises' ? 'M-.14,-1L.14,0L-.14,1' : 'M.14,-1L-.14,0L.14,1'"
    arrows = pushes.mark_point(
        y=58, size=29**2, shape=alt.ExprRef(chevron), stroke="white", opacity=room(5), aria=False
    ).encode(x="end:Q")
    numbers = middles.mark_text(y=58, color="white", fontWeight=600, opacity=room(18), aria=False)
    names = middles.mark_text(y=84, limit=alt.ExprRef(f"{width} - 6"), opacity=room(72), aria=False)

    def marker(kind: str, words: str, top: int, colour: str, weight: Any) -> list[alt.Chart]:
        point = at.transform_filter(alt.datum.kind == kind).transform_calculate(
            words=f"'{words} ' + format(datum.start, '{number}')"
        )
        solid = kind == "output"
        return [
            point.mark_rule(
                y=top + 9, y2=76 if solid else 44, color=colour, strokeWidth=2 if solid else 1
            ),
            point.mark_text(y=top, color=colour, fontSize=12, fontWeight=weight).encode(
                text="words:N"
            ),
        ]

    chart = alt.layer(
        bars,
        arrows,
        numbers.encode(text="number:N"),
        names.encode(text="name:N", color=side),
        *marker("base", "average", 6, MUTED, 400),
        *marker("output", "this case", 24, INK, 700),
        data={"name": "segments"} if segments is None else {"values": segments},
    )
    sized = chart.properties(width="container" if segments is None else 720, height=98)
    return sized.configure(**CONFIG)  # type: ignore[no-any-return]
