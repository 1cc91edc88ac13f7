"""The site. Its pages are plain Markdown, and `for_the_site` adds what only Sphinx needs."""

import inspect
import pkgutil
import re
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.util import logging

import leanon

DOCS = Path(__file__).resolve().parent

project = "leanon"
release = leanon.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
source_suffix = {".md": "markdown"}

myst_heading_anchors = 3
smartquotes_action = "D"  # Dashes alone, so that quoted values can be pasted.

# In a docstring, `Job` links to that class, and `y` is plain code.
default_role = "py:obj"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"leanon {release}"
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # A browser cannot fetch those from a folder.
html_static_path = ["site.css"]
html_css_files = ["site.css"]

LINK = re.compile(r"\[([^\]]+)\]\(([^)]+)\)")


def with_navigation(text):
    """Each paragraph that starts with "Pages:" is a group of the sidebar, under its heading."""
    for heading, links in re.findall(r"^## (.+)\n\nPages: ((?:.+\n)+)", text, re.M):
        entries = "\n".join(f"{title} <{page}>" for title, page in LINK.findall(links))
        text += f"\n```{{toctree}}\n:hidden:\n:caption: {heading}\n\n{entries}\n```\n"
    return text


def with_docstrings(text):
    """Each item of a list that is a public name becomes that name's docstring."""

    def directive(item):
        module, name = item[1].rsplit(".", 1)
        found = pkgutil.resolve_name(item[1])
        kind = "class" if inspect.isclass(found) else "function"
        if kind == "class" and issubclass(found, Exception):
            kind = "exception"
        return f"```{{eval-rst}}\n.. auto{kind}:: {module}.{name}\n```\n"

    return re.sub(r"^- `(leanon\.[\w.]+)`$", directive, text, flags=re.M)


def without_links_to_the_repository(text, page):
    """The site holds only docs/, so a link to another file becomes that file's path."""

    def path(link):
        words, target = link.groups()
        if not target.startswith("../"):
            return link[0]
        if not (DOCS / target).exists():
            logging.getLogger(__name__).warning("No such file: %s", target, location=page)
        shown = target.removeprefix("../")
        is_its_name = shown.endswith(words.replace("\\", ""))
        return f"`{shown}`" if is_its_name else f"{words} (`{shown}`)"

    return LINK.sub(path, text)


def for_the_site(app, page, source):
    text = without_links_to_the_repository(source[0], page)
    source[0] = {"index": with_navigation, "api": with_docstrings}.get(page, str)(text)


def is_generated(app, what, name, member, skip, options):
    """scikit-learn adds `set_fit_request` and the like, and a named tuple its fields' aliases."""
    is_alias = str(getattr(member, "__doc__", "")).startswith("Alias for field")
    return True if is_alias or re.fullmatch(r"set_\w+_request", name) else None


def without_private_fields(app, what, name, member, options, signature, returns):
    """Users never construct a class that has those."""
    return ("", None) if what == "class" and ", _" in (signature or "") else None


def link_exact_names_alone(app, doctree):
    """Or the type "table" would link to any member of that name, such as `Job.table`."""
    for reference in doctree.findall(addnodes.pending_xref):
        reference.attributes.pop("refspecific", None)


def unlink_scores(app, doctree):
    """A name such as "neg_mean_pinball_loss@0.9" is no mail address."""
    for reference in list(doctree.findall(nodes.reference)):
        if reference.get("refuri", "").startswith("mailto:"):
            reference.replace_self(nodes.Text(reference.astext()))


def keep_colons(app, what, name, member, options, lines):
    """Napoleon reads the text before a colon in an attribute's first line as its type."""
    if what in ("attribute", "property") and lines and ":" in lines[0]:
        lines[:0] = ["..", ""]


def setup(app):
    app.connect("autodoc-process-docstring", keep_colons, priority=400)
    app.connect("doctree-read", unlink_scores)
    app.connect("doctree-read", link_exact_names_alone)
    app.connect("source-read", for_the_site)
    app.connect("autodoc-skip-member", is_generated)
    app.connect("autodoc-process-signature", without_private_fields)
