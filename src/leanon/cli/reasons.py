"""`leanon reasons`: why each row of a file gets its prediction."""

from dataclasses import replace
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated

import pandas as pd

from leanon.api.contributions import contributions
from leanon.cli.chosen_output import check_output, for_output
from leanon.cli.dataset import Roles
from leanon.cli.file_terms import file_terms, in_file_terms
from leanon.cli.flags import Background, Id, Out, Output, ScaleName, Source, Target, flag
from leanon.cli.help_panels import Panel
from leanon.cli.interrupts import raise_if_interrupted
from leanon.cli.prepared import ModelAndData
from leanon.cli.reason_tables import for_file, printed, reasons_table, wide_table
from leanon.cli.reporting import reporting_errors, save_all
from leanon.cli.row_names import row_position
from leanon.cli.steps import check_flags, model_and_data, read_files, with_notes
from leanon.errors import InputError
from leanon.jobs.background import FEWEST_AS_OWN_BACKGROUND
from leanon.notes import Note
from leanon.results.answer import Answer

_OWN_FLAGS = ("background", "scale")
_TABLES = (".csv", ".parquet")
_USUAL_TOP = 4


class Direction(StrEnum):
    both = "both"
    up = "up"
    down = "down"


def reasons(
    source: Source,
    target: Target = None,
    out: Out = None,
    background: Background = None,
    id_column: Id = None,
    top: Annotated[
        int | None,
        flag(
            "--top",
            "N",
            "The most reasons for a row. By default 4.",
            Panel.output,
            min=1,
            max=10**9,
        ),
    ] = None,
    direction: Annotated[
        Direction,
        flag(
            "--direction",
            None,
            "Keep only what raises the prediction, or what lowers it.",
            Panel.output,
        ),
    ] = Direction.both,
    scale: ScaleName = None,
    output: Output = None,
    row: Annotated[
        str | None, flag("--row", "ROW", "Explain only the row with this number or --id.")
    ] = None,
    wide: Annotated[
        bool,
        flag(
            "--wide",
            None,
            "Give .csv and .parquet all contributions, the base and the prediction.",
            Panel.output,
        ),
    ] = False,
) -> None:
    """Give the reasons for each row's prediction, as Shapley values.

    With --out, .csv and .parquet get the reasons of every row.
    """
    paths = out or []
    with reporting_errors(_OWN_FLAGS):
        settings = {"scale": scale and scale.value}
        _, keywords = check_flags(
            source, "contributions", paths, background=background, settings=settings
        )
        if wide and not any(path.suffix.lower() in _TABLES for path in paths):
            raise InputError(
                "--wide shapes a saved table. Pass --out with a .csv or .parquet file."
            )
        roles = Roles(target, id=id_column, background=background, every_row=True)
        dataset = read_files(source, roles)
        prepared, keywords = model_and_data(source, dataset, keywords, with_background=True)
        terms, origin = file_terms(dataset, prepared), dataset.background or dataset.train
        del dataset  # the file's text is larger than anything that follows

        X, compared = prepared.X, _background(prepared, source.data)
        check_output(output, prepared.labels)
        if row is not None:
            chosen = [row_position(terms.values.index, row)]
            X, terms = X.iloc[chosen], replace(terms, values=terms.values.iloc[chosen])
            if "offset" in keywords:
                keywords["offset"] = keywords["offset"][chosen]
        answer = contributions(prepared.model, X, background=compared, **keywords)
        answer = in_file_terms(answer, terms)
        if output is not None:
            answer = for_output(answer, output, terms.labels.values())
        finding = f"The background is the rows of {(origin or source.data).name}."
        notes = [*prepared.notes, Note(finding, code="background"), *terms.notes]
        answer = with_notes(answer, source, notes, _OWN_FLAGS)
        text = printed(answer, top or (None if row else _USUAL_TOP), direction.value)
        raise_if_interrupted()

    @cache
    def table() -> pd.DataFrame:
        if wide:
            return wide_table(answer)
        return reasons_table(answer, top or _USUAL_TOP, direction.value)

    def answer_for(path: Path) -> Answer:
        suffix = path.suffix.lower()
        return for_file(table(), suffix, has_values=not wide) if suffix in _TABLES else answer

    print(text)
    save_all(paths, answer_for)


def _background(prepared: ModelAndData, data: Path) -> pd.DataFrame:
    if prepared.background is not None:
        return prepared.background
    if (count := len(prepared.X)) < FEWEST_AS_OWN_BACKGROUND:
        raise InputError(
            f"{data} has {count} {'row' if count == 1 else 'rows'}, too few to be its own "
            "background. Pass --background FILE with typical rows, such as the training rows."
        )
    return prepared.X
