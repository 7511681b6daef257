"""Lay out one case's values as the segments of a force plot."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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
        {"kind": "base", "start": float(base), "end": output},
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
