"""Item labels that know which items share a wording."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# These take longer to import than the rest of the package together.
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from harness.arguments import explaining_arguments, wrong_kind
from harness.arrays import as_labels
from harness.errors import InputError

# Fewer templates than this are too few to generalise from, and items stay the unit.
MIN_TEMPLATES = 10


class Items(np.ndarray):
    """A NumPy array of item labels, one for each row, that also knows each item's template.

    Indexing, `np.unique` and `np.concatenate` keep the templates. `np.asarray` forgets them.

    Args:
        labels: Each row's item label.
        templates: Each row's template. An item with none, "", is a template of its own. Templates
            that have an item in common count as one.
    """

    _template_of: Mapping[str, str]

    @explaining_arguments
    def __new__(cls, labels: ArrayLike, templates: Iterable[object]) -> Items:
        as_labels("labels", labels)
        if isinstance(templates, str | Mapping):
            raise wrong_kind("templates", "one template for each row", templates)
        made = np.array(labels, dtype=np.str_).view(cls)
        names = ["" if template is None else str(template) for template in templates]
        if made.shape != (len(names),):
            raise InputError(f"{len(names)} templates do not fit labels of shape {made.shape}.")
        made._template_of = _one_template_each(made.tolist(), names)
        return made

    @classmethod
    @explaining_arguments
    def apart(cls, parts: Iterable[ArrayLike]) -> NDArray[np.str_]:
        """Several arrays of labels end to end, with equal labels in two of them kept different.

        Args:
            parts: The arrays of labels, such as `[first.items, second.items]`.
        """
        arrays = [as_labels(f"parts[{n}]", part) for n, part in enumerate(parts)]
        labels = [f"{n} {label}" for n, array in enumerate(arrays) for label in array.tolist()]
        if not any(map(has_templates, arrays)):
            return np.array(labels, dtype=np.str_)
        return cls(labels, (f"{n} {t}" for n, array in enumerate(arrays) for t in groups_of(array)))

    def __array_finalize__(self, source: object) -> None:
        self._template_of = getattr(source, "_template_of", {})

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # What is computed from labels, such as a mask, is no label.
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(function, types, args, kwargs)
        if not (isinstance(result, np.ndarray) and result.dtype.kind in "UO"):
            return result.view(np.ndarray) if isinstance(result, Items) else result
        sources = [source._template_of for source in _among([*args, *kwargs.values()])]
        made = result.view(Items)
        made._template_of = sources[0] if len(sources) == 1 else _united(sources)
        return made

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _restored, (np.asarray(self), self._template_of)


def has_templates(items: object) -> bool:
    return isinstance(items, Items) and not items._template_of.keys().isdisjoint(items.tolist())


def templates_of(items: ArrayLike) -> list[str]:
    """Each row's template, or "" where it has none."""
    known = items._template_of if isinstance(items, Items) else {}
    return [known.get(label, "") for label in np.asarray(items).tolist()]


def groups_of(items: ArrayLike) -> list[str]:
    """For each row, a name for its template, or for its item where it has none."""
    pairs = zip(templates_of(items), np.asarray(items).tolist(), strict=True)
    return [f"template {template}" if template else f"item {label}" for template, label in pairs]


def least_linked(labels: Sequence[str], links: Iterable[tuple[int, int]]) -> list[int]:
    """For each position, one that has the least label among all that links lead to."""
    pairs = np.array(list(links), dtype=np.int32).reshape(-1, 2)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(labels), len(labels)))
    groups = connected_components(graph, directed=False)[1].tolist()
    least: dict[int, int] = {}
    for index in sorted(range(len(labels)), key=labels.__getitem__):
        least.setdefault(groups[index], index)
    return [least[group] for group in groups]


def repeats(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """Links from each key's first position to its later ones."""
    first: dict[Hashable, int] = {}
    for index, key in enumerate(keys):
        if first.setdefault(key, index) != index:
            yield first[key], index


def _one_template_each(labels: Sequence[str], templates: Sequence[str]) -> dict[str, str]:
    pairs = list(dict.fromkeys(pair for pair in zip(labels, templates, strict=True) if pair[1]))
    template_of = dict(pairs)
    if len(template_of) == len(pairs):
        return template_of
    items, names = zip(*pairs, strict=True)
    leaders = least_linked(names, [*repeats(items), *repeats(names)])
    return {item: names[leader] for item, leader in zip(items, leaders, strict=True)}


def _restored(labels: NDArray[Any], template_of: Mapping[str, str]) -> Items:
    made = labels.view(Items)
    made._template_of = template_of
    return made


def _united(sources: Sequence[Mapping[str, str]]) -> dict[str, str]:
    labels = [label for source in sources for label in source]
    return _one_template_each(labels, [name for source in sources for name in source.values()])


def _among(arguments: Iterable[object]) -> Iterator[Items]:
    for argument in arguments:
        if isinstance(argument, Items):
            yield argument
        elif isinstance(argument, list | tuple):
            yield from _among(argument)
