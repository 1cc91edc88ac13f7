"""The page and a notebook's output, in real Chromium."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import leanon
import made_up

playwright = pytest.importorskip("playwright.sync_api")

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
PHONE, DESKTOP = 360, 1280
NAMES = [*made_up.AWKWARD, *made_up.long_names(194)]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report or some HTML, and afterwards checks that it only sat there."""
    path, page, events = tmp_path / "report.html", browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def visit(report, width):
        if isinstance(report, str):
            path.write_text(f'<!DOCTYPE html><meta charset="utf-8">{report}', "utf-8")
        else:
            report.to_html(path)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert events == [path.as_uri()]


def extents(page, selector):
    script = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    return page.eval_on_selector_all(selector, script)


def names(page):
    return page.locator(".numbers tbody th").all_text_contents()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def hidden_cells(page):
    """The cells with text that lie partly outside the window, or that their box cuts."""
    script = """cells => cells.filter(cell => {
        const box = cell.getBoundingClientRect();
        const isCut = cell.scrollWidth > cell.clientWidth + 1 || box.right > innerWidth + 1;
        return cell.textContent.trim() && (isCut || !cell.checkVisibility());
    }).map(cell => cell.textContent)"""
    return page.eval_on_selector_all("tbody > tr:not(.more) > *", script)


def violations(page):
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page).response["violations"]
    return {each["id"]: [node["html"] for node in each["nodes"][:3]] for each in found}


def printed(page):
    from pypdf import PdfReader

    return [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]


def open_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


@pytest.fixture(scope="module")
def full_report():
    """With every part, and with awkward text wherever the user's can stand."""
    rng, n, text = np.random.default_rng(0), 1200, made_up.AWKWARD
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=[text[0], text[2], NAMES[7], "day"])
    X.iloc[::7, 1] = np.nan
    X["town"] = pd.Categorical(rng.choice(text, n))
    y = 5e4 * (X.iloc[:, 0] * X.iloc[:, 2] + X.iloc[:, 1].fillna(2) + X["town"].cat.codes)
    y = y.rename(text[0])
    model = HistGradientBoostingRegressor(max_iter=30).fit(X[:600], y[:600])
    parts = {"by": "town", "examples": 2, "sections": ["interactions", "prediction_change"]}
    return leanon.explain(model, X[600:], y[600:], train=(X[:600], y[:600]), unit=text[0], **parts)


def many_results(count):
    values = np.random.default_rng(0).uniform(1e8, 9e9, (count, 60))
    results = [made_up.result(dict(zip(NAMES[6:], row, strict=False)), row / 9) for row in values]
    return leanon.compare(**{f"model {k}": result for k, result in enumerate(results)})


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_report_fits_and_its_bars_are_to_scale(visit, width):
    groups = {name: [name] for name in NAMES} | {NAMES[6]: made_up.long_names(3)}
    report = made_up.explanation(NAMES, feature_groups=groups, notes=(NAMES[7],))
    page, frame = visit(report, width), report.to_frame().head(150)
    assert fits(page)
    assert page.locator(".ranking tbody .feature bdi").all_text_contents() == NAMES
    assert page.locator(".ranking tbody .rank").all_text_contents()[::199] == ["1", "200"]
    assert names(page) == NAMES
    bars, lines = (extents(page, f".length .{part}")[:150] for part in ("bar", "interval"))
    zero, pixels = bars[0]["left"], bars[0]["width"] / frame["importance"].iloc[0]
    assert pixels > 100
    for column, places in {
        "importance": [bar["right"] for bar in bars],
        "ci_low": [line["left"] for line in lines],
        "ci_high": [line["right"] for line in lines],
    }.items():
        assert places == pytest.approx(list(zero + pixels * frame[column]), abs=1)


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_results_chart_is_to_scale(visit, width):
    result = made_up.explanation(NAMES).importance
    page, top = visit(result, width), result.to_frame().head(30)
    assert fits(page)
    assert page.locator(".label bdi").all_text_contents() == NAMES[:30]
    ticks = page.locator(".axis span").all_text_contents()
    middles = [tick["x"] + tick["width"] / 2 for tick in extents(page, ".axis span")]
    zero, pixels = middles[0], (middles[-1] - middles[0]) / float(ticks[-1])
    assert pixels * top["importance"].max() > extents(page, "figure")[0]["width"] / 2
    ends = [bar["right"] for bar in extents(page, ".bar")]
    assert ends == pytest.approx(list(zero + pixels * top["importance"]), abs=1)
    starts = [line["left"] for line in extents(page, ".interval")]
    assert starts == pytest.approx(list(zero + pixels * top["ci_low"]), abs=1)


@pytest.mark.parametrize(("width", "scheme"), [(PHONE, "dark"), (DESKTOP, "light")])
@pytest.mark.parametrize("kind", ["report", "two", "nine"])
def test_pages_are_accessible_and_hide_no_cell(visit, full_report, kind, width, scheme):
    answer = full_report if kind == "report" else many_results({"two": 2, "nine": 9}[kind])
    page = visit(answer, width)
    page.emulate_media(color_scheme=scheme)
    open_all(page)
    assert fits(page)
    assert hidden_cells(page) == []
    assert violations(page) == {}
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")


def test_the_rows_of_the_ranking_do_not_overlap_on_a_phone(visit, full_report):
    page = visit(full_report, PHONE)
    rows, ways = extents(page, ".ranking > tbody"), extents(page, ".ranking tbody .way")
    assert all(way["bottom"] <= row["bottom"] for row, way in zip(rows, ways, strict=True))


def test_a_curve_is_drawn_at_its_values(visit, full_report):
    page, name = visit(full_report, DESKTOP), made_up.AWKWARD[2]
    open_all(page)
    chart = page.locator(".ranking > tbody").nth(list(full_report.to_frame().index).index(name))
    points = np.array(
        [each.split(",") for each in chart.locator("polyline").get_attribute("points").split()],
        float,
    )
    labels, box = chart.locator(".heights span").all(), chart.locator("svg").bounding_box()
    heights = [each.bounding_box()["y"] + each.bounding_box()["height"] / 2 for each in labels]
    numbers = [float(each.text_content().replace(",", "")) for each in labels]
    read = np.polyval(
        np.polyfit(heights, numbers, 1), box["y"] + points[:, 1] / 1000 * box["height"]
    )
    effect = full_report.effects.effects[name][:-1, 0]
    assert read == pytest.approx(effect, abs=0.01 * np.ptp(numbers))


def test_a_feature_opens_by_keyboard_without_javascript(browser, full_report):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content(full_report.to_html())
        curve = page.locator(".details figure").first
        assert not curve.is_visible()
        assert not page.locator("button, input").count()
        for _ in range(1 + page.locator("header a").count()):
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert curve.is_visible()


def test_many_features_have_a_filter_and_a_header_that_stays(visit):
    page = visit(made_up.explanation([f"x{k}" for k in range(300)]), DESKTOP)
    page.mouse.wheel(0, 5000)
    page.wait_for_function("() => scrollY > 4000")
    assert extents(page, ".ranking > thead")[0]["top"] == pytest.approx(0, abs=1)
    page.get_by_label("Filter by name").first.fill("X29")
    shown = page.locator(".ranking > tbody:visible .rank").all_text_contents()
    assert shown == [str(k + 1) for k in (29, *range(290, 300))]
    assert page.locator("output").first.text_content() == "11 of 300 shown"


def test_print_has_every_column_and_the_headers_on_each_sheet(visit):
    report = made_up.explanation([f"x{k}" for k in range(120)])
    sheets = printed(visit(report, DESKTOP))
    ranked = [sheet for sheet in sheets if "Feature" in sheet]
    assert len(ranked) > 2
    assert all(f"x{k}" in "".join(ranked) for k in range(120))
    assert all(title in sheets[-1] for title in ("importance", "train", "impurity", "note"))
    assert "helps on training" in sheets[-1]


@pytest.mark.parametrize("count", [3, 8, 9])
def test_print_has_every_figure_of_a_wide_table(visit, count):
    comparison = many_results(count)
    text = "".join("".join(printed(visit(comparison, DESKTOP))).split())
    assert all(f"{value:,.0f}" in text for value in comparison.to_frame().to_numpy().ravel())


def test_the_table_sorts_by_number_and_by_name_with_blanks_last(visit):
    one = made_up.result({"x10": 1200.0, "x9": 900.0, "a": -5.0, "b": -20.0})
    two = made_up.result({"x10": 1e-9, "a": 3.0, "b": 2e-9})
    page = visit(leanon.compare(one=one, two=two), PHONE)
    for title, expected in [
        ("two", ["a", "b", "x10", "x9"]),
        ("two", ["x10", "b", "a", "x9"]),
        ("one", ["x10", "x9", "a", "b"]),
        ("feature", ["a", "b", "x9", "x10"]),
    ]:
        page.locator("table").last.get_by_role("button", name=title, exact=True).click()
        assert names(page) == expected
    page.keyboard.press("Enter")
    assert names(page) == ["x10", "x9", "b", "a"]
    assert page.locator("th[aria-sort=descending]").all_text_contents() == ["feature"]


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_notebooks_output_has_bars_and_leaves_its_neighbours_alone(visit, width):
    neighbour = "<table><tr><td class='bar soft'>x</td></tr></table>"
    page = visit(neighbour + made_up.explanation(NAMES)._repr_html_(), width)
    assert fits(page)
    assert names(page) == NAMES[:50]
    assert extents(page, ".leanon .bar")[0]["width"] > 40
    style = page.eval_on_selector("td", "cell => ({...getComputedStyle(cell)})")
    assert (style["opacity"], style["paddingLeft"]) == ("1", "1px")
