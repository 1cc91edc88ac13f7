"""The answers that `leanon.explain` adds to the importances, and their budget."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leanon.data.rows import taken
from leanon.data.types import Array
from leanon.engines.scaled.model import ScaledModel
from leanon.errors import InputError, LeanonError, listed
from leanon.jobs.arguments import PluginLookup, method_spec
from leanon.jobs.job import Job
from leanon.jobs.method import Method, option_names
from leanon.jobs.request import BoundRequest, MethodSpec
from leanon.jobs.run import run
from leanon.notes import Note, Remedy, as_note
from leanon.results.answer import Answer
from leanon.results.contributions import Contributions
from leanon.results.effects import Effects
from leanon.runtime.progress import showing

MOST_EXAMPLES = 20
_SHUFFLES, _LEAST_BUDGET = 5, 20_000


class Unasked(NamedTuple):
    """A method that runs by default. If it cannot, a note says so, and the call goes on."""

    method: Method


@dataclass(frozen=True)
class Additions:
    """What to add, with None for what not to."""

    registry: PluginLookup
    curves: Method | Unasked | None
    partners: Method | Unasked | None
    reasons: Method | None
    examples: Any
    """A count of rows, or their labels."""
    budget: float | None


def checked_budget(budget: Any) -> float | None:
    if budget is None or (isinstance(budget, Real) and float(budget) >= 3):
        return None if budget is None else float(budget)
    raise InputError(
        f"budget must be a count of predicted rows, or infinity for no limit, not {budget!r}."
    )


def checked_examples(examples: Any) -> Any:
    """A count, a list of labels, or None for none."""
    if isinstance(examples, bool | str) or not (
        examples is None or isinstance(examples, Integral) or pd.api.types.is_list_like(examples)
    ):
        raise InputError(
            f"examples must be a count of rows, or a list of their labels, not {examples!r:.60}."
        )
    if examples is None:
        return None
    examples = int(examples) if isinstance(examples, Integral) else list(examples)
    count = examples if isinstance(examples, int) else len(examples)
    if not 0 <= count <= MOST_EXAMPLES:
        raise InputError(
            f"A report takes 0 to {MOST_EXAMPLES} example rows, not {count:,}. Ask for fewer."
        )
    return examples or None


class AddedAnswers:
    """Make it before the job runs, so that the curves of trees come from the job's own sweeps."""

    def __init__(self, job: Job, wanted: Additions) -> None:
        self._job, self._wanted = job, wanted
        self.notes: list[Note] = []
        usual = max(_LEAST_BUDGET, _SHUFFLES * job.n_rows * len(job.features))
        self._budget = usual if wanted.budget is None else wanted.budget
        n_parts = sum(each is not None for each in (wanted.curves, wanted.partners, wanted.reasons))
        self._share = self._budget / max(n_parts, 1)
        self._is_limited = False
        self._rows = None if wanted.examples is None else self._given_rows(wanted.examples)
        self._curves: Job | LeanonError | None = None
        if wanted.curves is not None:
            try:
                self._curves = _job_for_effects(job, self._spec(wanted.curves))
            except LeanonError as error:  # the job itself may have a better one
                self._curves = error

    def effects(self) -> Effects | None:
        answer = self._attempt("curves", self._wanted.curves, self._curves)
        if answer is None:
            return None
        assert isinstance(answer, Effects)
        self.notes += map(_for_curves, answer.notes)
        return _without_rows(answer) if isinstance(self._wanted.curves, Unasked) else answer

    def interactions(self) -> Any:
        method = self._wanted.partners
        if method is None or len(self._job.features) < 2:
            return None
        return self._attempt("partners", method, Job(beside(self._job, self._spec(method))))

    def examples(self) -> Contributions | None:
        job, method = self._job, self._wanted.reasons
        if method is None:
            return None
        rows = job._evaluator.rows
        places = self._spread_rows(self._wanted.examples) if self._rows is None else self._rows
        request = beside(job, self._spec(method, "budget", len(places)))
        request = replace(
            request,
            rows=replace(rows, y=None, within=None, clusters=None, offset=None),
            explained=rows.table.take(places),
            explained_offset=taken(rows.offset, places),
            sample=job._evaluator.sample,
        )
        answer = self._attempt("reasons", method, Job(request))
        assert isinstance(answer, Contributions)
        return replace(answer, rows=answer.rows.set_axis(rows.labels[places]))

    def note_on_budget(self) -> list[Note]:
        """Call it last."""
        if not self._is_limited or math.isinf(self._budget):
            return []
        limit = f"keep to a budget of {self._budget:,.0f} predicted rows, so some are sampled."
        finding = f"The answers beside the importances {limit}"
        remedy = Remedy("For finer ones, pass a larger ", ("budget",), ".")
        meaning = f"To save time, the directions and the other details {limit}"
        return [Note(finding, remedy, code="budget", meaning=meaning)]

    def _spec(
        self, given: Method | Unasked, option: str = "max_predictions", n_parts: int = 1
    ) -> MethodSpec:
        """A method with that option gets its share of the budget, unless the user has set it."""
        method = given.method if isinstance(given, Unasked) else given
        is_open = option in option_names(type(method)) and getattr(method, option) is None
        if is_open and math.isfinite(self._share):
            limit: dict[str, Any] = {option: max(1, int(self._share / n_parts))}
            method = replace(method, **limit)
        return method_spec(method, self._wanted.registry)

    def _attempt(
        self, noun: str, method: Method | Unasked | None, job: Job | LeanonError | None
    ) -> Answer | None:
        if job is None:
            return None
        try:
            if isinstance(job, LeanonError):
                raise job
            with showing(job._request.method.name, job._request.progress):
                answer = run(job)
        except LeanonError as error:
            if not isinstance(method, Unasked):
                raise
            finding, meaning = f"There are no {noun}. {error.finding}", f"The report has no {noun}."
            self.notes.append(Note(finding, error.remedy, code=f"no_{noun}", meaning=meaning))
            return None
        self._is_limited |= not getattr(answer, "exact", True)
        return answer

    def _given_rows(self, examples: int | Sequence[Hashable]) -> Array | None:
        """The positions of the rows with these labels, or None for a count."""
        if isinstance(examples, int):
            return None
        labels = self._job.row_labels.to_flat_index()
        found = [np.flatnonzero(labels.isin([label])) for label in examples]
        if bad := [label for label, each in zip(examples, found, strict=True) if len(each) != 1]:
            raise InputError(
                f"examples names {listed(bad)}, but no row of X that counts has that label, or "
                f"several have. Name rows by their own labels, such as {labels[:1].tolist()[0]!r}."
            )
        return np.concatenate(found)

    def _spread_rows(self, count: int) -> Array:
        """Those at evenly spaced quantiles of the predictions, from high to low."""
        adapter = self._job.adapter
        response = "predict_proba" if "predict_proba" in adapter.responses else "predict"
        outputs = self._job._evaluator.router.untouched(response)
        order = np.argsort(-outputs[:, -1], kind="stable")
        return np.asarray(
            order[np.unique(((np.arange(count) + 0.5) / count * len(order)).astype(int))]
        )


def beside(job: Job, method: MethodSpec) -> BoundRequest:
    """The request for another method on the same model and rows, which scores nothing."""
    rows = replace(job._evaluator.rows, within=None)
    return replace(job._request, method=method, scoring=None, rows=rows, train=None, notes=())


def _job_for_effects(job: Job, method: MethodSpec) -> Job:
    """From now on, the tree engine sums the rows' curves as it passes through them for `job`."""
    request, rows, router = job._request, job._evaluator.rows, job._evaluator.router
    if not request.unwrapped.has_trees or method.options.get("scale") != "response":
        return Job(beside(job, method))
    arguments = request.unwrapped, request.features, rows.table, "response", request.n_jobs
    model = ScaledModel(*arguments, router)
    model._share_curves(router, rows)
    return Job(replace(beside(job, method), scaled={"response": model}))


def _for_curves(text: str) -> Note:
    """In `explain`, the keyword `method` chooses the importance, and `effects` the curves."""
    note = as_note(text)
    if note.remedy is None:
        return note
    parts: list[Any] = [
        ("effects", *part[1:]) if not isinstance(part, str) and part[0] == "method" else part
        for part in note.remedy.parts
    ]
    return note._with_remedy(Remedy(*parts, needs_python=note.remedy.needs_python))


def _without_rows(effects: Effects) -> Effects:
    """So that a saved report names no row. Sampled curves keep theirs, to judge a direction by."""
    count = 0 if effects.exact else len(effects.row_labels)
    curves: Mapping[Hashable, Array] = {
        name: each[:count].copy() for name, each in effects.row_curves.items()
    }
    return replace(effects, row_curves=curves, row_labels=pd.RangeIndex(count))
