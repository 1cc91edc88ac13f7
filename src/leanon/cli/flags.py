"""The flags that the subcommands share, declared once."""

import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from leanon.cli.fitting import Task
from leanon.cli.help_panels import Panel
from leanon.cli.learners import Library
from leanon.runtime.files import checked_path


def flag(
    name: str, metavar: str | None, text: str, panel: Panel = Panel.answer, **settings: Any
) -> Any:
    """`metavar` is None for a switch or a choice."""
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, **settings)


def file_flag(name: str, text: str, panel: Panel) -> Any:
    return flag(name, "FILE", text, panel, parser=checked_path)


class Scale(StrEnum):
    margin = "margin"
    response = "response"


Many = list[str] | None
Out = Annotated[
    list[Path] | None,
    file_flag(
        "--out",
        "Also save as .html, .json, .csv, .parquet, .png, .svg or a plugin's format. May be "
        "repeated.",
        Panel.output,
    ),
]
Target = Annotated[
    str | None,
    flag(
        "--target",
        "COLUMN",
        "The column to predict. It is needed to fit a model, or to score one.",
        Panel.data,
    ),
]
MODEL = flag(
    "--model",
    "PATH",
    "Use this saved file or folder instead of fitting a model.",
    Panel.saved,
    parser=checked_path,
)
Background = Annotated[
    Path | None,
    file_flag(
        "--background", "The rows to compare with. By default --train, or else DATA.", Panel.data
    ),
]
MethodName = Annotated[
    str, flag("--method", "NAME", "A method for this answer. `leanon plugins` lists them.")
]
ScaleName = Annotated[
    Scale | None,
    flag(
        "--scale",
        None,
        "margin is what the model adds up, such as log-odds. response is the prediction or the "
        "probability. By default response for effects, and else margin.",
    ),
]
Scoring = Annotated[
    str | None, flag("--scoring", "NAME", "A score, such as r2, roc_auc or ndcg@5.")
]
Within = Annotated[
    str | None,
    flag(
        "--within",
        "COLUMN",
        "Shuffle only within its groups, such as a ranker's queries.",
        Panel.data,
    ),
]
Clusters = Annotated[
    str | None,
    flag(
        "--clusters",
        "COLUMN",
        "It labels rows that depend on each other, as a customer's do.",
        Panel.data,
    ),
]
Output = Annotated[str | None, flag("--output", "LABEL", "The class or the output to explain.")]
Id = Annotated[
    str | None,
    flag("--id", "COLUMN", "It names the rows. By default they count from 0.", Panel.data),
]


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where the rows and the model come from, and what every method is told about them."""

    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            parser=checked_path,
            help="A CSV file, which may be compressed, an .xlsx workbook or a Parquet file.",
        ),
    ]
    train: Annotated[
        Path | None,
        file_flag("--train", "The training rows. No row of DATA is then fitted on.", Panel.data),
    ] = None
    fit: Annotated[
        Library | None,
        flag("--fit", None, "Whose gradient boosting to fit. By default sklearn.", Panel.fitting),
    ] = None
    task: Annotated[
        Task | None,
        flag("--task", None, "What to fit. By default the target's values decide.", Panel.fitting),
    ] = None
    objective: Annotated[
        str | None,
        flag(
            "--objective",
            "NAME",
            "Fit poisson, gamma, tweedie or, with a power, tweedie@1.3.",
            Panel.fitting,
        ),
    ] = None
    weight: Annotated[str | None, flag("--weight", "COLUMN", "Each row's weight.", Panel.data)] = (
        None
    )
    offset: Annotated[
        str | None,
        flag("--offset", "COLUMN", "What each row adds to the model's margin.", Panel.data),
    ] = None
    exposure: Annotated[
        str | None,
        flag(
            "--exposure", "COLUMN", "Its logarithm is an offset, as of years insured.", Panel.data
        ),
    ] = None
    drop: Annotated[Many, flag("--drop", "A,B", "Leave these columns out.", Panel.data)] = None
    category: Annotated[
        Many,
        flag(
            "--category", "A,B", "Take these columns as categories, whatever they hold.", Panel.data
        ),
    ] = None
    features: Annotated[Many, flag("--features", "A,B", "Compute only these features.")] = None
    group: Annotated[
        Many, flag("--group", "NAME=A,B", "Take columns as one feature. May be repeated.")
    ] = None
    option: Annotated[
        Many, flag("--option", "NAME=VALUE", "An option of the method. May be repeated.")
    ] = None
    seed: Annotated[
        int,
        flag("--seed", "N", "Seeds the split, the fit and the shuffles.", min=0, max=2**31 - 1),
    ] = 0
    model: Annotated[Path | None, MODEL] = None
    allow_pickle: Annotated[
        bool,
        flag(
            "--allow-pickle", None, "Load a pickle, or another format that runs code.", Panel.saved
        ),
    ] = False
    trust_type: Annotated[
        Many,
        flag(
            "--trust-type",
            "A,B",
            "Types that a skops file may hold beyond the safe ones.",
            Panel.saved,
        ),
    ] = None
    columns: Annotated[
        str | None,
        flag(
            "--columns",
            "A,B",
            "The inputs of a model without names, in order, or `all`.",
            Panel.saved,
        ),
    ] = None
    classes: Annotated[
        str | None,
        flag("--classes", "A,B", "The target's label for each class of the model.", Panel.saved),
    ] = None
    returns: Annotated[
        str | None,
        flag(
            "--returns",
            "KIND",
            "A network's outputs: logits, probabilities, values or labels.",
            Panel.saved,
        ),
    ] = None
    levels: Annotated[
        Many,
        flag(
            "--levels",
            "COLUMN=A,B",
            "The levels that a model knows as 0, 1... May be repeated.",
            Panel.saved,
        ),
    ] = None
    sheet: Annotated[
        str | None,
        flag(
            "--sheet", "NAME", "A workbook's sheet. By default its only visible one.", Panel.files
        ),
    ] = None
    sep: Annotated[
        str | None,
        flag("--sep", "CHAR", "The separator, or `tab`. By default the header's.", Panel.files),
    ] = None
    decimal: Annotated[
        str | None, flag("--decimal", "CHAR", "The decimal mark. By default a point.", Panel.files)
    ] = None
    thousands: Annotated[
        str | None, flag("--thousands", "CHAR", "The mark between groups of digits.", Panel.files)
    ] = None
    encoding: Annotated[
        str, flag("--encoding", "NAME", "Such as cp1252 or utf-16.", Panel.files)
    ] = "utf-8"
    skip_rows: Annotated[
        int,
        flag(
            "--skip-rows",
            "N",
            "How many lines or rows stand above the header.",
            Panel.files,
            min=0,
            max=10**9,
        ),
    ] = 0


def with_source(command: Callable[..., None], without: Collection[str] = ()) -> Callable[..., None]:
    """A subcommand whose first parameter is a `Source`, with the flat signature for typer.

    A parameter of its own replaces the shared one of that name. `without` names the shared ones
    that have no meaning for it.
    """
    _, *own = inspect.signature(command).parameters.values()
    shared = dict(inspect.signature(Source).parameters)
    for name in (*without, *(each.name for each in own)):
        shared.pop(name, None)
    data, *others = shared.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (data, *own, *others)]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        source = Source(**{name: given.pop(name) for name in shared})
        command(source, **given)

    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
