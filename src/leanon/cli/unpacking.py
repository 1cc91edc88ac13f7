"""Opening a file whose suffix may say that it is compressed."""

import lzma
import zipfile
import zlib
from pathlib import Path
from typing import IO

import pyarrow as pa

from leanon.errors import InputError, listed

UNPACKING_ERRORS = (EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
"""What a damaged file raises, besides `OSError`."""

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


def unpacked(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return _only_member(path)
    if suffix == ".xz":
        return lzma.open(path)
    stream: IO[bytes] = pa.input_stream(path, _CODECS.get(suffix))
    return stream


def _only_member(path: Path) -> IO[bytes]:
    remedy = "Unpack it, and pass the table."
    with zipfile.ZipFile(path) as archive:
        # macOS adds each file's attributes in a folder of its own.
        names = [
            n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX/"))
        ]
        if not names:
            raise InputError(f"{path} holds no file. Pass a table.")
        if len(names) > 1:
            raise InputError(f"{path} holds {len(names):,} files: {listed(names)}. {remedy}")
        try:
            return archive.open(names[0])
        except RuntimeError as error:
            raise InputError(
                f"{path} has a password, or a kind of compression that cannot be read. {remedy}"
            ) from error
