"""Group rows into items, the units of analysis."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from harness.digest import hash_text
from harness.probes.probe import Probe, digest


def labelled(rows: Sequence[Probe]) -> list[Probe]:
    """The rows of one file, with one label for each item, whatever their order."""
    labels = [row.item or hash_text(ascii(row.prompt)) for row in rows]
    origin = digest(rows)
    return [
        _relabelled(row, labels[leader], origin)
        for row, leader in zip(rows, _leaders(rows, labels), strict=True)
    ]


def pooled(rows: Sequence[Probe]) -> Sequence[Probe]:
    """Rows of several files, whose items meet only where they share a prompt or a twin."""
    if len({row.origin for row in rows}) < 2:
        return rows
    labels = [f"{own_label(row)}@{row.origin}" for row in rows]
    return [
        _relabelled(row, labels[leader], rows[leader].origin)
        for row, leader in zip(rows, _leaders(rows, labels), strict=True)
    ]


def own_label(row: Probe) -> str:
    """The label that the row's item had before any pooling."""
    return row.item.removesuffix(f"@{row.origin}")


def _leaders(rows: Sequence[Probe], labels: Sequence[str]) -> list[int]:
    """For each row, the index of a row that has the least label in its item."""
    # Imported here because it takes longer than the rest of the package together.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = np.array(list(_links(rows, labels)), dtype=np.int32).reshape(-1, 2)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(rows), len(rows)))
    groups = connected_components(graph, directed=False)[1].tolist()
    least: dict[int, int] = {}
    for index in sorted(range(len(rows)), key=labels.__getitem__):
        least.setdefault(groups[index], index)
    return [least[group] for group in groups]


def _links(rows: Sequence[Probe], labels: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of rows that share a label or a prompt, or are counterbalanced twins."""
    for keys in (labels, [row.prompt for row in rows]):
        first: dict[Hashable, int] = {}
        for index, key in enumerate(keys):
            if first.setdefault(key, index) != index:
                yield first[key], index
    seen: dict[Hashable, int] = {}
    for index, row in enumerate(rows):
        if (twin := seen.get((row.corrupt, row.prompt, row.foil, row.target))) is not None:
            yield twin, index
        seen[row.prompt, row.corrupt, row.target, row.foil] = index


def _relabelled(row: Probe, item: str, origin: str) -> Probe:
    # dataclasses.replace takes three times as long, which shows on a large file.
    return Probe(row.prompt, row.target, row.foil, row.corrupt, item, row.split, row.where, origin)
