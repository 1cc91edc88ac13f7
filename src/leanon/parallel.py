"""Running one function over features, folds or refits: on threads, or on joblib's backend."""

import os
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar

import joblib

from leanon.progress import with_bar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
"""In a worker, whether its answers are no longer wanted. Elsewhere None."""


def spread(
    function: Callable[[Item], Answer],
    items: Sequence[Item],
    n_jobs: int | None,
    title: str,
    progress: bool | None,
) -> list[Answer]:
    """`function` of each item, in order, with a progress bar.

    Where the user chose a joblib backend with processes, it does the work, so `function` must
    return all that it finds. Otherwise `n_jobs` threads do.
    """
    backend, workers = joblib.parallel.get_active_backend(prefer="threads")
    if _stop.get() is None and not getattr(backend, "supports_sharedmem", False):
        answers = _on_backend(function, items, joblib.effective_n_jobs(workers))
    else:
        answers = _on_threads(function, items, n_jobs)
    with closing(answers):
        return list(with_bar(answers, title, len(items), False if _stop.get() else progress))


def on_threads(
    function: Callable[[Item], Answer], items: Sequence[Item], n_jobs: int | None
) -> list[Answer]:
    """For work that shares memory, and so never leaves this process."""
    return list(_on_threads(function, items, n_jobs))


def checkpoint() -> None:
    """End this worker's task if the user pressed Ctrl-C, which only the main thread feels."""
    if (stop := _stop.get()) is not None and stop.is_set():
        raise CancelledError


def thread_count(n_jobs: int | None) -> int:
    """One in a worker. Otherwise by default one for each core, or what OpenMP was limited to."""
    if _stop.get() is not None:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores, limit = int(joblib.cpu_count()), os.environ.get("OMP_NUM_THREADS", "")
    if n_jobs is None:
        return min(cores, int(limit) or cores) if limit.isdecimal() else cores
    return max(1, cores + 1 + n_jobs)


def _on_threads(
    function: Callable[[Item], Answer], items: Sequence[Item], n_jobs: int | None
) -> Generator[Answer, None, None]:
    # joblib's own threads are polled every 10 ms, which is the whole of a small job.
    threads = thread_count(n_jobs) if len(items) > 1 else 1
    if threads == 1:
        yield from map(function, items)
        return
    stop, pool = threading.Event(), ThreadPoolExecutor(threads)
    work = partial(as_worker, function, sklearn_settings(), stop=stop)
    try:
        for future in [pool.submit(copy_context().run, work, item) for item in items]:
            yield future.result()
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _on_backend(
    function: Callable[[Item], Answer], items: Sequence[Item], workers: int
) -> Generator[Answer, None, None]:
    # Each task reads and checks the model anew, so a worker gets one task with many items.
    workers = max(1, min(workers, len(items)))
    work = joblib.delayed(partial(_share, function, sklearn_settings()))
    shares = joblib.Parallel(batch_size=1)(work(items[k::workers]) for k in range(workers))
    for k in range(len(items)):
        yield shares[k % workers][k // workers]


def _share(
    function: Callable[[Item], Answer], settings: dict[str, Any], items: Sequence[Item]
) -> list[Answer]:
    return [as_worker(function, settings, item) for item in items]


def sklearn_settings() -> dict[str, Any]:
    """They belong to a thread, and can change what a pipeline's steps return."""
    return dict(sys.modules["sklearn"].get_config()) if "sklearn" in sys.modules else {}


def as_worker(
    function: Callable[[Item], Answer],
    settings: dict[str, Any],
    item: Item,
    stop: threading.Event | None = None,
) -> Answer:
    """Run one task with the caller's `sklearn_settings`. It starts no threads of ours."""
    token = _stop.set(stop or threading.Event())
    try:
        if not settings:
            return function(item)
        from sklearn import config_context

        with config_context(**settings):
            return function(item)
    finally:
        _stop.reset(token)
