"""Running one function over features, folds or refits."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib
from tqdm import tqdm

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def spread(
    function: Callable[[Item], Answer],
    items: Sequence[Item],
    n_jobs: int | None,
    title: str,
    progress: bool | None,
) -> list[Answer]:
    """`function` of each item, in order. `n_jobs` counts threads, and None means one per core."""
    threads = joblib.effective_n_jobs(n_jobs or -1)
    hidden = None if progress is None else not progress
    with ThreadPoolExecutor(threads) as pool:
        answers = pool.map(function, items) if threads > 1 else map(function, items)
        bar = tqdm(answers, title, len(items), False, disable=hidden, delay=0 if progress else 2)
        return list(bar)
