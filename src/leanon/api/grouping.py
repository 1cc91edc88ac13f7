"""From the argument `feature_groups` to features."""

from collections.abc import Hashable, Sequence
from typing import Any

from leanon.data.features import Feature, find_features, given_groups
from leanon.data.table import Table


def resolve_features(
    feature_groups: Any, given_names: Sequence[Hashable], table: Table | None
) -> tuple[list[Feature], list[str]]:
    """Every feature of `table`, and notes. The user's positions count in `given_names`."""
    groups = given_groups(feature_groups, given_names)
    names = given_names if table is None else table.names
    return find_features(names, table, groups, detect=feature_groups is not None)


def fixed_groups(
    feature_groups: Any, table: Table
) -> tuple[dict[Hashable, list[Hashable]], list[str]]:
    """Features found once, as a `feature_groups` that gives the same ones on any of the rows."""
    features, notes = resolve_features(feature_groups, table.names, table)
    return {feature.name: list(feature.columns) for feature in features}, notes
