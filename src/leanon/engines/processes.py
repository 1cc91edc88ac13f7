"""Moving a slow model's predictions to other processes, when its first calls show that it pays."""

import io
import multiprocessing
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky.backend.reduction import dump
from joblib.parallel import get_active_backend

from leanon.data.types import Array, NativeTable
from leanon.engines.caller import ModelCaller
from leanon.runtime.parallel import as_worker, sklearn_settings, thread_count

# Seconds of predictions that repay starting the workers, and that repay using them once started.
_TO_START, _TO_USE = 3.0, 0.5
_SHORTEST_CALL = 0.05
# A model that uses less of a core waits for something else, such as a server or a GPU. One that
# uses more has threads of its own.
_LEAST_CPU, _MOST_CPU = 0.7, 1.25
_MOST_BYTES = 50_000_000

Batch = tuple[NativeTable, Array | None]
"""Rows and their offset."""


class Processes:
    """joblib's workers, for one model that is expected to predict so many rows in all."""

    _are_started = False

    def __init__(self, caller: ModelCaller, n_workers: int, expected_rows: int) -> None:
        self._caller, self.n_workers, self._expected_rows = caller, n_workers, expected_rows
        self._rows, self._seconds, self._cpu_seconds = 0, 0.0, 0.0
        self._pickled: bytes | None = None

    @classmethod
    def for_job(
        cls, caller: ModelCaller, n_jobs: int | None, expected_rows: int
    ) -> "Processes | None":
        """None if there is one core to use, or the user has chosen a joblib backend."""
        backends = (get_active_backend(prefer=kind)[0] for kind in ("threads", "processes"))
        is_chosen = len(set(map(type, backends))) == 1
        if is_chosen or multiprocessing.current_process().daemon or thread_count(n_jobs) < 2:
            return None
        return cls(caller, thread_count(n_jobs), expected_rows)

    @contextmanager
    def timing(self, n_rows: int) -> Iterator[None]:
        """For a call in this process. The largest stands for all, and of equal ones the fastest."""
        start, cpu_start = time.perf_counter(), time.process_time()
        yield
        seconds = time.perf_counter() - start
        if (n_rows, -seconds) > (self._rows, -self._seconds):
            self._rows, self._seconds = n_rows, seconds
            self._cpu_seconds = time.process_time() - cpu_start

    def would_pay(self, n_rows: int) -> bool:
        """For a call with so many rows."""
        each = self._seconds / max(self._rows, 1)
        is_slow = each * self._expected_rows >= (_TO_USE if Processes._are_started else _TO_START)
        uses_one_core = _LEAST_CPU <= self._cpu_seconds / (self._seconds or 1) <= _MOST_CPU
        return is_slow and uses_one_core and each * n_rows >= _SHORTEST_CALL

    def answers(self, response: str, batches: Sequence[Batch]) -> Array | None:
        """None if the model cannot be sent, or fails there. It then explains that best here."""
        try:
            if self._pickled is None:
                self._pickled = _pickled(self._caller, _LimitedFile())
            task, settings = joblib.delayed(as_worker), sklearn_settings()
            # With other settings than its defaults, joblib would replace the workers that the
            # user's own calls have started, and they ours. By default it maps large arrays as
            # read-only, and a model may write to its input, so the batches go as bytes.
            run = joblib.Parallel(self.n_workers, "loky", batch_size=1)
            sent = [_pickled(batch, io.BytesIO()) for batch in batches]
            parts = run(task(_answer, settings, (self._pickled, response, each)) for each in sent)
        except Exception:  # pickling, or a worker that dies, can raise anything
            return None
        Processes._are_started = True
        return np.concatenate(parts)


class _LimitedFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > _MOST_BYTES:
            raise pickle.PicklingError("The model is too large to send with each call.")
        return super().write(data)


def _pickled(part: object, file: io.BytesIO) -> bytes:
    """As joblib does it, so with functions from a script or a notebook."""
    dump(part, file, protocol=5)
    return file.getvalue()


_loaded: Callable[[bytes], ModelCaller] = lru_cache(1)(pickle.loads)


def _answer(task: tuple[bytes, str, bytes]) -> Array:
    model, response, batch = task
    return _loaded(model)(response, *pickle.loads(batch))
