"""One call's arguments, checked once. This is what goes down from a public function to a job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from leanon.data.feature import Feature
from leanon.data.rows import Rows
from leanon.data.table import Table
from leanon.data.training import TrainingRows
from leanon.data.types import Array, Encoder, FeatureGroups, Model, Scoring
from leanon.engines.scaled.model import ScaledModel
from leanon.models.adapter import ModelLookup
from leanon.models.network import NetworkAdapter
from leanon.models.unwrapped import UnwrappedModel
from leanon.models.unwrapping import unwrap_model
from leanon.notes import Note
from leanon.results.answer import Answer
from leanon.scoring.names import scored_answer, takes_any_labels


@dataclass(frozen=True, kw_only=True)
class MethodSpec:
    """A method with its options set, and all that it declares. `Method` describes the fields."""

    name: str
    options: dict[str, Any]
    compute: Callable[..., object]
    prepare: Callable[..., object] | None
    needs: frozenset[str]
    returns: type[Answer]
    uses: frozenset[str] | None
    description: str | None
    unit: str | None
    gives_shares: bool
    runs_on_partitions: bool
    judges_correlation: bool
    scores_change: bool = False
    removal: str | None = None
    kind: type
    source: str
    """The plugin or the module that it is from, for errors that its author must mend."""

    @property
    def reads_only_trees(self) -> bool:
        return self.needs == {"trees"}

    @property
    def needs_scores(self) -> bool:
        return self.scores_change or "labels" in self.needs

    @property
    def title(self) -> str:
        return f"The method {self.name!r}"

    @property
    def title_with_source(self) -> str:
        return f"{self.title} of {self.source}"


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that does not depend on the rows. `leanon.analyze` describes the fields."""

    model: Model
    method: MethodSpec
    scoring: Scoring
    feature_groups: FeatureGroups
    chosen_features: Any
    """The argument `features`."""
    encoder: Encoder
    random_state: int
    n_jobs: int | None
    progress: bool | None
    registry: ModelLookup
    methods_without_trees: Sequence[str]
    """To suggest for a model that has none."""
    methods_without_labels: Sequence[str] = ()
    """Those that give importances from the rows alone, to suggest if there is no y."""
    target_name: str = ""
    """That of y, once it is known."""
    output_names: tuple[str, ...] = ()
    """Those of its columns, if it has several."""

    @property
    def takes_any_labels(self) -> bool:
        ignores_y = self.method.reads_only_trees or self.method.scores_change
        return ignores_y or takes_any_labels(self.scoring)

    def with_outputs_fixed(self, unwrapped: UnwrappedModel) -> "Request":
        """So that jobs on other rows read a network's outputs as `unwrapped` does."""
        is_network = isinstance(unwrapped.outer, NetworkAdapter)
        return replace(self, model=unwrapped.outer) if is_network else self

    def unwrap(self, rows: Rows | None) -> UnwrappedModel:
        if self.method.scores_change:  # neither y nor a score may decide what the model is
            rows = rows and replace(rows, y=None, y_names=None)
            found = unwrap_model(self.model, self.encoder, rows, self.registry, any_labels=True)
            return found.with_scores()
        has_no_labels = rows is not None and rows.y is None
        hints = scored_answer(self.scoring), takes_any_labels(self.scoring) or has_no_labels
        return unwrap_model(self.model, self.encoder, rows, self.registry, *hints)


@dataclass(frozen=True, kw_only=True)
class BoundRequest(Request):
    """A request, and what its rows add to it."""

    rows: Rows | None
    train: TrainingRows | None
    unwrapped: UnwrappedModel
    features: Sequence[Feature]
    """All of them, chosen or not."""
    notes: Sequence[Note] = ()
    explained: Table | None = None
    """If `rows` are a background, the rows to explain, where they are known and in memory."""
    explained_offset: Array | None = None
    """Then theirs. The background has none."""
    sample: Table | None = None
    """Then also some rows of both, on which to check the model."""
    is_part: bool = False
    """Whether the rows are part of a larger table, which gets the notes that take every row."""
    class_shares: Array | None = None
    """Each class's share of that larger table, for a class-weighted score."""
    scaled: Mapping[str, ScaledModel] = field(default_factory=dict)
    """The model on some scales, if another job on these rows has checked it."""

    @property
    def offset(self) -> Array | None:
        """That of the user's X."""
        if "background" in self.method.needs:
            return self.explained_offset
        return None if self.rows is None else self.rows.offset
