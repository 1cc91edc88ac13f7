import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import leanon
from leanon.engines.tree.kernels.lanes import HAS_LANES

EXPLAIN = """
import numba, numpy as np, leanon
from sklearn.tree import DecisionTreeRegressor
X = np.random.default_rng(0).normal(size=(20_000, 2))
model = DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, X.sum(axis=1))
result = leanon.importance(model, X, X.sum(axis=1))
print(leanon.engines.tree.kernels.steps.__file__)
print(result.engines, result.to_frame().to_dict())
print("theirs is", type(numba.njit(lambda: 0)).__name__)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cache folder is set through XDG.")
def test_the_kernel_compiles_once_with_a_line_also_read_only_and_with_jit_disabled(tmp_path):
    package = tmp_path / "site" / "leanon"
    shutil.copytree(leanon.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the way stops even root from writing there, as permissions would not.
    for folder in ("tree", "tree/kernels"):
        (package / "engines" / folder / "__pycache__").touch()
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    search_path = os.pathsep.join([str(package.parent), *sys.path])  # the same plugins as here
    environment |= {"PYTHONPATH": search_path, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", EXPLAIN]
    first, second = (
        subprocess.run(command, env=environment | more, capture_output=True, text=True, check=True)
        for more in ({"NUMBA_DISABLE_JIT": "1"}, {"NUMBA_DISABLE_JIT": "0"})
    )
    (path, numbers, theirs), later = first.stdout.splitlines(), second.stdout.splitlines()
    assert Path(path).is_relative_to(package)
    assert numbers == later[1]
    assert numbers.startswith("{0: 'tree', 1: 'tree'}")
    assert (theirs, later[2]) == ("theirs is function", "theirs is CPUDispatcher")
    assert first.stderr == "leanon: compiling the tree engine. This happens once.\n"
    assert "compiling" not in second.stderr
    assert list((tmp_path / "cache").rglob("steps.list_steps*.nbi"))


def test_the_readmes_example_compiles_nothing(tmp_path):
    script = Path(__file__).parents[3] / "examples" / "credit.py"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, check=True
    )
    assert "permutation (exact)" in done.stdout
    assert "compiling" not in done.stderr
    assert not list(tmp_path.rglob("*.nbi"))


LOSS_CODE = """
from leanon.engines.tree.compiled_losses import log_loss_32, log_loss_64
for loop in (log_loss_32, log_loss_64):
    print(loop.prepare().inspect_llvm(loop.signatures[0]), "END")
"""


@pytest.mark.skipif(not HAS_LANES, reason="This processor may have no vector division.")
def test_log_loss_compiles_to_vector_instructions(tmp_path):
    """Both its divisions, in exp and in log. As scalars it takes five times as long."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", LOSS_CODE]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    for code in done.stdout.split(" END\n")[:2]:
        dividends = re.findall(r"fdiv [a-z ]*<\d+ x (?:float|double)> (.)", code)
        assert {first == "%" for first in dividends} == {True, False}  # a variable, and 1
