import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import joblib
import numpy as np
import pytest
import sklearn
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression

import leanon
from distributed import Client
from leanon.runtime import parallel
from leanon.runtime.parallel import checkpoint, map_with_progress, thread_count

X = np.arange(40.0).reshape(20, 2)


def test_threads_keep_the_order_and_the_settings_of_scikit_learn():
    def task(item):
        return item, sklearn.get_config()["transform_output"], thread_count(4)

    with sklearn.config_context(transform_output="pandas"):
        assert map_with_progress(task, range(5), 2, "", False) == [
            (k, "pandas", 1) for k in range(5)
        ]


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
        map_with_progress(task, [0, 1], 2, "", False)
    assert ended.wait(60)


ENDLESS = """
import sys
import numpy as np
from sklearn.tree import DecisionTreeRegressor
import leanon
from leanon.engines.tree.kernels import shuffles

def announced(*arguments, walk=shuffles.swap_leaves, said=[]):
    said or said.append(print("walking", flush=True))
    walk(*arguments)

shuffles.swap_leaves = announced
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


def threads_of_ours():
    """Those that are left after a generous wait."""
    ours = [thread for thread in threading.enumerate() if thread.name.startswith("leanon")]
    for thread in ours:
        thread.join(30)
    return [thread for thread in ours if thread.is_alive()]


def test_an_error_in_a_later_task_does_not_wait_for_an_earlier_one():
    running, finished = threading.Event(), []

    def task(item):
        if item == 1:
            running.wait(60)
            raise ZeroDivisionError
        running.set()
        for _ in range(6000):  # a plugin's own loop, which has no checkpoint
            time.sleep(0.01)
        finished.append(item)

    with pytest.raises(ZeroDivisionError):
        map_with_progress(task, range(3), 2, "", False)
    assert not threads_of_ours()
    assert not finished


def press_ctrl_c_once_threads_work(monkeypatch):
    def interrupted(_):
        time.sleep(0.2)
        raise KeyboardInterrupt

    monkeypatch.setattr(parallel, "_next_outcome", interrupted)


@pytest.mark.parametrize(
    "options",
    [
        {"n_repeats": "exact"},
        {"n_repeats": "exact", "within": np.arange(100_000) % 2},
        {"n_repeats": 10**9, "method": "conditional", "max_samples": 500},
        {"n_repeats": 10**9, "scoring": lambda model, X, y: model.score(X, y), "max_samples": 500},
    ],
)
def test_ctrl_c_ends_our_own_loops_at_a_checkpoint(options, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(100_000, 2))
    model = LinearRegression().fit(rows, rows.sum(axis=1))
    press_ctrl_c_once_threads_work(monkeypatch)
    monkeypatch.setattr(parallel, "_end", lambda threads: None)
    with pytest.raises(KeyboardInterrupt):
        leanon.importance(model, rows, rows.sum(axis=1), n_jobs=2, **options)
    assert not threads_of_ours()


class SlowToFitOnThreads(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        for _ in range(12_000 * (threading.current_thread() is not threading.main_thread())):
            time.sleep(0.01)
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (leanon.cross_importance, {}),
        (leanon.importance, {"method": "drop_column", "train": (X, X[:, 0])}),
    ],
)
def test_ctrl_c_ends_fits(call, options, monkeypatch):
    model = SlowToFitOnThreads().fit(X, X[:, 0])
    press_ctrl_c_once_threads_work(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        call(model, X, X[:, 0], n_jobs=2, **options)
    assert not threads_of_ours()


@pytest.fixture
def backend(request):
    if request.param != "dask":
        yield request.param
        return
    with Client(processes=False, n_workers=1, threads_per_worker=3, dashboard_address=None):
        yield "dask"


@pytest.mark.parametrize(
    ("backend", "configured", "n_jobs", "expected"),
    [
        ("sequential", None, 2, 1),
        ("threading", 2, None, 2),
        ("threading", 2, 3, 3),
        ("loky", None, 2, 2),
        ("loky", 2, None, 2),
        ("loky", 3, 2, 2),
        ("loky", 2, 1, 1),
        ("multiprocessing", None, 2, 2),
        ("dask", None, None, 3),
        ("dask", None, 2, 2),
    ],
    indirect=["backend"],
)
def test_every_backend_has_the_workers_asked_for(backend, configured, n_jobs, expected, tmp_path):
    @dataclass(frozen=True)
    class Meeting(leanon.Method):
        name = "meeting"

        def compute(self, job):
            def meet(_):
                (tmp_path / f"{os.getpid()} {threading.get_ident()}").touch()
                deadline = time.monotonic() + 60
                while len(os.listdir(tmp_path)) < expected and time.monotonic() < deadline:
                    time.sleep(0.01)
                time.sleep(0.02)  # so that a worker too many would get a task
                return 0

            return job.result(job.map(meet))

    with joblib.parallel_config(backend=backend, n_jobs=configured):
        leanon.importance(lambda X: X[:, 0], np.eye(6), X[:6, 0], method=Meeting(), n_jobs=n_jobs)
    workers = os.listdir(tmp_path)
    assert len(workers) == expected
    elsewhere = {int(name.split()[0]) for name in workers} - {os.getpid()}
    assert len(elsewhere) == (2 if backend in ("loky", "multiprocessing") and expected > 1 else 0)


@pytest.mark.parametrize(
    "backend", ["sequential", "threading", "loky", "multiprocessing", "dask"], indirect=True
)
def test_every_backend_gives_the_same_numbers(backend):
    rows = np.random.default_rng(0).normal(size=(200, 3))
    y = rows @ [3, 2, 1]
    # Its threads have run here, after which a forked process would hang in them.
    model = LGBMRegressor(n_estimators=3, n_jobs=2, verbose=-1).fit(rows, y)

    def frames(**options):
        results = (
            leanon.importance(lambda X: model.predict(X), rows, y, **options),
            leanon.importance(model.booster_.predict, rows, y, method="conditional", **options),
            leanon.importance(
                LinearRegression().fit(rows, y),
                rows,
                y,
                method="drop_column",
                train=(rows, y),
                **options,
            ),
            leanon.cross_importance(LinearRegression(), rows, y, cv=3, **options),
        )
        return [result.to_frame().to_numpy() for result in results]

    expected = frames(n_jobs=1)
    with joblib.parallel_config(backend=backend):
        np.testing.assert_array_equal(frames(n_jobs=2), expected)
        np.testing.assert_array_equal(frames(n_jobs=2, progress=True), expected)
