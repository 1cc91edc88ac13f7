"""From the features' numbers or estimates to a `Result`: in memory, on Dask and over folds."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from leanon.data.feature import Feature
from leanon.data.fingerprint import fingerprint
from leanon.data.types import Array
from leanon.errors import PluginError
from leanon.inference.estimate import Estimate, OfSegment, notes_on_intervals
from leanon.jobs.context import context_of
from leanon.jobs.evaluator import Evaluator
from leanon.jobs.method_output import OutputChecker
from leanon.jobs.request import Request
from leanon.jobs.versions import versions_used
from leanon.notes import Note, unique_notes
from leanon.results.result import Result


@dataclass(frozen=True)
class Numbers:
    """The numbers of a result, each in the order of its features."""

    values: Array
    std_error: Array | None
    dof: float | Array
    repeats: tuple[Array, ...]
    are_estimates: bool = False
    notes: Sequence[Note] = field(default=())
    """On the intervals."""
    skew: float | Array = 0.0
    tail: float | Array = 0.0
    buckets: tuple[Array | None, ...] = ()
    segments: Mapping[int, Sequence[OfSegment]] | None = None
    """By the segments' codes, if every feature's estimate has them."""

    def as_fields(self) -> dict[str, Any]:
        return {
            "_importance": self.values,
            "_std_error": self.std_error,
            "_dof": self.dof,
            "_repeats": self.repeats,
            "_skew": self.skew,
            "_tail": self.tail,
            "_buckets": self.buckets,
        }


def numbers_of(names: Sequence[Hashable], estimates: Sequence[Estimate]) -> Numbers:
    estimates = [each._without_stale_fields() for each in estimates]
    errors = np.array([each.std_error for each in estimates], float)
    parts = [each._segments for each in estimates if each._segments is not None]
    segments = None
    if len(parts) == len(estimates):
        codes = [code for code in parts[0] if all(code in each for each in parts)]
        segments = {code: [each[code] for each in parts] for code in sorted(codes)}
    return Numbers(
        np.array([each.value for each in estimates], float),
        None if np.isnan(errors).all() else errors,
        np.array([each.dof for each in estimates], float),
        tuple(np.asarray(each.repeats, float) for each in estimates),
        are_estimates=True,
        notes=notes_on_intervals(names, estimates),
        skew=np.array([each._skew for each in estimates]),
        tail=np.array([each._tail for each in estimates]),
        buckets=tuple(each._buckets if each.std_error >= 0 else None for each in estimates),
        segments=segments,
    )


def checked_numbers(
    request: Request,
    features: Sequence[Feature],
    values: Any,
    std_error: Any,
    dof: Any,
    repeats: Any,
) -> Numbers:
    """From the arguments of `Job.result`."""
    author, names = request.method.title_with_source, [feature.name for feature in features]
    check = OutputChecker(author, names)
    values = check.in_order("values", values)
    if not (isinstance(values, Sequence) and any(isinstance(each, Estimate) for each in values)):
        errors = check.std_errors(std_error)
        return Numbers(check.importances(values), errors, check.dof(dof), check.repeats(repeats))
    if not all(isinstance(each, Estimate) for each in values):
        raise PluginError(f"{author} mixed numbers and estimates. Give one kind.")
    check.importances([each.value for each in values])
    numbers = numbers_of(names, values)
    return replace(
        numbers, std_error=check.std_errors(numbers.std_error), dof=check.dof(numbers.dof)
    )


def new_result(
    evaluator: Evaluator,
    features: Sequence[Feature],
    numbers: Numbers,
    *,
    ours: Sequence[Note],
    theirs: Iterable[str],
    baseline: float | None,
    n_rows: int | None,
    exact: bool,
) -> Result:
    """`ours` are the job's notes, and `theirs` the method's."""
    request, method = evaluator.request, evaluator.request.method
    names = [feature.name for feature in features]
    theirs = OutputChecker(method.title_with_source, names).notes(theirs)
    rows, is_classifier = request.rows, request.unwrapped.adapter.task == "classification"
    result = Result(
        method=method.name,
        options=method.options,
        description=method.description,
        unit=method.unit,
        feature_groups={feature.name: list(feature.columns) for feature in features},
        scoring=None if baseline is None else evaluator.scorer.name,
        baseline=baseline,
        exact=exact,
        notes=unique_notes([*ours, *theirs, *numbers.notes]),
        n_rows=n_rows,
        random_state=request.random_state,
        engines={name: evaluator.engines[name] for name in names if name in evaluator.engines},
        versions=versions_used(request),
        _are_shares=method.gives_shares,
        _model=type(request.unwrapped.outer.model).__name__,
        _context=context_of(request),
        _fingerprint=None if rows is None else fingerprint(rows, is_classifier, n_rows),
        **numbers.as_fields(),
    )
    if numbers.segments is None:
        return result
    common = [*ours, *theirs]
    parts = {code: _of_segment(result, each, common) for code, each in numbers.segments.items()}
    return replace(result, _segments=parts)


def _of_segment(whole: Result, parts: Sequence[OfSegment], notes: Sequence[str]) -> Result:
    """From each feature's part."""
    numbers = numbers_of(list(whole.feature_groups), [each.estimate for each in parts])
    return replace(
        whole,
        baseline=None if whole.baseline is None else parts[0].baseline,
        n_rows=parts[0].n_rows,
        notes=unique_notes([*notes, *numbers.notes]),
        **numbers.as_fields(),
    )
