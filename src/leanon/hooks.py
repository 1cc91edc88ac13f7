"""The hooks that a plugin may implement. These docstrings are their reference."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from leanon.adapter import ModelAdapter
    from leanon.method import Method

hookspec = pluggy.HookspecMarker("leanon")
hookimpl = pluggy.HookimplMarker("leanon")


@hookspec(firstresult=True)
def leanon_model_adapter(model: Any) -> ModelAdapter | None:
    """Return an adapter for `model`, or None if it is not yours. The first adapter wins.

    Every model passes through here. Recognise yours through `sys.modules`, so that asking does
    not import its library.
    """


@hookspec
def leanon_importance_methods() -> Sequence[type[Method]] | None:
    """Return the `Method` classes that this plugin adds."""


@hookspec(firstresult=True)
def leanon_load_model(path: Path) -> Any:
    """Return the model saved at `path`, or None if the file is not yours. The first model wins.

    Never load a format that runs code, such as pickle: the command does that only when asked to.
    """
