"""Which class is the one in question."""

from collections.abc import Iterable
from typing import Any

from shortlist.errors import ShortlistError, listing

MOST_CLASSES = 50
YES = frozenset({"1", "1.0", "true", "yes", "y"})
NO = frozenset({"0", "0.0", "false", "no", "n"})


def has_classes(model: object) -> bool:
    """CatBoost's regressors have `classes_` too, and so has its plain class."""
    classes = getattr(model, "classes_", None)
    scores = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    return scores and classes is not None and len(classes) > 0


def evident_positive(classes: Iterable[Any]) -> int | None:
    """The position of the positive class, if the classes are 0/1, booleans or yes/no.

    Anything else would be a guess: the last class in sorted order puts "Pass" above "Fail".
    """
    words = [str(label).strip().casefold() for label in classes]
    if len(words) == 2:
        for position in (0, 1):
            if words[position] in YES and words[1 - position] in NO:
                return position
    return None


def position_of(label: Any, classes: Iterable[Any]) -> int:
    known = list(classes)
    if label not in known:
        raise ShortlistError(
            f"The model has no class {listing([label])}; use one of {listing(known)}."
        )
    return known.index(label)
