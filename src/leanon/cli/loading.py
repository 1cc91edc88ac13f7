"""From a model file to a model. A format that can run code loads only when the user says so."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leanon.cli.reading import check_file
from leanon.errors import InputError, ModelError, cause
from leanon.registry import Registry

_PICKLE_SUFFIXES = frozenset({".pkl", ".pickle", ".joblib", ".jbl", ".sav"})
_PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


def load_model(
    path: Path, registry: Registry, *, allow_pickle: bool, trusted_types: Sequence[str]
) -> Any:
    check_file(path)
    if not trusted_types and (model := registry.load_model(path)) is not None:
        return model
    if trusted_types or allow_pickle:
        try:
            return _skops(path, trusted_types) if trusted_types else _pickle(path)
        except Exception as error:
            raise ModelError(
                f"{path} could not be loaded as {'skops' if trusted_types else 'a pickle'} "
                f"({cause(error)}). It needs the libraries, and often the versions, that saved it."
            ) from error
    with path.open("rb") as file:
        is_pickle = file.read(2) in _PICKLE_STARTS
    if is_pickle or _PICKLE_SUFFIXES.intersection(path.suffixes):
        raise InputError(
            f"{path} is a pickle or joblib file, which runs code as it loads. If you trust "
            "whoever made it, pass --allow-pickle."
        )
    raise InputError(
        f"No plugin reads {path}. Save the model as XGBoost JSON or UBJ, LightGBM text, CatBoost "
        "or skops. For a pickle or joblib file that you trust, pass --allow-pickle."
    )


def _skops(path: Path, trusted_types: Sequence[str]) -> Any:
    import skops.io

    return skops.io.load(path, trusted=list(trusted_types))


def _pickle(path: Path) -> Any:
    import joblib

    return joblib.load(path)
