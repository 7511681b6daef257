"""The whole job on the simulated fleet, through the same files and steps as a user's."""

from dataclasses import replace
from pathlib import Path

from shortlist.errors import ShortlistError
from shortlist.tables.write import write_table
from shortlist.workflow.fit import fit
from shortlist.workflow.fleet.simulate import make_fleet
from shortlist.workflow.history import Roles
from shortlist.workflow.model_file import load_model, save_model
from shortlist.workflow.progress import Progress, silent
from shortlist.workflow.ranked import RankedList, rank_cases
from shortlist.workflow.report import USUAL_CASES, write_report

REPORT = "simulated_list.html"


def run_demo(folder: Path, progress: Progress = silent) -> RankedList:
    """Every file's name starts with "simulated", so none replaces a user's own."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ShortlistError(
            f"The folder {folder} cannot be made ({error.strerror}); choose another with -o."
        ) from None
    with progress("Simulating the fleet"):
        fleet = make_fleet()
        tables = {
            "history": fleet.history,
            "cases": fleet.cases,
            "descriptions": fleet.descriptions,
        }
        history, cases, descriptions = paths = [folder / f"simulated_{name}.csv" for name in tables]
        for table, path in zip(tables.values(), paths, strict=True):
            write_table(table, path)
    roles = Roles("violation", id="inspection_id", group="ship", time="date", drop=("owner",))
    model = fit(history, roles, descriptions=descriptions, progress=progress)
    model_path = folder / "simulated_fleet.shortlist"
    save_model(replace(model, summary=replace(model.summary, simulated=True)), model_path)
    ranked = rank_cases(
        load_model(model_path),
        cases,
        top=USUAL_CASES,
        id_column="ship",
        keep=["ship_type", "owner"],
        progress=progress,
    )
    write_report(ranked, folder / REPORT, progress)
    return ranked
