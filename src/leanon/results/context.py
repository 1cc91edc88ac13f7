"""What a result was made from, for whoever must check it later."""

from dataclasses import asdict, dataclass, fields
from typing import Self

from leanon.results.json_format import Record, entries, entry


@dataclass(frozen=True, kw_only=True)
class Context:
    """Empty or 0 for what does not apply or is unknown."""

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
    prediction: str = ""
    """What the model gives if that is no amount of y, and no probability: "class", or a noun."""
    outputs: tuple[str, ...] = ()
    """The names of the columns of y, if it has several."""
    n_features: int = 0
    """Of all, if the user chose among them."""

    def record(self) -> Record:
        return asdict(self) | {"outputs": list(self.outputs)}

    @classmethod
    def of_record(cls, record: Record) -> Self:
        found = {
            field.name: entry(record, field.name, type(field.default))
            for field in fields(cls)
            if field.name in record and field.name != "outputs"
        }
        outputs = entries(record, "outputs", str) if "outputs" in record else ()
        return cls(**found, outputs=tuple(outputs))
