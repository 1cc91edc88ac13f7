"""Timing a call beside its peers, and the memory that it adds."""

import multiprocessing
import statistics
import threading
import time
import timeit
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import psutil

SECONDS_OF_REPEATS, MOST_REPEATS, PAIRED_RUNS = 4, 9, 15
ROUNDS = 3
HEADER = "| Answer | Workload | leanon | Peer | Its time | Ratio (range) |\n" + "| --- " * 6 + "|"

Seconds = Callable[[], float]
"""Runs something, and tells how long that took."""


def timed(call: Callable[[], Any], seconds: float = SECONDS_OF_REPEATS) -> tuple[float, Any]:
    """The median time of as many runs as fit in a few seconds, and the answer."""
    times: list[float] = []
    while sum(times) < seconds and len(times) < MOST_REPEATS:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), answer


def seconds_of(call: Callable[[], Any]) -> Seconds:
    return lambda: timed(call, 1)[0]


def print_beside(
    answer: str,
    workload: str,
    ours: Seconds,
    peers: Mapping[str, Seconds | None],
    rounds: int = ROUNDS,
) -> None:
    """A row of `HEADER`'s table for each peer, with the median over some rounds.

    A shared processor changes its speed, so each run of a peer stands between two of ours.
    """
    for name, peer in peers.items():
        if peer is None:
            continue
        own, theirs = [ours()], []
        for _ in range(rounds):
            theirs.append(peer())
            own.append(ours())
        ratios = [2 * each / (own[k] + own[k + 1]) for k, each in enumerate(theirs)]
        middle, low, high = (_figure(f(ratios)) for f in (statistics.median, min, max))
        times = [f"{_figure(statistics.median(each))} s" for each in (own, theirs)]
        cells = [answer, workload, times[0], name, times[1], f"**{middle}** ({low} to {high})"]
        print("|", " | ".join(cells), "|", flush=True)


def _figure(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def scaled_up(call: Callable[[int], Any], part: int, whole: int) -> tuple[float, Any]:
    """The time for `whole` rows or features, on the line through those for 1 and for `part`."""
    (fixed, _), (seconds, answer) = timed(lambda: call(1), 1), timed(lambda: call(part), 1)
    return fixed + (seconds - fixed) * (whole - 1) / (part - 1), answer


def added_megabytes(call: Callable[[], Any]) -> tuple[float, float]:
    """The highest resident memory during a call, less that before it, and the call's time.

    It runs in a fresh process, since memory that this one has freed would hide what it takes. So
    the figure includes numba's own.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watched, call).result()


def _watched(call: Callable[[], Any]) -> tuple[float, float]:
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    call()
    done.set()
    watcher.join()
    return (max(sizes) - sizes[0]) / 1e6, time.perf_counter() - start


def ratio(first: Callable[[], Any], second: Callable[[], Any]) -> float:
    """The median over runs that take turns, since a shared processor changes its speed."""
    times = [[timeit.timeit(f, number=1) for f in (first, second)] for _ in range(PAIRED_RUNS)]
    return statistics.median(a / b for a, b in times)
