"""The drop-column method."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import leanon
from leanon_refit.edits import held_constant, may_remove_columns, without
from leanon_refit.guards import Positions


@dataclass(frozen=True)
class DropColumn(leanon.Method):
    """The fall in score when the model is fitted again without the feature."""

    name = "drop_column"
    needs = frozenset({"rows", "labels", "train"})
    uses = frozenset({"scoring", "sample_weight", "within"})
    removal = "when the model is fitted again without it"
    description = (
        "Drop-column importance is how much worse the model scores when it is fitted again without "
        "the feature."
    )
    interval_option = "intervals"

    intervals: bool = True
    """False saves their time, which is felt only with a scorer whose rows must be resampled."""

    def __post_init__(self) -> None:
        if self.intervals not in (True, False):
            raise leanon.InputError(f"intervals must be True or False, not {self.intervals!r}.")

    def compute(self, job: leanon.Job) -> leanon.Result:
        _, train = job.features, job.train  # an unknown feature shows here, before any fit
        assert train is not None
        if len({_form(X) for X in (job.X, train[0])}) > 1:
            raise leanon.InputError(
                f"X is {_form(job.X)}, but the X of train is {_form(train[0])}. Pass both in the "
                "same form, with the same columns."
            )
        removable = may_remove_columns(job)
        positions = Positions(job.encoder, job.adapter.model, *train)
        compare = job.refitter(interval=self.intervals)

        def estimate(feature: leanon.Feature) -> leanon.Estimate:
            if removable and len(feature.positions) < train[0].shape[1]:
                with suppress(leanon.ModelError):  # as when PCA is short of components
                    return compare(partial(without, feature.positions))
            edit = partial(held_constant, feature.positions, train[0])
            positions.check(feature, edit)
            try:
                return compare(edit)
            except leanon.ModelError as error:
                raise leanon.ModelError(
                    f"The feature {feature.name!r} was held constant, to drop it from a model that "
                    f"may ask for its columns. That failed with {error.__cause__ or error!r}.",
                    remedy=leanon.Remedy(
                        "Give the model an adapter whose refit ignores constant columns, or leave "
                        "this feature out with ",
                        ("features",),
                        ".",
                    ),
                ) from error

        return job.result(job.map(estimate))


def _form(X: Any) -> str:
    if (table := leanon.Table.of(X)).is_tensor:
        shapes = [table.column_shape(j) for j in range(table.n_columns)]
        if table.named:
            return f"a dict with rows of the shapes {dict(zip(table.names, shapes, strict=True))}"
        return f"a tensor of {table.n_columns} channels of shape {shapes[0]}"
    return f"a {type(X).__module__.partition('.')[0]} table of {X.shape[1]} columns"
