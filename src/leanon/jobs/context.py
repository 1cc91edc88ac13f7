"""Describing a job's model and rows, for its result."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from leanon.data.types import Array
from leanon.jobs.request import BoundRequest
from leanon.results.context import Context


def context_of(request: BoundRequest) -> Context:
    unwrapped, date = request.unwrapped, datetime.now(UTC).date().isoformat()
    parts = ""
    if unwrapped.encoders or unwrapped.inner.model is not unwrapped.outer.model:
        parts = ", then ".join(map(_title, [*unwrapped.encoders, unwrapped.inner.model]))
    rows = request.rows
    of_model = Context(
        date=date,
        parts=parts,
        prediction=_prediction(request),
        outputs=request.output_names,
        n_features=0 if request.chosen_features is None else len(request.features),
    )
    if rows is None or request.method.reads_only_trees:
        return of_model
    return replace(
        of_model,
        target=request.target_name,
        weights="none" if rows.weights is None else "one for each row",
        within=_count(rows.within, "groups", request.is_part),
        clusters=_count(rows.clusters, "clusters", request.is_part),
        offset="none" if rows.offset is None else "one for each row",
        removal=request.method.removal or "",
    )


def _prediction(request: BoundRequest) -> str:
    inner = request.unwrapped.inner
    scoring = request.scoring if isinstance(request.scoring, str) else ""
    if inner.task == "classification":
        return "" if "predict_proba" in inner.responses else "class"
    if inner.survival_response == "risk" or scoring == "concordance@risk":
        return "risk score"
    if inner.ndcg_convention is not None:
        return "ranking score"
    nouns = {"outlier_detector": "normality score", "clusterer": "cluster's number"}
    return nouns.get(getattr(inner, "_kind", None) or "", "")


def _title(part: object) -> str:
    owner = getattr(part, "__self__", part)  # for a bound method
    return str(getattr(owner, "__name__", type(owner).__name__))


def _count(codes: Array | None, noun: str, is_part: bool) -> str:
    if codes is None:
        return "none"
    return "given" if is_part else f"{np.count_nonzero(np.bincount(codes)):,} {noun}"
