"""`leanon interactions`: which features of a file act together."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd

from leanon.api.interactions import interactions as find_interactions
from leanon.cli.chosen_features import chosen_pairs, feature_names
from leanon.cli.chosen_output import check_output, interactions_for_output
from leanon.cli.curve_terms import interactions_in_file_terms
from leanon.cli.dataset import Roles
from leanon.cli.file_axes import file_axes
from leanon.cli.flags import Many, Out, Output, ScaleName, Source, Target, flag
from leanon.cli.interrupts import raise_if_interrupted
from leanon.cli.reporting import reporting_errors, save_all
from leanon.cli.steps import check_flags, model_and_data, read_files, with_notes
from leanon.errors import InputError, listed
from leanon.render.text import as_text
from leanon.render.view import AnyView, FrameView
from leanon.results.answer import Answer
from leanon.results.interactions import Interactions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OWN_FLAGS = ("scale", "pairs")
_PICTURES = (".png", ".svg", ".html")


def interactions(
    source: Source,
    target: Target = None,
    out: Out = None,
    pair: Annotated[
        Many,
        flag(
            "--pair",
            "A,B",
            "Compute only this pair. May be repeated. A picture is the first one's heat map.",
        ),
    ] = None,
    scale: ScaleName = None,
    output: Output = None,
) -> None:
    """Show which pairs of features act together, and how strongly."""
    with reporting_errors(_OWN_FLAGS):
        settings = {"scale": scale and scale.value}
        _, keywords = check_flags(source, "interactions", out or (), settings=settings)
        if "pairs" in keywords:
            raise InputError("Pass --pair A,B in place of --option pairs.")
        if pair and (source.features or "features" in keywords):
            raise InputError("--pair already chooses the features. Leave out --features.")
        dataset = read_files(source, Roles(target, every_row=True))
        prepared, keywords = model_and_data(source, dataset, keywords)
        axes, names = file_axes(dataset, prepared), feature_names(prepared, keywords)
        del dataset  # the file's text is larger than anything that follows

        # On the margin, an offset changes no interaction.
        if keywords.pop("offset", None) is not None and keywords.get("scale") == "response":
            raise InputError("Interactions take an offset only on the margin. Leave out --scale.")
        check_output(output, prepared.labels)
        pairs = chosen_pairs(pair or (), names)
        found = find_interactions(prepared.model, prepared.X, pairs=pairs or None, **keywords)
        answer = interactions_in_file_terms(found, axes)
        if output is not None:
            answer = interactions_for_output(answer, output, axes.labels.values())
        answer = with_notes(answer, source, prepared.notes, _OWN_FLAGS)
        in_file = dict(zip(found.feature_groups, answer.feature_groups, strict=True))
        raise_if_interrupted()

    def answer_for(path: Path) -> Answer:
        if pairs and path.suffix.lower() in _PICTURES:
            return _heat_map(answer, in_file[pairs[0][0]], in_file[pairs[0][1]])
        return answer

    print(as_text(answer._view(), rest="a file saved with --out"))
    save_all(out or (), answer_for)


@dataclass(frozen=True, kw_only=True)
class _HeatMap(Answer):
    """For `leanon.save`: the same table and page, with one pair's joint effect as the picture."""

    kind = "leanon.heat_map"

    answer: Interactions
    pair: tuple[Hashable, Hashable]

    def to_frame(self) -> pd.DataFrame:
        return self.answer.to_frame()

    def plot(self, ax: "Axes | None" = None, **_: Any) -> "Axes":
        return self.answer.plot(self.pair, ax=ax)

    def _view(self) -> AnyView:
        view = self.answer._view()
        assert isinstance(view, FrameView)
        return replace(view, draw=self.plot)


def _heat_map(answer: Interactions, first: Hashable, second: Hashable) -> Answer:
    if len(answer.outputs) > 1:
        raise InputError(f"A heat map shows one of {listed(answer.outputs)}. Pass it as --output.")
    if {(first, second), (second, first)}.isdisjoint(answer.joint_effects):
        raise InputError(
            f"There is no heat map of {first!r} and {second!r}: a group of unrelated columns has "
            "no axis. Put another --pair first."
        )
    return _HeatMap(answer=answer, pair=(first, second), notes=answer.notes)
