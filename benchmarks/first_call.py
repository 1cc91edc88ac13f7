"""What a process loses to an empty cache of kernels: the README's example, and each answer."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SETUP = """
import leanon, numpy, xgboost
X = numpy.random.default_rng(0).normal(size=(10_000, 20))
y = X[:, 0] * X[:, 1] + X[:, 2] > 0
model = xgboost.XGBClassifier(n_estimators=100).fit(X, y)
"""
ANSWERS = [
    "importance(model, X, y)",
    "effects(model, X)",
    "interactions(model, X)",
    "contributions(model, X)",
    "explain(model, X, y)",
]
ROUNDS = 3


def first_and_later(*arguments: str | Path) -> tuple[float, float]:
    """The seconds of a whole process on an empty cache, and of the next."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            start, settings = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": folder}
            subprocess.run(
                [sys.executable, *arguments], env=settings, check=True, capture_output=True
            )
            times.append(time.perf_counter() - start)
    return times[0], times[1]


def summary(figures: list[float]) -> str:
    return f"{statistics.median(figures):.2f} ({min(figures):.2f} to {max(figures):.2f})"


def main() -> None:
    example = Path(__file__).parents[1] / "examples" / "credit.py"
    runs = [first_and_later(example) for _ in range(ROUNDS)]
    print(f"The README's example: {summary([a for a, _ in runs])} s at first,", end=" ")
    print(f"{summary([a / b for a, b in runs])} times as long as later")
    for call in ANSWERS:
        runs = [first_and_later("-c", f"{SETUP}leanon.{call}") for _ in range(ROUNDS)]
        print(f"{call}: {summary([a - b for a, b in runs])} s of compiling", flush=True)


if __name__ == "__main__":
    main()
