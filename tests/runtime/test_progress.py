import io
import re
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel
from sklearn.linear_model import LinearRegression

import leanon
from leanon.engines import predict
from leanon.runtime import progress

X = np.arange(40.0).reshape(20, 2)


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
    call = "import leanon, numpy; X = numpy.eye(20)"
    call += "; from leanon.runtime import progress; progress._PATIENCE = 0"
    manager, kernel = start_new_kernel()
    messages = []
    try:
        code = f"{call}; leanon.importance(lambda X: X[:, 0], X, X[:, 0])"
        kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert any("permutation" in message["content"].get("text", "") for message in messages)


def test_a_bar_appears_while_the_first_call_to_the_model_runs(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "_PATIENCE", 0.3)
    seen = []

    def slow(X):
        deadline = time.monotonic() + 30
        while not (seen or sys.stderr.getvalue()) and time.monotonic() < deadline:
            time.sleep(0.01)
        seen.append(sys.stderr.getvalue())
        return X[:, 0]

    leanon.importance(slow, X, X[:, 0])
    assert "permutation: [00:" in seen[0]
    assert "leanon-progress" not in [thread.name for thread in threading.enumerate()]


@pytest.fixture
def shares(monkeypatch):
    """How much was done each time that the bar could have been drawn."""
    seen, draw = [], progress._Bar.draw
    monkeypatch.setattr(progress._Bar, "draw", lambda bar: (seen.append(bar.whole.done), draw(bar)))
    monkeypatch.setattr(predict, "_ROWS_AT_ONCE", 200)
    return seen


ROWS = np.random.default_rng(0).normal(size=(200, 2))
LINE = LinearRegression().fit(ROWS, ROWS.sum(axis=1))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LINE, {"n_repeats": "exact", "scoring": "neg_mean_absolute_error"}),
        (LINE.predict, {"n_repeats": "exact"}),
        (LINE.predict, {"n_repeats": 40}),
        (LINE.predict, {"n_repeats": 40, "method": "conditional"}),
        (LINE.predict, {"n_repeats": "exact", "within": np.arange(200) % 4}),
        (LINE, {"n_repeats": 40, "scoring": lambda model, X, y: model.score(X, y)}),
    ],
)
def test_a_bar_moves_evenly_within_one_feature(model, options, shares):
    leanon.importance(model, ROWS, ROWS.sum(axis=1), features=[0], progress=True, **options)
    steps = np.diff(shares)
    assert (shares[0], shares[-1]) == pytest.approx((0, 1))
    assert 0 <= steps.min() <= steps.max() < 0.1
    assert np.mean(np.array(shares) > 0.999) < 0.2


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_one_bar_moves_within_the_folds(n_jobs, shares, capsys):
    options = {"cv": 2, "n_repeats": "exact", "n_jobs": n_jobs, "progress": True}
    options["scoring"] = "neg_mean_absolute_error"  # squared error takes a single step
    leanon.cross_importance(LinearRegression(), ROWS, ROWS.sum(axis=1), **options)
    assert shares[-1] == pytest.approx(1)
    assert np.diff(shares).max() < 0.1
    assert set(re.findall(r"(\w+): ", capsys.readouterr().err)) == {"folds"}


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_bar_moves_with_each_refit(backend, shares):
    rows = np.random.default_rng(0).normal(size=(50, 4))
    y, options = rows.sum(axis=1), {"method": "drop_column", "n_jobs": 2, "progress": True}
    with joblib.parallel_config(backend=backend):
        leanon.importance(LinearRegression().fit(rows, y), rows, y, train=(rows, y), **options)
    assert set(shares) == {0, 0.25, 0.5, 0.75, 1}


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_stream_costs_only_the_bar(monkeypatch):
    class Full(io.StringIO):
        def write(self, _):
            raise OSError(28, "No space left on device")

    expected = leanon.importance(LINE, ROWS, ROWS.sum(axis=1)).to_frame()
    monkeypatch.setattr(sys, "stderr", Full())
    found = leanon.importance(LINE, ROWS, ROWS.sum(axis=1), progress=True).to_frame()
    assert found.equals(expected)
