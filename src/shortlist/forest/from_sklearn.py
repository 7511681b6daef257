"""scikit-learn's trees, forests and GradientBoosting."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from shortlist.compiled import Array
from shortlist.errors import UnreadableModelError
from shortlist.forest.assemble import Tree, assemble, float32_boundary
from shortlist.forest.form import Forest
from shortlist.forest.inputs import Inputs


def read_forest(model: Any) -> tuple[Forest, Inputs]:
    """A single tree, a random forest or extra trees."""
    if model.n_outputs_ != 1:
        raise UnreadableModelError("it predicts several targets")
    if getattr(model, "is_categorical_", None) is not None:
        raise UnreadableModelError("it has categorical splits")
    binary = is_classifier(model) and len(model.classes_) == 2
    trees = [
        _tree(member.tree_, member.tree_.value[:, 0, 1 if binary else 0 :])
        for member in getattr(model, "estimators_", [model])
    ]
    forest = assemble(
        trees,
        np.zeros(trees[0].values.shape[1]),
        "share" if binary else "identity",
        model.n_features_in_,
        average=True,
        takes_missing=get_tags(model).input_tags.allow_nan,
    )
    return forest, Inputs()


def read_gradient_boosting(model: Any) -> tuple[Forest, Inputs]:
    if model.init not in (None, "zero"):
        raise UnreadableModelError("it starts from another model's predictions")
    # The exponential loss sums to half the log-odds.
    factor = 2.0 if model.loss == "exponential" else 1.0
    trees = [
        _tree(member.tree_, member.tree_.value[:, 0] * model.learning_rate * factor, output)
        for stage in model.estimators_
        for output, member in enumerate(stage)
    ]
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0] * factor
    forest = assemble(
        trees,
        base,
        margin_link(len(base)) if is_classifier(model) else "identity",
        model.n_features_in_,
        takes_missing=get_tags(model).input_tags.allow_nan,
    )
    return forest, Inputs()


def margin_link(outputs: int) -> str:
    return "logistic" if outputs == 1 else "softmax"


def _tree(tree: Any, values: Array, output: int = 0) -> Tree:
    return Tree(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        threshold=float32_boundary(tree.threshold, inclusive=True),
        missing_right=tree.missing_go_to_left == 0,
        values=values,
        cover=tree.weighted_n_node_samples,
        output=output,
    )
