"""How often the conditional method's 95% interval holds the true value.

Run: python benchmarks/conditional_coverage.py [draws]

The model is the true function, a sum of its inputs, so a feature's importance under squared
error is twice its variance given the other features.
"""

import sys

import numpy as np

import leanon

CASES = {  # the feature's column, and its true importance
    "independent of the others": (0, 2.0),
    "depends on a 3-level column": (1, 2.0),
    "correlated 0.7 with another": (3, 2 * (1 - 0.7**2)),
    "a near-copy of another": (5, 2 * 0.05**2),
}


def draw(rng, n_rows):
    X = rng.normal(size=(n_rows, 7))
    X[:, 2] = rng.integers(3, size=n_rows)
    X[:, 1] += 2 * X[:, 2]
    X[:, 3] = 0.7 * X[:, 4] + np.sqrt(1 - 0.7**2) * X[:, 3]
    X[:, 5] = X[:, 6] + 0.05 * X[:, 5]
    return X, model(X) + rng.normal(size=n_rows)


def model(X):
    return X[:, [0, 1, 3, 5]].sum(axis=1)


def main(draws=400):
    columns = [column for column, _ in CASES.values()]
    print("| Feature | Rows | True | Mean estimate | Holds the true value | Holds the mean |")
    print("| --- | --- | --- | --- | --- | --- |")
    for n_rows in (500, 2000):
        rng = np.random.default_rng(0)
        frames = [
            leanon.importance(
                model, *draw(rng, n_rows), method="conditional", features=columns, random_state=seed
            ).to_frame()
            for seed in range(draws)
        ]
        for title, (column, truth) in CASES.items():
            value, low, high = np.transpose(
                [frame.loc[column, ["importance", "ci_low", "ci_high"]] for frame in frames]
            )
            holds = [np.mean((low <= aim) & (aim <= high)) for aim in (truth, value.mean())]
            print(
                f"| {title} | {n_rows:,} | {truth:.3f} | {value.mean():.3f} "
                f"| {holds[0]:.0%} | {holds[1]:.0%} |"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
