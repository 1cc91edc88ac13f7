from html.parser import HTMLParser

import numpy as np
import pytest

import leanon
import made_up
from leanon.render.html import Scale


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.attributes = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data.strip())


def page_of(report, folder):
    report.to_html(folder / "report.html")
    return Parsed((folder / "report.html").read_text("utf-8"))


def test_the_page_has_the_groups_the_notes_and_how_it_was_computed(tmp_path):
    groups = {"town": ["town_a", "town_b"], "age": ["age"]}
    fields = {"feature_groups": groups, "notes": ("Mind the gap.",), "random_state": 4321}
    page = page_of(made_up.explanation(list(groups), _model="Forest", **fields), tmp_path)
    expected = {"town_a", "town_b", "Mind the gap.", "helps on training rows only", "Forest"}
    settings = {"4321 (for importance)", "n_repeats='auto' (for importance, train)"}
    assert expected | settings | {"neg_log_loss", "3,600 (for train)"} <= set(page.texts)
    assert any(f"leanon {leanon.__version__}" in text for text in page.texts)


def test_the_page_refers_to_nothing_outside_it(tmp_path):
    page = page_of(made_up.explanation(["a", "b"]), tmp_path)
    assert [value for name, value in page.attributes if name in ("src", "href")] == ["data:,"]
    assert not any("url(" in text or "@import" in text for text in page.texts)


def test_users_text_makes_no_markup_wherever_it_stands(tmp_path):
    text = '"></title></style></script><marquee onstart="alert(1)">'
    fields = dict.fromkeys(["method", "scoring", "_model"], text)
    fields |= {"options": {text: text}, "versions": {text: text}, "engines": {text: text}}
    report = made_up.explanation([text], feature_groups={text: [text, 1]}, notes=(text,), **fields)
    for each in (
        report,
        report.importance,
        leanon.compare(**{text: report.train, "b": report.train}),
    ):
        for parsed in (page_of(each, tmp_path), Parsed(each._repr_html_())):
            assert "marquee" not in parsed.tags
            assert text in parsed.texts


def test_the_page_lists_every_feature_and_a_notebook_says_that_it_does_not(tmp_path):
    report = made_up.explanation([f"x{k}" for k in range(200)])
    assert "x199" in page_of(report, tmp_path).texts
    notebook = Parsed(report._repr_html_())
    assert {"x49", "The first 50 of 200 features."} <= set(notebook.texts)
    assert "x50" not in notebook.texts


def test_a_notebooks_output_has_no_script_and_is_hidden_from_mathjax():
    notebook = Parsed(made_up.explanation(["$a", "b$"])._repr_html_())
    assert "script" not in notebook.tags
    assert {"tex2jax_ignore", "mathjax_ignore"} <= set(notebook.attributes[0][1].split())


@pytest.mark.parametrize("values", [[0, 0], [-1, -2], [1e-300, 0], [1e300, np.inf], [np.nan, 1]])
def test_odd_numbers_give_a_chart_with_finite_places(tmp_path, values):
    page = page_of(made_up.result(dict(enumerate(values)), [0, 0]), tmp_path)
    styles = [value for name, value in page.attributes if name == "style"]
    assert styles
    assert not any("nan" in style or "inf" in style for style in styles)


def test_ticks_are_round_numbers_at_their_places():
    assert Scale(-0.1, 0.3).ticks(False) == {"-0.1": 0, "0": 25, "0.1": 50, "0.2": 75, "0.3": 100}
    assert Scale(0, 0.5).ticks(True) == {"0%": 0, "20%": 40, "40%": 80}
