"""Progress bars, on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_PATIENCE = 2.0  # seconds


def with_bar(
    items: Iterable[Item], title: str, total: int, progress: bool | None
) -> Iterator[Item]:
    """With `progress` None, a bar appears on long work, and only where someone is watching."""
    if not (_is_watched() if progress is None else progress):
        yield from items
        return
    from tqdm import tqdm

    # A text bar works in a notebook too, and needs no widgets there.
    with tqdm(items, title, total, leave=False, delay=0 if progress else _PATIENCE) as bar:
        yield from bar


def _is_watched() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") or (sys.stderr is not None and sys.stderr.isatty())
