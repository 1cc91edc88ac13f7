"""How a model scores beside a constant guess."""

from typing import NamedTuple, Self

from leanon.results.json_format import Record
from leanon.results.json_values import read_number, write_number


class Skill(NamedTuple):
    """In the scorer's sign, on all the rows."""

    score: float
    constant: float
    """The score of the best prediction that is the same for every row."""
    gain_low: float
    """With `gain_high`, the 95% interval of the model's gain over that, or NaN."""
    gain_high: float
    n_rows: float = 0
    """All of them, also if the importances are on a sample."""

    def record(self) -> Record:
        return {name: write_number(value) for name, value in self._asdict().items()}

    @classmethod
    def of_record(cls, record: Record) -> Self:
        return cls(*(read_number(record[name]) for name in cls._fields if name in record))
