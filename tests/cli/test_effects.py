"""`leanon effects`, `interactions` and `explain --effects`, against brute force."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

import leanon

FEATURES = ["area", "district", "noise"]
SAVED = ("homes.csv", "--model", "model.pkl", "--allow-pickle")
FITTED = ("homes.csv", "--target", "price")
ORDER = ["west", "east", "north"]
CODES = ("--columns", "area,district,noise", "--levels", "district=west,east,north")


def answer(command, *arguments):
    outcome = command(*arguments, "--out", "out.json")
    assert outcome.code == 0, outcome.err
    return leanon.read_json("out.json")


def error(command, *arguments):
    outcome = command(*arguments)
    assert (outcome.code, outcome.out) == (2, "")
    return outcome.err


def coded(rows):
    numbers = rows["district"].map({level: k for k, level in enumerate(ORDER)})
    return rows[FEATURES].assign(district=numbers).to_numpy(float)


def dummies(rows, levels=ORDER):
    hot = {f"district_{level}": rows["district"].eq(level).astype(int) for level in levels}
    return rows[["area", "noise"]].assign(**hot)


def saved(homes, encode):
    """The predictions of model.pkl, in which the area counts twice in the north."""
    y = homes["price"] + 2 * homes["area"] * homes["district"].eq("north")
    model = GradientBoostingRegressor(n_estimators=15, random_state=0).fit(encode(homes), y)
    joblib.dump(model, "model.pkl")
    return lambda rows: model.predict(encode(rows))


def saved_classifier(homes, n_classes):
    y = pd.qcut(homes["price"], n_classes, labels=False)
    model = GradientBoostingClassifier(n_estimators=8, random_state=0).fit(dummies(homes), y)
    joblib.dump(model, "model.pkl")
    return model


def assert_brute_force(curves, predict, rows):
    for name, value, effect in curves.to_frame()[["feature", "value", "effect"]].to_numpy():
        assert effect == pytest.approx(predict(rows.assign(**{name: value})).mean(), rel=1e-6)


ENCODINGS = pytest.mark.parametrize(
    ("encode", "flags"),
    [(coded, CODES), (dummies, ()), (lambda rows: dummies(rows, ["north", "west"]), ())],
    ids=["codes", "dummies", "first dropped"],
)


@ENCODINGS
def test_curves_are_in_the_files_terms(command, homes, encode, flags):
    predict = saved(homes, encode)
    curves = answer(command, "effects", *SAVED, *flags, "--option", "max_points=4")
    assert curves.feature_groups == {name: [name] for name in FEATURES}
    assert curves.summary()["direction"][["area", "district"]].tolist() == ["rises", "levels"]
    shares = dict(zip(curves.values["district"], curves.shares["district"], strict=True))
    assert shares == pytest.approx(homes["district"].value_counts(normalize=True).to_dict())
    assert_brute_force(curves, predict, homes)


@ENCODINGS
def test_chosen_values(command, homes, encode, flags):
    predict = saved(homes, encode)
    chosen = ("--values", "AREA=100,50.5", "--values", "district=North", "--features")
    curves = answer(command, "effects", *SAVED, *flags, *chosen, "Area,district")
    points = {name: each.tolist() for name, each in curves.values.items()}
    assert points == {"area": [50.5, 100], "district": ["north"]}
    assert curves.shares["district"] == pytest.approx([homes["district"].eq("north").mean()])
    assert_brute_force(curves, predict, homes)


@ENCODINGS
def test_a_pair_equals_brute_force(command, homes, encode, flags):
    predict, rows = saved(homes, encode), homes[:30]
    rows.to_csv("homes.csv", index=False)
    found = answer(command, "interactions", *SAVED, *flags, "--pair", "district,AREA")

    def centred(*names):
        own = rows[list(names)].to_dict("records")
        means = np.array([predict(rows.assign(**values)).mean() for values in own])
        return means - means.mean()

    rest = centred("area", "district") - centred("area") - centred("district")
    assert found.to_frame()["strength"].tolist() == pytest.approx([rest.std()], rel=1e-5)
    joint = found.joint(("district", "area"))
    assert sorted(joint.index) == sorted(ORDER)
    for level, area in zip(joint.index, joint.columns[::8], strict=False):
        expected = predict(rows.assign(district=level, area=area)).mean()
        assert joint.loc[level, area] == pytest.approx(expected, rel=1e-6)


def test_a_single_dummy_has_levels(command, homes):
    homes = homes[homes["district"] != "west"]
    homes.to_csv("homes.csv", index=False)
    predict = saved(homes, lambda rows: dummies(rows, ["north"]))
    curves = answer(command, "effects", *SAVED, "--features", "district")
    assert curves.values["district"].tolist() == ["east", "north"]
    assert curves.summary()["direction"].tolist() == ["levels"]
    assert_brute_force(curves, predict, homes)


@pytest.mark.parametrize(
    ("levels", "shown"),
    [(ORDER, [*ORDER, np.nan]), (["north", "west"], ["north", "west", "east or missing"])],
)
def test_rows_without_a_dummy(command, homes, levels, shown):
    saved(homes, lambda rows: dummies(rows, levels))
    homes.loc[:9, "district"] = None
    homes.to_csv("homes.csv", index=False)
    points = answer(command, "effects", *SAVED).values["district"]
    assert list(map(str, points)) == list(map(str, shown))


def test_every_numbered_level_gets_a_point(command):
    shops = pd.DataFrame({"shop": [f"s{k:03}" for k in range(120)] * 2, "sales": np.arange(240)})
    shops.to_csv("homes.csv", index=False)
    model = LinearRegression().fit(pd.DataFrame({"shop": range(120)}), np.arange(120) * 2.0)
    joblib.dump(model, "model.pkl")
    curves = answer(command, "effects", *SAVED, "--levels", "shop")
    assert curves.values["shop"].tolist() == shops["shop"][:120].tolist()
    assert curves.effects["shop"][:, 0] == pytest.approx(np.arange(120) * 2.0, abs=1e-6)


@pytest.mark.parametrize(("labels", "output"), [("low,high", 0), ("low,high", 1), ("a,b,c", 1)])
def test_one_class(command, homes, labels, output):
    model, label = saved_classifier(homes, len(labels.split(","))), labels.split(",")[output]

    def predict(rows):
        return model.predict_proba(dummies(rows))[:, output]

    flags = (*SAVED, "--classes", labels, "--output", label)
    curves = answer(command, "effects", *flags, "--option", "max_points=3")
    assert curves.outputs == (label,)
    assert_brute_force(curves, predict, homes)
    own = predict(homes.assign(district="west"))[curves.row_labels]
    assert curves.ice("district")["west"].to_numpy() == pytest.approx(own, rel=1e-5)
    local = answer(command, "effects", *flags, "--method", "ale", "--features", "area")
    expected = leanon.effects(predict, homes[FEATURES], method="ale", features=["area"])
    assert local.effects["area"] == pytest.approx(expected.effects["area"], abs=1e-6)

    pair = ("--pair", "area,district", "--scale", "response", "--option", "max_rows=160")
    found = answer(command, "interactions", *flags, *pair)
    assert found.to_frame()["output"].tolist() == [label]
    joint = found.joint(("area", "district"))["east"]
    expected = predict(homes.assign(district="east", area=joint.index[3])).mean()
    assert joint.iloc[3] == pytest.approx(expected, rel=1e-5)


@pytest.fixture
def sales(command):
    rng, n = np.random.default_rng(0), 120
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 60, n), "D"),
            "shop": rng.choice(["-1", "b", "c"], n),
            "open": rng.random(n) < 0.5,
            "staff": rng.integers(1, 4, n),
        }
    )
    frame["sold"] = 50.0 * (frame["day"] > "2024-02-01") + 20 * frame["shop"].eq("b")
    frame["sold"] += rng.normal(size=n).round(2)
    frame.loc[:4, "day"] = pd.NaT
    frame.to_csv("sales.csv", index=False)
    return frame


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_fitted_model_shows_the_files_values(command, sales, zone):
    data = "sales.csv"
    if zone:
        sales["day"], data = sales["day"].dt.tz_localize(zone), "sales.parquet"
        sales.to_parquet(data)
    fitted = ("effects", data, "--target", "sold")
    curves = answer(command, *fitted)
    for name, points in curves.values.items():
        assert list(map(str, points)) == list(map(str, sales[name].drop_duplicates().sort_values()))
    assert curves.summary()["direction"][:2].to_dict() == {"day": "rises", "shop": "levels"}
    effect = curves.effects["shop"][:, 0]
    assert effect - effect[0] == pytest.approx([0, 20, 0], abs=3)

    ends = curves.values["day"].iloc[[0, -2]]
    texts = ",".join(ends.dt.strftime("%Y-%m-%d"))
    chosen = answer(command, *fitted, "--values", f"day={texts},missing", "--values", "open=true")
    assert chosen.values["day"][:2].tolist() == ends.tolist()
    assert chosen.values["open"].tolist() == [True]
    assert chosen.effects["day"] == pytest.approx(curves.effects["day"][[0, -2, -1]])


def test_an_error_names_dates(command, sales):
    flags = ("--target", "sold", "--method", "ale", "--values", "day=2020-01-01,2020-02-01")
    said = error(command, "effects", "sales.csv", *flags)
    assert "between 2020-01-01 and 2020-02-01" in said
    assert "--values" in said


def test_a_value_that_the_model_refuses(command, homes):
    joblib.dump(LinearRegression().fit(dummies(homes), homes["price"]), "model.pkl")
    assert "--values" in error(command, "effects", *SAVED, "--values", "area=missing")


def test_levels_that_the_model_takes_as_one(command):
    shops = [f"s{k:03}" for k in range(260)]
    pd.DataFrame({"shop": shops * 2, "sold": np.arange(520)}).to_csv("all.csv", index=False)
    curves = answer(command, "effects", "all.csv", "--train", "all.csv", "--target", "sold")
    assert curves.values["shop"].tolist() == [*shops[:254], "(6 other levels)"]


def test_tables_and_printed_points(command, sales):
    flags = ("--target", "sold", "--values", "shop=-1,b", "--out", "a.csv", "--out", "a.parquet")
    outcome = command("effects", "sales.csv", *flags)
    assert "At the values that you chose" in outcome.out
    for table in (pd.read_csv("a.csv"), pd.read_parquet("a.parquet")):
        assert table["value"][table["feature"] == "shop"].tolist() == ["-1", "b"]


def test_explain_with_effects(command, homes):
    predict = saved(homes, coded)
    report = command.report(*SAVED, *CODES, "--target", "price", "--effects")
    assert report.to_frame()["direction"][["area", "district"]].tolist() == ["rises", "levels"]
    assert report.effects.values["district"].tolist() == ORDER
    expected = [predict(homes.assign(district=level)).mean() for level in ORDER]
    assert report.effects.effects["district"][:, 0] == pytest.approx(expected, rel=1e-6)
    alone = command.report(*SAVED, *CODES, "--target", "price", "--method", "partial_dependence")
    assert alone.values["district"].tolist() == ORDER
    unasked = command.report(*SAVED, *CODES, "--target", "price")
    assert unasked.effects.values["district"].tolist() == ORDER
    assert "direction" not in unasked.to_frame()


def test_notes_name_flags(command, homes):
    homes.assign(size=homes["area"] + homes["noise"]).to_csv("homes.csv", index=False)
    assert "pass --method ale." in " ".join(answer(command, "effects", *FITTED).notes)
    pd.read_csv("homes.csv").to_csv("train.csv", index=False)
    notes = command.report(*FITTED, "--effects", "--train", "train.csv").notes
    assert "pass --method ale to `leanon effects`." in " ".join(notes)


def test_pictures(command, homes):
    saved(homes, coded)
    for arguments in (["effects"], ["interactions", "--pair", "district,area"]):
        outcome = command(*arguments, *SAVED, *CODES, "--out", "a.svg", "--out", "a.html")
        assert outcome.code == 0, outcome.err
        assert all(level in Path("a.svg").read_text() for level in ORDER)


def test_a_heat_map_needs_one_class(command, homes):
    saved_classifier(homes, 3)
    flags = ("--pair", "district,area", "--out", "a.svg", "--out", "a.csv")
    outcome = command("interactions", *SAVED, *flags)
    assert outcome.code == 2
    assert "Pass it as --output" in outcome.err
    assert len(pd.read_csv("a.csv")) == 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("effects", "--values", "aera=1"), "feature in --values"),
        (("effects", "--values", "area=big"), "which holds numbers"),
        (("effects", "--values", "area=inf"), "which holds numbers"),
        (("effects", "--values", "area"), "FEATURE=A,B"),
        (("effects", "--values", "district=0"), "level of 'district' in --values"),
        (("effects", "--values", "area=1", "--features", "noise"), "Add that to --features"),
        (("effects", "--group", "g=area,noise", "--features", "area"), "part of the feature 'g'"),
        (("effects", "--group", "g=area,noise", "--values", "g=1"), "has no axis"),
        (("effects", "--option", "values=1"), "values"),
        (("effects", "--method", "permutation"), "--method of effects"),
        (("effects", "--output", "a"), "Leave out --output"),
        (("effects", "--out", "homes.csv"), "would overwrite the input"),
        (("interactions", "--out", "homes.csv"), "would overwrite the input"),
        (("interactions", "--pair", "area"), "two different features"),
        (("interactions", "--pair", "area,AREA"), "two different features"),
        (("interactions", "--pair", "area,price"), "feature in --pair"),
        (("interactions", "--pair", "area,noise", "--features", "area"), "Leave out --features"),
        (("explain", "--effects", "--method", "ale"), "leanon effects"),
    ],
)
def test_bad_flags(command, homes, arguments, words):
    assert words in error(command, arguments[0], *FITTED, *arguments[1:])
