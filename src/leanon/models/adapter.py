"""ModelAdapter, the interface through which leanon uses any model."""

import copy
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, Literal, Protocol

import numpy as np

from leanon.data.labelled import in_class_order
from leanon.data.table import Table, as_table
from leanon.data.types import Array, Model, NativeTable, RowValues
from leanon.encoding.structure import EncoderLookup
from leanon.errors import ModelError, PluginError
from leanon.models.batches import in_batches
from leanon.models.first_layer import FirstLayer
from leanon.models.ndcg_convention import NdcgConvention
from leanon.models.schema import InputSchema
from leanon.models.signatures import argument_names, fit_takes, takes_any_keyword
from leanon.notes import Note, Remedy
from leanon.trees.ensemble import TreeEnsemble

RESPONSES = ("predict", "predict_proba", "decision_function")
REFIT_ARGUMENTS = frozenset({"sample_weight", "offset", "within", "validation"})
_CHECKED_ROWS = 100


class ModelAdapter:
    """The interface between leanon and one kind of model.

    Set `task`, and define any of `predict`, `predict_proba` and `decision_function`, with
    scikit-learn's meanings. Each receives a copy of some rows of X, with the type, dtypes and
    names that the user gave.

    Parameters
    ----------
    model : object
        The fitted model.

    Examples
    --------
    >>> class Doubler(ModelAdapter):
    ...     task = "regression"
    ...     def predict(self, X):
    ...         return self.model * X[:, 0]
    >>> Doubler(2).responses
    ('predict',)
    """

    model: Model = None
    """The constructor's argument."""

    task: str
    """"regression" or "classification"."""

    classes: Any = None
    """The labels, in the order of the probability columns; with several outputs, one array for
    each. None means the sorted labels of y."""

    feature_names: Sequence[Hashable] | None = None
    """The columns that the model was fitted on. If given, those of X are matched by name:
    a frame is put in this order, and refused if its names differ."""

    fitted_class_weights: Mapping[Hashable, float] | str | None = None
    """The weight that the fit gave to each label's rows, or "balanced" for the inverse of each
    class's frequency. A label that is left out has the weight 1. The default score uses them."""

    scoring_notes: Sequence[str] = ()
    """Reasons why a score of this model may mislead, such as an offset that it was fitted with.
    Each is a `Note` or a sentence, and goes into every result that has a score."""

    refit_notes: Sequence[Note] = ()
    """Reasons why a refit may differ from this model, such as settings that its file lacks."""

    survival_response: Literal["risk", "time"] | None = None
    """For a survival model, what a higher `predict` means: more risk, or a longer time."""

    ndcg_convention: NdcgConvention | None = None
    """For a ranker, how its library computes NDCG at k. None stands for scikit-learn's way."""

    objective_scoring: str | None = None
    """The name of the score that the fit lowered, if that is a deviance or a quantile loss. A note
    names it to a user who chose no score."""

    offset_replaces_intercept: bool = False
    """Whether an offset takes the place of the intercept, as XGBoost's `base_margin` does."""

    known_overrides: Collection[str] = ()
    """Packages whose subclasses `trees`, `unwrap` and `linear_coefficients` are right for, though
    they override a way to predict. Any other such subclass is asked for every prediction itself."""

    thread_safe: bool | Literal["copies"] = False
    """Whether several threads may ask for predictions at once, and get the same as one thread.
    With "copies", each thread gets a pickled copy of the adapter that shares its numpy arrays. A
    wrapper's value also speaks for its encoder."""

    max_batch_rows: int | None = None
    """The most rows that one call of a response method may get. None sets no limit."""

    refits_without_columns: bool = False
    """Whether `refit`, and the model that it returns, take a table that lacks some columns. If
    not, drop-column importance holds a column constant in place of removing it."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def responses(self) -> tuple[str, ...]:
        """Which of the three response methods work.

        Returns
        -------
        tuple of str
            By default those that the class defines, and "predict" if it defines any.
        """
        own = [r for r in RESPONSES if getattr(type(self), r) is not getattr(ModelAdapter, r)]
        return tuple(r for r in RESPONSES if r in own or (r == "predict" and own))

    @property
    def default_scoring(self) -> str | None:
        """The scorer to use when the user names none.

        Returns
        -------
        str or None
            A scorer's name. None makes the user choose. By default squared error, log loss,
            without probabilities accuracy, or with a `survival_response` concordance.
        """
        if self.task == "regression":
            return "concordance" if self.survival_response else "neg_mean_squared_error"
        return "neg_log_loss" if "predict_proba" in self.responses else "accuracy"

    def predict(self, X: NativeTable) -> Any:
        """Predict values, or the model's own labels. By default, the class with the highest score.

        Parameters
        ----------
        X : table
            Some rows, with the type, dtypes and names that the user gave.

        Returns
        -------
        array of shape (rows,) or (rows, outputs)
        """
        title, classes = type(self).__name__, self.classes
        response = next((r for r in self.responses if r != "predict"), None)
        if response is None or self.task != "classification":
            raise PluginError(f"{title} gives no predictions. Define predict(self, X).")
        if classes is None:
            raise PluginError(
                f"{title} cannot tell labels from its {response}. Set its `classes`, or define "
                "predict(self, X)."
            )
        scores, cut = getattr(self, response)(X), 0.5 if response == "predict_proba" else 0.0
        if not np.ndim(classes[0]):
            return _best(classes, in_class_order(scores, classes, response), cut)
        parts = scores if isinstance(scores, list) else _by_output(np.asarray(scores), classes)
        return np.column_stack([_best(*pair, cut) for pair in zip(classes, parts, strict=True)])

    def predict_proba(self, X: NativeTable) -> Any:
        """Predict the probability of each class.

        Parameters
        ----------
        X : table
            Some rows, with the type, dtypes and names that the user gave.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes`. Of two classes, the second alone will do.
        """
        raise NotImplementedError

    def decision_function(self, X: NativeTable) -> Any:
        """Give a score for each class, which need not be a probability.

        Parameters
        ----------
        X : table
            Some rows, with the type, dtypes and names that the user gave.

        Returns
        -------
        array of shape (rows, classes)
            Or for two classes, one score that favours the second.
        """
        raise NotImplementedError

    def predict_margin(self, X: NativeTable) -> Any:
        """Give what the model adds up before its link, for when its trees cannot be read.

        Parameters
        ----------
        X : table
            Some rows, with the type, dtypes and names that the user gave.

        Returns
        -------
        array of shape (rows,) or (rows, outputs), or None
            None, the default, if the model does not show it.
        """
        return None

    def predict_with_offset(self, X: NativeTable, offset: Array, response: str) -> Any:
        """Give a response for rows that each add an offset to the model's margin.

        Parameters
        ----------
        X : table
            Some rows, with the type, dtypes and names that the user gave.
        offset : ndarray of shape (rows,) or (rows, margins)
            Theirs.
        response : str
            One of `responses`, or "predict_margin" if that gives margins.

        Returns
        -------
        array
            As from the method of that name.

        Raises
        ------
        ModelError
            By default, since only an adapter knows the model's link.
        """
        raise ModelError(
            f"leanon does not know how this {type(self.model).__name__} takes an offset.",
            remedy=Remedy(
                "Pass a function predict(X, offset=0) in its place, or give it an adapter with a "
                "predict_with_offset method.",
                needs_python=True,
            ),
        )

    def trees(self) -> TreeEnsemble | None:
        """Give the model's trees, which earn it every tree method and the tree engine.

        Returns
        -------
        TreeEnsemble or None
            None, the default, if it has none.

        Raises
        ------
        ModelError
            If it has trees that cannot be read. Permutation then uses the model's own predictions,
            and quotes the message in a note.
        """
        return None

    def linear_coefficients(self) -> Any:
        """Give the coefficients of a linear model, which earn it the linear engine.

        A regressor's `predict`, or a classifier's `decision_function`, must be `X @ coefficients.T`
        plus a constant, and the probabilities its logistic function or softmax. leanon compares
        each feature's shortcut with the model, and asks the model where they differ.

        Returns
        -------
        array of shape (columns,) or (outputs, columns), or None
            None, the default, if the model is not linear.
        """
        return None

    def first_layer(self, response: str) -> FirstLayer | None:
        """Describe a model that sees its input only through products with fixed vectors.

        leanon compares it with the model on every real row and on mixed rows, and asks the model
        if they differ.

        Parameters
        ----------
        response : {"predict", "predict_proba", "decision_function"}

        Returns
        -------
        FirstLayer or None
            None, the default, if this response has no such form.
        """
        return None

    def unwrap(self) -> tuple[Any, Any] | None:
        """Take apart a wrapper that only encodes X and hands it to another model.

        Returns
        -------
        tuple or None
            `(encoder, model)`, or by default None. The encoder is a fitted transformer, a function
            or None. The inner model goes through the registry again.
        """
        return None

    @property
    def refit_arguments(self) -> Collection[str]:
        """Which of leanon's own arguments `refit` takes. It gets no others but `fit_params`.

        Returns
        -------
        collection of str
            Any of "sample_weight", "offset", "within" (it ranks, and needs each row's query) and
            "validation" (it stops early, and needs rows for that). By default those that an own
            `refit` names, or else those of the first two that the model's `fit` names.
        """
        if type(self).refit is not ModelAdapter.refit:
            return argument_names(self.refit) & REFIT_ARGUMENTS
        return [name for name in ("sample_weight", "offset") if fit_takes(self.model, name)]

    def refit(self, X: NativeTable, y: RowValues, **arguments: Any) -> Any:
        """Fit a new model with the same settings. `self.model` stays as it is.

        By default it is a scikit-learn clone, provided that `predict` here is the model's own.

        Parameters
        ----------
        X : table
            The training rows, which the fit may overwrite.
        y : array
            Their targets. A survival model reads them with `survival_target`.
        **arguments
            The user's `fit_params`, and those of `refit_arguments` that the rows have. `within`
            has codes in rising order. `validation` is a dict with `X`, `y` and the other three for
            training rows that were set aside.

        Returns
        -------
        object
            The model, which goes through the registry again, or an adapter of it.
        """
        from sklearn.frozen import FrozenEstimator

        if not (hasattr(self.model, "get_params") and hasattr(self.model, "fit")):
            instead = "Pass a scikit-learn estimator"
            if self.survival_response == "time":  # an estimator may not take bounds of times
                instead = "Measure the fitted model on held-out rows"
            raise ModelError(
                f"This {type(self.model).__name__} cannot be fitted again.",
                remedy=Remedy(
                    f"{instead}, or give its adapter a refit(X, y) method.", needs_python=True
                ),
            )
        parts = (self.model, *self.model.get_params().values())
        if any(isinstance(p, FrozenEstimator) and not hasattr(p, "transform") for p in parts):
            raise ModelError(
                "A FrozenEstimator ignores fit, so it cannot be fitted again. Put the estimator "
                "that it holds in its place."
            )
        model = unfitted(self.model)
        sample = as_table(X).mix(np.arange(min(len(y), _CHECKED_ROWS)), {})  # fit may overwrite X
        model.fit(X, y, **arguments)
        if _changes_predictions(self, model, as_table(sample), y):
            raise ModelError(
                f"{type(self).__name__} changes the input or the answer of its model, so a fit on "
                "X and y as they are would be wrong. Give it a refit(X, y) method."
            )
        return model

    def lost_fit_arguments(self, X: NativeTable) -> Sequence[str]:
        """Name the arguments of this model's `fit` that a clone's `fit(X, y)` would lack.

        A wrapper that fits clones of its parts asks this, and refuses a refit that would lose one.

        Parameters
        ----------
        X : table or None
            Some rows of the new input, or None if they are unknown.

        Returns
        -------
        list of str
            Such as `["cat_features"]`. By default none.
        """
        return ()

    def score_adapter(self) -> "ModelAdapter | None":
        """Give the continuous score of a model whose `predict` only flags rows as outliers.

        Methods that ask about the prediction itself, and not about y, then use that score.

        Returns
        -------
        ModelAdapter or None
            An adapter of a regressor, whose `predict` is the score. By default None.
        """
        return None

    def input_schema(self) -> InputSchema | None:
        """Say how the model takes each column, so that the command can build X from a file.

        Returns
        -------
        InputSchema or None
            For a wrapper, that of the raw columns. None, the default, if the model does not say.
        """
        return None

    def training_name(self, name: Hashable) -> Hashable:
        """Spell a column's name as `feature_names` does, for libraries that rewrite names.

        Parameters
        ----------
        name : hashable
            The name of a column of X.

        Returns
        -------
        hashable
            By default the same name.
        """
        return name


class ModelLookup(EncoderLookup, Protocol):
    """What the registry knows of models and encoders."""

    def adapter(self, model: Model) -> ModelAdapter | None:
        """The adapter from the first plugin that claims the model, if any does."""

    def refit_adapter(self, model: Model) -> ModelAdapter:
        """The adapter that knows best how to fit the model, which may be unfitted."""

    def load_model(self, path: Any, *, allow_code: bool = False) -> Any:
        """The model from the first plugin that can read the path, if any can."""


def accepted_arguments(adapter: ModelAdapter) -> frozenset[str]:
    """Its `refit_arguments`, less those that a subclass's own `refit` has no place for."""
    declared = frozenset(adapter.refit_arguments)
    return (
        declared if takes_any_keyword(adapter.refit) else declared & argument_names(adapter.refit)
    )


def respond(
    adapter: ModelAdapter, response: str, X: NativeTable, offset: Array | None = None
) -> Any:
    """Call one of the adapter's response methods, in batches of at most its `max_batch_rows`."""
    limit = adapter.max_batch_rows
    if offset is None:
        return in_batches(getattr(adapter, response), X, limit)
    ends = [] if limit is None else list(range(limit, len(offset), limit))
    parts = iter(np.split(offset.copy(), ends))
    return in_batches(
        lambda rows: adapter.predict_with_offset(rows, next(parts), response), X, limit
    )


def unfitted(model: Model) -> Any:
    """scikit-learn's `clone`, also for models that it refuses as they copy their list settings."""
    from sklearn.base import clone

    try:
        return clone(model, safe=False)
    except RuntimeError:
        if isinstance(model, list | tuple):
            return type(model)(map(unfitted, model))
        return type(model)(**{k: unfitted(v) for k, v in model.get_params(deep=False).items()})


def _changes_predictions(adapter: ModelAdapter, model: Model, rows: Table, y: RowValues) -> bool:
    """Whether the adapter, put around `model`, would predict anything but what that does."""
    if not adapter.responses:
        return False
    try:
        own = np.ravel(in_batches(model.predict, rows.copy(), adapter.max_batch_rows))
    except Exception:  # then there is nothing to compare with
        return False
    if adapter.task == "classification" and not set(own) <= set(np.ravel(y)):  # raw margins
        return False
    refitted = copy.copy(adapter)
    refitted.model = model
    try:
        ours = np.ravel(respond(refitted, "predict", rows.copy()))
    except Exception:
        return True
    if ours.size != own.size:  # the adapter corrects the shape of the model's answer
        return False
    if own.dtype.kind == ours.dtype.kind == "f":
        return not np.allclose(ours, own, equal_nan=True)
    return bool(ours.tolist() != own.tolist())


def _best(classes: Any, scores: Any, cut: float) -> Any:
    """The class with the highest score. A single score picks the second class above `cut`."""
    scores = np.asarray(scores).reshape(np.shape(scores)[0], -1)
    single = scores.shape[1] == 1 and len(classes) == 2
    if not single and scores.shape[1] != len(classes):
        raise ModelError(
            f"The model gave {scores.shape[1]} columns of scores for {len(classes)} classes. If y "
            "lacks some classes, give the model a classes_ attribute, or its adapter `classes`."
        )
    return np.asarray(classes)[(scores[:, 0] > cut).astype(int) if single else scores.argmax(1)]


def _by_output(scores: Any, classes: Any) -> list[Any]:
    """Split the score columns of a model with several outputs into one array for each."""
    if scores.shape[1] == len(classes):
        return list(scores.T)
    return np.split(scores, np.cumsum([len(each) for each in classes])[:-1], axis=1)
