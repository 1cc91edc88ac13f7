"""What a way in hands to a job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from leanon.data.features import Feature
from leanon.data.rows import Rows
from leanon.subject import Subject


@dataclass(frozen=True)
class Request:
    """One call's arguments, checked."""

    subject: Subject
    rows: Rows | None
    features: Sequence[Feature]
    """All of them, asked for or not."""
    wanted: Any
    method: str
    options: dict[str, Any]
    by_trees: bool
    needs_labels: bool
    scoring: Any
    train: Rows | None
    random_state: int
    n_jobs: int | None
    progress: bool | None
    notes: list[str] = field(default_factory=list)
    model: Any = None
    """As the user passed it, and likewise `encoder`."""
    encoder: Any = None
    adapt: Callable[[Any, Any, Rows], Subject] | None = None
    """From another model, its encoder and its rows to their adapters."""
