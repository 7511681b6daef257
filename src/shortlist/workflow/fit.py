"""From a history to a calibrated model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortlist.compiled import Array
from shortlist.conformal.calibration import POOL_BELOW
from shortlist.conformal.classifier import BACKGROUND_ROWS, choose_background
from shortlist.conformal.split import hold_out
from shortlist.errors import ShortlistError, counted, listing
from shortlist.models.boosters import import_xgboost
from shortlist.models.lineage import unwrap
from shortlist.ranking.quality import auc, auc_margin, hits_in_top
from shortlist.rows import column_names
from shortlist.tables.formats import open_sheet
from shortlist.tables.sheet import Settings, Sheet, as_text
from shortlist.workflow.builtin import NAMES, fit_builtin, quick_models
from shortlist.workflow.columns import Column, level_key
from shortlist.workflow.descriptions import read_descriptions
from shortlist.workflow.fitted import FittedModel, Performance, Summary
from shortlist.workflow.history import History, Roles, read_history, type_feature, why_useless
from shortlist.workflow.own_model import load_own_model, store
from shortlist.workflow.progress import Progress, silent
from shortlist.workflow.screening import Rule, leak_warnings, screen
from shortlist.workflow.stored import StoredModel
from shortlist.workflow.students import MOST_CALIBRATION_ROWS, teach

CALIBRATION_SHARE = 0.2
VALIDATION_SHARE = 0.25
VALIDATION_ROWS = 50_000  # enough to choose by; the chosen model then trains on everything


@dataclass
class _Draft:
    """A model before calibration."""

    stored: StoredModel
    words: str
    typed: pd.DataFrame
    held: Array
    held_out: str
    rules: list[Rule]
    validation: dict[str, float]
    left_out: dict[str, str]
    warnings: list[str]


def fit(
    path: Path,
    roles: Roles,
    *,
    model: str | None = None,
    trust_pickle: bool = False,
    cases: Path | None = None,
    descriptions: Path | None = None,
    fast_seconds: float | None = None,
    settings: Settings | None = None,
    progress: Progress = silent,
) -> FittedModel:
    """`model` is a built-in name, the path of the user's own model, or None to choose.

    With `fast_seconds`, about that long goes to teaching fast explanations.
    """
    settings = settings or Settings()
    own = None
    if model == "xgb":
        import_xgboost("choose another --model")
    elif model is not None and model not in NAMES:
        if not Path(model).is_file():
            raise ShortlistError(
                f"--model {model!r} is no built-in model and no file; use one of {listing(NAMES)}, "
                "or the path of your own model."
            )
        own = load_own_model(Path(model), trust_pickle)
    with progress(f"Reading {path.name}"):
        history = read_history(path, roles, settings)
        headings = list(history.sheet.cells.columns)
        upcoming = None if cases is None else open_sheet(cases, headings, settings)
        described = {} if descriptions is None else read_descriptions(descriptions, headings)
    if own is None:
        draft = _train(history, upcoming, model, progress)
    else:
        with progress("Reading the model"):
            draft = _take_over(history, upcoming, own)
    with progress("Calibrating"):
        fitted = _calibrate(history, draft)
    if fast_seconds is not None:
        fitted = teach(fitted, *_rows_for_students(draft), fast_seconds, progress)
    return replace(fitted, summary=replace(fitted.summary, descriptions=described))


def _train(history: History, cases: Sheet | None, name: str | None, progress: Progress) -> _Draft:
    # Set aside first: these rows have no say in the choice of columns or model.
    groups, time = history.groups(), history.time()
    held = hold_out(history.labels, CALIBRATION_SHARE, np.random.default_rng(0), groups, time)
    _check_split(history, held)
    headings, left_out = history.candidates(cases)
    columns, values, warnings = [], {}, []
    with progress("Typing the columns", len(headings)) as advance:
        for heading in headings:
            found = type_feature(history.sheet, heading)
            if found.remark:
                warnings.append(f"{heading!r} is read as text: it has {found.remark}.")
            if reason := why_useless(found, ~held):
                left_out[heading] = reason
            else:
                columns.append(Column.of(heading, found.kind, found.values[~held]))
                values[heading] = found.values
            advance(1)
    if not columns:
        reasons = listing(f"{heading} is {why}" for heading, why in left_out.items())
        raise ShortlistError(
            f"No column of {history.sheet.name} is left to learn from ({reasons}); "
            "add columns that describe each case."
        )
    typed = pd.DataFrame(values)

    sample, check = _validation_rows(history.hits, np.flatnonzero(~held), groups, time)
    trial, hits = typed.iloc[sample], history.hits[sample]
    with progress("Trying each column alone"):
        rules = screen(columns, trial, hits, check)
    validation = {}
    for candidate in quick_models((~held).sum()) if name is None else []:
        with progress(f"Trying {NAMES[candidate]}"):
            labels = hits[~check].astype(int)
            tried = fit_builtin(candidate, columns, trial[~check], labels, ["no", "yes"], 1)
            validation[candidate] = auc(tried.predict_proba(trial[check])[:, 1], hits[check])
    name = name or max(validation, key=validation.__getitem__)
    with progress(f"Fitting {NAMES[name]}"):
        labels = history.labels[~held]
        stored = fit_builtin(name, columns, typed[~held], labels, history.classes, history.positive)

    if time is not None:
        start = time[held].min()
        start = pd.Timestamp(start) if time.dtype.kind == "M" else float(start)
        held_out = f"the latest, from {as_text(start)} on"
    else:
        held_out = "drawn at random" + ("" if groups is None else f" by {history.roles.group}")
    words = f"{NAMES[name]} ({name})"
    return _Draft(stored, words, typed, held, held_out, rules, validation, left_out, warnings)


def _check_split(history: History, held: Array) -> None:
    how = "--time" if history.roles.time else "--group"
    sizes = np.bincount(history.labels[~held], minlength=len(history.classes))
    if sizes.min() < 3:
        raise ShortlistError(
            f"With {how}, outcome {history.classes[sizes.argmin()]!r} keeps "
            f"{counted(sizes.min(), 'row')} to learn from; add more of it, or leave out {how}."
        )
    if len(np.unique(history.hits[held])) < 2:
        raise ShortlistError(
            f"With {how}, the {held.sum():,} rows set aside all have the same outcome, so they "
            f"cannot calibrate; add rows with the other outcome, or leave out {how}."
        )


def _validation_rows(hits: Array, rows: Array, groups: Any, time: Any) -> tuple[Array, Array]:
    """Some of `rows`, and a mask of those to validate on, split as the calibration was."""
    random = np.random.default_rng(1)
    rows = np.sort(random.permutation(rows)[:VALIDATION_ROWS])
    units = [None if each is None else each[rows] for each in (groups, time)]
    if all(each is None or len(pd.unique(each)) > 1 for each in units):
        check = hold_out(hits[rows], VALIDATION_SHARE, random, *units)
        if all(np.bincount(hits[rows][part], minlength=2).min() > 1 for part in (check, ~check)):
            return rows, check
    return rows, hold_out(hits[rows], VALIDATION_SHARE, random)


def _take_over(history: History, cases: Sheet | None, model: Any) -> _Draft:
    """Every row calibrates, since the model has seen none of them."""
    sheet = history.sheet
    headings, left_out = history.candidates(cases)
    # LightGBM writes a space in a name as an underscore.
    spaced = {heading.replace(" ", "_"): heading for heading in sheet.cells.columns}
    names = [
        name if name in sheet.cells else spaced.get(name, name)
        for name in column_names(model) or headings
    ]
    if not column_names(model) and len(names) != getattr(model, "n_features_in_", len(names)):
        raise ShortlistError(
            f"The model takes {model.n_features_in_} unnamed columns, but {sheet.name} has "
            f"{len(names)} features; give them in the model's order, and --drop the others."
        )
    if not column_names(model):
        sheet.notes.append("The model has no column names, so columns are taken in file order.")
    stored, typed = store(model, names, sheet)
    used = sheet.require(typed.columns)
    if barred := next((name for name in used if name in left_out), None):
        raise ShortlistError(
            f"The model uses {barred!r}, which is {left_out[barred]}; fit it without that column."
        )
    left_out |= {name: "not used by the model" for name in headings if name not in used}

    everyone = np.ones(len(typed), bool)
    sample, check = _validation_rows(history.hits, np.flatnonzero(everyone), None, None)
    rules = screen(stored.encoding.columns, typed.iloc[sample], history.hits[sample], check)
    words = f"your own {type(unwrap(model)[1]).__name__}"
    held_out = f"all of {sheet.name}, which the model must not have seen"
    return _Draft(stored, words, typed, everyone, held_out, rules, {}, left_out, [])


def _calibrate(history: History, draft: _Draft) -> FittedModel:
    stored, rows = draft.stored, draft.typed[draft.held].reset_index(drop=True)
    keys = [level_key(label) for label in stored.classes_]
    if unknown := [label for label in history.classes if level_key(label) not in keys]:
        raise ShortlistError(
            f"{history.roles.target!r} holds {listing(unknown)}, which the model does not know; "
            f"write the outcomes as its classes, {listing(stored.classes_)}."
        )
    position = np.array([keys.index(level_key(label)) for label in history.classes])
    labels, positive = position[history.labels[draft.held]], position[history.positive]
    sums = stored.reading.sums(rows)
    scores = stored.reading.form.link.response(sums)[positive]

    notes = list(history.sheet.notes)
    sizes = np.bincount(labels, minlength=len(keys))
    if (sizes < POOL_BELOW).any():
        notes.append(
            f"Outcome {listing(stored.classes_[sizes < POOL_BELOW])} has under {POOL_BELOW} "
            "held-out rows, so confidence and credibility compare it with all held-out rows."
        )
    [target] = history.sheet.require([history.roles.target])
    performance = _performance(scores, labels == positive, draft.rules[0], rows)
    warnings = leak_warnings(draft.rules, target) + draft.warnings
    if draft.held.all() and performance.auc > 0.99:
        warnings.append(
            "The model ranks these rows almost perfectly; check that it has not seen them."
        )
    summary = Summary(
        target=target,
        positive=stored.classes_[positive],
        id=history.roles.id,
        model=draft.words,
        training_rows=int((~draft.held).sum()) or None,
        held_out=draft.held_out,
        validation=draft.validation,
        performance=performance,
        left_out=draft.left_out,
        notes=notes,
        warnings=warnings,
    )
    background = choose_background(rows, 0).reset_index(drop=True)
    return FittedModel(stored, sums, labels, background, summary)


def _rows_for_students(draft: _Draft) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to learn from, and rows that neither the model nor its explanations have seen."""
    held = draft.typed[draft.held]
    # The background is the start of this same order.
    unseen = held.iloc[np.random.default_rng(0).permutation(len(held))[BACKGROUND_ROWS:]]
    if not draft.held.all():
        return draft.typed[~draft.held], unseen
    unseen = unseen[: min(len(held) // 2, MOST_CALIBRATION_ROWS)]
    return held.drop(unseen.index), unseen


def _performance(scores: Array, hits: Array, rule: Rule, rows: pd.DataFrame) -> Performance:
    rival, top = rule.score(rows[rule.column]), max(len(hits) // 10, 1)
    return Performance(
        rows=len(hits),
        hits=int(hits.sum()),
        top=top,
        top_hits=hits_in_top(scores, hits, top),
        auc=auc(scores, hits),
        auc_margin=auc_margin(scores, hits),
        rule_column=rule.column,
        rule_how=rule.how,
        rule_top_hits=hits_in_top(rival, hits, top),
        rule_auc=auc(rival, hits),
        lead_margin=auc_margin(scores, hits, rival),
    )
