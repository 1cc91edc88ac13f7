"""A row-wise loss of the user's or a plugin's own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from leanon.data.target import Target
from leanon.data.types import Array
from leanon.errors import LeanonError, PluginError, cause, listed
from leanon.models.adapter import RESPONSES


@dataclass(frozen=True)
class Loss:
    """A loss for each row. Its score is minus its mean, which can be exact and has intervals.

    Pass it as `scoring`, or return it from the hook `leanon_losses` and pass its name.

    Parameters
    ----------
    name : str
        The score's name. As the score is minus a loss, start it with `neg_`.
    function : callable
        From `(y, prediction)` of some rows, in any number and order, to a loss for each. A
        classifier's labels, in both, are positions among its classes, and so among the columns of
        `predict_proba`.
    response : {"predict", "predict_proba", "decision_function"}, default "predict"
        What the prediction is.

    Examples
    --------
    >>> import leanon
    >>> cubed = Loss("neg_cubed_error", lambda y, prediction: np.abs(y - prediction) ** 3)
    >>> X = np.array([[0.0], [2.0]])
    >>> result = leanon.importance(lambda X: X[:, 0], X, [0, 2], scoring=cubed)
    >>> result.to_frame()["importance"].tolist()
    [4.0]
    """

    name: str
    function: Callable[[Array, Array], ArrayLike]
    response: str = "predict"

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and callable(self.function)):
            raise PluginError("A Loss takes a name, and then a function of y and the prediction.")
        if self.response not in RESPONSES:
            raise PluginError(
                f"The loss {self.name!r} has the response {self.response!r}. "
                f"Choose from {listed(RESPONSES)}."
            )


def row_losses(loss: Loss, predictions: Array, truth: Array, target: Target) -> Array:
    """Call the loss with copies in scikit-learn's shapes, and check what it returns."""
    y = truth.astype(np.intp if target.classes else float)
    arguments = (each[:, 0] if each.shape[1] == 1 else each for each in (y, predictions.copy()))
    try:
        losses = np.array(loss.function(*arguments), float)
    except LeanonError:
        raise
    except Exception as error:
        raise PluginError(f"The loss {loss.name!r} failed ({cause(error)}). Mend it.") from error
    if losses.shape != (len(y),) or not np.isfinite(losses).all():
        raise PluginError(
            f"The loss {loss.name!r} gave the shape {losses.shape}, or NaN or infinity, for "
            f"{len(y)} rows. Return one finite number for each row."
        )
    return losses
