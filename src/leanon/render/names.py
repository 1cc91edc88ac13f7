"""Making users' names safe to show, and short enough to fit."""

import textwrap
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest


def printable(value: object) -> str:
    """The value as text, with control characters escaped so that a terminal ignores them."""
    return "".join(c if _is_harmless(c) else repr(c)[1:-1] for c in str(value))


def quoted(value: object) -> str:
    """For a sentence. A name that runs from right to left does not reorder the words around it."""
    text = printable(value)
    if any(unicodedata.bidirectional(character) in ("R", "AL") for character in text):
        text = f"\u2068{text}\u2069"
    return f"\u201c{text}\u201d"


def _is_harmless(character: str) -> bool:
    is_joiner = character in "\u200c\u200d"  # part of the spelling in Persian, Hindi and emoji
    return character.isprintable() or is_joiner or unicodedata.category(character) == "Zs"


def wrapped(text: str, most: int) -> str:
    """In lines of about equal length, and of at most `most` characters."""
    count = -(-len(text) // max(most, 1))
    return text if count < 2 else textwrap.fill(text, max(8, min(most, len(text) // count + 6)))


def short_names(names: Iterable[object], most: int) -> list[str]:
    """Names of at most `most` characters, which keep their ends and what tells them apart."""
    texts = [printable(name) for name in names]
    head, tail = (most - 2) // 2, (most - 3) // 2
    short = [text if len(text) <= most else f"{text[:head]}...{text[-tail:]}" for text in texts]
    alike = defaultdict(list)
    for k, text in enumerate(short):
        alike[text].append(k)
    # Names that now look alike show the place where they first differ, in place of their ends.
    for rows in alike.values():
        if len({texts[k] for k in rows}) > 1:
            columns = zip_longest(*(texts[k] for k in rows))
            start = next(j for j, each in enumerate(columns) if len(set(each)) > 1) - most // 6
            for k in rows:
                rest, room = texts[k][start:], most - most // 4 - 3
                middle = rest if len(rest) <= room else f"{rest[: room - 3]}..."
                short[k] = f"{texts[k][: most // 4]}...{middle}"
    # Those that still look alike get their row's number.
    pairs = list(zip(short, texts, strict=True))
    counts = Counter(label for label, _ in set(pairs))
    for k, (label, text) in enumerate(pairs):
        if counts[label] > 1 and label != text:
            short[k] = label[: most - len(f" ({k + 1})")] + f" ({k + 1})"
    return short
