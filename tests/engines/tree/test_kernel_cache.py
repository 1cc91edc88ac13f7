import errno
import runpy
import struct

import numba
import pytest
from numba.core import caching

from leanon.engines.tree import kernel_cache
from leanon.engines.tree.jit import compiled

FACTOR = 1.2345678


@pytest.fixture
def folder(tmp_path, monkeypatch):
    numba.config.reload_config()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    kernel_cache._report_unwritable.cache_clear()
    write(tmp_path, FACTOR)
    return tmp_path


def write(folder, factor):
    (folder / "loop.py").write_text(f"def scaled(x):\n    return x * {factor}\n")


def load(folder):
    """The loop's answer, and whether it came from disk."""
    loop = compiled("f8(f8)")(runpy.run_path(folder / "loop.py", run_name=__name__)["scaled"])
    return loop(1.0), bool(loop.stats.cache_hits)


def fill_the_disk(monkeypatch, *methods):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for name in methods:
        monkeypatch.setattr(caching.IndexDataCacheFile, name, fail)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[::-1], lambda b: bytes(len(b))],
    ids=["empty", "truncated", "garbage", "zeros"],
)
def test_a_damaged_file_is_made_anew(folder, suffix, damage, recwarn):
    assert load(folder) == (FACTOR, False)
    [path] = folder.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [load(folder), load(folder)] == [(FACTOR, False), (FACTOR, True)]
    assert not recwarn


def test_machine_code_that_was_changed_is_never_run(folder):
    load(folder)
    [path] = folder.rglob("*.nbc")
    code, number = path.read_bytes(), struct.pack("d", FACTOR)
    if number not in code:
        pytest.skip("This processor's code does not hold the constant in one piece.")
    path.write_bytes(code.replace(number, struct.pack("d", 7)))
    assert [load(folder), load(folder)] == [(FACTOR, False), (FACTOR, True)]


def test_a_disk_that_fills_after_the_index_leaves_no_old_code_in_use(folder, monkeypatch):
    load(folder)
    write(folder, 3.0)
    fill_the_disk(monkeypatch, "_save_data")
    assert [load(folder), load(folder)] == [(3, False), (3, False)]


def test_a_damaged_cache_on_a_full_disk_gets_one_line(folder, monkeypatch, capsys):
    load(folder)
    next(folder.rglob("*.nbi")).write_bytes(b"")
    fill_the_disk(monkeypatch, "_save_index", "_save_data")
    assert [load(folder), load(folder)] == [(FACTOR, False)] * 2
    assert capsys.readouterr().err.count("NUMBA_CACHE_DIR") == 1


def test_no_folder_can_be_written(folder, monkeypatch, capsys):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert [load(folder), load(folder)] == [(FACTOR, False)] * 2
    assert capsys.readouterr().err.count("NUMBA_CACHE_DIR") == 1


def test_code_is_compiled_again_after_a_change_to_its_helpers(folder, monkeypatch):
    assert [load(folder), load(folder)] == [(FACTOR, False), (FACTOR, True)]
    monkeypatch.setattr(kernel_cache, "_engine_digest", lambda: "of other sources")
    assert [load(folder), load(folder)] == [(FACTOR, False), (FACTOR, True)]
