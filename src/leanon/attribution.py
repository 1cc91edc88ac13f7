"""Which feature each of the trees' columns is credited to."""

from collections.abc import Hashable, Sequence

from leanon.data.features import Feature, unused_name
from leanon.data.lineage import Lineage, named_in
from leanon.errors import listed
from leanon.subject import Subject


class Attribution:
    """A column that mixes features is not split by guess. It becomes a feature of its own."""

    def __init__(
        self, subject: Subject, features: Sequence[Feature], lineage: Lineage | None
    ) -> None:
        self.shared: list[Feature] = []
        self.columns: dict[Hashable, list[int]] = {feature.name: [] for feature in features}
        self._by_name = False
        width = subject.trees.n_columns
        names, used = subject.output_names(width), list(subject.trees._layout.splits)
        if lineage:
            feeders = lineage.feeders(used, names)
        else:
            candidates = subject.candidates(features, width)
            feeders = {column: candidates[column] for column in used}
            for column, among in feeders.items():
                if len(among) > 1 and (named := named_in(names[column], features, among)):
                    feeders[column] = named
                    self._by_name |= len(named) == 1
        for column in used:
            sources = [features[k] for k in sorted(feeders[column])]
            if len(sources) == 1:
                self.columns[sources[0].name].append(column)
                continue
            title = names[column] if isinstance(names[column], str) else f"output {column}"
            name = unused_name(title, "shared", self.columns)
            members = tuple(member for source in sources for member in source.columns)
            positions = tuple(j for source in sources for j in source.positions)
            self.shared.append(Feature(name, members, positions))
            self.columns[name] = [column]

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._by_name:
            notes.append(
                "Some of the encoder's outputs were credited to columns by their names alone, "
                "which mislead if a step mixes or reorders columns. Pass X to trace them."
            )
        if self.shared:
            notes.append(
                f"The encoder's outputs {listed(feature.name for feature in self.shared)} are not "
                "known to come from a single column, so they stand under their own names and "
                "count for none. Permutation importance can tell those columns apart."
            )
        return notes
