"""scikit-learn's and eli5's permutation importance, with their arguments and their numbers."""

from leanon.compat.estimator import PermutationImportance
from leanon.compat.functions import get_score_importances, permutation_importance
from leanon.compat.weights import show_weights

__all__ = [
    "PermutationImportance",
    "get_score_importances",
    "permutation_importance",
    "show_weights",
]
