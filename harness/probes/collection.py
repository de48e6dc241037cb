"""An immutable set of probes, with its items and splits."""

# pandas is optional, so its name must stay unevaluated when a signature is inspected.
from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.arguments import as_list_of, check_count, explaining_arguments
from harness.errors import InputError, printable
from harness.grouping import groups_of, has_templates, templates_of
from harness.probes.check import ProbeWarning, check_probes, doubts_about
from harness.probes.columns import cells_of
from harness.probes.items import items_of_rows, labelled, pooled
from harness.probes.mapping import ColumnMapping
from harness.probes.probe import SELECTION, TEST, Probe, Source
from harness.probes.rows import named_cells, text_probes, token_probes
from harness.probes.subsets import sampled, split_of

if TYPE_CHECKING:
    import pandas


@explaining_arguments
@dataclass(frozen=True, init=False, repr=False)
class Probes:
    """Probes in file order. Two sets are equal when their rows are.

    Args:
        rows: The rows of other probes. To make new ones, use `from_rows` or `load_probes`.
        sources: Where they came from.
        cut_from: The sets that they are part of, which together make `whole`.
    """

    rows: tuple[Probe, ...]
    sources: tuple[Source, ...] = field(compare=False)
    cut_from: tuple[Probes, ...] = field(compare=False)

    def __init__(
        self,
        rows: Iterable[Probe],
        sources: Iterable[Source] = (),
        cut_from: Iterable[Probes] = (),
    ) -> None:
        rows = tuple(as_list_of(Probe, "rows of other probes", rows=rows))
        if not all(row.origin for row in rows):
            rows = tuple(labelled(rows))
        object.__setattr__(self, "rows", rows)
        object.__setattr__(self, "sources", tuple(dict.fromkeys(sources)))
        object.__setattr__(self, "cut_from", tuple(dict.fromkeys(cut_from)))

    @classmethod
    def checked(cls, rows: Iterable[Probe], name: str) -> Probes:
        """New probes whose source has their fingerprint, and the probe check's remarks."""
        rows = cls(rows).rows
        if not rows:
            return cls(rows)
        for doubt in doubts_about(rows):
            warnings.warn(printable(doubt), ProbeWarning, stacklevel=4)
        return cls(rows, [Source(name, rows[0].origin, tuple(check_probes(rows)))])

    @classmethod
    @explaining_arguments
    def from_rows(
        cls,
        rows: Iterable[Mapping[str, object]] | pandas.DataFrame,
        *,
        columns: Mapping[str, str] | None = None,
        keep_ties: bool = False,
    ) -> Probes:
        """Probes that are read by the same rules as the rows of a file.

        Args:
            rows: Mappings with the keys prompt, target and foil, or a pandas DataFrame.
            columns: The rows' keys for our names, such as `{"prompt": "clean_prefix"}`.
            keep_ties: Whether to keep a row whose target is also its foil.
        """
        table: Any = rows
        if hasattr(table, "notna"):
            table = table.astype(object).where(table.notna(), None).to_dict("records")
        table = as_list_of(object, "a list of dicts, or a DataFrame", rows=table)
        numbered = ((f"row {number}", row) for number, row in enumerate(table, start=1))
        records = named_cells(numbered, ColumnMapping(columns))
        return cls.checked(text_probes(records, keep_ties=keep_ties), "from_rows")

    @classmethod
    @explaining_arguments
    def from_tokens(
        cls,
        prompts: Iterable[Sequence[int]],
        targets: Iterable[int | Sequence[int]],
        foils: Iterable[int | Sequence[int]],
        *,
        corrupts: Iterable[Sequence[int] | None] | None = None,
        items: Iterable[object] | None = None,
        templates: Iterable[object] | None = None,
        positions: Mapping[str, Iterable[int]] | None = None,
    ) -> Probes:
        """Probes from token ids, which reach the model untouched: no BOS is added, ties stay.

        Args:
            prompts: The token ids of each prompt.
            targets: For each prompt, one id or a sequence of them.
            foils: The same for the wrong answers.
            corrupts: The token ids of each corrupt prompt.
            items: Each row's item label. `probes.items` brings their templates too.
            templates: Each row's template label.
            positions: For each name of a position, its index in each prompt.
        """
        if templates is None and has_templates(items):
            templates = templates_of(np.asanyarray(items))
        columns: dict[str, Iterable[Any] | None] = {
            "prompt": prompts,
            "target": targets,
            "foil": foils,
            "corrupt": corrupts,
            "item": items,
            "template": templates,
            **{f"at_{name}": indices for name, indices in (positions or {}).items()},
        }
        given = {name: list(column) for name, column in columns.items() if column is not None}
        return cls.checked(token_probes(given), "from_tokens")

    @classmethod
    @explaining_arguments
    def pool(cls, parts: Iterable[Probes]) -> Probes:
        """The rows of all parts, in order. Equal labels in different files stay different items.

        Args:
            parts: The sets of probes to pool.
        """
        parts = as_list_of(Probes, "a list of Probes", parts=parts)
        rows = pooled([row for part in parts for row in part])
        is_cut = any(part.cut_from for part in parts)
        wholes = [whole for part in parts for whole in part.cut_from or [part]] if is_cut else []
        return cls(rows, (source for part in parts for source in part.sources), wholes)

    @cached_property
    def whole(self) -> Probes:
        """The set that these probes were cut from: by default, the reference of an ablation."""
        if len(self.cut_from) > 1:
            return Probes.pool(self.cut_from)
        return self.cut_from[0] if self.cut_from else self

    @cached_property
    def items(self) -> NDArray[np.str_]:
        """The item label of each row. They carry the templates to every estimate."""
        labels = items_of_rows(self.rows)
        labels.flags.writeable = False
        return labels

    @explaining_arguments
    def column(self, name: str) -> NDArray[np.object_]:
        """Each row's cell in a column of its file, as text; "" where the row has none.

        Args:
            name: The column's heading, in any case.
        """
        return np.fromiter(cells_of(self.rows, name), dtype=object, count=len(self))

    @property
    def has_split(self) -> bool:
        """Whether every row names its own split."""
        return bool(self.rows) and all(row.split for row in self)

    @cached_property
    def selection(self) -> Probes:
        """The rows on which heads may be chosen and parameters fitted."""
        return self[[split_of(row) == SELECTION for row in self]]

    @cached_property
    def test(self) -> Probes:
        """The rows that are held out from selection."""
        return self[[split_of(row) == TEST for row in self]]

    @explaining_arguments
    def sample(self, n_items: int, seed: int = 0, min_templates: int = 1) -> Probes:
        """All rows of up to `n_items` items, in whole templates. A larger one holds a smaller.

        Where there are under ten templates, or `min_templates` whole ones would not fit, it takes
        items from all of them instead.

        Args:
            n_items: The most items to take.
            seed: Chooses them.
            min_templates: The fewest templates that a sample should hold.
        """
        if n_items < 0:
            raise InputError(f"A sample cannot hold {n_items} items.")
        check_count(n_items=n_items, min_templates=min_templates)
        return self[sampled(self.rows, groups_of(self.items), n_items, seed, min_templates)]

    @explaining_arguments
    def swapped(self) -> Probes:
        """Each prompt exchanged with its corrupt prompt. Target and foil stay as they are."""
        usable = (whole[[row.corrupt is not None for row in whole]] for whole in self.cut_from)
        wholes = (Probes(map(_swapped, whole), whole.sources) for whole in usable)
        return Probes(map(_swapped, self), self.sources, wholes)

    def __getitem__(self, index: ArrayLike | slice) -> Probes:
        key: Any = index if isinstance(index, slice) else np.atleast_1d(index)
        positions = np.arange(len(self))[key] if np.size(key) else []
        rows = (self.rows[position] for position in positions)
        return Probes(rows, self.sources, self.cut_from or [self])

    def __add__(self, other: Probes) -> Probes:
        return Probes.pool([self, other]) if isinstance(other, Probes) else NotImplemented

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Probe]:
        return iter(self.rows)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached hash must not travel: each process hashes strings differently.
        return Probes, (self.rows, self.sources, self.cut_from)

    def __repr__(self) -> str:
        names = "".join(f", {source.name}" for source in self.sources)
        return f"<Probes: {len(self)} rows, {len({row.item for row in self})} items{names}>"

    @cached_property
    def _hash(self) -> int:
        return hash(self.rows)


def _swapped(row: Probe) -> Probe:
    if row.corrupt is None:
        raise row.refusal("a corrupt prompt is needed here, and this row has none")
    # Named positions stay at the indices that they have in the prompt that they were written for.
    placed_in = row.placed_in or row.prompt
    moved = placed_in if row.places and placed_in != row.corrupt else None
    return replace(row, prompt=row.corrupt, corrupt=row.prompt, placed_in=moved)
