"""The whole report in one call."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from leanon.api.analyze import analyze
from leanon.api.importance_by import importance_by, with_segment_labels
from leanon.data.types import Encoder, FeatureGroups, Model, NativeTable, RowValues, Scoring, Seed
from leanon.errors import InputError
from leanon.extension.registry import Registry, checked_registry
from leanon.jobs.added_answers import Additions, Unasked, checked_budget, checked_examples
from leanon.jobs.arguments import (
    NOT_GIVEN,
    checked_importance_method,
    checked_method,
    checked_method_of_kind,
    checked_request,
    method_spec,
    named_labels,
    names_a_column,
    not_options,
)
from leanon.jobs.explanation import explain_rows
from leanon.jobs.given_rows import (
    GivenRows,
    GivenTraining,
    along_axis,
    training_like,
)
from leanon.jobs.method import Method, option_names
from leanon.jobs.request import Request
from leanon.results.answer import Answer
from leanon.results.comparison import Comparison
from leanon.results.contributions import Contributions
from leanon.results.effects import Effects
from leanon.results.explanation import Explanation
from leanon.results.interactions import Interactions


def explain(
    model: Model,
    X: NativeTable,
    y: RowValues = None,
    *,
    train: tuple[NativeTable, RowValues] | None = None,
    method: str | Method = "permutation",
    effects: bool | str | Method = NOT_GIVEN,
    interactions: bool | str | Method = NOT_GIVEN,
    by: RowValues | Comparison = NOT_GIVEN,
    examples: int | Sequence[Hashable] = NOT_GIVEN,
    sections: Sequence[str | Method | Answer] = NOT_GIVEN,
    unit: str = NOT_GIVEN,
    budget: float = NOT_GIVEN,
    scoring: Scoring = None,
    feature_groups: FeatureGroups = "auto",
    features: Any = None,
    feature_axis: int | None = NOT_GIVEN,
    encoder: Encoder = None,
    within: RowValues = None,
    sample_weight: RowValues = None,
    clusters: RowValues = NOT_GIVEN,
    offset: RowValues = NOT_GIVEN,
    train_within: RowValues = None,
    train_sample_weight: RowValues = None,
    train_offset: RowValues = NOT_GIVEN,
    fit_params: Mapping[str, Any] | None = NOT_GIVEN,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    registry: Registry | None = None,
    **options: Any,
) -> Explanation:
    """One report: what the model leans on, which way, together with what, and how surely.

    It has the held-out importance with its interval, the training importance and the impurity, and
    marks the features that help on training rows only. `to_html` makes a page of it for those who
    must sign off the model. Features are found once, on all the rows. The arguments are those of
    `leanon.importance`, and:

    Parameters
    ----------
    X : table
        Rows that the model was not fitted on.
    y : array-like or str, optional
        Their targets, or the name of a column of X. A method without labels needs none.
    train : tuple, optional
        The X and y that it was fitted on. Without them there is no training importance. Nor is
        there for a method that reads no rows, or that refits on these.
    effects : bool, str or Method, optional
        Which way each feature acts. By default that is partial dependence on X, if it can be had.
        True, or a method of `leanon.effects` such as "ale", also keeps single rows' curves, and
        adds the column `direction` to the frame. False leaves out the curves and the partners.
    interactions : bool, str or Method, optional
        The same for the features that act together.
    by : array-like, str or Comparison, optional
        Adds each segment's importances: a label for each row, the name of a column, or what
        `leanon.importance_by` returned.
    examples : int or list, optional
        Adds the reasons of up to 20 rows: a count, spread over the predictions, or labels in the
        index of X. The page then holds those rows' values.
    sections : list, optional
        Further answers for the page. Each is a method, its name, or a finished `Answer`.
    unit : str, optional
        That of y, such as "$" or "days".
    budget : int, optional
        The most rows that the model itself predicts for the curves, the partners and the examples
        together. By default 5 for each row and feature, and at least 20,000. `math.inf` lifts it.
    train_within, train_sample_weight, train_offset : array-like, optional
        `within`, `sample_weight` and `offset` for the training rows.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 2))
    >>> y = X[:, 0] + rng.normal(size=2000)
    >>> model = DecisionTreeRegressor(random_state=0).fit(X[:500], y[:500])
    >>> explain(model, X[500:], y[500:], train=(X[:500], y[:500])).to_frame()["note"].to_dict()
    {0: '', 1: 'helps on training rows only'}
    """
    registry = checked_registry(registry)
    added = {"effects": effects, "interactions": interactions, "examples": examples}
    shown = {"by": by, "sections": sections, "unit": unit}
    asked = not_options(method, options, registry, **added, **shown, budget=budget)
    younger = {"clusters": clusters, "offset": offset, "train_offset": train_offset}
    ours = not_options(
        method, options, registry, **younger, fit_params=fit_params, feature_axis=feature_axis
    )
    chosen = checked_importance_method(method, options, registry)
    request = checked_request(
        model,
        chosen,
        registry,
        scoring=scoring,
        feature_groups=feature_groups,
        features=features,
        encoder=encoder,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
    )
    is_pair = isinstance(train, tuple | list) and len(train) == 2
    if train is not None and not (is_pair and train[1] is not None):
        raise InputError("train must be the pair (X, y) that the model was fitted on. Pass both.")
    X, train = along_axis(X, train, ours.get("feature_axis"))
    given = GivenRows(X, y, sample_weight, within, ours.get("clusters"), ours.get("offset"))
    of_fit = train_sample_weight, train_within, ours.get("train_offset"), ours.get("fit_params")
    additions = _additions(asked, registry)
    sections, unit = _checked_sections(asked.get("sections"), registry), asked.get("unit", "")
    if not isinstance(unit, str):
        raise InputError(f"unit must be a text such as '$' or 'days', not {unit!r}.")
    training = training_like(request, GivenTraining(train, *of_fit), given)
    by, title = asked.get("by"), "Importance by segment"
    if isinstance(by, str):
        title += f" of {by!r}"
        if training is not None and names_a_column(by, training.X):
            training = training._replace(X=named_labels(request, training.X, by=by)[0])
    held_out, by = with_segment_labels(request, given, by)
    impurity = None
    if "impurity" in registry.methods():
        impurity = method_spec(checked_importance_method("impurity", {}, registry), registry)
    report, groups = explain_rows(request, held_out, training, of_fit[-1], impurity, additions)

    again = _Again(replace(request, feature_groups=groups), registry, held_out, training, ours)
    if by is not None and not isinstance(by, Comparison):
        by = replace(again.by_segment(chosen, by), _title=title)
    answers = tuple(each if isinstance(each, Answer) else again.answer(each) for each in sections)
    return replace(report, segments=by, sections=answers, unit=unit)


def _additions(asked: Mapping[str, Any], registry: Registry) -> Additions:
    def method_of(kind: type[Answer], usual: str, given: Any) -> Any:
        if isinstance(given, Unasked):
            return given
        if given is False or (given is None and usual not in registry.methods()):
            return None
        name = usual if given is None or given is True else given
        method = checked_method_of_kind(kind, name, {}, registry)
        return Unasked(method) if given is None else method

    effects, examples = asked.get("effects"), checked_examples(asked.get("examples"))
    partners = asked.get("interactions", False if effects is False else None)
    reasons = None
    if examples is not None:
        options = {"scale": "response"}
        reasons = checked_method_of_kind(Contributions, "contributions", options, registry)
    return Additions(
        registry,
        method_of(Effects, "partial_dependence", effects),
        method_of(Interactions, "interactions", partners),
        reasons,
        examples,
        checked_budget(asked.get("budget")),
    )


def _checked_sections(sections: Any, registry: Registry) -> list[Method | Answer]:
    if not (sections is None or isinstance(sections, list | tuple)):
        raise InputError(
            f"sections must be a list of methods or answers, not a {type(sections).__name__}. Put "
            "it in brackets."
        )
    return [
        each if isinstance(each, Answer) else checked_method(each, {}, registry)
        for each in sections or ()
    ]


@dataclass(frozen=True)
class _Again:
    """Further calls with the report's model, rows and features."""

    request: Request
    registry: Registry
    rows: GivenRows
    training: GivenRows | None
    given: Mapping[str, Any]

    def by_segment(self, method: Method, labels: Any) -> Comparison:
        return importance_by(by=labels, **self._arguments(method))

    def answer(self, method: Method) -> Answer:
        return analyze(**self._arguments(method))

    def _arguments(self, method: Method) -> dict[str, Any]:
        request, training = self.request, self.training
        found = {
            **self.rows._asdict(),
            "scoring": request.scoring,
            "feature_groups": request.feature_groups,
            "features": request.chosen_features,
            "encoder": request.encoder,
            "random_state": request.random_state,
            "n_jobs": request.n_jobs,
            "progress": "auto" if request.progress is None else request.progress,
            "registry": self.registry,
        }
        if "background" in method.needs:
            found |= {"within": None, "clusters": None}
        elif training is not None and "folds" not in method.needs:
            found |= {"train": training[:2], "fit_params": self.given.get("fit_params")}
            names = "sample_weight", "within", "offset"
            found |= {f"train_{name}": getattr(training, name) for name in names}
        own = option_names(type(method))
        found = {name: each for name, each in found.items() if each is not None and name not in own}
        return {"model": request.model, "method": method, **found}
