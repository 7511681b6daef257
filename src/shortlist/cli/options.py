"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from shortlist.ranking.measures import MEASURES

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
HistoryFile = Annotated[
    Path, Argument(help="Past cases and their outcomes: CSV, Excel or Parquet.")
]
Target = Annotated[str, Option(metavar="COL", help="The column with the outcome.")]
Positive = Annotated[
    str | None,
    Option(metavar="VALUE", help="The outcome that is a hit. Not needed for 0/1 or yes/no."),
]
HistoryId = Annotated[
    str | None, Option("--id", metavar="COL", help="The column that identifies a case.")
]
Group = Annotated[
    str | None, Option(metavar="COL", help="The ship, firm or place, where those repeat.")
]
Time = Annotated[
    str | None, Option(metavar="COL", help="The date. Later rows then test earlier ones.")
]
Drop = Annotated[
    list[str] | None, Option(metavar="COL", help="A column to leave out. Repeat for more.")
]
By = Annotated[str, Option(metavar="MEASURE", help=f"What to rank by: {', '.join(MEASURES)}.")]
Score = Annotated[
    Literal["margin", "inverse_probability", "aps", "raps", "nearest_neighbour", "proximity"],
    Option(help="The nonconformity score behind confidence and credibility."),
]
Normalise = Annotated[
    bool, Option("--normalise", help="Divide scores by how hard the nearest past cases were.")
]
Pooled = Annotated[bool, Option("--pooled", help="Calibrate all outcomes together.")]
CalibrateBy = Annotated[
    str | None, Option(metavar="COL", help="Also calibrate each of this column's values apart.")
]
Smooth = Annotated[bool, Option("--smooth", help="Break ties between scores at random, seeded.")]
ReportFile = Annotated[Path, Option("--out", "-o", metavar="FILE", help="The .html file to write.")]
DATABASE = "shortlist.db"
DatabaseAddress = Annotated[
    str,
    Option(
        metavar="URL", envvar="SHORTLIST_DATABASE", help="A SQLite file, or a postgresql:// URL."
    ),
]
Port = Annotated[
    int, Option(min=0, max=65535, metavar="N", help="The port to serve on; 0 for any.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Score and explain on this Dask cluster.")
]
