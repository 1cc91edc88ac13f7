"""Other libraries' permutation importance, on all the rows, as a rise in loss for each column.

Each takes a workload and a count of processes. With 1, the model's own threads use the cores.
"""

import contextlib
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer

from measures import Seconds, seconds_of
from workloads import Workload


def scikit_learn(work: Workload, processes: int) -> Any:
    options = {"scoring": work.scoring, "n_repeats": work.shuffles or 5, "n_jobs": processes}
    found = permutation_importance(work.model, work.X, work.y, random_state=0, **options)
    return found.importances_mean


def eli5(work: Workload, processes: int) -> Any:
    from eli5.permutation_importance import get_score_importances

    scorer = get_scorer(work.scoring)

    def score(X: Any, y: Any) -> float:  # eli5 shuffles arrays
        if isinstance(work.X, pd.DataFrame):
            X = pd.DataFrame(X, columns=work.X.columns).infer_objects()
        return float(scorer(work.model, X, y))

    drops = get_score_importances(score, np.asarray(work.X), work.y, 5, random_state=0)[1]
    return np.mean(drops, axis=0)


def dalex(work: Workload, processes: int) -> Any:
    import dalex

    X = work.X if isinstance(work.X, pd.DataFrame) else pd.DataFrame(work.X).rename(columns=str)
    predict = partial(_predict, isinstance(work.X, np.ndarray))
    explainer = dalex.Explainer(work.model, X, work.y, predict, precalculate=False, verbose=False)
    parts = explainer.model_parts(_LOSSES[work.scoring], "difference", None, 5, processes=processes)
    return parts.result.set_index("variable").loc[X.columns, "dropout_loss"].to_numpy()


def model_diagnostics(work: Workload, processes: int) -> Any:
    from model_diagnostics.xai import compute_permutation_importance

    predict, loss = partial(_predict, False, work.model), _LOSSES[work.scoring]
    found = compute_permutation_importance(
        predict, work.X, np.asarray(work.y), scoring_function=loss, n_max=None, rng=0
    )
    return found["difference_mean"].to_numpy()


def _predict(as_array: bool, model: Any, X: Any) -> Any:
    X = np.asarray(X) if as_array else X
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


def _log_loss(y: Any, p: Any, weights: None = None) -> float:
    return float(-np.log(np.where(y, p, 1 - p).clip(np.finfo(p.dtype).eps)).mean(dtype=float))


def _squared_error(y: Any, predictions: Any, weights: None = None) -> float:
    return float(np.square(y - predictions).mean())


_LOSSES = {"neg_log_loss": _log_loss, "neg_mean_squared_error": _squared_error}

PEERS: dict[str, Callable[[Workload, int], Any]] = {
    "scikit-learn": scikit_learn,
    "eli5": eli5,
    "dalex": dalex,
    "model-diagnostics": model_diagnostics,
}
HAVE_PROCESSES = {"scikit-learn", "dalex"}


def woodelf_seconds(work: Workload, call: Callable[[pd.DataFrame], Any]) -> Seconds | None:
    """For boosted trees. Woodelf does not finish on full-grown ones."""
    if not hasattr(work.model, "get_booster") and not hasattr(work.model, "booster_"):
        return None
    X = pd.DataFrame(work.X).astype(np.float32)

    def quietly() -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            call(X)

    return seconds_of(quietly)
