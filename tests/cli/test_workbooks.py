import zipfile
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font

import leanon
from leanon.cli import cells
from leanon.cli.reading import Dialect, read_table

HEADER = ["city", "area", "sold", "day", "price"]
ROWS = [
    ["Zürich", 81.5, True, date(1970, 1, 3), 452600],
    ["Bern", None, False, datetime(1970, 1, 1, 12), 1358500],
    ["Genève", 1200.25, True, None, -3],
    ["Bern", 0.125, False, date(1970, 2, 1), 7],
]
TABLE = [HEADER, *ROWS]
RIGHT = {
    "city": ["Zürich", "Bern", "Genève", "Bern"],
    "area": [81.5, None, 1200.25, 0.125],
    "sold": [True, False, True, False],
    "day": [2, 0.5, None, 31],
    "price": [452600, 1358500, -3, 7],
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def book(rows=TABLE, merge=None, **changes):
    made = openpyxl.Workbook()
    for row in rows:
        made.active.append(row)
    for address, value in changes.items():
        made.active[address] = value
    if merge:
        made.active.merge_cells(merge)
    return made


def read(made, name="t.xlsx", **flags):
    if made is not None:
        made.save(name)
    file, table = read_table(Path(name), Dialect(**flags)), {}
    for column in file.names:
        values = cells.values(file, column)
        days = cells.dates(column, values)
        table[column] = [None if pd.isna(v) else v for v in (values if days is None else days)]
    return table


def save_with_value(made, address, attributes, value):
    """As a spreadsheet program saves a formula."""
    made.save("raw.xlsx")
    with zipfile.ZipFile("raw.xlsx") as old, zipfile.ZipFile("t.xlsx", "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith("sheet1.xml"):
                start = f'<c r="{address}"'
                before, _, rest = data.decode().partition(start)
                formula, after = rest[1 : rest.index("</f>")], rest[rest.index("</c>") :]
                data = f"{before}{start} {attributes}>{formula}</f><v>{value}</v>{after}"
            new.writestr(name, data)


SAME = {
    "clean": book(),
    "title": book([["Homes"], ["in francs"], [], *TABLE]),
    "merged title": book([["Homes"], *TABLE], "A1:E1"),
    "empty rows": book([[], HEADER, [], *ROWS[:2], [" "], *ROWS[2:]]),
    "empty columns": book([["Homes"], *([None, *row[:2], None, *row[2:]] for row in TABLE)]),
    "numbers as text": book(B2="81.5", E3=" 1358500 "),
    "booleans and dates as text": book(C2="TRUE", D2="1970-01-03"),
    "not available": book(B3="#N/A"),
}


@pytest.mark.parametrize("made", SAME.values(), ids=SAME)
def test_a_sheet_as_people_save_it_reads_like_the_clean_table(made):
    assert read(made) == RIGHT


REFUSED = {
    "error cell": (book([["Homes"], [], *TABLE], B5="#DIV/0!"), "'#DIV/0!' on row 5 of t.xlsx"),
    "comma": (book(B2="81,5"), "'81,5' on row 2.*Write them as numbers"),
    "formula": (book(E3="=B2*2"), r"'=B2\*2' in cell E3 .* without its value.*recalculate"),
    "merged names": (book(merge="B1:C1"), "B1:C1 .* merged. Unmerge"),
    "merged values": (book(merge="A2:A3"), "A2:A3 .* merged. Unmerge"),
    "header of two rows": (book([HEADER, [], *ROWS], "A1:A2", B2="m2"), "A1:A2 .* merged"),
    "named totals": (book([*TABLE, ["Total", 1, None, None, 2]]), "totals.*row 6"),
    "totals by formula": (book(E6="=SUM(E2:E5)"), "Row 6 .* totals: E6"),
    "pasted totals": (book([*TABLE, ["Summe", 1281.875, None, None, 1811104]]), "Row 6 .* totals"),
    "note below": (book(A8="Source: the land registry"), "Row 8 .* a note"),
    "note aside": (book(H3="check this"), "Column H .* no name in row 1, but a value in row 3"),
    "same name twice": (book(B1="city"), "several columns named 'city'"),
    "one column": (book([["a,b"], ["1,2"]]), "only one column"),
    "header alone": (book([HEADER]), "no rows"),
    "empty": (book([]), "is empty"),
}


@pytest.mark.parametrize(("made", "message"), REFUSED.values(), ids=REFUSED)
def test_a_fault_is_named_with_its_place_in_the_sheet(made, message):
    with pytest.raises(leanon.InputError, match=message):
        read(made)


MENDED = {
    "groups": (book([["Home", None, "Sale"], *TABLE], "A1:B1"), "--skip-rows 1", {"skip_rows": 1}),
    "title": (book([["Made by", "Ann"], [], *TABLE]), "--skip-rows 2", {"skip_rows": 2}),
}


@pytest.mark.parametrize(("made", "message", "flags"), MENDED.values(), ids=MENDED)
def test_the_flag_that_a_message_names_mends_the_sheet(made, message, flags):
    with pytest.raises(leanon.InputError, match=message):
        read(made)
    assert read(made, **flags) == RIGHT


def test_the_decimal_mark_holds_for_text_and_leaves_numbers_alone():
    assert read(book(B2="81,5"), decimal=",", thousands=".") == RIGHT


def test_a_formula_counts_as_its_saved_value():
    save_with_value(book(E5="=3+4"), "E5", "", 7)
    assert read(None) == RIGHT
    save_with_value(book(B3='=""'), "B3", 't="str"', "")
    assert read(None) == RIGHT


def test_formulas_that_all_have_zero_were_never_computed():
    save_with_value(book(E5="=3+4"), "E5", "", 0)
    with pytest.raises(leanon.InputError, match=r"E5 .* with 0"):
        read(None)


def test_formats_add_no_cells_but_keep_leading_zeros():
    made = book()
    made.active["XFD1048576"].font = Font(bold=True)
    made.active["E5"].number_format = "00000"
    assert read(made, "t.xlsm") == RIGHT
    assert read_table(Path("t.xlsm"), Dialect()).cells["price"].iloc[-1] == "00007"


def test_one_of_several_sheets_must_be_named():
    made = book()
    made.create_sheet("Empty", 0)
    old = made.create_sheet("Old", 0)
    old.append(["a", "b"])
    old.append([1, 2])
    with pytest.raises(leanon.InputError, match=r"sheets 'Old', 'Sheet'.*--sheet NAME"):
        read(made)
    assert read(made, sheet="sheet") == RIGHT
    old.sheet_state = "hidden"
    assert read(made) == RIGHT
    assert read(made, sheet="Old") == {"a": [1], "b": [2]}
    with pytest.raises(leanon.InputError, match=r"no sheet 'New'.*hidden sheets 'Old'"):
        read(made, sheet="New")


@pytest.mark.parametrize(("name", "message"), [("t.xlsx", "password"), ("t.xls", "as .xlsx")])
def test_a_locked_or_old_workbook_is_told_to_be_saved_again(name, message):
    Path(name).write_bytes(bytes.fromhex("d0cf11e0a1b11ae1").ljust(512, b"\0"))  # how both start
    with pytest.raises(leanon.InputError, match=message):
        read(None, name)


def test_every_table_of_the_command_may_be_a_workbook_or_packed(command, homes):
    for name, part in {"a": homes[:40], "b": homes[40:120], "c": homes[120:]}.items():
        part.to_csv(f"{name}.csv", index=False)
        part.to_csv(f"{name}.zip", index=False)
        part.to_excel(f"{name}.xlsx", sheet_name="Homes", index=False, startrow=2, startcol=1)
    found = []
    for files in ("a.csv b.csv c.csv", "a.xlsx b.zip c.xlsx", "a.zip b.xlsx c.zip"):
        data, train, background = files.split()
        line = [data, "--train", train, "--background", background, "--target", "price"]
        sheet = ["--sheet", "Homes"] if "xlsx" in files else []
        assert command("reasons", *line, *sheet, "--out", "found.csv").code == 0
        found.append(Path("found.csv").read_text("utf-8"))
    assert found[0] == found[1] == found[2]
    assert "no file is .xlsx" in command.error("a.csv", "--target", "price", "--sheet", "Homes")
