"""Pages that are one HTML file and need no network."""

from pathlib import Path
from typing import Any

import jinja2

from shortlist.charts import palette, render
from shortlist.tables.write import replacing
from shortlist.workflow import wording


def write_page(template: str, path: Path, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("shortlist.workflow"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        points=wording.points,
        give_or_take=wording.give_or_take,
        count="{:,.0f}".format,
    )
    page = environment.get_template(template).render(
        script=render.script(), palette=palette, **values
    )
    with replacing(path) as file:
        file.write(page.encode())
