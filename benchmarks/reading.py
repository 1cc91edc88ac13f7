"""The command's time from a CSV file to the model's columns, against `pandas.read_csv`.

Run it as `python benchmarks/reading.py [TABLE.csv ...]`. Each table is repeated to 100,000 rows.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from leanon.cli.dataset import Roles
from leanon.cli.fitting_columns import feature_columns
from leanon.cli.flags import Source
from leanon.cli.steps import read_files

ROWS, COLUMNS, ROUNDS = 100_000, 20, 11


def tables(paths):
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(ROWS, COLUMNS))).add_prefix("x")
    yield "20 floats, 17 digits", numbers
    yield "20 floats, 4 decimals", numbers.round(4)
    yield "20 floats, 3 decimals", numbers.round(3)
    yield "20 floats, 5% missing", numbers.round(4).mask(rng.random(numbers.shape) < 0.05)
    yield "20 integers", (numbers * 100).astype(int)
    levels = {f"t{j}": rng.choice([f"level {k}" for k in range(30)], ROWS) for j in range(4)}
    yield "16 floats, 4 texts", numbers.iloc[:, :16].round(4).assign(**levels)
    for path in paths:
        table = pd.read_csv(path)
        yield path.name, table.iloc[np.arange(ROWS) % len(table)]


def as_the_command(path):
    """Every column as a feature, with all checks."""
    dataset = read_files(Source(data=path, model=path), Roles(target=None))
    every_row = np.ones(len(dataset.table.cells), bool)
    return feature_columns(dataset, every_row, every_row)[0]


def seconds(read, path):
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main(paths):
    print(f"{'table':24}{'pandas':>9}{'leanon':>9}  median ratio (range) of {ROUNDS} rounds")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for title, table in tables(paths):
            table.to_csv(path, index=False)
            assert as_the_command(path).shape == pd.read_csv(path).shape
            times = np.array(
                [[seconds(pd.read_csv, path), seconds(as_the_command, path)] for _ in range(ROUNDS)]
            )
            (theirs, ours), ratios = np.median(times, axis=0), times[:, 1] / times[:, 0]
            print(
                f"{title:24}{theirs:8.3f}s{ours:8.3f}s  {np.median(ratios):.2f} "
                f"({ratios.min():.2f} to {ratios.max():.2f})"
            )


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
