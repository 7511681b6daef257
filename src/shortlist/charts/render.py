"""Charts outside a live notebook, without a network. Altair loads only once one is drawn."""

import gzip
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import platformdirs

if TYPE_CHECKING:
    import altair as alt


def to_svg(chart: "alt.TopLevelMixin") -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(chart.to_dict(), vl_version=_vega_lite())


@cache
def script() -> str:
    """The JavaScript that defines `vegaEmbed`, for a page to carry.

    Bundling it takes a second, so it is kept in the user's cache folder, if that can be written.
    """
    folder = platformdirs.user_cache_path("shortlist", appauthor=False)
    path = folder / f"vega-lite-{_vega_lite()}-{version('vl-convert-python')}.js.gz"
    with suppress(EOFError, OSError, zlib.error):  # gzip's checksum tells one that is half written
        if text := gzip.decompress(path.read_bytes()).decode():
            return text
    import vl_convert

    text = vl_convert.javascript_bundle(vl_version=_vega_lite())  # type: ignore[call-arg]
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode(), 1))
    return text


def _vega_lite() -> str:
    import altair as alt

    return ".".join(alt.SCHEMA_VERSION.removeprefix("v").split(".")[:2])
