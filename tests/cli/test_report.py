"""The page that `leanon explain --out` writes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leanon

FITTED = ("homes.csv", "--target", "price")


def test_the_page_has_the_files_names_and_no_rows(command, homes):
    outcome = command("explain", *FITTED, "--unit", "$", "--out", "a.html", "--out", "a.csv")
    page = Path("a.html").read_text("utf-8")
    for text in (" ".join(outcome.out.split()), page):
        assert "predicts “price”" in text
        assert "typical error is $" in text
        assert "higher for “north” than for “east”" in text
    assert "holds no rows" in page
    assert "This model was fitted for this report" in page
    assert "direction" not in pd.read_csv("a.csv")


def test_examples_have_the_files_own_rows_and_classes(command, homes):
    homes["price"] = np.where(homes["price"] > 200, "dear", "cheap")
    homes.to_csv("homes.csv", index=False)
    report = command.report(*FITTED, "--examples", "3", "--section", "interactions")
    rows = report.examples.rows
    assert rows.to_numpy().tolist() == homes.loc[rows.index, list(rows)].to_numpy().tolist()
    assert report.examples.outputs == report.effects.outputs == report.sections[0].outputs
    assert "predicts whether “price” is “dear”" in report.to_html()


def test_with_segments_the_page_is_the_report_and_the_other_files_the_comparison(command, homes):
    command("explain", *FITTED, "--by", "district", "--out", "a.html", "--out", "a.json")
    north = leanon.read_json("a.json").results["north"]
    page = Path("a.html").read_text("utf-8")
    assert f"north ({north.n_rows} rows)" in page
    assert "All features, in order" in page


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--examples", "99"), "0 to 20 example rows"),
        (("--section", "nothing"), "nothing"),
        (("--unit", "$", "--method", "interactions"), "--unit"),
    ],
)
def test_bad_flags(command, homes, flags, message):
    assert message in command.error(*FITTED, *flags)
