"""Help that lists subcommands and flags under titles, as plain text."""

from enum import StrEnum
from typing import Any

from typer.core import TyperCommand, TyperGroup


class Panel(StrEnum):
    """The titles of the flags, in the order in which they are shown."""

    data = "Rows and columns"
    answer = "What to compute"
    segments = "Segments"
    output = "What to show and save"
    fitting = "Fitting a model"
    saved = "Using a saved model"
    files = "How the files are written"


class PanelledCommand(TyperCommand):
    """A flag that names no panel stands in `Panel.answer`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", *Panel)}
        for parameter in self.get_params(ctx):
            title = getattr(parameter, "rich_help_panel", None) or Panel.answer
            if parameter.param_type_name == "argument":
                title = "Arguments"
            elif parameter.name == "help":
                title = "Help"
            if record := parameter.get_help_record(ctx):
                panels.setdefault(title, []).append(record)
        _write(panels, formatter)


class PanelledGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            assert isinstance(command, TyperCommand)
            record = name.ljust(width), command.get_short_help_str(limit=200)
            panels.setdefault(str(command.rich_help_panel), []).append(record)
        _write(panels, formatter)


def _write(panels: dict[str, list[tuple[str, str]]], formatter: Any) -> None:
    for title, records in panels.items():
        if records:
            with formatter.section(title):
                formatter.write_dl(records)
