"""What release 0.1.0 saved or pickled still loads, and shows what it showed then."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import leanon
import made_up

PICKLES, VERSION_1 = (Path(__file__).with_name(name) for name in ("pickles_0_1_0", "version_1"))


def load(name):
    return pickle.loads((PICKLES / f"{name}.pickle").read_bytes())


def page_of(answer, folder):
    answer.to_html(folder / "a.html")
    return (folder / "a.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["result", "impurity", "explanation", "comparison"])
def test_a_pickled_answer_prints_as_it_did_and_saves(name, tmp_path):
    answer, text = load("answers")[name]
    assert str(answer).split("Notes:")[0] == text.split("Notes:")[0]
    assert str(answer).split() == text.split()
    assert all(isinstance(note, leanon.Note) for note in answer.notes)
    answer.to_json(tmp_path / "a.json")
    assert str(leanon.read_json(tmp_path / "a.json")) == str(answer)


def test_old_results_get_their_description_and_their_shares(tmp_path):
    pickled = load("answers")
    assert "Conditional importance is how" in page_of(pickled["result"][0], tmp_path)
    for answer in (pickled["explanation"][0], leanon.read_json(VERSION_1 / "explanation.json")):
        page = page_of(answer, tmp_path)
        assert "Permutation importance is how" in page
        assert "Impurity importance is how" in page
        assert answer.impurity.unit == "Share of impurity"
        assert "%" in str(answer.impurity).split("Notes:")[0]


def test_a_new_result_is_not_judged_by_its_methods_name(tmp_path):
    result = made_up.result({"a": 0.5}, method="impurity", options={"normalize": True})
    result.to_json(tmp_path / "a.json")
    for each in (result, leanon.read_json(tmp_path / "a.json"), pickle.loads(pickle.dumps(result))):
        assert (each.description, each.unit) == (None, None)
        assert "%" not in str(each)


def test_an_outside_methods_declarations_are_shown_and_saved(tmp_path):
    class Own(leanon.Method):
        name, unit, description, gives_shares = "own", "Share of votes", "What it means.", True

        def compute(self, job):
            return job.result([0.25, 0.75])

    X = pd.DataFrame({"a": [1.0, 2.0, 4.0], "b": [3.0, 1.0, 2.0]})
    leanon.importance(lambda X: X["a"], X, method=Own()).to_json(tmp_path / "a.json")
    read = leanon.read_json(tmp_path / "a.json")
    assert all(text in page_of(read, tmp_path) for text in (Own.unit, Own.description, "75.0%"))


def test_notes_come_back_with_their_data_and_are_strings_to_older_readers(tmp_path):
    remedy = leanon.Remedy("Pass ", ("features", [("a", 1)]), " or ", ("y",), needs_python=True)
    notes = (
        leanon.Note("Seen.", remedy, code="seen", features=[("a", 1), 2]),
        leanon.Note("Odd.", leanon.Remedy("Pass ", ("scoring", len), "."), code="odd"),
    )
    result = made_up.result({"a": 1.0}, notes=notes)
    for answer in (result, made_up.explanation(["a"], notes=notes), leanon.compare(a=result)):
        answer.to_json(tmp_path / "a.json")
        assert json.loads((tmp_path / "a.json").read_bytes())["notes"] == list(notes)
        seen, odd = read = leanon.read_json(tmp_path / "a.json").notes
        assert read == notes
        assert (vars(seen), odd.code, odd.finding) == (vars(notes[0]), "odd", "Odd.")


def test_public_classes_and_functions_are_found_by_their_old_paths():
    names = load("names")
    assert len(names) == 27
    assert all(value is getattr(leanon, name) for name, value in names.items())
    assert load("checks") == (leanon.testing.check_adapter, leanon.testing.check_method)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickled_adapters_values_and_estimators_work():
    (correlated, feature, estimate), saved = load("values"), load("models")
    X, y, registry = saved["X"], saved["y"], saved["registry"]
    assert feature == leanon.Feature("a", (0,), (0,))
    for adapter in saved["adapters"]:
        old, new = (
            leanon.importance(
                each, X, y, feature_groups=correlated, registry=registry, n_repeats=5
            ).to_frame()
            for each in (adapter, adapter.model)
        )
        assert list(old.index) == ["0 + 2", 1]
        pd.testing.assert_frame_equal(old, new, rtol=1e-6)

    class Own(leanon.Method):
        name = "own"

        def compute(self, job):
            return job.result([estimate] * 3)

    frame = leanon.importance(saved["adapters"][0], X, method=Own()).to_frame()
    assert frame["std_error"].tolist() == [0.5] * 3
    compat = saved["compat"]
    importances = compat.feature_importances_.copy()
    assert compat.score(X, y) == pytest.approx(1)
    assert compat.fit(X, y).feature_importances_ == pytest.approx(importances)


def test_a_pickle_loads_in_a_process_that_has_not_imported_leanon():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[::-1][0].value)"
    # The first class that this one names is under a package that is gone.
    estimate = b"cleanon.estimates.estimate\nEstimate\n(F1.5\ntR\x85."
    assert subprocess.check_output([sys.executable, "-c", code], input=estimate).strip() == b"1.5"
