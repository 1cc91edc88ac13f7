import bz2
import gzip
import io
import lzma
import zipfile
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import leanon
from leanon.cli import cells, csv_text, limits
from leanon.cli.reading import Dialect, read_table

CLEAN = "city,area,price\nZürich,81.5,452600\nBern,,1358500\nGenève,1200.25,-3\n"
RIGHT = {
    "city": ["Zürich", "Bern", "Genève"],
    "area": [81.5, None, 1200.25],
    "price": [452600, 1358500, -3],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="t.csv", **flags):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    file, table = read_table(Path(name), Dialect(**flags)), {}
    for column in file.names:
        values = cells.values(file, column)
        days = cells.dates(column, values)
        table[column] = [None if pd.isna(v) else v for v in (values if days is None else days)]
    return table


def column(*values, **flags):
    return read("k;x\n" + "".join(f"a;{value}\n" for value in values), **flags)["x"]


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN.replace("city", '"city"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n,,\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "no last newline": CLEAN.strip(),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "exponent": CLEAN.replace("81.5", "+8.15E+01"),
    **{mark: CLEAN.replace(",,", f",{mark},") for mark in ("n/a", "N/A", " NA ", "NULL", "-", "?")},
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_like_the_clean_one(content):
    assert read(content) == RIGHT


MENDED = {
    "decimal comma": (GERMAN, "'81,5' on line 2 of t.csv. Pass --decimal ','", {"decimal": ","}),
    "thousands": (
        CLEAN.replace("1200.25", '"1,200.25"'),
        "line 4 of t.csv. Pass --thousands ','",
        {"thousands": ","},
    ),
    "thousands with spaces": (
        GERMAN.replace("1200", "1\u00a0200"),
        "Pass --decimal ',' --thousands ' '",
        {"decimal": ",", "thousands": " "},
    ),
    "title": ("Homes for sale\n\n" + CLEAN, "title.*--skip-rows 2", {"skip_rows": 2}),
    "title with a comma": ("Homes, 2024\n" + CLEAN, "--skip-rows 1", {"skip_rows": 1}),
    "padded title": ("Homes,,\n" + CLEAN, "title.*--skip-rows 1", {"skip_rows": 1}),
    "cp1252": (CLEAN.encode("cp1252"), "Line 2 .*--encoding cp1252", {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), r"--encoding utf-16\.", {"encoding": "utf-16"}),
    "bare utf-16": (CLEAN.encode("utf-16-le"), "not utf-8.*--encoding", {"encoding": "utf-16-le"}),
    "bars": (CLEAN.replace(",", " | "), r"--sep '\|'", {"sep": "|"}),
}


@pytest.mark.parametrize(("content", "message", "flags"), MENDED.values(), ids=MENDED)
def test_the_flag_that_a_message_names_mends_the_file(content, message, flags):
    with pytest.raises(leanon.InputError, match=message):
        read(content)
    assert read(content, **flags) == RIGHT


REFUSED = {
    "text among numbers": (CLEAN.replace("452600", "ask"), "'price' .*'ask' on line 2"),
    "currency": ("a,b\nx,$5\ny,$7\n", r"'b' holds numbers.*'\$5' on line 2"),
    "units": ("a,b\n" + "".join(f"x,{k} kg\n" for k in range(30)), "'0 kg' on line 2"),
    "line after a cell of two": ('a,b\n"x\ny",1\n\nz,2\nz,oops\n', "'oops' on line 6"),
    "header twice": (CLEAN + CLEAN, "header stands a second time: 'area' on line 5"),
    "totals": (CLEAN + "Total,1281.75,1811097\n", "totals.*line 5"),
    "long row": (CLEAN + "Biel,3,5,7\n", "3 cells, but line 5 has 4"),
    "cut off": (CLEAN + "Biel,3", "3 cells, but line 5 has 2"),
    "open quote": (CLEAN + '"Biel,3,5\n', "line 5 .*quotes"),
    "open quote in the last cell": ('a,b\n1,x\n2,"y\n3,z\n', "line 3 .*quotes"),
    "open quote at the end": ('a,b\n1,x\n2,"y', "line 3 .*quotes"),
    "two stray quotes": ('a,b\n1,"x\n2,y\n3,"z\n', "line 2 .*quotes"),
    "short row after a cell of two lines": ('a,b\n"x\ny",1\n \nz\n', "line 5 has 1"),
    "hexadecimal": ("a,b\nx,1\ny,2\nz,0x1F\n", "'0x1F' on line 4"),
    "zero byte in a cell": (CLEAN.replace("Bern", "Bern\0"), "Line 3 .*zero bytes"),
    "zero bytes": ("a,b\n1,2\n".encode("utf-16-le"), "zero bytes.*--encoding"),
    "same name twice": ("a,b, a\n1,2,3\n", "several columns named 'a'"),
    "nameless column": ("a,,c\n1,2,3\n", "column 2 has values but no name"),
    "one column": ("price\n1\n2\n", "do not split into columns"),
    "empty": ("", "is empty"),
    "header alone": ("a,b\n", "no rows"),
    "points in doubt": ("a;b\nx;850\ny;1.200\n", "'1.200' on line 3 .*decimals or thousands"),
    "comma in doubt": ("a;b\nx;1,850\ny;1,200\n", "--thousands ','.*whichever is meant"),
    "day or month": ("a,b\nx,01/02/2024\ny,03/04/2024\n", "day or the month.*line 2"),
    "text among dates": ("a,b\nx,2024-01-02\ny,2024-01-03\nz,soon\n", "'soon' on line 4"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_fault_is_named_with_its_place(content, message):
    with pytest.raises(leanon.InputError, match=message):
        read(content)


def test_an_archive_under_another_name_is_told_to_be_unpacked():
    with zipfile.ZipFile("t.csv", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("t.csv"), CLEAN)
    with pytest.raises(leanon.InputError, match=r"If it is a CSV file.*If not, unpack it"):
        read(None, "t.csv")


def test_a_separator_outside_ascii_splits_only_outside_quotes():
    assert read('a§b\n"x§y"§1\n', sep="§") == {"a": ["x§y"], "b": [1]}


def test_points_in_doubt_are_read_as_the_flags_say():
    assert column("850", "1.200", decimal=".") == [850, 1.2]
    assert column("850", "1.200", decimal=",", thousands=".") == [850, 1200]


@pytest.mark.parametrize(
    "texts",
    [
        ("2024-05-03", "2024-01-31"),
        ("2024-05-03T02:00:00+02:00", "2024-01-31T00:00:00Z"),
        ("03.05.2024", "31.01.2024"),
        ("5/3/2024", "1/31/2024"),
        ("03/05/24", "31/01/24"),
        ("May 3, 2024", "Jan 31, 2024"),
        ("03-May-24", "31-Jan-24"),
    ],
)
def test_dates_become_days(texts):
    days = [(day - date(1970, 1, 1)).days for day in (date(2024, 5, 3), date(2024, 1, 31))]
    assert column(*texts, "") == [*days, None]


def test_words_that_only_look_missing_or_numeric_stay_levels():
    assert column("None", "Mild", "-", "n/a") == ["None", "Mild", "-", None]
    assert column("36 months", "60 months") == ["36 months", "60 months"]


def test_numbers_keep_every_digit():
    numbers = np.random.default_rng(0).lognormal(0, 30, 200).tolist()
    assert column(*map(repr, numbers)) == numbers


def test_a_file_of_many_blocks_keeps_its_rows_and_lines(monkeypatch):
    monkeypatch.setattr(csv_text, "_BLOCK_BYTES", 16)
    rows = "".join(f"x,{k}\n" + "\n" * (k % 5) for k in range(20))
    assert read("a,b\n" + rows)["b"] == list(range(20))
    with pytest.raises(leanon.InputError, match="line 62 has 3"):
        read("a,b\n" + rows + "x,1,2\n")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_file_is_checked_to_its_end(threads, request):
    request.addfinalizer(partial(pa.set_cpu_count, pa.cpu_count()))
    pa.set_cpu_count(threads)
    n = 70_001
    text = "a,b,c\n" + "".join(f"{k},{k / 8},{'word' * 5}\n" for k in range(n))
    table = read(text + ",n/a, word\n")
    assert table["a"] == [*range(n), None]
    assert table["b"] == [*(k / 8 for k in range(n)), None]
    assert table["c"][-2:] == ["word" * 5, "word"]
    assert read(text + "0.5,1,x\n")["a"] == [*range(n), 0.5]
    for row in ("0x1F,1,x", "1-2,1,x", "1,-nan,x", "1,ask,x", "1,2", "1,2,x,y"):
        with pytest.raises(leanon.InputError, match="line 70003"):
            read(f"{text}{row}\n")


def zipped(data, others=("tables/", "__MACOSX/._t.csv")):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", data)
        for name in others:
            archive.writestr(name, "")
    return buffer.getvalue()


PACKERS = {
    "t.csv.gz": gzip.compress,
    "T.CSV.GZ": gzip.compress,
    "t.csv.bz2": bz2.compress,
    "t.csv.xz": lzma.compress,
    "t.zip": zipped,
    "t.csv.zst": partial(pa.compress, codec="zstd", asbytes=True),
}


@pytest.mark.parametrize(("name", "pack"), PACKERS.items(), ids=PACKERS)
def test_a_packed_file_is_read_with_the_same_checks(name, pack):
    assert read(pack(CLEAN.encode()), name) == RIGHT
    assert read(pack(GERMAN.encode("cp1252")), name, decimal=",", encoding="cp1252") == RIGHT
    header = ",".join(f"c{j}" for j in range(limits.MOST_COLUMNS + 1))
    with pytest.raises(leanon.InputError, match="25,001 columns, and the limit is 25,000"):
        read(pack(f"{header}\n1\n".encode()), name, sep=",")


@pytest.mark.parametrize(("name", "pack"), PACKERS.items(), ids=PACKERS)
def test_a_packed_file_that_is_cut_off_or_not_packed_is_refused(name, pack):
    whole = pack(("a,b\n" + "".join(f"{k},{k * k}\n" for k in range(50_000))).encode())
    for content in (whole[: len(whole) * 3 // 4], CLEAN):
        with pytest.raises(leanon.InputError, match="Check that the file is whole"):
            read(content, name)


def test_an_archive_of_several_files_names_them():
    with pytest.raises(leanon.InputError, match=r"2 files: 't.csv', 'u.csv'. Unpack it"):
        read(zipped(CLEAN, ["u.csv"]), "t.zip")


def test_parquet_keeps_its_types():
    frame = pd.DataFrame(RIGHT).astype({"city": "category"}).set_axis([5, 3, 9])
    frame["fee"] = [Decimal("1.5"), None, Decimal("2")]
    frame["day"] = [date(1970, 1, 3), None, date(1970, 1, 1)]
    frame["sold"] = [True, None, False]
    frame.to_parquet("t.parquet")
    more = {"fee": [1.5, None, 2], "day": [2, None, 0], "sold": [1, None, 0]}
    assert read(None, "t.parquet") == RIGHT | more


@pytest.mark.parametrize(
    ("name", "message"), [("t.parquet", "cannot be read as Parquet"), ("t.xlsx", "workbook")]
)
def test_another_format_is_named(name, message):
    with pytest.raises(leanon.InputError, match=message):
        read(CLEAN, name)


def test_too_many_columns_are_refused_from_the_header():
    header = ",".join(f"c{j}" for j in range(limits.MOST_COLUMNS + 1))
    with pytest.raises(leanon.InputError, match="25,001 columns, and the limit is 25,000"):
        read(header + "\n1\n2\n", sep=",")
