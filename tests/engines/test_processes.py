"""A slow model moves to other processes, and gives the same numbers there."""

import multiprocessing
import os
import sys
import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest

import leanon
from leanon.engines import processes

X = np.random.default_rng(0).normal(size=(60, 3))
y = X[:, 0] + X[:, 1] ** 2


@pytest.fixture(autouse=True)
def any_time_counts_as_long(monkeypatch):
    """On a busy machine a call gets any share of a core, so the lower limit is far down."""
    limits = {
        "_TO_START": 0,
        "_TO_USE": 0,
        "_SHORTEST_CALL": 0,
        "_LEAST_CPU": 0.05,
        "_MOST_CPU": 99,
    }
    for name, value in limits.items():
        monkeypatch.setattr(processes, name, value)


def slow_model(folder, extra=lambda X: 0, *, sleeps=False):
    """It leaves a file for each process that it ran in."""

    def model(X):
        (folder / str(os.getpid())).touch()
        if sleeps:
            time.sleep(0.1)
        else:
            sum(range(200_000))
        return X[:, 0] + X[:, 1] ** 2 + extra(X)

    return model


def others(folder):
    return {int(path.name) for path in folder.iterdir()} - {os.getpid()}


def assert_as_in_one_process(model, **options):
    expected = leanon.importance(model, X, y, n_jobs=1, **options).to_frame()
    found = leanon.importance(model, X, y, n_jobs=2, **options).to_frame()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.parametrize("n_repeats", [5, "exact"])
def test_a_function_that_holds_the_gil_runs_in_workers(tmp_path, n_repeats):
    leanon.importance(slow_model(tmp_path), X, y, n_jobs=1)
    assert not others(tmp_path)
    assert_as_in_one_process(slow_model(tmp_path), n_repeats=n_repeats)
    assert others(tmp_path)


def test_a_model_that_waits_stays_here(tmp_path):
    leanon.importance(slow_model(tmp_path, sleeps=True), X, y, n_jobs=2)
    assert not others(tmp_path)


def test_a_quick_job_stays_here(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_TO_START", 1000)
    monkeypatch.setattr(processes, "_TO_USE", 1000)
    leanon.importance(slow_model(tmp_path), X, y, n_jobs=2)
    assert not others(tmp_path)


def test_the_users_own_backend_is_respected(tmp_path):
    with joblib.parallel_config("threading", n_jobs=2):
        leanon.importance(slow_model(tmp_path), X, y)
    assert not others(tmp_path)


def test_a_model_that_cannot_be_pickled_stays_here(tmp_path):
    lock = threading.Lock()
    assert_as_in_one_process(slow_model(tmp_path, lambda X: lock.locked()))
    assert not others(tmp_path)


def test_state_that_the_workers_lack_is_noticed_on_a_single_row(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "a_surcharge", 3.0, raising=False)
    top = X[:, 2].max()
    model = slow_model(tmp_path, lambda X: getattr(sys, "a_surcharge", 0) * (X[:, 2] == top))
    assert_as_in_one_process(model)


def test_a_worker_that_dies_costs_only_time(tmp_path):
    here = os.getpid()
    assert_as_in_one_process(slow_model(tmp_path, lambda X: os.getpid() != here and os._exit(1)))


@pytest.mark.parametrize("n_repeats", [5, "exact"])
def test_state_that_only_shuffled_rows_meet_is_noticed(tmp_path, monkeypatch, n_repeats):
    monkeypatch.setattr(sys, "a_surcharge", 3.0, raising=False)
    twins = X[:, [0, 0, 2]]
    model = slow_model(
        tmp_path, lambda X: getattr(sys, "a_surcharge", 0) * (np.abs(X[:, 0] - X[:, 1]) > 1)
    )
    expected, found = (
        leanon.importance(model, twins, y, feature_groups=None, n_repeats=n_repeats, n_jobs=n)
        for n in (1, 2)
    )
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), check_exact=True)


def test_the_workers_of_the_users_own_calls_are_used_and_not_replaced(tmp_path):
    joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(2))
    started = {child.pid for child in multiprocessing.active_children()}
    leanon.importance(slow_model(tmp_path), X, y, n_jobs=2)
    assert others(tmp_path)
    assert others(tmp_path) <= started


def test_a_model_may_write_to_a_large_batch_in_a_worker(tmp_path):
    def model(X):
        sum(range(200_000))
        X *= 2
        (tmp_path / f"{os.getpid()}-{X.nbytes}").touch()
        return X[:, 0]

    wide = np.random.default_rng(0).normal(size=(4000, 40))
    groups = {"most": list(range(1, 40))}
    leanon.importance(model, wide, wide[:, 0], feature_groups=groups, n_jobs=2)
    calls = [map(int, path.name.split("-")) for path in tmp_path.iterdir()]
    assert max(size for process, size in calls if process != os.getpid()) > 2_000_000
