"""Turn the user's own fitted model, Pipeline included, into a StoredModel."""

import warnings
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import InconsistentVersionWarning

from shortlist.compiled import Array
from shortlist.errors import ShortlistError, UnreadableModelError
from shortlist.forest.inputs import Inputs
from shortlist.models.lineage import Step, Trace, kind_of, trace, unwrap
from shortlist.models.reading import Preprocessing, check_same, read_estimator, read_model
from shortlist.rows import Layout
from shortlist.tables.formats import as_text
from shortlist.tables.sheet import Sheet
from shortlist.tables.types import Typed, is_yes_no, read_as
from shortlist.workflow.builtin import import_xgboost
from shortlist.workflow.columns import Column, read_columns
from shortlist.workflow.encoding import Encoding, LevelCode, NumberCode
from shortlist.workflow.stored import StoredModel

_ENCODERS = ("sklearn.OneHotEncoder", "sklearn.OrdinalEncoder", "sklearn.TargetEncoder")


def load_own_model(path: Path, trust_pickle: bool) -> Any:
    is_xgboost = path.suffix.lower() in (".json", ".ubj")
    if not (is_xgboost or trust_pickle):
        raise ShortlistError(
            f"{path.name} would be opened as a pickle, which can run any code; "
            "add --trust-pickle if you made it yourself."
        )
    model = import_xgboost().XGBClassifier() if is_xgboost else None
    try:
        with warnings.catch_warnings(action="error", category=InconsistentVersionWarning):
            if model is None:
                model = joblib.load(path)
            else:
                model.load_model(path)
    except InconsistentVersionWarning as mismatch:
        raise ShortlistError(
            f"{path.name} was saved by scikit-learn {mismatch.original_sklearn_version}, and "
            f"{mismatch.current_sklearn_version} may misread it; run this with the same release."
        ) from None
    except Exception as error:  # a pickle can raise anything
        reason = str(error).partition("\n")[0][:120] or type(error).__name__
        raise ShortlistError(
            f"{path.name} cannot be opened as a model ({reason}); save it with joblib.dump, "
            "or with XGBoost's save_model."
        ) from None
    if not (hasattr(model, "classes_") and hasattr(model, "predict_proba")):
        raise ShortlistError(
            f"{path.name} holds a {type(model).__name__}, not a fitted classifier with "
            "probabilities; save one that has predict_proba."
        )
    return model


def store(model: Any, names: list[str], sheet: Sheet) -> tuple[StoredModel, pd.DataFrame]:
    """The model as data, checked on every row of `sheet`, and those rows typed."""
    try:
        return _store(model, names, sheet)
    except UnreadableModelError as error:
        raise ShortlistError(
            f"This model cannot be stored as data, because {error}; use it from Python with "
            "ConformalClassifier(model).calibrate(X, y), or choose a built-in --model."
        ) from None


def _store(model: Any, names: list[str], sheet: Sheet) -> tuple[StoredModel, pd.DataFrame]:
    transformers, estimator = unwrap(model)
    _, inputs = read_estimator(estimator)
    traces = trace(transformers, len(names))
    levels = _levels_by_source(traces, inputs)
    used = sorted({each.source for each in traces})
    headings = sheet.require((names[at] for at in used), "the model needs it, so add it")
    columns = [
        _column(sheet, heading, names[at], levels.get(at))
        for at, heading in zip(used, headings, strict=True)
    ]
    typed = read_columns(sheet, columns)

    # The rows as the model knew them. Columns that its Pipeline drops need only exist.
    rows = pd.DataFrame(np.nan, typed.index, names)
    for at in used:
        rows[names[at]] = (
            _as_levels(typed[names[at]], levels[at]) if at in levels else typed[names[at]]
        )
    native = [traces[at].source for at in inputs.levels if not transformers]
    rows = rows.astype({names[at]: "category" for at in native})
    layout = Layout(tuple(names) if hasattr(model, "feature_names_in_") else None, len(names))
    try:
        reading = read_model(model, layout, layout.align(rows))
        encoding = Encoding(
            columns, _codes(Preprocessing(layout, transformers, inputs), traces, levels, rows)
        )
        stored = StoredModel(encoding, reading.form, [as_text(label) for label in model.classes_])
        check_same(reading.form, stored.reading.sums(typed), model, layout.align(rows))
    except ShortlistError:
        raise
    except (TypeError, ValueError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise ShortlistError(
            f"The model refuses the rows of {sheet.name} ({reason}); give rows like those that "
            "it was fitted on."
        ) from None
    return stored, typed


def _levels_by_source(traces: list[Trace], inputs: Inputs) -> dict[int, list[Any]]:
    """The levels of each column that the model treats as categories."""
    levels: dict[int, list[Any]] = {}
    numbers = set()
    for position, each in enumerate(traces):
        steps = [step for step in each.steps if not _only_fills_or_selects(step)]
        if steps and kind_of(steps[0].transformer) in _ENCODERS:
            found = steps[0].transformer.categories_[steps[0].position].tolist()
        elif not steps and position in inputs.levels:
            found = inputs.levels[position]
        else:
            numbers |= set() if any(step.flags_missing for step in each.steps) else {each.source}
            continue
        levels[each.source] = [level for level in found if not pd.isna(level)]
    if numbers & set(levels):
        raise UnreadableModelError("it takes a column both as a number and as a category")
    return levels


def _only_fills_or_selects(step: Step) -> bool:
    if kind_of(step.transformer) in ("sklearn.SimpleImputer", "sklearn.MissingIndicator"):
        return bool(pd.isna(step.transformer.missing_values))
    return hasattr(step.transformer, "get_support")


def _column(sheet: Sheet, heading: str, name: str, levels: list[Any] | None) -> Column:
    if levels is not None:
        known = [as_text(level) for level in levels]
        spelled = Column(name, "text", 0.0, [], dict.fromkeys(known, 0.0)).read(sheet, heading)
        return Column.of(name, "text", spelled, known)
    values = read_as(sheet, heading, "yes/no" if _has_words(sheet, heading) else "number")
    return Column.of(name, "yes/no" if is_yes_no(Typed("number", values)) else "number", values)


def _has_words(sheet: Sheet, heading: str) -> bool:
    return is_yes_no(Typed("text", read_as(sheet, heading, "text")))


def _as_levels(text: pd.Series, levels: list[Any]) -> pd.Series:
    """Text as the level objects, perhaps numbers or booleans, that the model was fitted on."""
    values = text.astype(object).map({as_text(level): level for level in levels})
    return values.astype(object).mask(values.isna() & text.notna(), _unseen(levels)).infer_objects()


def _unseen(levels: list[Any]) -> Any:
    numeric = all(isinstance(level, int | float) for level in levels)
    return max(levels, default=0) + 1 if numeric else "an unseen level"


def _codes(
    preprocessing: Preprocessing,
    traces: list[Trace],
    levels: dict[int, list[Any]],
    rows: pd.DataFrame,
) -> list[NumberCode | LevelCode]:
    """Levels and missing values are tabulated by asking the model's own steps; scaling is copied."""

    def ask(source: int, values: list[Any]) -> Array | None:
        probe = rows.iloc[[0] * len(values)].reset_index(drop=True)
        probe.isetitem(source, pd.Series(values, dtype=object if source in levels else float))
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                return preprocessing.encode(preprocessing.layout.align(probe))
        except (TypeError, ValueError):
            return None

    zero_is_missing = sparse.issparse(preprocessing.transform(preprocessing.layout.align(rows[:1])))
    marks = [
        preprocessing.inputs.missing,
        0.0 if zero_is_missing and np.isnan(preprocessing.inputs.absent) else np.nan,
    ]
    last_steps = [("missing_if", float(mark)) for mark in marks if not np.isnan(mark)]

    codes: dict[int, NumberCode | LevelCode] = {}
    for stored_source, source in enumerate(sorted({each.source for each in traces})):
        missing = ask(source, [np.nan])
        outputs = [at for at, each in enumerate(traces) if each.source == source]
        if source not in levels:
            for at in outputs:
                steps = [operation for step in traces[at].steps for operation in _operations(step)]
                result = np.nan if missing is None else float(missing[0, at])
                codes[at] = NumberCode(stored_source, steps + last_steps, result)
            continue
        table, unseen = ask(source, levels[source]), ask(source, [_unseen(levels[source])])
        if table is None:
            raise UnreadableModelError(f"it refuses its own levels of {rows.columns[source]!r}")
        texts = np.array([as_text(level) for level in levels[source]], object)
        for at in outputs:
            distinct, counts = np.unique(table[:, at], return_counts=True)
            usual = distinct[counts.argmax()]
            apart = ~np.isclose(table[:, at], usual, 0, 0, equal_nan=True)
            codes[at] = LevelCode(
                stored_source,
                dict(zip(texts[apart], table[apart, at].tolist(), strict=True)),
                float(usual),
                None if unseen is None else float(unseen[0, at]),
                None if missing is None else float(missing[0, at]),
            )
    return [codes[at] for at in range(len(traces))]


def _operations(step: Step) -> list[tuple[str, float]]:
    scaler, kind = step.transformer, kind_of(step.transformer)
    if _only_fills_or_selects(step):
        return [("at_least", 0.0), ("at_most", 0.0)] if step.flags_missing else []
    if kind == "sklearn.StandardScaler":
        steps = [("add", -scaler.mean_ if scaler.with_mean else None), ("divide", scaler.scale_)]
    elif kind == "sklearn.RobustScaler":
        steps = [
            ("add", -scaler.center_ if scaler.with_centering else None),
            ("divide", scaler.scale_),
        ]
    elif kind == "sklearn.MaxAbsScaler" and not scaler.clip:
        steps = [("divide", scaler.scale_)]
    elif kind == "sklearn.MinMaxScaler" and not scaler.clip:
        steps = [("multiply", scaler.scale_), ("add", scaler.min_)]
    else:
        raise UnreadableModelError(f"its {type(scaler).__name__} step is code")
    return [(name, float(amounts[step.position])) for name, amounts in steps if amounts is not None]
