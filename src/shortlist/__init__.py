"""Which cases to check first, how sure the model is, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shortlist import datasets
    from shortlist.conformal.classifier import ConformalClassifier
    from shortlist.conformal.regressor import ConformalRegressor
    from shortlist.errors import ShortlistError, ShortlistWarning
    from shortlist.explain.approximate.explainer import ApproximateExplainer
    from shortlist.explain.explainer import Explainer
    from shortlist.explain.explanation import Explanation
    from shortlist.explain.representatives import representatives
    from shortlist.ranking.order import rank
    from shortlist.tables.read import read_table
    from shortlist.workflow.model_file import load_model

__version__ = "0.1.0"
__all__ = [
    "ApproximateExplainer",
    "ConformalClassifier",
    "ConformalRegressor",
    "Explainer",
    "Explanation",
    "ShortlistError",
    "ShortlistWarning",
    "datasets",
    "load_model",
    "rank",
    "read_table",
    "representatives",
]

# Names load on first use, so that `import shortlist` and `shortlist --help` stay instant.
_HOMES = {
    "ApproximateExplainer": "explain.approximate.explainer",
    "ConformalClassifier": "conformal.classifier",
    "ConformalRegressor": "conformal.regressor",
    "Explainer": "explain.explainer",
    "Explanation": "explain.explanation",
    "ShortlistError": "errors",
    "ShortlistWarning": "errors",
    "load_model": "workflow.model_file",
    "rank": "ranking.order",
    "representatives": "explain.representatives",
    "read_table": "tables.read",
}


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("shortlist.datasets")
    if name in _HOMES:
        return getattr(import_module(f"shortlist.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'shortlist' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
