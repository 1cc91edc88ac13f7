"""Running one function over features, folds or refits: on threads, or on joblib's backend."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import joblib
from joblib.parallel import (
    LokyBackend,
    MultiprocessingBackend,
    SequentialBackend,
    get_active_backend,
)

from leanon.runtime.progress import Part, divide, showing, working_on

Item = TypeVar("Item")
Output = TypeVar("Output")

_GRACE = 0.5  # seconds for a thread to reach a checkpoint
_WAKE = 0.1  # seconds; on Windows, Ctrl-C does not end a wait
_TASKS_FOR_A_BAR = 4

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
"""In a worker, whether its answers are no longer wanted. Elsewhere None."""


class _Stopped(SystemExit):
    """Ends a thread without a traceback. No `except Exception` takes it for a model's fault."""


def map_with_progress(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    n_jobs: int | None,
    title: str,
    progress: bool | None,
    default_threads: int | None = None,
) -> list[Output]:
    """`function` of each item, in order, by the user's `n_jobs` workers and with a progress bar.

    Where the user chose a joblib backend with processes, it does the work, so `function` must
    return all that it finds. Otherwise threads do: without `n_jobs`, `default_threads` of them.
    """
    with showing(title, False if _stop.get() else progress):
        backend, workers = _processes(n_jobs)
        if backend is not None and items:
            return _on_backend(function, items, backend, workers, divide(len(items)))
        return on_threads_with_progress(function, items, n_jobs or default_threads)


def on_threads_with_progress(
    function: Callable[[Item], Output], items: Sequence[Item], n_jobs: int | None
) -> list[Output]:
    """`on_threads`, where each item is an equal part of the work of the bar, if there is one."""
    if (parts := divide(len(items))) is None:
        return on_threads(function, items, n_jobs)

    def tracked(k: int) -> Output:
        with working_on(parts[k]):
            return function(items[k])

    return on_threads(tracked, range(len(items)), n_jobs)


def on_threads(
    function: Callable[[Item], Output], items: Sequence[Item], n_jobs: int | None
) -> list[Output]:
    """For work that batches memory, and so never leaves this process.

    Ctrl-C, or an error in any task, ends all the others.
    """
    # joblib's own threads are polled every 10 ms, which is the whole of a small job.
    count = min(thread_count(n_jobs), len(items)) if len(items) > 1 else 1
    if count == 1:
        return [function(item) for item in items]
    stop, settings, context = threading.Event(), sklearn_settings(), copy_context()
    waiting: SimpleQueue[int] = SimpleQueue()
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
    answers: dict[int, Output] = {}
    for k in range(len(items)):
        waiting.put(k)

    def work() -> None:
        try:
            while not stop.is_set():
                try:
                    k = waiting.get_nowait()
                except Empty:
                    break
                answers[k] = context.copy().run(as_worker, function, settings, items[k], stop)
        except BaseException as error:
            outcomes.put(error)
        else:
            outcomes.put(None)

    threads = [threading.Thread(target=work, name=f"leanon-{k}") for k in range(count)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            if (error := _next_outcome(outcomes)) is not None:
                raise error
    finally:
        stop.set()
        _end(threads)
    return [answers[k] for k in range(len(items))]


def checkpoint() -> None:
    """End this worker's task if the user pressed Ctrl-C, which only the main thread receives."""
    if (stop := _stop.get()) is not None and stop.is_set():
        raise _Stopped


def configured_jobs(n_jobs: int | None) -> int | None:
    """The user's `n_jobs`, or else that of `joblib.parallel_config`, if any."""
    backend, configured = get_active_backend()
    if isinstance(backend, SequentialBackend):
        return 1
    return n_jobs or configured or None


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


def without_forking(backend: Any) -> Any:
    """A fork hangs in OpenMP once the parent has used that, as it has to predict."""
    if type(backend) is MultiprocessingBackend:
        return LokyBackend(nesting_level=backend.nesting_level)
    return backend


def _next_outcome(outcomes: SimpleQueue[BaseException | None]) -> BaseException | None:
    while True:
        with suppress(Empty):
            return outcomes.get(timeout=_WAKE)


def _end(threads: Sequence[threading.Thread]) -> None:
    """Wait for threads that were told to stop, and interrupt those that reach no checkpoint.

    These are in a fit, a model or a plugin's own loop. They get an exception at their next line of
    Python, as the main thread does from Ctrl-C.
    """
    try:
        _join(threads)
    finally:  # also after a second Ctrl-C
        for thread in threads:
            if thread.is_alive() and thread.ident is not None:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread.ident), ctypes.py_object(_Stopped)
                )
    _join(threads)


def _join(threads: Sequence[threading.Thread]) -> None:
    deadline = time.monotonic() + _GRACE
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0, deadline - time.monotonic()))


def _processes(n_jobs: int | None) -> tuple[Any, int]:
    """The backend and its count of workers, or None if the work stays in this process."""
    backend = get_active_backend(prefer="threads")[0]
    if _stop.get() is not None or getattr(backend, "supports_sharedmem", False):
        return None, 1
    backend = without_forking(backend)
    asked = configured_jobs(n_jobs) or getattr(backend, "default_n_jobs", 1)
    workers = backend.effective_n_jobs(asked)  # Dask gives its whole cluster, whatever is asked
    workers = max(1, min(workers, asked) if asked > 0 else workers)
    return None if workers == 1 and isinstance(backend, LokyBackend) else backend, workers


def _on_backend(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    backend: Any,
    workers: int,
    parts: Sequence[Part] | None,
) -> list[Output]:
    # Each task reads and checks the model anew, so a worker gets one task with many items. A bar
    # moves only as tasks end, so it takes a few more.
    has_bar = parts is not None and backend.supports_return_generator
    count = min(len(items), workers * (_TASKS_FOR_A_BAR if has_bar else 1))
    work = joblib.delayed(partial(_run_batch, function, sklearn_settings()))
    run = joblib.Parallel(workers, backend, "generator" if has_bar else "list", batch_size=1)
    batches = []
    for k, batch in enumerate(run(work(items[k::count]) for k in range(count))):
        batches.append(batch)
        for part in (parts or [])[k::count]:
            part.advance(1)
    return [batches[k % count][k // count] for k in range(len(items))]


def _run_batch(
    function: Callable[[Item], Output], settings: dict[str, Any], items: Sequence[Item]
) -> list[Output]:
    return [as_worker(function, settings, item) for item in items]


def sklearn_settings() -> dict[str, Any]:
    """They belong to a thread, and can change what a pipeline's steps return."""
    return dict(sys.modules["sklearn"].get_config()) if "sklearn" in sys.modules else {}


def as_worker(
    function: Callable[[Item], Output],
    settings: dict[str, Any],
    item: Item,
    stop: threading.Event | None = None,
) -> Output:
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
