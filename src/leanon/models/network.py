"""Models that return bare numbers: the base of their adapters, and what a user says of them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy import special

from leanon.data.labelled import as_frame
from leanon.data.tensors import as_array, row_count
from leanon.data.types import Array, Model, NativeTable
from leanon.errors import InputError, LeanonError, ModelError, cause, listed, unknown
from leanon.models.adapter import ModelAdapter
from leanon.models.network_inputs import Input, described, input_arrays

RETURNS = ("logits", "probabilities", "values", "labels")
_RESPONSES = {
    "logits": ("predict", "predict_proba", "decision_function"),
    "probabilities": ("predict", "predict_proba"),
    "scores": ("predict", "decision_function"),
}


@dataclass(frozen=True, eq=False)
class Network:
    """A model with what its outputs mean, for when it does not show that. Pass it as the model.

    Parameters
    ----------
    model : object
        A PyTorch module, a Keras model, an ONNX Runtime session, an MLflow model, or a function.
    returns : {"logits", "probabilities", "values", "labels"}, optional
        Log-probabilities count as logits. "values" are a regressor's.
    classes : sequence, optional
        The label of each output column. For a single column, two labels, of which it favours the
        second. For independent labels, `[[0, 1]] * n_labels`.
    output : str or int, optional
        Which output to explain, of a model that returns a dict or a tuple.

    Examples
    --------
    >>> Network(lambda X: X[:, 0], returns="logits", classes=["good", "bad"]).returns
    'logits'
    """

    model: Model
    _: KW_ONLY
    returns: str | None = None
    classes: Any = None
    output: str | int | None = None

    def __post_init__(self) -> None:
        if self.returns is not None and self.returns not in RETURNS:
            raise unknown("returns", self.returns, RETURNS)
        if self.classes is None:
            return
        if self.returns == "values":
            raise InputError("A model that returns values has no classes. Leave them out.")
        is_list = hasattr(self.classes, "__len__") and not isinstance(self.classes, str | set)
        labels = list(self.classes) if is_list else []
        if len(labels) < 2 or (not np.ndim(labels[0]) and len(set(labels)) < len(labels)):
            raise InputError(
                f"classes must list two or more different labels, not {self.classes!r}."
            )


class NetworkAdapter(ModelAdapter):
    """An adapter for a model that returns bare numbers. Define `forward`.

    leanon decides once, on the rows of the call, whether they are logits, probabilities or values.

    Parameters
    ----------
    model : object
        The fitted model.
    """

    task = "regression"
    max_batch_rows: int | None = 4096

    returns: str | None = None
    """What the outputs are, as in `Network`, or None while that is open."""

    output: str | int | None = None
    """Which of several outputs is explained."""

    inputs: Sequence[Input] = ()
    """The name, shape and dtype of each input, if the model declares them. A shape starts with
    the rows, has None for a free axis, and is None if it is unknown."""

    def forward(self, X: NativeTable) -> Any:
        """Run the model.

        Parameters
        ----------
        X : table
            Some rows, with the type, dtypes and names that the user gave.

        Returns
        -------
        array, or a dict or tuple of arrays
        """
        raise NotImplementedError

    def examine(self, X: NativeTable, y: Array | None) -> str | None:
        """Say what the model declares of its outputs. It may also set `classes` and `output`.

        It is called once, on a copy of the adapter.

        Parameters
        ----------
        X : table
            The rows of the call, at most `max_batch_rows` of them.
        y : array or None
            All labels of the call.

        Returns
        -------
        {"logits", "probabilities", "values", "linear"} or None
            "linear" only rules out probabilities. None, the default, if it declares nothing.
        """
        return None

    def arrays(self, X: NativeTable) -> Any:
        """Turn rows into numpy arrays, checked against `inputs` and cast to their dtypes.

        Parameters
        ----------
        X : table
            Some rows.

        Returns
        -------
        array or dict of arrays
            With `inputs`, a dict in their order. Without, a dict only if X is one.
        """
        return input_arrays(X, self.inputs, self.training_name)

    def chosen(self, answer: Any) -> tuple[Hashable, Any]:
        """Pick the output to explain.

        Parameters
        ----------
        answer : object
            What `forward` returned, or anything of the same structure.

        Returns
        -------
        tuple
            The output's name or position, and the output. An only output's name may be None.
        """
        if isinstance(answer, Mapping):
            outputs = dict(answer)
        elif isinstance(answer, tuple):
            outputs = dict(zip(getattr(answer, "_fields", range(len(answer))), answer, strict=True))
        else:
            outputs = {None: answer}
        names, name = list(outputs), self.output
        if name is None:
            usual = names if len(names) == 1 else [n for n in RETURNS[:2] if n in names]
            if not usual:
                raise ModelError(
                    f"The model has the outputs {listed(names)}. Choose one, as in "
                    f"leanon.Network(model, output={names[0]!r})."
                )
            name = usual[0]
        elif name not in names:
            if not (isinstance(name, int) and -len(names) <= name < len(names)):
                raise unknown("output", name, [each for each in names if each is not None])
            name = names[name]
        return name, outputs[name]

    @property
    def responses(self) -> tuple[str, ...]:
        return _RESPONSES.get(self.returns or "", ("predict",))

    def predict(self, X: NativeTable) -> Any:
        if self.returns in _RESPONSES:
            return super().predict(X)
        answer = raw_output(self, X)[1]
        return answer if np.ndim(answer) < 3 else _columns(answer)

    def predict_proba(self, X: NativeTable) -> Any:
        answer = raw_output(self, X)[1]
        if self.returns != "logits":
            return answer
        logits = _columns(answer).astype(float)
        is_multilabel = self.classes is not None and np.ndim(self.classes[0])
        if logits.shape[1] == 1 or is_multilabel:
            return special.expit(logits)
        return special.softmax(logits, axis=1)

    def decision_function(self, X: NativeTable) -> Any:
        scores = _columns(raw_output(self, X)[1]).astype(float)
        is_multilabel = self.classes is not None and np.ndim(self.classes[0])
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 and not is_multilabel else scores


class FunctionNetwork(NetworkAdapter):
    """For `Network` around a function, or an object with `predict`, that no plugin claims."""

    def forward(self, X: NativeTable) -> Any:
        return self.model.predict(X) if hasattr(self.model, "predict") else self.model(X)


def raw_output(adapter: NetworkAdapter, X: NativeTable) -> tuple[Hashable, Any]:
    """The chosen output's name, and the output with the rows first and no idle axis at its end."""
    n_rows, given = row_count(X), described(X)
    try:
        answer = adapter.forward(X)
    except LeanonError:
        raise
    except Exception as error:
        raise ModelError(
            f"The model failed on a batch of X {given} ({cause(error)}). Give X the shape, the "
            "order of axes and the dtypes that the model was fitted on, with the rows first."
        ) from error
    name, output = adapter.chosen(answer)
    if not hasattr(output := as_frame(output), "columns"):
        output = as_array(output, "The model's output")
        if n_rows == 1 and output.shape[:1] != (1,):  # the model ends in squeeze()
            output = output[None]
    if np.shape(output)[:1] != (n_rows,):
        raise ModelError(
            f"For a batch of X {given}, the model returned the shape {np.shape(output)}. Both "
            "must have the rows on their first axis."
        )
    if np.ndim(output) > 2 and all(size == 1 for size in output.shape[1:-1]):
        output = _columns(output)
    return name, output


def _columns(output: Any) -> Array:
    return np.asarray(output).reshape(len(output), -1)
