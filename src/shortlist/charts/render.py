"""Charts outside a live notebook, without a network."""

import altair as alt
import vl_convert

_VERSION = ".".join(alt.SCHEMA_VERSION.removeprefix("v").split(".")[:2])


def to_svg(chart: alt.TopLevelMixin) -> str:
    return vl_convert.vegalite_to_svg(chart.to_dict(), vl_version=_VERSION)


def script() -> str:
    """The JavaScript that defines `vegaEmbed`, for a page to carry."""
    return vl_convert.javascript_bundle(vl_version=_VERSION)  # type: ignore[call-arg]
