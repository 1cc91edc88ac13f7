"""The examples in the docs run. A page's blocks share one namespace, in an empty folder.

A `python` block must run. A `pycon` block must also print what it shows. Every picture is saved
by an example on its page or by a script in examples/, and `python tests/test_docs.py` remakes them.
"""

import doctest
import importlib
import pkgutil
import re
import shutil
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import pytest

import leanon

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
MODULES = [found.name for found in pkgutil.walk_packages(leanon.__path__, "leanon.")]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    text = page.read_text("utf-8")
    own = re.findall(r"^```(python|pycon)\n(.*?)^```$", text, re.M | re.S)
    uses_the_tour = "[the tour's model](tour.md#the-model)" in text
    return blocks(DOCS / "tour.md")[:1] + own if uses_the_tour else own


def shown(page):
    targets = re.findall(r"!\[[^\]]*\]\(([^)]+)\)", page.read_text("utf-8"))
    return {Path(target).name for target in targets}


def drawn(script):
    return set(re.findall(r"[\w-]+\.png", script.read_text("utf-8")))


SCRIPTS = [script for script in sorted((ROOT / "examples").glob("*.py")) if drawn(script)]


def own_pictures(page):
    return shown(page).difference(*map(drawn, SCRIPTS))


# tests/networks runs the page that needs torch.
WITH_EXAMPLES = [page for page in PAGES if blocks(page) and page.name != "networks.md"]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_on_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), vars(module))
            continue
        test = doctest.DocTestParser().get_doctest(code, {}, page.name, page.name, 0)
        test.globs = vars(module)
        assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
    assert own_pictures(page) <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_a_script_draws_its_pictures(script, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    if "chromium" in script.read_text("utf-8") and not shutil.which("chromium"):
        pytest.skip("Chromium is not installed.")
    copies = shutil.copytree(script.parent, tmp_path / "examples")
    (tmp_path / "docs").mkdir()
    subprocess.run([sys.executable, copies / script.name], cwd=tmp_path, check=True)
    assert drawn(script) <= {path.name for path in (tmp_path / "docs").iterdir()}


def test_every_picture_is_shown_and_comes_from_an_example():
    pictures = {path.name for path in DOCS.glob("*.png")}
    assert pictures == set().union(*map(shown, PAGES))
    assert pictures == set().union(*map(own_pictures, WITH_EXAMPLES), *map(drawn, SCRIPTS))


def test_the_api_reference_lists_every_public_name():
    listed = re.findall(r"^- `(leanon\.[\w.]+)`$", (DOCS / "api.md").read_text("utf-8"), re.M)
    modules = leanon, leanon.compat, leanon.testing
    public = [f"{module.__name__}.{name}" for module in modules for name in module.__all__]
    assert sorted(listed) == sorted(public)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_examples_in_docstrings_run():
    modules = [importlib.import_module(name) for name in MODULES if "__main__" not in name]
    results = [doctest.testmod(module, optionflags=FLAGS) for module in modules]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def remake_the_pictures():
    for page in filter(own_pictures, WITH_EXAMPLES):
        with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
            test_the_examples_on_a_page_run(page, Path(folder), patch)
            for name in own_pictures(page):
                shutil.copyfile(name, DOCS / name)
    for script in SCRIPTS:
        subprocess.run([sys.executable, script], check=True)


if __name__ == "__main__":
    remake_the_pictures()
