"""The contract of an importance method."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Collection
from typing import TYPE_CHECKING, ClassVar

from leanon.errors import PluginError, listed

if TYPE_CHECKING:
    from leanon.job import Job
    from leanon.result import Result

NEEDS = ("rows", "labels", "trees", "train")

RESERVED = frozenset(
    {"model", "X", "y", "method", "scoring", "feature_groups", "features", "encoder", "train"}
    | {"within", "sample_weight", "random_state", "n_jobs", "progress", "registry"}
    | {"estimator", "cv", "groups", "level", "task", "engine"}
    | {"train_sample_weight", "train_within"}
)


@dataclasses.dataclass(frozen=True)
class Method:
    """A way to measure importance. Subclass it as a frozen dataclass, whose fields are its options.

    >>> @dataclasses.dataclass(frozen=True)
    ... class Width(Method):
    ...     name = "width"
    ...     scale: float = 1.0
    ...     def compute(self, job):
    ...         return job.result([self.scale * len(f.columns) for f in job.features])
    """

    name: ClassVar[str]
    """What users pass as `method=`."""

    needs: ClassVar[Collection[str]] = ()
    """Any of "rows" (X), "labels" (X and y), "trees" and "train" (the training rows, for a
    refit). A call that cannot meet one is refused before `compute` runs."""

    def compute(self, job: Job) -> Result:
        """Return `job.result(...)`, with one value for each of `job.features`."""
        raise NotImplementedError


def option_names(method: type[Method]) -> list[str]:
    return [field.name for field in dataclasses.fields(method) if field.init]


def validate_method(method: object) -> None:
    """Refuse a class that could not work as a method."""
    if not (isinstance(method, type) and issubclass(method, Method)):
        raise PluginError(f"{method!r} is no method. Give a subclass of leanon.Method.")
    title = method.__name__
    if not isinstance(getattr(method, "name", None), str):
        raise PluginError(f'{title} has no name. Add a line such as name = "{title.lower()}".')
    if method.compute is Method.compute:
        raise PluginError(f"{title} computes nothing. Define compute(self, job).")
    if {"name", "needs"}.intersection(option_names(method)):
        raise PluginError(
            f"{title} has an annotation on `name` or `needs`, which makes an option of it. "
            "Remove the annotation."
        )
    if lost := _lost_options(method):
        raise PluginError(
            f"{title} is no dataclass, so {listed(lost)} cannot be set. "
            "Put @dataclass(frozen=True) above the class."
        )
    if taken := sorted(RESERVED.intersection(option_names(method))):
        raise PluginError(f"{title} has the reserved option {listed(taken)}. Rename it.")
    needs = method.needs
    if not isinstance(needs, Collection) or any(need not in NEEDS for need in needs):
        raise PluginError(f"{title}.needs is {needs!r}. Make it a set of any of {listed(NEEDS)}.")


def _lost_options(method: type[Method]) -> list[str]:
    """Annotated attributes that are no fields, as when a subclass lacks the decorator."""
    if "__dataclass_fields__" in vars(method):
        return []
    return [
        name
        for name, annotation in inspect.get_annotations(method).items()
        if name not in ("name", "needs") and "ClassVar" not in str(annotation)
    ]
