import gc
import re
import sys
import zlib
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from leanon.extension import registry

HOUSING = Path(__file__).parents[2] / "shared" / "data" / "housing.csv"

# The reasons for which a test may skip under --strict-skips: a version or a processor lacks what it
# is about, or the checkout has no folder of outside data beside it, which nothing can install. A
# missing library or browser is then a failure, and so is a table that such a folder lacks.
EXPECTED_SKIPS = re.compile(r"scikit-learn 1\.\d|This (XGBoost|LightGBM|processor|checkout)")

# What depends on the version of a library, and so runs with the oldest versions too.
DEPENDS_ON_VERSIONS = """
    api/test_cross.py cli/test_reading.py cli/test_saved.py compat data
    cli/test_help.py cli/test_workbooks.py
    distributed/test_same_answers.py encoding engines/test_concurrency.py
    engines/test_first_layer.py engines/test_processes.py
    engines/tree/test_engine.py features/test_correlated.py models/test_fallback.py
    models/test_overrides.py models/test_schema.py models/test_unwrapping.py plugins/leanon_catboost
    plugins/leanon_files plugins/leanon_lightgbm plugins/leanon_permutation plugins/leanon_refit
    plugins/leanon_shapley/test_trees.py results/test_contributions.py
    distributed/test_contributions.py distributed/test_effects.py
    plugins/leanon_effects/test_axes.py plugins/leanon_effects/test_interactions.py
    plugins/leanon_sklearn plugins/leanon_xgboost plugins/test_boosters.py
    plugins/test_supported_models.py results/test_report.py render/test_html.py
    render/test_plots.py
    results/test_json_format.py results/test_migration.py scoring/test_class_weights.py
    scoring/test_scorers.py test_released_interface.py
    plugins/leanon_sksurv scoring/test_concordance.py scoring/test_ndcg.py
    scoring/test_objective_scores.py
""".split()  # noqa: SIM905


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="Fail on an unexpected skip.")
    parser.addoption("--networks", action="store_true", help="Also collect tests/networks.")


def pytest_ignore_collect(collection_path, config):
    """Those tests need torch, and so have an environment of their own."""
    is_networks = collection_path == Path(__file__).parent / "networks"
    return True if is_networks and not config.getoption("--networks") else None


def pytest_collection_modifyitems(items):
    marked = [Path(__file__).parent / name for name in DEPENDS_ON_VERSIONS]
    assert [path for path in marked if not path.exists()] == []
    for item in items:
        if any(item.path.is_relative_to(path) for path in marked):
            item.add_marker("oldest")


def pytest_collection_finish():
    """The libraries' objects stay to the end, so the garbage collector need not search them."""
    gc.freeze()


def _unless_unexpected(report, config):
    if config.getoption("--strict-skips") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not EXPECTED_SKIPS.search(reason):
            report.outcome, report.longrepr = "failed", f"An unexpected skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _unless_unexpected((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _unless_unexpected((yield), collector.config)


@pytest.fixture(scope="session", autouse=True)
def _load_the_installed_plugins_once():
    """Nearly every test makes a registry. One that installs or disables a plugin loads anew."""
    load, path = registry._installed, list(sys.path)
    once = cache(lambda: load(()))

    def installed(off):
        return load(off) if any(off) or sys.path != path else list(once())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_installed", installed)
        yield


@pytest.fixture(autouse=True)
def _forget_registered_plugins():
    """`leanon.register` in one test must not reach the next."""
    yield
    registry.default_registry.cache_clear()


@pytest.fixture(scope="session")
def housing_path():
    if not HOUSING.parents[1].exists():
        pytest.skip("This checkout has no folder beside it with the California housing table.")
    return HOUSING


@pytest.fixture
def housing(housing_path):
    return pd.read_csv(housing_path)


@pytest.fixture(autouse=True)
def _sweep_in_half_of_the_tests(request, monkeypatch):
    """Nearly every test's job is small, and a small job would never reach the sweep."""
    folder = request.path.relative_to(Path(__file__).parent).parts[0]
    if folder in ("api", "plugins", "scoring") and zlib.crc32(request.node.name.encode()) % 2:
        monkeypatch.setattr("leanon.engines.tree.traversal._SMALL_JOB", 0)
