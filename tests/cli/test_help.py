import re
from collections import defaultdict

import pandas as pd
import pytest
import typer.main

import leanon
from leanon.cli.commands import app

SUBCOMMANDS = ("explain", "compare", "effects", "interactions", "reasons", "select")


def panels(text):
    """From each title to the first words of its entries."""
    found = re.findall(r"^(\w[^\n]*):\n((?:  .*\n)+)", text, re.M)
    return {title: re.findall(r"^  (\S+)", entries, re.M) for title, entries in found}


def test_the_subcommands_are_grouped_by_task(command):
    found = panels(command("--help").out)
    assert found["Find what a model leans on"] == ["explain", "compare"]
    assert found["See how the features act"] == ["effects", "interactions", "reasons"]
    assert found["Choose columns"] == ["select"]
    assert found["Check the installation"] == ["plugins"]


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_each_flag_stands_in_one_panel(command, name):
    found = panels(command(name, "--help").out)
    assert "--target" in found["Rows and columns"]
    assert "--out" in found["What to show and save"]
    assert "--model" in found["Using a saved model"]
    assert "--sheet" in found["How the files are written"]
    shown = [flag for flags in found.values() for flag in flags if flag.startswith("--")]
    declared = [each.opts[0] for each in typer.main.get_command(app).commands[name].params]
    assert sorted(shown) == sorted(flag for flag in declared if flag.startswith("--"))


def test_a_flag_is_described_alike_in_all_subcommands():
    forms = defaultdict(set)
    for subcommand in typer.main.get_command(app).commands.values():
        for each in subcommand.params:
            forms[each.opts[0]].add((each.help, each.metavar, each.rich_help_panel))
    assert [flag for flag, found in forms.items() if len(found) > 1] == []


def test_features_are_chosen_by_one_flag(command, homes):
    line = ["homes.csv", "--target", "price", "--features", "AREA,district"]
    assert set(command.report(*line, "--effects").to_frame().index) == {"area", "district"}
    homes.to_csv("other.csv", index=False)
    for name, more in {"reasons": [], "compare": ["other.csv"]}.items():
        assert command(name, *line, *more, "--out", "found.csv").code == 0
        assert set(pd.read_csv("found.csv")["feature"]) == {"area", "district"}
    assert command("effects", *line, "--out", "found.json").code == 0
    assert set(leanon.read_json("found.json").feature_groups) == {"area", "district"}


def test_a_selection_asks_for_its_target(command, homes):
    outcome = command("select", "homes.csv")
    assert (outcome.code, "--target COLUMN" in outcome.err) == (2, True)
