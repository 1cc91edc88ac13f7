import re
import shlex
import signal
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leanon
from leanon.cli import limits

HOMES = ("homes.csv", "--target", "price")
PAGE = Path(__file__).parents[2] / "docs" / "command.md"


def register(compute):
    @dataclass(frozen=True)
    class Probe(leanon.Method):
        name = "probe"
        needs = frozenset({"rows", "labels"})
        scale: float = 1.0

        def compute(self, job):
            compute(job)
            return job.result([self.scale * len(each.columns) for each in job.features])

    class Plugin:
        @leanon.hookimpl
        def leanon_importance_methods(self):
            return [Probe]

    leanon.register(Plugin())


def notes(report):
    return " ".join(report.notes)


def test_the_housing_table_becomes_a_report(command, housing_path):
    outcome = command("explain", housing_path, "--target", "median_house_value", "--out", "r.html")
    assert outcome.code == 0
    assert len(re.findall(r"^ocean_proximity +[\d,]+ ", outcome.out, re.M)) == 1
    assert "ocean_proximity" in Path("r.html").read_text("utf-8")
    assert "INLAND" not in outcome.out


@pytest.mark.parametrize("library", ["sklearn", "xgboost", "lightgbm"])
def test_each_library_finds_the_truth_under_any_column_name(command, homes, library):
    pytest.importorskip(library)
    names = {"area": "[bold]area<m²>", "district": '=1+1, "x"', "noise": "$x^$ \x1b[31m"}
    homes.rename(columns=names).to_csv("odd.csv", index=False)
    outcome = command(
        "explain", "odd.csv", "--target", "price", "--fit", library, "--out", "r.json"
    )
    frame = leanon.read_json("r.json").to_frame()
    assert list(frame.index) == list(names.values())
    # Taking an additive term from another row raises the squared error by twice its variance.
    truth = [2 * np.var(2 * homes["area"]), 2 * np.var(homes["price"] - 2 * homes["area"])]
    assert frame["train"].tolist()[:2] == pytest.approx(truth, rel=0.2)
    assert frame["impurity"].sum() == pytest.approx(1)
    assert "[bold]area<m²>" in outcome.out
    assert "\x1b" not in outcome.out


@pytest.mark.parametrize("library", ["sklearn", "xgboost", "lightgbm"])
def test_text_labels_are_classes_even_with_one_of_a_single_row(command, homes, library):
    pytest.importorskip(library)
    homes["price"] = ["None", *np.where(homes["district"][1:] == "north", "dear", "cheap")]
    homes.to_csv("homes.csv", index=False)
    report = command.report(*HOMES, "--fit", library, "--scoring", "accuracy")
    assert report.importance.baseline == 1
    assert report.to_frame().index[0] == "district"
    assert "The classes are 'None', 'cheap', 'dear'." in report.notes


def test_an_untidy_file_and_parquet_give_the_clean_result(command, homes):
    homes.loc[3, "noise"] = np.nan
    homes.to_csv("homes.csv", index=False)
    homes.to_parquet("homes.parquet")
    untidy = homes.rename(columns=" {} ".format)
    untidy.to_csv(
        "untidy.csv", sep=";", na_rep="n/a", encoding="utf-8-sig", lineterminator="\r\n\r\n"
    )
    clean = command.report(*HOMES).to_frame()
    for name in ("untidy.csv", "homes.parquet"):
        pd.testing.assert_frame_equal(command.report(name, "--target", "PRICE").to_frame(), clean)
    assert not command.report(*HOMES, "--seed", 1).to_frame().equals(clean)


def test_what_was_left_out_or_changed_is_in_the_report(command, homes):
    homes["id"] = [f"H-{k}" for k in range(len(homes))]
    homes["sold"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(homes.pop("area") // 1, "D")
    homes["void"] = np.nan
    homes["floor"] = ["ground", "Ground", "top", "2"] * 40
    homes.loc[[4, 9], "price"] = np.nan
    homes.to_csv("homes.csv", index=False)
    report = command.report(*HOMES, "--drop", "noise")
    assert list(report.to_frame().index) == ["sold", "district", "floor"]
    assert report.importance.n_rows + report.train.n_rows == 158
    for pattern in (
        "without a target were left out: 2, first '' on line 6",
        "IDs or free text[^.]*'id'",
        "days since 1970: 'sold'",
        "empty[^.]*'void'",
        "'floor' has values that differ only in case",
        "'floor' is mostly text[^.]*'2' on line",
    ):
        assert re.search(pattern, notes(report))


@pytest.fixture
def jobs():
    seen = []
    register(seen.append)
    return seen


def test_flags_reach_a_plugins_method(command, homes, jobs):
    flags = ["--method", "probe", "--option", "scale=2.5", "--group", "both=AREA, noise"]
    report = command.report(*HOMES, *flags, "--seed", 7)
    assert report.to_frame()["importance"].to_dict() == {"both": 5, "district": 2.5}
    assert report.importance.random_state == 7
    held_out, train = (set(job.X["area"]) for job in jobs)
    assert (len(jobs[0].X), len(jobs[1].X)) == (40, 120)
    assert held_out | train == set(homes["area"])
    assert "probe" in command("plugins").out


def test_a_training_file_replaces_the_split(command, homes, jobs):
    homes[:100].iloc[:, ::-1].rename(columns=str.upper).to_parquet("early.parquet")
    homes[100:].query("district != 'east'").to_csv("late.csv", index=False)
    command.report("late.csv", "--target", "price", "--train", "early.parquet", "--method", "probe")
    late = pd.read_csv("late.csv")
    assert jobs[0].y.tolist() == late["price"].tolist()
    assert jobs[1].y.tolist() == homes["price"][:100].tolist()
    assert np.abs(jobs[0].adapter.predict(jobs[0].X) - late["price"]).mean() < 8


def test_a_level_that_the_training_file_spells_otherwise_gets_a_note(command, homes):
    homes["district"] = homes["district"].replace("west", "Zürich")
    homes[:100].to_csv("early.csv", index=False, encoding="utf-8")
    homes[100:].to_csv("late.csv", index=False, encoding="cp1252")
    line = "late.csv --target price --train early.csv --encoding cp1252"
    count = homes["district"][100:].eq("Zürich").sum()
    expected = f"'district' has a level that --train lacks in {count} rows, first 'Zürich'"
    assert expected in notes(command.report(*line.split()))


def test_rare_levels_are_pooled_and_reported(command, jobs):
    codes = np.concatenate([np.arange(300).repeat(4), np.zeros(400, int)])
    pd.DataFrame({"zip": codes, "y": codes * 1.5}).to_csv("zips.csv", index=False)
    report = command.report("zips.csv", "--target", "y", "--category", "zip", "--method", "probe")
    assert "'zip' has 300 levels" in notes(report)
    assert jobs[1].X["zip"].nunique() == 255


def test_few_whole_numbers_are_classes_unless_the_task_says_otherwise(command, homes, jobs):
    homes.assign(price=homes["price"] // 150).to_csv("homes.csv", index=False)
    assert "pass --task regression" in notes(command.report(*HOMES, "--method", "probe"))
    command.report(*HOMES, "--method", "probe", "--task", "regression")
    assert [job.adapter.task for job in jobs[::2]] == ["classification", "regression"]


@pytest.mark.parametrize("library", ["sklearn", "lightgbm"])
def test_every_installed_method_runs(command, homes, library):
    pytest.importorskip(library)
    for method in leanon.Registry().methods() if library == "sklearn" else ["drop_column"]:
        if "folds" in leanon.Registry().method(method).needs:
            assert command("select", *HOMES, "--goal", method).code == 0
            continue
        report = command.report(*HOMES, "--drop", "noise", "--fit", library, "--method", method)
        if method == "contributions":
            assert (report.summary()["mean_absolute"] > 0).tolist() == [True, True]
            continue
        if not isinstance(report, leanon.Explanation):
            assert not issubclass(leanon.Registry().method(method).returns, leanon.Result)
            assert "feature" in report.to_frame()
            continue
        assert (report.importance.method, len(report.to_frame())) == (method, 2)
        assert (report.to_frame()["importance"] > 0).all()


def test_each_suffix_is_written(command, homes):
    starts = {"html": b"<!doctype", "json": b"{", "csv": b"\xef", "png": b"\x89png", "svg": b"<"}
    assert command("explain", *HOMES, *(f"--out=r.{suffix}" for suffix in starts)).code == 0
    for suffix, start in starts.items():
        assert Path(f"r.{suffix}").read_bytes().lower().startswith(start)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("homes.csv", "--target"),
        ("nowhere.csv --target price", "nowhere.csv does not exist"),
        (". --target price", "is a folder"),
        ("homes.csv --target prise", "Did you mean 'price'"),
        ("homes.csv --target [bold]x", "'[bold]x'"),
        ("homes.csv --target district --task regression", "holds text"),
        ("homes.csv --target area --task classification", "too few rows for each"),
        ("+ --method permutaton", "Did you mean 'permutation'"),
        ("+ --scoring r3", "Did you mean 'r2'"),
        ("+ --scoring roc_auc", "roc_auc"),
        ("+ --option repeats=3", "Did you mean 'n_repeats'"),
        ("+ --option n_repeats=0", "n_repeats must be"),
        ("+ --option n_repeats", "NAME=VALUE"),
        ("+ --option model=1", "Unknown --option"),
        ("+ --group g=area,aera", "Did you mean 'area'"),
        ("+ --group g=area --group g=noise", "twice"),
        ("+ --group g=area --group h=area", "overlap"),
        ("+ --group g=price", "does not use 'price'"),
        ("+ --drop area,district,noise", "No column is left"),
        ("+ --drop price", "is the target"),
        ("+ --out r.pdf", ".html"),
        ("+ --out nowhere/r.html", "nowhere"),
        ("+ --out ./homes.csv", "would overwrite the input"),
        ("+ --train homes.csv", "same file"),
        ("+ --seed -1", "--seed"),
        ("+ --fit forest", "--fit"),
        ("+ --fit xgboost --model m.json", "cannot go with --model"),
        ("+ --classes a,b", "needs --model"),
        ("+ --model m.json", "m.json does not exist"),
        ("+ --model homes.csv", "No plugin reads"),
        ("+ --encoding klingon", "Unknown --encoding"),
        ("+ --encoding utf-16", "is not utf-16"),
        ("+ --sep ;;", "one character"),
        ("+ --sep tab", "--sep ','"),
        ("+ --skip-rows 999", "empty below --skip-rows"),
    ],
)
def test_a_slip_ends_with_code_2_and_a_message(command, homes, line, message):
    before = Path("homes.csv").read_bytes()
    assert message in command.error(*line.replace("+", " ".join(HOMES)).split())
    assert Path("homes.csv").read_bytes() == before


def test_a_missing_library_names_its_extra(command, homes, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert "leanon[lightgbm]" in command.error(*HOMES, "--fit", "lightgbm")


def test_sizes_beyond_the_limits_are_refused(command):
    k = np.arange(limits.MOST_LEVELS + 1)
    frame = pd.DataFrame({"code": k, "kind": k % (limits.MOST_CLASSES + 1), "y": k / 2})
    frame.to_parquet("big.parquet")
    frame[:9].to_parquet("tiny.parquet")
    error = command.error("big.parquet", "--target", "y", "--category", "code")
    assert "100,001 levels, and the limit is 100,000" in error
    error = command.error("big.parquet", "--target", "kind", "--task", "classification")
    assert "201 classes, and the limit is 200" in error
    assert "at least 10" in command.error("tiny.parquet", "--target", "y")


@pytest.mark.filterwarnings("default")
def test_only_the_result_goes_to_standard_output(command, homes):
    register(lambda job: (print("chatter"), warnings.warn("careful", stacklevel=1)))
    outcome = command("explain", *HOMES, "--method", "probe")
    assert outcome.out.startswith("Importance by probe")
    assert set(outcome.err.splitlines()) == {"chatter", "Warning: careful"}


def test_ctrl_c_ends_with_one_line_and_keeps_an_earlier_report(command, homes):
    register(lambda job: signal.default_int_handler(signal.SIGINT, None))
    Path("r.html").write_text("earlier")
    outcome = command("explain", *HOMES, "--method", "probe", "--out", "r.html")
    assert (outcome.code, outcome.out, outcome.err) == (130, "", "Interrupted.\n")
    assert Path("r.html").read_text() == "earlier"


def test_the_module_runs_as_the_command():
    line = [sys.executable, "-m", "leanon", "--version"]
    assert subprocess.check_output(line, text=True) == f"leanon {leanon.__version__}\n"


def test_the_commands_in_the_manual_run(command):
    pytest.importorskip("xgboost")
    text, count, namespace = PAGE.read_text("utf-8"), 0, {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```$", text, re.M | re.S):
        if language == "python":
            exec(code, namespace)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            outcome, count = command(*arguments), count + 1
            assert (program, outcome.code) == ("leanon", 0), outcome.err
    assert count >= 5
    assert set(re.findall(r"--[a-z-]+", command("explain", "--help").out)) <= set(
        re.findall(r"--[a-z-]+", text)
    )


def test_a_column_that_numbers_the_rows_is_pointed_out(command, homes):
    homes.sort_values("price").assign(row=range(1, len(homes) + 1)).to_csv("all.csv", index=False)
    notes = command.report("all.csv", "--target", "price").notes
    assert [note for note in notes if "--drop" in note] == [
        "These number the rows: 'row'. If they are IDs, leave them out with --drop."
    ]


def test_levels_that_differ_by_a_no_break_space_are_pointed_out(command, homes):
    homes["district"] += " side"
    homes.loc[0, "district"] = "east\u00a0side"
    homes.to_csv("all.csv", index=False)
    notes = command.report("all.csv", "--target", "price").notes
    assert [note.features for note in notes if note.code == "similar_levels"] == [("district",)]
