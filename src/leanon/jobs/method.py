"""The contract of a method: its options, what it declares, and `compute`."""

import dataclasses
import inspect
from collections.abc import Callable, Collection
from typing import Any, ClassVar

import numpy as np

from leanon.errors import PluginError, listed
from leanon.jobs.job import Job
from leanon.results.answer import Answer
from leanon.results.result import Result

NEEDS = ("rows", "labels", "trees", "train", "background", "folds")
USES = ("scoring", "sample_weight", "within", "clusters", "offset")

RESERVED = frozenset(
    {"model", "X", "y", "method", "scoring", "feature_groups", "features", "encoder", "train"}
    | {"within", "sample_weight", "random_state", "n_jobs", "progress", "registry"}
    | {"estimator", "cv", "groups", "level", "task", "engine"}
    | {"train_sample_weight", "train_within"}
)


@dataclasses.dataclass(frozen=True)
class Method:
    """A question about a model. Subclass it as a frozen dataclass, whose fields are its options.

    The attributes below are declared without an annotation. Those after `returns` may be
    properties, where they depend on the options.

    Attributes
    ----------
    name : str
        What users pass as `method=`.
    needs : collection of str
        Any of "rows" (X), "labels" (X and y), "trees", "train" (the training rows, for a refit),
        "background" (rows to compare `Job.explained` with) and "folds" (it fits its own models, and
        gets a `FoldJob`). A call that cannot meet one is refused before `compute` runs.
    returns : subclass of Answer, default Result
        The kind of answer that `compute` returns.
    uses : collection of str, optional
        Which of the arguments "scoring", "sample_weight", "within", "clusters" and "offset" it
        honours. The answer has a note on those that it does not, and a baseline if it uses the
        score. By default, those whose members of `Job` it reads. The job's estimates honour
        clusters, and its predictions the offset.
    description : str, optional
        A sentence on what its numbers mean, for the HTML page.
    unit : str, optional
        The label of their axis. By default the score's name, or else the method's.
    removal : str, optional
        If its numbers are falls in score from the baseline, words that say when, such as "when its
        values are shuffled among the rows". A report then gives them in the target's units.
    gives_shares : bool, default False
        Whether its numbers are shares of a whole, to be shown as percentages.
    interval_option : str, optional
        The option that turns its intervals off when False. Folds then skip that work.
    runs_on_partitions : bool, default False
        Whether it takes a Dask table, through `Job.partitions`.
    judges_correlation : bool, default False
        Whether it has its own notes on correlated features, or needs none. The answer then lacks
        leanon's, which is about importances.
    scores_change : bool, default False
        Whether the job's loss is the squared change from each row's own prediction, in place of a
        loss against y. All that scores then works without labels.
    prepare : callable, optional
        For a method that needs a "background": from a job to a picklable function, which takes a
        `Table` of new rows and returns the answer.

    Examples
    --------
    >>> @dataclasses.dataclass(frozen=True)
    ... class Width(Method):
    ...     name = "width"
    ...     scale: float = 1.0
    ...     def compute(self, job):
    ...         return job.result([self.scale * len(f.columns) for f in job.features])
    """

    name: ClassVar[str]
    needs: ClassVar[Collection[str]] = ()

    def compute(self, job: Job) -> Answer:
        """Answer the question.

        Parameters
        ----------
        job : Job
            The model, the rows and the features.

        Returns
        -------
        Answer
            Of the kind `returns`. For one number for each feature, that is `job.result(...)`.
        """
        raise NotImplementedError


def _is_set_of_uses(value: Any) -> bool:
    return isinstance(value, set | frozenset | list | tuple) and all(v in USES for v in value)


# Each one's default, and the test of a value. They are no attributes of `Method`, where they would
# become the defaults of a subclass's options of the same names.
_DECLARATIONS: dict[str, tuple[Any, Callable[[Any], bool]]] = {
    "returns": (Result, lambda value: isinstance(value, type) and issubclass(value, Answer)),
    "uses": (None, _is_set_of_uses),
    "description": (None, lambda value: isinstance(value, str)),
    "unit": (None, lambda value: isinstance(value, str)),
    "removal": (None, lambda value: isinstance(value, str)),
    "gives_shares": (False, lambda value: isinstance(value, bool | np.bool_ | int)),
    "interval_option": (None, lambda value: isinstance(value, str)),
    "prepare": (None, callable),
    "judges_correlation": (False, lambda value: isinstance(value, bool)),
    "scores_change": (False, lambda value: isinstance(value, bool)),
    "runs_on_partitions": (False, lambda value: isinstance(value, bool)),
}


def declared(method: Method | type[Method], name: str) -> Any:
    """A declaration, or its default.

    A method may be older than the declaration, and have an option or an attribute of that name.
    So an option is never one, and nor is a value that does not fit.
    """
    default, fits = _DECLARATIONS[name]
    kind = method if isinstance(method, type) else type(method)
    if any(field.name == name for field in dataclasses.fields(kind)):
        return default
    value = getattr(method, name, default)
    return value if fits(value) else default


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
