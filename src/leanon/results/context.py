"""What a result was made from, for whoever must check it later."""

from dataclasses import asdict, dataclass, fields
from typing import Self

from leanon.results.json_format import Record, entry


@dataclass(frozen=True, kw_only=True)
class Context:
    """All as text, with "" for what does not apply or is unknown."""

    date: str = ""
    """In UTC, as in 2024-01-31."""
    target: str = ""
    """The name of y."""
    parts: str = ""
    """The encoders and the model inside the object that the user passed."""
    weights: str = ""
    within: str = ""
    clusters: str = ""
    offset: str = ""
    removal: str = ""
    """What the method declared as that."""

    def record(self) -> Record:
        return asdict(self)

    @classmethod
    def of_record(cls, record: Record) -> Self:
        names = [field.name for field in fields(cls) if field.name in record]
        return cls(**{name: entry(record, name, str) for name in names})
