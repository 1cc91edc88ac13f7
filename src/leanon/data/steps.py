"""What the structure of a fitted encoder says about which inputs can feed each output.

The answers err on the side of too many inputs. A step that is not known to work column by column
is taken to mix all that it gets, whatever its output names say and whatever it does on the rows at
hand: a product of two rare levels looks constant until a shuffle brings them together.
"""

import copy
import re
from typing import Any

import numpy as np

Feeders = frozenset[int]
Feed = list[Feeders] | Feeders
"""The feeders of each column, or of all columns alike where their count is unknown."""

# Classes of scikit-learn whose output names carry every input that the output depends on. A
# subclass may do anything, so only these very classes count.
_HONEST_NAMES = frozenset(
    """Binarizer GenericUnivariateSelect KBinsDiscretizer MaxAbsScaler MinMaxScaler MissingIndicator
    OneHotEncoder OrdinalEncoder PolynomialFeatures PowerTransformer QuantileTransformer RFE RFECV
    RobustScaler SelectFdr SelectFpr SelectFromModel SelectFwe SelectKBest SelectPercentile
    SequentialFeatureSelector SimpleImputer SplineTransformer StandardScaler TargetEncoder
    VarianceThreshold""".split()  # noqa: SIM905
)


def is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def trace(step: Any, feed: Feed) -> Feed:
    """The feeders of a step's outputs, given those of its inputs."""
    everything = feed if isinstance(feed, frozenset) else frozenset().union(*feed)
    if is_skipped(step):
        return feed
    if isinstance(feed, frozenset) or len(everything) < 2:
        return everything
    library, kind = type(step).__module__.partition(".")[0], type(step).__name__
    if library == "sklearn":
        reader = _by_tagged_names if kind in _HONEST_NAMES else _SCIKIT_LEARN.get(kind)
    elif library == "category_encoders":
        reader = None if kind == "HashingEncoder" or not hasattr(step, "cols") else _by_prefix
    else:
        reader = _table_vectorizer if (library, kind) == ("skrub", "TableVectorizer") else None
    if isinstance(step, np.ufunc) and step.nin == 1:
        return feed
    try:
        return reader(step, feed) if reader else everything
    except (AttributeError, LookupError, TypeError, ValueError):  # a version that we do not know
        return everything


def spread(feed: Feed, width: int) -> list[Feeders]:
    """The feeders of each of `width` columns."""
    if isinstance(feed, list) and len(feed) == width:
        return feed
    return [feed if isinstance(feed, frozenset) else frozenset().union(*feed)] * width


def _pipeline(pipeline: Any, feed: Feed) -> Feed:
    for _, step in pipeline.steps:
        feed = trace(step, feed)
    return feed


def _column_transformer(step: Any, feed: list[Feeders]) -> Feed:
    outputs: list[Feeders] = []
    for name, part, _ in step.transformers_:
        span = step.output_indices_[name]
        if width := span.stop - span.start:
            inputs = [feed[j] for j in step._transformer_to_input_indices[name]]
            outputs += spread(trace(part, inputs), width)
    return outputs


def _union(step: Any, feed: list[Feeders]) -> Feed:
    outputs: list[Feeders] = []
    for _, part in step.transformer_list:
        if not (isinstance(part, str) and part == "drop"):
            traced = trace(part, feed)
            is_known = isinstance(traced, list)
            outputs += spread(traced, len(traced if is_known else part.get_feature_names_out()))
    return outputs


def _by_tagged_names(step: Any, feed: list[Feeders]) -> Feed:
    """Rename the inputs to tags that no level contains, and see which tags each output carries."""
    nameless = copy.copy(step)
    vars(nameless).pop("feature_names_in_", None)
    if hasattr(nameless, "feature_name_combiner"):
        nameless.feature_name_combiner = "concat"
    names = nameless.get_feature_names_out([f"\x1f{j}\x1f" for j in range(len(feed))])
    tags = (re.findall("\x1f([0-9]+)\x1f", name) for name in names)
    return [frozenset().union(*(feed[int(j)] for j in each)) for each in tags]


def _by_prefix(step: Any, feed: list[Feeders]) -> Feed:
    inputs = list(zip(map(str, step.feature_names_in_), feed, strict=True))
    return [
        frozenset().union(*(each for name, each in inputs if f"{output}_".startswith(f"{name}_")))
        or frozenset().union(*feed)
        for output in step.get_feature_names_out()
    ]


def _table_vectorizer(step: Any, feed: list[Feeders]) -> Feed:
    inputs = dict(zip(step.feature_names_in_, feed, strict=True))
    return [inputs[step.output_to_input_[name]] for name in step.get_feature_names_out()]


_SCIKIT_LEARN = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "FeatureUnion": _union,
    "FrozenEstimator": lambda step, feed: trace(step.estimator, feed),
    "FunctionTransformer": lambda step, feed: trace(step.func, feed),
}
