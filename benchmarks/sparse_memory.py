"""The memory that explaining 50 features of a 20,000 x 20,000 matrix, 0.1% filled, adds.

Run `python benchmarks/sparse_memory.py`. Each model is explained in a new process. The figure is
the peak resident size during the call, less the resident size before it, so it counts the import
of the tree engine too. It needs Linux, and fails if any figure reaches the limit.
"""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from xgboost import XGBRegressor

import leanon

SIDE, DENSITY, FEATURES, LIMIT_MB = 20_000, 0.001, 50, 500
MODELS = {
    "ridge": Ridge(),
    "scaler, ridge": make_pipeline(MaxAbsScaler(), Ridge()),
    "xgboost": XGBRegressor(n_estimators=100),
    "lightgbm": LGBMRegressor(n_estimators=100, min_child_samples=5, verbose=-1),
    "forest": RandomForestRegressor(10, max_depth=20, random_state=0),
}


def megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) * 1024 / 1e6


def added_megabytes(name):
    rng = np.random.default_rng(0)
    X = sparse.random(SIDE, SIDE, DENSITY, "csr", random_state=rng)
    y = X @ (rng.normal(size=SIDE) * np.where(np.arange(SIDE) < FEATURES, 10, 1))
    model = MODELS[name].fit(X, y)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = megabytes("VmRSS")
    result = leanon.importance(model, X, y, features=range(FEATURES))
    return megabytes("VmHWM") - before, sorted(set(result.engines.values()))


def main():
    figures = []
    for name in sys.argv[1:] or MODELS:
        with ProcessPoolExecutor(1) as pool:
            added, engines = pool.submit(added_megabytes, name).result()
        print(f"{name:15}{added:6.0f} MB  {', '.join(engines)} engine", flush=True)
        figures.append(added)
    return int(max(figures) >= LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
