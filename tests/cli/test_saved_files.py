"""Histories, cases, predictions and descriptions alike, as people save them."""

import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import simulated

ROLES = ["--target", "found", "--id", "id", "--time", "date", "--model", "lr"]
RANK = ["--top", "5", "--reasons", "2", "-o", "out.csv"]


def tables():
    history, cases = (
        simulated.history(*it)
        .replace({"north": "Zürich", "south": "São Tomé"})
        .drop(columns="firm")
        for it in ([200], [20, 1])
    )
    outcomes = np.random.default_rng(0).choice(["Yes", "No"], (3, 40))
    return {
        "history": history,
        "cases": cases.drop(columns="found"),
        "predictions": pd.DataFrame(dict(zip(["found", "één", "b"], outcomes, strict=True))),
        "descriptions": pd.DataFrame(
            [["age", "Âge", "Yes"], ["visits", "Visits", "No"], ["kind", "Kind", "Yes"]],
            columns=["column", "description", "known when planning"],
        ),
    }


def workbook(table, name, copy=False):
    with pd.ExcelWriter(name) as book:
        (table if copy else pd.DataFrame({"Read": ["me"], "first": [1]})).to_excel(
            book, sheet_name="Notes", index=False
        )
        table.to_excel(book, sheet_name="Data", index=False, startrow=2)


def european(table, name):
    text = table.to_csv(sep=";", decimal=",", date_format="%d-%m-%Y", index=False, na_rep="n/a")
    Path(name).write_bytes(f"Export;;\n\n{text}".replace("\n", "\r\n").encode("cp1252"))


def unicode_text(table, name):
    text = table.to_csv(sep="\t", index=False, date_format="%d %b %Y")
    Path(name).write_bytes(gzip.compress(text.encode("utf-16")))


def booleans(table, name):
    table.replace({"Yes": "TRUE", "No": "false "}).to_csv(name, index=False)


SAVED = {
    "european.csv": european,
    "unicode.tsv.gz": unicode_text,
    "booleans.csv": booleans,
    "an empty header.csv": lambda table, name: table.to_csv(name, encoding="utf-8-sig"),
    "second sheet.xlsx": workbook,
    "typed.parquet": lambda table, name: table.to_parquet(name),
}


@pytest.fixture(params=["history", "cases", "predictions", "descriptions"])
def kind(request, shortlist):
    """The clean table of one kind, and a function from a file of that kind to its result."""
    for name, table in tables().items():
        table.to_csv(f"{name}.csv", index=False)

    def run(file, *options):
        files = {name: f"{name}.csv" for name in tables()} | {request.param: file}
        if request.param == "predictions":
            done = shortlist(
                "compare", "--predictions", file, "--target=found", "-o", "c.svg", *options
            )
            return done.error or re.findall(r"\w+ +0\.\d+", done.out)
        error = None
        if request.param != "cases" or not Path("m").exists():
            described = "--descriptions", files["descriptions"]
            error = shortlist(
                "fit", files["history"], *ROLES, *described, "-o", "m", *options
            ).error
        return (
            error
            or shortlist("rank", "m", files["cases"], *RANK, *options).error
            or Path("out.csv").read_bytes()
        )

    return tables()[request.param], run, run(f"{request.param}.csv")


def test_the_same_result_or_the_cause(kind):
    table, run, clean = kind
    assert not isinstance(clean, str)
    assert len(clean) > 1
    for name, save in SAVED.items():
        save(table, name)
        assert run(name) == clean, name

    pd.concat([table, table.iloc[:, :1]], axis=1).to_csv("twice.csv", index=False)
    assert f"several columns named {table.columns[0]!r}" in run("twice.csv")

    workbook(table, "two.xlsx", copy=True)
    assert "could be read from sheet 'Notes' and 'Data'" in (said := run("two.xlsx"))
    if "description" in table:
        assert "--sheet" not in said
    else:
        assert run("two.xlsx", "--sheet", "Data") == clean
