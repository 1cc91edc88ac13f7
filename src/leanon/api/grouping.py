"""From the argument `feature_groups` to features."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from leanon.data.correlated import Correlated, correlation_notes, join_correlated
from leanon.data.features import Feature, find_features, given_groups
from leanon.data.onehot import Survey
from leanon.data.table import Table
from leanon.errors import InputError


def resolve_features(
    feature_groups: Any,
    given_names: Sequence[Hashable],
    table: Table | None,
    survey: Survey | None = None,
) -> tuple[list[Feature], list[str]]:
    """Every feature of `table`, and notes. The user's positions count in `given_names`."""
    rule = _checked(feature_groups)
    groups = given_groups(rule, given_names) if isinstance(rule, Mapping) else {}
    names = given_names if table is None else table.names
    features, notes = find_features(names, table, groups, detect=rule is not None, survey=survey)
    if isinstance(rule, Correlated):
        if table is None:
            raise InputError("Correlated features are found in the rows. Pass X.")
        features, doubts = join_correlated(table, features, rule.threshold)
        return features, notes + doubts
    if rule is None or table is None:
        return features, notes
    # What the user has placed by hand needs no advice.
    return features, notes + correlation_notes(table, [f for f in features if f.name not in groups])


def fixed_groups(
    feature_groups: Any, table: Table
) -> tuple[dict[Hashable, list[Hashable]], list[str]]:
    """Features found once, as a `feature_groups` that gives the same ones on any of the rows."""
    features, notes = resolve_features(feature_groups, table.names, table)
    return {feature.name: list(feature.columns) for feature in features}, notes


def _checked(feature_groups: Any) -> Mapping[Any, Any] | Correlated | None:
    if feature_groups is None or isinstance(feature_groups, Mapping | Correlated):
        return feature_groups
    if isinstance(feature_groups, str) and feature_groups in ("auto", "correlated"):
        return {} if feature_groups == "auto" else Correlated()
    raise InputError(
        "feature_groups must be 'auto', 'correlated', leanon.Correlated(threshold), None or a dict "
        f"such as {{'size': ['width', 'height']}}, not {feature_groups!r}."
    )
