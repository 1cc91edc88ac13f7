import copy
import dataclasses
import datetime as dt
import json
import math
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.tree import DecisionTreeRegressor

import leanon
import made_up

# Files that version 1 wrote. They never change: a later format gets a folder of its own.
VERSION_1 = Path(__file__).parent / "version_1"

NAMES = [
    *["größe 年齢", "NaN", "1", "\udc80", 1, 2**70, 2.5, False, None, math.inf, b"\xff"],
    *[("a", 1), ("a", ("b", None)), frozenset({1, "a"}), Decimal("1.10"), Fraction(1, 3), 2j],
    UUID(int=7),
    pd.Timestamp("2020-01-02 03:04:05.123456789"),
    pd.Timestamp("2020-07-01", tz="Europe/Paris"),
    dt.datetime(2021, 1, 2, 3, 4),
    dt.datetime(2021, 7, 1, tzinfo=ZoneInfo("Asia/Tokyo")),
    *[dt.date(2022, 1, 2), dt.time(3, 4), dt.timedelta(days=-1, microseconds=5)],
    *[pd.Timedelta(1500), pd.Period("2020Q2", "Q-MAR"), pd.Period("2020-01-08", "W")],
    pd.Interval(0, 1.5),
    pd.Interval(pd.Timestamp("2020"), pd.Timestamp("2021"), "left"),
    *[math.nan, pd.NA, pd.NaT],
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.json"


@pytest.fixture
def again(path):
    def again(report):
        report.to_json(path)
        json.loads(path.read_text("ascii"), parse_constant=pytest.fail)  # strict JSON has no NaN
        return leanon.read_json(path)

    return again


def assert_same(read, written):
    assert type(read) is type(written)
    if isinstance(written, leanon.Result):
        count = len(written.feature_groups)
        written = dataclasses.replace(
            written,
            _dof=np.broadcast_to(written._dof, count),
            _repeats=written._repeats or ([],) * count,
            _skew=np.broadcast_to(written._skew, count),
            _tail=np.broadcast_to(written._tail, count),
            _buckets=written._buckets or (None,) * count,
        )
    for field in dataclasses.fields(written):
        ours, theirs = getattr(read, field.name), getattr(written, field.name)
        if field.name == "results":
            assert list(ours) == list(theirs)
            for title in theirs:
                assert_same(ours[title], theirs[title])
        elif isinstance(theirs, leanon.Result):
            assert_same(ours, theirs)
        elif isinstance(theirs, leanon.Answer):
            pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame(), check_exact=True)
            assert ours.notes == theirs.notes
        else:
            np.testing.assert_equal(ours, theirs, field.name)
    pd.testing.assert_frame_equal(read.to_frame(), written.to_frame(), check_exact=True)
    assert str(read) == str(written)


def test_real_reports_come_back_whole_with_what_made_them(again):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "town": rng.choice(list("abc"), 200)})
    X, y = pd.get_dummies(X), X["x"] + rng.normal(size=200)
    model = DecisionTreeRegressor(random_state=0).fit(X[:100], y[:100])
    report = leanon.explain(
        model, X[100:], y[100:], train=(X[:100], y[:100]), n_repeats=np.int64(3), random_state=7
    )
    folds = leanon.cross_importance(model, X, y, cv=3)
    alone = leanon.explain(lambda X: X["x"], X, y)
    for each in (report, alone, folds, report.impurity, leanon.compare(b=folds, a=report.train)):
        assert_same(again(each), each)
    read = again(report.importance)
    assert (read.random_state, read.options["n_repeats"], read.scores.shape) == (7, 3, (2, 3))
    assert read.versions["leanon"] == leanon.__version__
    assert read.versions["sklearn"] == sklearn.__version__


def test_nan_and_infinity_come_back(again):
    result = made_up.result(
        {"a": 0.1 + 0.2, "b": 5e-324},
        [np.nan, np.inf],
        baseline=-np.inf,
        _dof=np.array([np.inf, 2.5]),
        _repeats=(np.array([np.nan, -np.inf]), np.empty(0)),
    )
    assert_same(again(result), result)


def assert_all_kinds(names):
    assert [type(name) for name in names] == [type(name) for name in NAMES]
    assert names == NAMES
    zones = [[str(getattr(name, "tzinfo", None)) for name in each] for each in (names, NAMES)]
    assert zones[0] == zones[1]


def test_names_of_every_kind_come_back_as_they_were(again):
    groups = {name: [name] for name in NAMES}
    read = again(made_up.result(dict.fromkeys(NAMES, 1.0), feature_groups=groups))
    assert_all_kinds(list(read.feature_groups))
    assert_all_kinds([columns[0] for columns in read.feature_groups.values()])
    assert_all_kinds(list(read.to_frame().index))
    assert "Columns taken together" not in str(read)


def test_numpy_names_come_back_as_equal_plain_ones(again):
    names = [
        np.int64(3),
        np.float32(0.5),
        np.str_("a"),
        np.True_,
        np.datetime64("2020-01-02", "ns"),
    ]
    read = again(made_up.result(dict.fromkeys(names, 1.0)))
    assert list(read.feature_groups) == [3, 0.5, "a", True, pd.Timestamp("2020-01-02")]


def test_options_come_back_even_where_they_look_like_tags(again):
    options = {"a": {"type": "tuple", "value": [1]}, "b": [(1, 2), {3: -math.inf}], "type": "NaN"}
    assert again(made_up.result({"x": 1.0}, options=options)).options == options


def test_other_objects_become_text_unless_that_would_merge_features(again):
    class Odd:
        def __str__(self):
            return "odd"

    assert list(again(made_up.result({Odd(): 1.0})).feature_groups) == ["odd"]
    with pytest.raises(leanon.InputError, match="their texts are alike"):
        again(made_up.result({Odd(): 1.0, "odd": 2.0}))


def test_version_1_files_can_be_read():
    result = leanon.read_json(VERSION_1 / "result.json")
    assert_all_kinds(list(result.feature_groups))
    assert (result.n_folds, result.baseline, result.options) == (2, -math.inf, {"k": {1: [(2,)]}})
    assert result.versions == {"leanon": "0.1.0"}

    report = leanon.read_json(VERSION_1 / "explanation.json")
    row = report.to_frame().loc["id"]
    assert list(row[:5]) == pytest.approx([-0.05, -0.151577, 0.051577, 0.2, 2 / 3], abs=1e-3)
    assert row["note"] == "helps on training rows only"
    assert report.feature_groups["town"] == ["town_a", "town_b"]
    assert report.notes == ("A note.",)
    assert report.importance.scores.loc["id"].tolist() == [-0.04, -0.06]

    frame = leanon.read_json(VERSION_1 / "comparison.json").to_frame()
    assert frame.to_dict() == {"old": {"a": 2.0, "b": 1.0}, "new": {"a": 3.0, "b": 4.0}}


@pytest.mark.parametrize("kind", ["result", "explanation", "comparison"])
def test_a_file_of_version_1_loses_nothing_when_it_is_written_again(path, kind):
    read = leanon.read_json(VERSION_1 / f"{kind}.json")
    read.to_json(path)
    added = {"description", "unit", "are_shares", "note_details"}
    added |= {"skew", "tail", "buckets", "fingerprint"}
    written = json.loads(
        path.read_bytes(), object_hook=lambda keys: {k: keys[k] for k in keys.keys() - added}
    )
    assert written == json.loads((VERSION_1 / f"{kind}.json").read_bytes()) | {"version": 2}
    assert str(leanon.read_json(path)) == str(read)


def test_unknown_keys_are_ignored(path):
    record = json.loads((VERSION_1 / "explanation.json").read_bytes())
    record["later"] = record["importance"]["features"][0]["later"] = 1
    path.write_text(json.dumps(record))
    assert_same(leanon.read_json(path), leanon.read_json(VERSION_1 / "explanation.json"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": "leanon", "version": 3}', "format version 3, .* Upgrade leanon"),
        (b'{"format": "leanon", "version": 1, "kind": "result"}', "damaged .'features' is missing"),
        (b'{"format": "leanon", "vers', "damaged .it is not JSON"),
        (b"", "damaged"),
        (b"\x89PNG\r\n", "damaged"),
        (b"[" * 100_000, "damaged"),
        (b'{"learner": {}}', "not a leanon report"),
        (b"[]", "not a leanon report"),
    ],
    ids=range(8),
)
def test_a_newer_damaged_or_foreign_file_gets_a_clear_error(path, content, message):
    path.write_bytes(content)
    with pytest.raises(leanon.InputError, match=message):
        leanon.read_json(path)


def test_a_missing_file_gets_a_clear_error(path):
    with pytest.raises(leanon.InputError, match="No such file"):
        leanon.read_json(path)


def places(data, trail=()):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield (*trail, key)
        yield from places(data[key], (*trail, key))


@pytest.mark.parametrize("kind", ["explanation", "comparison"])
def test_damage_anywhere_is_refused_or_leaves_a_report_that_can_be_shown(path, kind):
    record, refused = json.loads((VERSION_1 / f"{kind}.json").read_bytes()), set()
    for *trail, key in places(record):
        for wrong in (None, "x", -1, [[]], {}):
            part = damaged = copy.deepcopy(record)
            for step in trail:
                part = part[step]
            part[key] = wrong
            path.write_text(json.dumps(damaged))
            try:
                report = leanon.read_json(path)
            except leanon.InputError:
                refused.add((key, str(wrong)))
            else:
                assert str(report)
                assert report._repr_html_()
    assert {("importance", "x"), ("importance", "None"), ("dof", "-1"), ("name", "[[]]")} <= refused


def test_a_file_of_version_2_gives_the_intervals_that_it_had():
    folder = VERSION_1.with_name("version_2")
    read = leanon.read_json(folder / "comparison.json")
    frames = read.results["old"].to_frame(p_values=True).reset_index(), read.differences()
    expected = pd.read_csv(folder / "comparison.csv").select_dtypes("number")
    np.testing.assert_allclose(pd.concat(frames)[expected.columns], expected, 1e-9)
