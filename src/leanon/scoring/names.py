"""From the argument `scoring` to a scikit-learn scorer and what to call it."""

import inspect
from typing import Any

from leanon.arrays import Array
from leanon.errors import InputError, unknown
from leanon.scoring.ranking import ndcg


def is_metric(scorer: Any) -> bool:
    """Whether it came from `make_scorer`, and so looks at nothing but y and one response."""
    from sklearn.metrics import make_scorer

    return type(scorer) is type(make_scorer(ndcg))


def known_name(function: Any) -> str:
    """The name of a metric of scikit-learn's or ours. A user's namesake has none."""
    from sklearn import metrics

    name = getattr(function, "__name__", "")
    # By identity, since a wrapper may have copied the name and the module.
    own = getattr(metrics, name, None) or getattr(metrics._scorer, name, None)
    return name if function is ndcg or function is own else ""


def resolve(scoring: Any, within: Array | None) -> tuple[str, Any]:
    from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

    if scoring is None:
        raise InputError(
            "This model has no default score, as with ranking, survival and quantile models. "
            "Pass scoring=, a scikit-learn scorer or its name. For a ranker, pass 'ndcg'."
        )
    if isinstance(scoring, str):
        if scoring == "ndcg":
            if within is None:
                raise InputError("'ndcg' is a mean over queries. Pass each row's query as within=.")
            responses = ("decision_function", "predict_proba", "predict")
            return scoring, make_scorer(ndcg, response_method=responses, queries=within)
        if scoring not in get_scorer_names():
            raise unknown("scorer", scoring, [*get_scorer_names(), "ndcg"])
        return scoring, get_scorer(scoring)
    if not callable(scoring):
        raise InputError(
            f"scoring must be one scorer or its name, not {scoring!r}. Call once for each score."
        )
    function = scoring._score_func if is_metric(scoring) else scoring
    name = getattr(function, "__name__", type(function).__name__)
    if is_metric(scoring):
        return name if scoring._sign > 0 else f"neg_{name}", scoring
    if inspect.isfunction(scoring) and known_name(scoring):
        raise InputError(f"{name} is a metric, not a scorer. Pass make_scorer({name}), or a name.")
    return name, scoring
