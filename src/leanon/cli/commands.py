"""The command and its list of subcommands."""

from importlib import metadata
from typing import Annotated

import typer

from leanon.cli.compare import compare
from leanon.cli.effects import effects
from leanon.cli.explain import explain
from leanon.cli.flags import with_source
from leanon.cli.help_panels import PanelledCommand, PanelledGroup
from leanon.cli.interactions import interactions
from leanon.cli.reasons import reasons
from leanon.cli.reporting import reporting_errors
from leanon.cli.select import select
from leanon.extension.registry import plugins as list_plugins
from leanon.render.names import printable

# Rich would read a user's "[bold]" as markup.
app = typer.Typer(
    cls=PanelledGroup,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"leanon {metadata.version('leanon')}")
        raise typer.Exit


@app.callback()
def _leanon(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """What does a fitted model lean on?"""


for _title, _commands in {
    "Find what a model leans on": [with_source(explain), with_source(compare)],
    "See how the features act": [
        with_source(effects),
        with_source(interactions),
        with_source(reasons),
    ],
    "Choose columns": [with_source(select, without=["features"])],
}.items():
    for _command in _commands:
        app.command(cls=PanelledCommand, rich_help_panel=_title)(_command)


@app.command(rich_help_panel="Check the installation")
def plugins() -> None:
    """List the installed plugins, and the methods that they provide."""
    with reporting_errors():
        frame = list_plugins()
    shown = frame[["name", "distribution", "version", "status"]].assign(
        provides=frame["provides"].where(frame["error"] == "", frame["error"])
    )
    rows = [list(shown.columns), *shown.map(printable).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
