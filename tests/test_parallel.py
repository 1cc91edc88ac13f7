import io
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import sklearn
from jupyter_client.manager import start_new_kernel

import leanon
from leanon import parallel, progress
from leanon.parallel import checkpoint, spread, thread_count

X = np.arange(40.0).reshape(20, 2)


def test_threads_keep_the_order_and_the_settings_of_scikit_learn():
    def task(item):
        return item, sklearn.get_config()["transform_output"], thread_count(4)

    with sklearn.config_context(transform_output="pandas"):
        assert spread(task, range(5), 2, "", False) == [(k, "pandas", 1) for k in range(5)]


def test_the_default_count_of_threads_follows_the_limit_on_openmp(monkeypatch):
    monkeypatch.setattr(parallel.joblib, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert [thread_count(n) for n in (None, 5, -1, -2)] == [3, 5, 8, 7]
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert thread_count(None) == 8


def test_an_error_ends_the_other_tasks():
    running, ended = threading.Event(), threading.Event()

    def task(item):
        if item == 0:
            running.wait(60)
            raise KeyboardInterrupt
        running.set()
        try:
            for _ in range(6000):
                checkpoint()
                ended.wait(0.01)
        except BaseException:
            ended.set()
            raise

    with pytest.raises(KeyboardInterrupt):
        spread(task, [0, 1], 2, "", False)
    assert ended.wait(60)


ENDLESS = """
import sys
import numpy as np
from sklearn.tree import DecisionTreeRegressor
import leanon
from leanon.engines import kernel

def announced(*arguments, walk=kernel.add_swapped_leaves, said=[]):
    said or said.append(print("walking", flush=True))
    walk(*arguments)

kernel.add_swapped_leaves = announced
X = np.random.default_rng(0).normal(size=(5000, 4))
model = DecisionTreeRegressor().fit(X, X.sum(axis=1))
leanon.importance(model, X, X.sum(axis=1), n_repeats=10**9, n_jobs=2)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends Ctrl-C to a whole console.")
def test_ctrl_c_ends_a_run_that_is_in_the_kernel():
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + ENDLESS
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            assert process.stdout.readline().startswith("walking")
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "choice", "patience", "shown"),
    [
        (Terminal, "auto", 0, True),
        (Terminal, "auto", 600, False),
        (io.StringIO, "auto", 0, False),
        (io.StringIO, True, 600, True),
        (Terminal, False, 0, False),
    ],
)
def test_a_bar_shows_on_long_work_in_a_terminal(stream, choice, patience, shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    leanon.importance(lambda X: X[:, 0], X, X[:, 0], progress=choice)
    assert ("permutation" in sys.stderr.getvalue()) == shown


def test_a_bar_shows_in_a_notebook():
    call = "import leanon, numpy; X = numpy.eye(20); leanon.progress._PATIENCE = 0"
    manager, kernel = start_new_kernel()
    messages = []
    try:
        code = f"{call}; leanon.importance(lambda X: X[:, 0], X, X[:, 0])"
        kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert any("permutation" in message["content"].get("text", "") for message in messages)
