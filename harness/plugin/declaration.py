"""Hold the names in a paper's declaration against the claims."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from harness.paper import Paper
from harness.reporting.result import Result

ALIKE = 0.85


def misspellings(
    paper: Paper, collected: Sequence[Result], recorded: Iterable[str]
) -> Iterator[str]:
    """A run may collect only some of the claims, so only a name that nearly matches is suspect."""
    numbers = [notes.reproduced_by for notes in paper.claims.values()]
    labels = [result.labels for result in collected]
    declared: dict[str, tuple[list[str | None], set[str]]] = {
        "claim": ([*paper.claims, *numbers], {*recorded, *(result.claim for result in collected)}),
        "parameter": ([paper.columns], {name for own in labels for name in own}),
        "column": (
            [paper.own_column],
            {own[paper.columns] for own in labels if paper.columns in own},
        ),
    }
    for kind, (names, known) in declared.items():
        for name in dict.fromkeys(filter(None, names)):
            if name not in known and (near := get_close_matches(name, sorted(known), 1, ALIKE)):
                yield f"The paper's declaration has the {kind} {name!r}, and a test {near[0]!r}."
