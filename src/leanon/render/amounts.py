"""Numbers with their units, as a sentence or a table for a general reader gives them."""

import math
import unicodedata
from dataclasses import dataclass

from leanon.render.names import printable


@dataclass(frozen=True)
class Unit:
    """Without a name, numbers stand alone."""

    name: str = ""
    """A currency's sign stands before a number, and any other name after it."""
    is_percent: bool = False
    """Whether the numbers are parts of 1. Their differences are then percentage points."""

    @property
    def factor(self) -> int:
        return 100 if self.is_percent else 1

    @property
    def of_differences(self) -> str:
        return "percentage points" if self.is_percent else printable(self.name)

    def amount(self, number: float, digits: int = 3) -> str:
        if not self.is_percent:
            return self.difference(number, digits)
        while number < 1 and digits < 8 and rounded(100 * number, digits).startswith("100"):
            digits += 1
        return f"{rounded(100 * number, digits)}%"

    def difference(self, number: float, digits: int = 3, *, brief: bool = False) -> str:
        """`brief` suits a table's cell."""
        text, name = rounded(self.factor * number, digits), self.of_differences
        if name and unicodedata.category(name[-1]) == "Sc":
            return f"-{name}{text[1:]}" if text.startswith("-") else f"{name}{text}"
        return f"{text} {'points' if brief and self.is_percent else name}".rstrip()

    def pair(self, one: float, other: float) -> tuple[str, str]:
        """Two amounts, with as many digits as tell them apart."""
        for digits in (3, 4, 6):
            texts = self.amount(one, digits), self.amount(other, digits)
            if texts[0] != texts[1]:
                return texts
        return self.amount(one), self.amount(other)


def rounded(number: float, digits: int) -> str:
    """To so many significant digits, and without an exponent unless it is extreme."""
    if not number or not math.isfinite(number):
        return f"{number:zg}"
    number = float(f"{number:.{digits}g}")
    if not 1e-6 <= abs(number) < 1e15:
        return f"{number:.{digits}g}"
    return f"{number:,.{max(0, digits - 1 - math.floor(math.log10(abs(number))))}f}"
