import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import leanon


@pytest.mark.skipif(sys.platform != "linux", reason="The cache folder is set through XDG.")
def test_the_kernel_compiles_once_with_a_line_also_from_a_read_only_install(tmp_path):
    package = tmp_path / "site" / "leanon"
    shutil.copytree(leanon.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the way stops even root from writing there, as permissions would not.
    (package / "engines" / "__pycache__").touch()
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", "from leanon.engines import kernel; print(kernel.__file__)"]
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert Path(first.stdout.strip()).is_relative_to(package)
    assert first.stderr.count("compiling the tree engine") == 1
    assert "compiling" not in second.stderr
