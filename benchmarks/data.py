"""The public data sets, from the folder named by SHORTLIST_DATA."""

import os
from pathlib import Path

import pandas as pd

from shortlist import datasets, read_table

FOLDER = Path(os.environ.get("SHORTLIST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def entry(name):
    return pd.read_csv(FOLDER / "index.csv", dtype=str).fillna("").set_index("name").loc[name]


def table(name, leaks=False):
    excluded = [] if leaks else entry(name).exclude_columns.split(";")
    return read_table(FOLDER / f"{name}.csv.gz").drop(columns=list(filter(None, excluded)))


def numeric(name, one_hot=False):
    """Features as one float matrix, with text as codes or one-hot, 0 for missing; and labels."""
    if name == "fleet":
        fleet = datasets.make_fleet()
        frame, y = fleet.history[fleet.feature_names], fleet.history.violation.to_numpy()
    else:
        about, frame = entry(name), table(name)
        y = frame.pop(about.target).to_numpy()
        roles = [about.id_column, about.group_column, about.time_column, about.split_column]
        frame = frame.drop(columns=list(filter(None, roles)))
    frame = pd.get_dummies(frame, dtype=float) if one_hot else frame
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = pd.factorize(frame[column], sort=True)[0]
    return frame.fillna(0).to_numpy(float), y


def write_chicago(folder, leaks=False):
    """history.csv and cases.csv: the train and the test rows."""
    frame = table("chicago_food", leaks)
    split = frame.pop("split")
    frame[split == "train"].to_csv(folder / "history.csv", index=False)
    frame[split == "test"].to_csv(folder / "cases.csv", index=False)
    return folder / "history.csv", folder / "cases.csv"


CHICAGO_ROLES = [
    *("--target", "criticalFound", "--id", "Inspection_ID"),
    *("--group", "License", "--time", "Inspection_Date"),
]
