"""For whom? Importance in each segment of the rows."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from leanon.api.analyze import job_for
from leanon.api.background import is_dask
from leanon.data.segments import as_series, segmentation
from leanon.data.table import checked_table
from leanon.data.types import Encoder, FeatureGroups, Model, NativeTable, RowValues, Scoring, Seed
from leanon.errors import InputError
from leanon.extension.registry import Registry, checked_registry
from leanon.jobs.arguments import (
    NOT_GIVEN,
    checked_importance_method,
    checked_request,
    named_labels,
    not_options,
    taken_out,
)
from leanon.jobs.given_rows import (
    GivenRows,
    GivenTraining,
    along_axis,
    checked_train,
    training_like,
)
from leanon.jobs.job import Job
from leanon.jobs.method import Method
from leanon.jobs.request import Request
from leanon.jobs.segments import block_named, each_alone, sharing_donors, subset_maker
from leanon.results.comparison import Comparison
from leanon.runtime.progress import showing


def importance_by(
    model: Model,
    X: NativeTable,
    y: RowValues = None,
    *,
    by: RowValues,
    donors: str = "all",
    bands: int | Sequence[Any] | None = None,
    period: str | None = None,
    method: str | Method = "permutation",
    scoring: Scoring = None,
    feature_groups: FeatureGroups = "auto",
    features: Any = None,
    feature_axis: int | None = NOT_GIVEN,
    encoder: Encoder = None,
    train: tuple[NativeTable, RowValues] | None = None,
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
) -> Comparison:
    """How much a model leans on each feature in each segment of the rows, in one pass.

    Features are found once, on all the rows. The arguments are those of `leanon.importance`, and:

    Parameters
    ----------
    by : array-like or str
        A label for each row, or the name of a column or of a one-hot block. `by=y` gives each
        class. Rows without a label are a segment of their own.
    donors : {"all", "segment"}, default "all"
        With "all", a segment's figure is the fall in score on its rows when they take a feature
        from any row, so for a mean loss the segments average to the whole. "segment" treats each as
        a table of its own, as suits two periods.
    bands : int or list, optional
        Cut numbers or dates into so many bands of about equal size, or at these values.
    period : str, optional
        Cut dates into periods, such as "Y", "Q", "M", "W" or "D".

    Returns
    -------
    Comparison
        With a result for each label. `differences()` tells which differ by more than chance.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"size": [0, 1, 0, 1], "urban": [0, 0, 1, 1]})
    >>> def model(X):
    ...     return 2 * X["size"] * X["urban"]
    >>> importance_by(model, X, model(X), by="urban").to_frame().loc["size"].to_dict()
    {0: 0.0, 1: 2.0}
    """
    if donors not in ("all", "segment"):
        raise InputError(f"donors must be 'all' or 'segment', not {donors!r}.")
    if X is None or by is None:
        raise InputError("importance_by needs rows, and the segment of each. Pass X and by.")
    registry = checked_registry(registry)
    younger = {"clusters": clusters, "offset": offset, "train_offset": train_offset}
    ours = not_options(
        method, options, registry, **younger, fit_params=fit_params, feature_axis=feature_axis
    )
    request = checked_request(
        model,
        checked_importance_method(method, options, registry),
        registry,
        scoring=scoring,
        feature_groups=feature_groups,
        features=features,
        encoder=encoder,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
    )
    if request.method.reads_only_trees:
        raise InputError(
            f"{request.method.title} reads no rows, so it has no segments. Use another."
        )
    X, train = along_axis(X, train, ours.get("feature_axis"))
    given = GivenRows(X, y, sample_weight, within, ours.get("clusters"), ours.get("offset"))
    of_fit = train_sample_weight, train_within, ours.get("train_offset"), ours.get("fit_params")
    training = training_like(request, GivenTraining(train, *of_fit), given)
    fitted_on = checked_train(request, training, of_fit[-1])
    given, by = with_segment_labels(request, given, by)
    X = given.X

    with nullcontext() if is_dask(X) else showing(request.method.name, request.progress):
        if is_dask(X):
            from leanon.distributed.segments import rows_of_segment, sample_rows, segment_codes

            labels, codes, present = segment_codes(X, by, bands, period)
        else:
            values = as_series(by, checked_table(X).n_rows)
            found = segmentation(values.value_counts(sort=False), bands, period)
            labels, codes = found.labels, found.codes(values)
            present = sorted(set(codes.tolist()))
        job = job_for(request, given, fitted_on, codes)
        segments: dict[int, Hashable] = {code: labels[code] for code in present}
        known = sample_rows(job) if is_dask(X) else job._evaluator.rows
        if donors == "all":
            return sharing_donors(job, known, segments)
        if not is_dask(X):
            return each_alone(job, known, subset_maker(job), segments)
    groups = {feature.name: list(feature.columns) for feature in job.all_features}

    def job_of_segment(code: int) -> Job:
        own = GivenRows(*(rows_of_segment(each, codes, code) for each in given))
        fixed = request.with_outputs_fixed(job._request.unwrapped)
        return job_for(replace(fixed, feature_groups=groups), own, fitted_on)

    return each_alone(job, known, job_of_segment, segments)


def with_segment_labels(request: Request, given: GivenRows, by: Any) -> tuple[GivenRows, Any]:
    """The rows and `by`, with values in place of the names of columns."""
    y = given.y
    X, values = taken_out(given.X, y=y, sample_weight=given.sample_weight, offset=given.offset)
    if isinstance(by, str) and isinstance(y, str) and by == y:
        by = values["y"]
    elif isinstance(by, str) and not is_dask(X):
        by = block_named(by, X)
    X, (by, clusters) = named_labels(request, X, by=by, clusters=given.clusters)
    return given._replace(X=X, clusters=clusters, **values), by
