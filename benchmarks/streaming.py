"""`rank` and `explain` on ten million rows of Parquet: Chicago's cases, over and over."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.scaling import apart, peak_of
from benchmarks.timing import against, heading, row, timed
from shortlist.tables.write import write_batches

ROWS, AT_ONCE = 10_000_000, 500_000


def run():
    heading(f"{ROWS:,} rows of Parquet", "command", "seconds", "peak memory", "target")
    with tempfile.TemporaryDirectory() as name:
        history, path = data.write_chicago(folder := Path(name))
        cases, model, many = pd.read_csv(path), folder / "model", folder / "cases.parquet"
        write_batches(
            (
                cases.sample(AT_ONCE, replace=True, random_state=at).assign(
                    Inspection_ID=at + np.arange(AT_ONCE),
                    License=[f"L{it:08}" for it in range(at, at + AT_ONCE)],
                )
                for at in range(0, ROWS, AT_ONCE)
            ),
            many,
        )
        fit = ["fit", history, *data.CHICAGO_ROLES, "--model=hgb", "--past-cases=0", "-o", model]
        apart(peak_of, fit)
        for command, *options in (
            ("rank", "--top=1000"),
            ("rank", "--top=100000", "--random-share=0.1", "--one-per=License"),
            ("rank", "--reasons=0"),
            ("explain", "--output=raw"),
        ):
            arguments = [command, model, many, *options, "-o", folder / "out.parquet"]
            seconds, peak = timed(lambda a=arguments: apart(peak_of, a))
            row(
                f"`{command} {' '.join(options)}`",
                f"{seconds:.0f}",
                f"{peak:,.0f} MB",
                against("2 GB", peak < 2000),
            )
