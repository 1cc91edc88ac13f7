"""Running the methods of `leanon.explain` on the same features."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from leanon.data.rows import checked_rows
from leanon.data.stacking import stacked
from leanon.data.training import TrainingRows
from leanon.data.types import FeatureGroups
from leanon.errors import ModelError, listed
from leanon.features.groups import given_groups, one_hot_blocks
from leanon.features.resolution import fixed_groups
from leanon.jobs.added_answers import AddedAnswers, Additions, Unasked, beside
from leanon.jobs.binding import bind, require_data, require_trees
from leanon.jobs.given_rows import GivenRows, checked_train
from leanon.jobs.job import Job
from leanon.jobs.overfitting import marks_of, notes_on_marks
from leanon.jobs.request import BoundRequest, MethodSpec, Request
from leanon.jobs.run import run
from leanon.jobs.skill import skill_of
from leanon.models.unwrapped import UnwrappedModel, aligned, input_adapter
from leanon.notes import Note, Remedy, unique_notes
from leanon.results.explanation import Explanation, mixed_features
from leanon.results.result import Result
from leanon.runtime.progress import showing


def explain_rows(
    request: Request,
    held_out: GivenRows,
    training: GivenRows | None,
    fit_params: Any,
    impurity: MethodSpec | None,
    additions: Additions,
) -> tuple[Explanation, FeatureGroups]:
    """Also the groups that give the same features on these rows alone."""
    rows = checked_rows(*held_out[:4], any_labels=request.takes_any_labels)
    train = checked_train(request, training, fit_params)
    unwrapped = request.unwrap(rows)
    table = aligned(rows.table, input_adapter(unwrapped.encoders, unwrapped.inner))
    if train is not None:
        table = stacked(table, train.rows.table)
    groups = request.feature_groups
    if isinstance(groups, Mapping):  # its positions count in X as it was given
        groups = given_groups(groups, rows.table.names, partial(one_hot_blocks, table.names, table))
    groups, notes = fixed_groups(groups, table)
    request = replace(request.with_outputs_fixed(unwrapped), feature_groups=groups)

    with showing(request.method.name, request.progress):
        job = _job(request, held_out, train, unwrapped)
        added = AddedAnswers(job, additions)
        main = _result(job)
    all_notes: list[str] = [*notes, *main.notes]
    on_training = None
    needs = request.method.needs
    reads_rows = main.scoring is not None or not needs.isdisjoint({"rows", "labels"})
    if training is not None and reads_rows and "train" not in needs:
        if lacking := _lacking_for_training(held_out, training):
            all_notes.append(lacking)
        else:
            with showing(request.method.name, request.progress):
                on_training = _result(_job(request, training, train, None))

    effects, interactions, examples = added.effects(), added.interactions(), added.examples()
    all_notes += [*added.notes, *added.note_on_budget()]

    shares = None
    has_random_splits = getattr(unwrapped.inner, "_kind", None) == "outlier_detector"
    if impurity is not None and unwrapped.has_trees and not has_random_splits:
        # All features, or the outputs that an encoder mixes would not show.
        by_trees = replace(beside(job, impurity), chosen_features=None)
        try:
            require_trees(by_trees, unwrapped)
            shares = _result(_with_engines_of(job, by_trees))
        except ModelError as error:
            finding = f"There are no impurity shares. {error.finding}"
            all_notes.append(Note(finding, error.remedy, code="no_impurity"))
    if shares is not None and (mixed := mixed_features(main, shares)):
        finding = (
            f"There is no impurity share for {listed(mixed)}, which the encoder mixes with other "
            "columns."
        )
        remedy = Remedy(
            "For the shares of the mixed outputs, pass ", ("method", shares.method), "."
        )
        all_notes.append(Note(finding, remedy, code="no_impurity", features=mixed))

    # A change in the prediction is no gain, so it cannot show what was memorised.
    marks = marks_of(main, None if request.method.scores_change else on_training, rows)
    report = Explanation(
        importance=main,
        train=on_training,
        impurity=shares,
        effects=effects,
        interactions=interactions,
        examples=examples,
        notes=unique_notes([*notes_on_marks(marks, main, on_training, shares), *all_notes]),
        _marks=tuple(marks.values()),
        _skill=None if main.baseline is None else skill_of(job._evaluator),
        _lists_directions=not isinstance(additions.curves, Unasked),
    )
    return report, groups


def _job(
    request: Request, given: GivenRows, train: TrainingRows | None, model: UnwrappedModel | None
) -> Job:
    require_data(request, given.X, given.y, train)
    return Job(bind(request, train=train, unwrapped=model, **given._asdict()))


def _result(job: Job) -> Result:
    result = run(job)
    assert isinstance(result, Result)
    return result


def _with_engines_of(job: Job, request: BoundRequest) -> Job:
    """So the trees are read and checked once."""
    other = Job(request)
    other._evaluator.share_router(job._evaluator)
    return other


def _lacking_for_training(held_out: GivenRows, training: GivenRows) -> Note | None:
    names = [
        f"train_{name}"
        for name in ("within", "sample_weight", "offset")
        if getattr(held_out, name) is not None and getattr(training, name) is None
    ]
    if not names:
        return None
    finding = (
        "There is no training importance, since it would not be comparable without "
        f"{' and '.join(names)}."
    )
    return Note(finding, Remedy("Pass that too.", needs_python=True), code="no_training_importance")
