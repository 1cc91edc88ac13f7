"""Plugin authors work from the docs, so those name all that a plugin can use."""

import ast
import inspect
import re
from itertools import pairwise
from pathlib import Path

import pytest

import leanon
from leanon.extension import hooks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs" / f"{name}.md" for name in ("plugins", "adapters", "methods", "answers")]
REFERENCE = "\n## ".join(page.read_text("utf-8") for page in PAGES)
CONTRIB = sorted((ROOT / "plugins" / "contrib").glob("*/src/*"))


def members(kind):
    names = {*dir(kind), *getattr(kind, "__annotations__", ())}
    return {name for name in names if not name.startswith("_")}


def in_the_class_docstring(kind):
    entries = re.findall(r"^(\w+(?:, \w+)*) : ", inspect.getdoc(kind), re.M)
    return {name for entry in entries for name in entry.split(", ")}


def in_docstrings(kind):
    """The members that the API reference describes, for this class or a public base of it."""
    names = set()
    for owner in (base for base in kind.__mro__ if base.__name__ in leanon.__all__):
        names |= in_the_class_docstring(owner)
        body = ast.parse(inspect.getsource(owner)).body[0].body
        for node, following in pairwise([*body, None]):
            if isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
                names.add(node.name)
            elif isinstance(node, ast.AnnAssign) and isinstance(following, ast.Expr):
                names.add(node.target.id)
    return names


@pytest.mark.parametrize(
    "name",
    [
        "Column",
        "Curves",
        "Estimate",
        "Feature",
        "FoldJob",
        "Influences",
        "Job",
        "Loss",
        "Method",
        "ModelAdapter",
        "NetworkAdapter",
        "Registry",
        "Remedy",
        "ScaledModel",
        "Tree",
        "TreeEnsemble",
    ],
)
def test_the_reference_names_every_public_member(name):
    kind = getattr(leanon, name)
    assert members(kind) - in_docstrings(kind) == set()


def test_the_guide_names_every_member_of_a_registry():
    documented = set(re.findall(r"`(?:\w+\.)?(\w+)[`(]", REFERENCE))
    assert members(leanon.Registry) <= documented


def test_the_guides_name_no_member_that_is_gone():
    declarations = REFERENCE.split("\n## Declarations\n")[1].split("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)", declarations, re.M)) <= members(leanon.ModelAdapter)
    assert set(re.findall(r"\bjob\.(\w+)", REFERENCE)) <= members(leanon.Job)


def test_the_reference_lists_the_hooks():
    listed = set(re.findall(r"^\| `(leanon_\w+)\(", REFERENCE, re.M))
    assert listed == {name for name in dir(hooks) if name.startswith("leanon_")}


@pytest.mark.parametrize("package", CONTRIB, ids=lambda package: package.name)
def test_a_contrib_plugin_uses_public_names_alone(package):
    code = "\n".join(path.read_text("utf-8") for path in package.glob("*.py"))
    assert not re.search(r"^\s*(from leanon[. ]|import leanon\.)", code, re.M)
    uses = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Attribute)]
    names = [(ast.unparse(use.value), use.attr) for use in uses]
    assert {name for owner, name in names if owner == "leanon"} <= set(leanon.__all__)
    assert [use for use in names if re.match("_[a-z]", use[1]) and use[0] != "self"] == []
