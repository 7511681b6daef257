"""The commands. Each imports what it needs when it runs, so that --help stays instant."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import shortlist
from shortlist.cli.options import (
    By,
    CalibrateBy,
    CaseId,
    Coverage,
    DateOrder,
    Decimal,
    Descriptions,
    Drop,
    Group,
    HistoryFile,
    HistoryId,
    Joint,
    Keep,
    MaxWidth,
    ModelFile,
    Normalise,
    Pooled,
    Positive,
    ReportFile,
    Score,
    SheetName,
    Smooth,
    Target,
    Time,
)
from shortlist.errors import ShortlistError

app = typer.Typer(
    help=shortlist.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
    history: HistoryFile,
    target: Target,
    output: Annotated[
        Path, Option("--out", "-o", metavar="MODEL", help="The model file to write.")
    ],
    positive: Positive = None,
    id_column: HistoryId = None,
    group: Group = None,
    time: Time = None,
    drop: Drop = None,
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
    score: Score = "margin",
    normalise: Normalise = False,
    pooled: Pooled = False,
    calibrate_by: CalibrateBy = None,
    smooth: Smooth = False,
    past_cases: Annotated[
        int,
        Option(
            min=0, max=100_000, metavar="N", help="How many to keep, to compare new cases with."
        ),
    ] = 20_000,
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
    from shortlist.conformal.scoring import Scoring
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
        scoring=Scoring(score, normalise, not pooled, calibrate_by, smooth),
        past_cases=past_cases,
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
    min_precision: Annotated[
        float | None,
        Option(metavar="SHARE", help="Stop where this share of hits can still be promised."),
    ] = None,
    by: By = "probability",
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
        top=top or (USUAL_CASES if is_report and min_precision is None else None),
        min_precision=min_precision,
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


@app.command()
def compare(
    target: Target,
    out: Annotated[
        Path,
        Option("--out", "-o", metavar="FILE", help="A .html page, or the matrix as .svg or .png."),
    ],
    history: Annotated[
        Path | None, Argument(help="Past cases and their outcomes. Optional with --predictions.")
    ] = None,
    positive: Positive = None,
    id_column: HistoryId = None,
    group: Group = None,
    time: Time = None,
    drop: Drop = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A built-in model; repeat for more. By default all but xgb."),
    ] = None,
    correlation: Annotated[
        list[float] | None,
        Option(metavar="LIMIT", help="Also each model without columns so correlated. Repeatable."),
    ] = None,
    predictions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Compare these instead: a column for each model."),
    ] = None,
    merge: Annotated[
        list[str] | None,
        Option(metavar="GROUP=A,B", help="Treat these outcomes as one. Repeat for more."),
    ] = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="The length of the lists; a tenth by default.")
    ] = None,
    margin: Annotated[
        float, Option(metavar="SHARE", help="The largest gap in accuracy that counts as none.")
    ] = 0.02,
    explain_seconds: Annotated[
        float, Option(min=0, metavar="N", help="About how long to spend on Shapley values.")
    ] = 20,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: SheetName = None,
) -> None:
    """Show where models disagree, down to the cases and their reasons."""
    from shortlist.cli import display
    from shortlist.comparison.from_files import compare_history, compare_predictions
    from shortlist.comparison.page import write_comparison
    from shortlist.tables.sheet import Settings
    from shortlist.tables.write import check_output
    from shortlist.workflow.history import Roles

    check_output(out, [history, predictions], (".html", ".svg", ".png"))
    roles = Roles(target, positive, id_column, group, time, tuple(drop or ()))
    rest = merge or (), Settings(decimal, date_order, sheet), display.progress
    if predictions is not None and not (model or correlation):
        found = compare_predictions(predictions, history, roles, *rest, top=top, margin=margin)
    elif predictions is None and history is not None:
        found = compare_history(
            history, roles, model or (), correlation or (), *rest, top=top, margin=margin
        )
    else:
        raise ShortlistError(
            "Give a history to train models on, or --predictions without --model and --correlation."
        )
    if out.suffix.lower() == ".html":
        write_comparison(found, out, display.progress, explain_seconds)
    else:
        found.save(out)
    display.show_comparison(found.accuracy, found.worth_a_look(), found.notes, out)


@app.command()
def evaluate(
    history: HistoryFile,
    target: Target,
    out: ReportFile,
    positive: Positive = None,
    id_column: HistoryId = None,
    group: Group = None,
    time: Time = None,
    drop: Drop = None,
    capacity: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Visits in a period or fold. By default a tenth of it."),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="COL", help="The score that you order by now, highest first.")
    ] = None,
    lowest_first: Annotated[
        bool, Option("--lowest-first", help="Order by the baseline from low to high.")
    ] = False,
    per: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column to break the results down by. Repeat for more."),
    ] = None,
    period: Annotated[
        Literal["day", "week", "month", "quarter", "year"] | None,
        Option(help="What one list covers. By default one period per model."),
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="DATE", help="Test from here on. By default the later half."),
    ] = None,
    folds: Annotated[
        int | None,
        Option(min=1, max=100, metavar="N", help="Models to train: 5, or 8 with --time."),
    ] = None,
    repeats: Annotated[
        int, Option(min=1, max=100, metavar="N", help="Repeat the cross-validation.")
    ] = 1,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="A built-in model. By default chosen as `fit` does, per fold."),
    ] = None,
    by: By = "probability",
    score: Score = "margin",
    normalise: Normalise = False,
    pooled: Pooled = False,
    calibrate_by: CalibrateBy = None,
    smooth: Smooth = False,
    no_rankers: Annotated[
        bool, Option("--no-rankers", help="Skip the pairwise and listwise rankers.")
    ] = False,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: SheetName = None,
) -> None:
    """Show how a model would have done on past cases, against chance and what you do now."""
    from shortlist.cli import display
    from shortlist.conformal.scoring import Scoring
    from shortlist.evaluation.from_history import evaluate_history
    from shortlist.evaluation.plan import Design
    from shortlist.tables.sheet import Settings
    from shortlist.tables.write import check_output
    from shortlist.workflow.history import Roles

    check_output(out, [history], (".html",))
    found = evaluate_history(
        history,
        Roles(target, positive, id_column, group, time, tuple(drop or ())),
        Design(capacity, folds, repeats, period, start, by, not no_rankers),
        model=model,
        scoring=Scoring(score, normalise, not pooled, calibrate_by, smooth),
        baseline=baseline,
        lowest_first=lowest_first,
        per=tuple(per or ()),
        settings=Settings(decimal, date_order, sheet),
        progress=display.progress,
    )
    with display.progress("Writing the report"):
        found.save(out)
    display.show_conclusions(found.conclusions, found.notes, out)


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
