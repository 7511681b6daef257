"""The look that all charts share."""

from typing import Any

# Orange and blue stay apart without colour vision, and both carry white text.
RAISES = "#c2410c"
LOWERS = "#1d64a8"
INK = "#1c2430"
MUTED = "#5b6573"
RULE = "#d5d9e0"

CONFIG: dict[str, Any] = {
    "font": "Inter, system-ui, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "domainColor": RULE,
        "tickColor": RULE,
        "gridColor": "#eceef2",
        "labelColor": MUTED,
        "labelFontSize": 12,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
}
