"""SHAP values of the job's rows and columns. shap is slow to import, so it is imported on use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import leanon


def by_trees(job: leanon.Job) -> NDArray[Any]:
    import shap

    model, remedy = job.adapter.model, "Use explainer='permutation', which takes any model."
    if job.adapter.trees() is None:
        raise leanon.ModelError(
            f"explainer='tree' needs a tree model with no pipeline or encoder before it. {remedy}"
        )
    try:
        return np.asarray(shap.TreeExplainer(model).shap_values(job.X), float)
    except Exception as error:
        raise leanon.ModelError(
            f"shap cannot explain the trees of this {type(model).__name__} ({error}). {remedy}"
        ) from error


def by_permutations(job: leanon.Job, n_background: int, n_permutations: int) -> NDArray[Any]:
    """shap mixes only numbers. So it mixes row numbers, and the job looks up the real values."""
    import shap

    response, rng, n_columns = _response(job.adapter), job.rng(), job.X.shape[1]
    rows, weights = np.arange(job.n_rows), job.sample_weight
    if weights is None:
        background = rng.permutation(rows)[:n_background]
    else:
        background = rng.choice(rows, n_background, p=weights / weights.sum())

    def table(numbers: NDArray[Any]) -> NDArray[Any]:
        return np.tile(numbers[:, None], n_columns).astype(float)

    def model(numbers: NDArray[Any]) -> NDArray[Any]:
        sources = np.abs(numbers).astype(np.intp) - 1
        answer = job.predict_mixed(sources, response)
        return np.asarray(np.hstack(answer) if isinstance(answer, list) else answer, float)

    # shap skips values that are merely close to the background's, and the sign keeps them apart.
    masker = shap.maskers.Independent(table(-1 - background), max_samples=len(background))
    state = np.random.get_state()  # noqa: NPY002 (shap seeds and draws from the global state)
    try:
        explainer = shap.PermutationExplainer(model, masker, seed=int(rng.integers(2**31)))
        evaluations = n_permutations * (2 * n_columns + 1)
        return np.asarray(explainer(table(1 + rows), max_evals=evaluations, silent=True).values)
    finally:
        np.random.set_state(state)  # noqa: NPY002


def _response(adapter: leanon.ModelAdapter) -> str:
    if adapter.task == "regression":
        return "predict"
    for response in ("predict_proba", "decision_function"):
        if response in adapter.responses:
            return response
    raise leanon.ModelError(
        "SHAP values need probabilities or scores, but this classifier gives only labels. "
        "Use method='permutation'."
    )
