"""The commands. Each imports what it needs when it runs, so that --help stays instant."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import shortlist
from shortlist.errors import ShortlistError

app = typer.Typer(
    help=shortlist.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Decimal = Annotated[
    Literal[".", ","] | None, Option(help="The decimal mark, where a file does not settle it.")
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    Option(help="The order in dates such as 05/06/24, where a file does not settle it."),
]
SheetName = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook to read.")]
Descriptions = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of column, description and unit, to replace raw names."),
]
ModelFile = Annotated[Path, Argument(help="A model file from `shortlist fit`.")]
CaseId = Annotated[
    str | None,
    Option("--id", metavar="COL", help="The column that identifies a case, if not the model's."),
]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COL", help="A column to carry through, such as a name. Repeat for more."),
]
Coverage = Annotated[
    float, Option(metavar="SHARE", help="How often the intervals of fast explanations hold.")
]
Joint = Annotated[bool, Option("--joint", help="Have all of a case's intervals hold at once.")]
MaxWidth = Annotated[
    float | None,
    Option(
        min=0,
        metavar="WIDTH",
        help="Explain a case in full if an interval is wider than this. 0 explains all in full.",
    ),
]


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(shortlist.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    output: Annotated[
        Path, Option("--out", "-o", metavar="DIR", help="The folder to write to.")
    ] = Path("shortlist-demo"),
    no_serve: Annotated[bool, Option("--no-serve", help="Only write files.", hidden=True)] = False,
) -> None:
    """Fit, rank and explain a simulated fleet of ships, and write the report."""
    from shortlist.cli import display
    from shortlist.workflow.demo import REPORT, run_demo

    ranked = run_demo(output, display.progress)
    display.say("Simulated data: no ship, owner or inspection in it is real.\n", "bold")
    display.show_model(ranked.model, columns=False)
    display.show_list(ranked, output / REPORT)


@app.command()
def fit(
    history: Annotated[
        Path, Argument(help="Past cases and their outcomes: CSV, Excel or Parquet.")
    ],
    target: Annotated[str, Option(metavar="COL", help="The column with the outcome.")],
    output: Annotated[
        Path, Option("--out", "-o", metavar="MODEL", help="The model file to write.")
    ],
    positive: Annotated[
        str | None,
        Option(metavar="VALUE", help="The outcome that is a hit. Not needed for 0/1 or yes/no."),
    ] = None,
    id_column: Annotated[
        str | None, Option("--id", metavar="COL", help="The column that identifies a case.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="The ship, firm or place, where those repeat.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="The date. The latest period is then held out.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to leave out. Repeat for more.")
    ] = None,
    cases: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="New cases. Columns that they lack or leave empty are left out."
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="rf, hgb, xgb, lr, knn, qda or nb; by default the best of lr, hgb and rf. Or the "
            "file of your own fitted model: HISTORY must then be rows that it has not seen.",
        ),
    ] = None,
    trust_pickle: Annotated[
        bool, Option("--trust-pickle", help="Let --model open a pickle, which can run any code.")
    ] = False,
    fast_explanations: Annotated[
        bool,
        Option("--fast-explanations", help="Also teach fast explanations, which have intervals."),
    ] = False,
    fast_seconds: Annotated[
        float | None,
        Option(
            min=0.1, max=86_400, metavar="N", help="About how long to teach them; 60 by default."
        ),
    ] = None,
    descriptions: Descriptions = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: SheetName = None,
) -> None:
    """Learn from past cases, calibrate, and write a model file."""
    from shortlist.cli import display
    from shortlist.tables.sheet import Settings
    from shortlist.tables.write import check_output
    from shortlist.workflow.fit import fit
    from shortlist.workflow.history import Roles
    from shortlist.workflow.model_file import save_model

    check_output(output, [history, cases, descriptions, Path(model) if model else None])
    fitted = fit(
        history,
        Roles(target, positive, id_column, group, time, tuple(drop or ())),
        model=model,
        trust_pickle=trust_pickle,
        cases=cases,
        descriptions=descriptions,
        fast_seconds=fast_seconds or (60 if fast_explanations else None),
        settings=Settings(decimal, date_order, sheet),
        progress=display.progress,
    )
    save_model(fitted, output)
    display.show_model(fitted)
    display.say(f"Wrote {output}")


@app.command()
def rank(
    model: ModelFile,
    cases: Annotated[Path, Argument(help="The cases to choose from: CSV, Excel or Parquet.")],
    output: Annotated[
        Path,
        Option("--out", "-o", metavar="FILE", help="A .html, .csv, .xlsx or .parquet file."),
    ],
    top: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="How many cases. By default all, or 100 in a .html report."
        ),
    ] = None,
    by: Annotated[
        Literal["probability", "confidence", "credibility", "probability_x_confidence"],
        Option(help="What to rank by."),
    ] = "probability",
    id_column: CaseId = None,
    keep: Keep = None,
    reasons: Annotated[
        int, Option(min=0, metavar="N", help="Reasons per case in a table; 0 is fastest.")
    ] = 5,
    coverage: Coverage = 0.95,
    joint: Joint = False,
    max_width: MaxWidth = None,
    descriptions: Descriptions = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: SheetName = None,
) -> None:
    """Put new cases in order, and say how sure the model is and why."""
    from shortlist.cli import display
    from shortlist.tables.sheet import Settings
    from shortlist.tables.write import TABLE_FORMATS, check_output, check_rows, write_table
    from shortlist.workflow.model_file import load_model
    from shortlist.workflow.ranked import rank_cases
    from shortlist.workflow.report import USUAL_CASES, write_report
    from shortlist.workflow.students import Intervals

    check_output(output, [model, cases, descriptions], (".html", *TABLE_FORMATS))
    is_report = output.suffix.lower() == ".html"
    ranked = rank_cases(
        load_model(model),
        cases,
        top=top or (USUAL_CASES if is_report else None),
        by=by,
        id_column=id_column,
        keep=keep or (),
        intervals=Intervals(coverage, joint, max_width),
        descriptions=descriptions,
        settings=Settings(decimal, date_order, sheet),
        progress=display.progress,
    )
    if is_report:
        write_report(ranked, output, display.progress)
    else:
        check_rows(output, len(ranked))
        write_table(ranked.table(reasons, display.progress), output)
    display.show_list(ranked, output)


@app.command()
def explain(
    model: ModelFile,
    cases: Annotated[Path, Argument(help="The cases to explain: CSV, Excel or Parquet.")],
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="A .csv, .parquet or .html file.")
    ],
    output: Annotated[
        Literal["probability", "confidence", "credibility", "raw"], Option(help="What to explain.")
    ] = "probability",
    tolerance: Annotated[
        float,
        Option(min=0, max=1, metavar="SHARE", help="The relative error, where values are sampled."),
    ] = 0.1,
    sample: Annotated[
        int,
        Option(
            min=1, max=20_000, metavar="N", help="How many cases a .html report draws at random."
        ),
    ] = 1000,
    coverage: Coverage = 0.95,
    joint: Joint = False,
    max_width: MaxWidth = None,
    id_column: CaseId = None,
    keep: Keep = None,
    descriptions: Descriptions = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: SheetName = None,
) -> None:
    """Give every column's effect on every case as a table, or chart them in a report."""
    from shortlist.cli import display
    from shortlist.tables.sheet import Settings
    from shortlist.tables.write import check_output
    from shortlist.workflow.explained import ExplainJob
    from shortlist.workflow.model_file import load_model
    from shortlist.workflow.students import Intervals

    check_output(out, [model, cases, descriptions], (".csv", ".parquet", ".html"))
    job = ExplainJob(
        load_model(model),
        cases,
        output,
        tolerance,
        Settings(decimal, date_order, sheet),
        display.progress,
        Intervals(coverage, joint, max_width),
    )
    if out.suffix.lower() == ".html":
        done = job.write_report(out, sample, descriptions)
    else:
        done = job.write_table(out, id_column, keep or ())
    display.show_explained(done, out)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a name must not fail the command that prints it.
        sys.stdout.reconfigure(errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="shortlist")
    except ShortlistError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename} cannot be used ({error.strerror}); check the path.")
