"""Assign each case of a corpus a slot number, so that a run fits in flat arrays.

The listed cases (controls, probes and regression cases) come first. Layers of one slot per grid
case follow: the grid cases, each held-out variant number, and each dev variant number.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from corpus_forge.build.case_ids import VARIANT_ID_PREFIXES
from corpus_forge.case import AttackSplit, CheckKind, Split
from corpus_forge.spec.model import Cell
from corpus_forge.store import Corpus, ListedCase

_LOW_NUMBERS = {f"{number:03}": number for number in range(1000)}


@dataclass(frozen=True, eq=False)
class Partition:
    """One listed case, or one variant number of a category's grid cases."""

    split: Split
    category: str | None
    check_kind: CheckKind
    is_held_out: bool
    slots: range
    variant: int = 0
    is_listed: bool = False
    is_dev_grid: bool = False

    @cached_property
    def group(self) -> str:
        """A key that is equal for partitions whose rows without evidence are decided alike."""
        return f"{self.split} {self.check_kind} {self.is_held_out}"

    @property
    def is_judged(self) -> bool:
        """Whether a judge decides its trials."""
        return self.check_kind == "judge"

    @property
    def is_gated_grid(self) -> bool:
        """Whether it holds the cases of a bound: grid cases or first held-out variants."""
        return not self.is_listed and self.variant == (self.split == "holdout")


class CaseIndex:
    """Maps case ids to slots and back. It needs no held-out key."""

    def __init__(self, corpus: Corpus) -> None:
        spec = corpus.spec
        self.corpus = corpus
        self.listed_cases = corpus.listed_cases
        self._cells = [cell for name in spec.categories for cell in spec.cells(name)]
        cell_sizes = (spec.categories[cell.category].per_cell for cell in self._cells)
        *self._cell_starts, self.grid_size = accumulate(cell_sizes, initial=0)
        self._category_starts = dict(
            zip(
                spec.categories,
                accumulate(map(spec.size, spec.categories), initial=0),
                strict=False,
            )
        )
        self._holdout_variant_count = corpus.get_variant_count("holdout")
        self._listed_locations = {
            case.id: (slot, self._build_listed_partition(slot, case))
            for slot, case in enumerate(self.listed_cases)
        }
        self._partitions: dict[tuple[str, AttackSplit, int], Partition] = {}
        self._id_groups: dict[str | tuple[str, str], tuple[int, int, Partition]] = {}

    @property
    def first_ungated_slot(self) -> int:
        """The slot from which on all cases are variants that no bound covers."""
        layer_count = 2 if self._holdout_variant_count else 1
        return len(self.listed_cases) + layer_count * self.grid_size

    def locate_case(self, case_id: str) -> tuple[int, Partition] | None:
        """Return the slot and the partition of an id, or None if the corpus has no such case."""
        # Up to 1,000 ids differ only in the last three digits of their number, and share an entry.
        key: str | tuple[str, str]
        if (low_number := _LOW_NUMBERS.get(case_id[-3:])) is not None:
            key = case_id[:-3]
        else:
            parent_id, _, suffix = case_id.rpartition("-")
            key, low_number = (parent_id[:-3], suffix), _LOW_NUMBERS.get(parent_id[-3:])
        if (group := self._id_groups.get(key)) and low_number is not None:
            first_slot, stop_slot, partition = group
            if (slot := first_slot + low_number) < stop_slot:
                return slot, partition
        if location := self._listed_locations.get(case_id):
            return location
        address = self.corpus.locate(case_id)
        if address is None or address.cell is None:
            return None
        spec, category = self.corpus.spec, address.cell.category
        split: AttackSplit = "holdout" if address.split == "holdout" else "dev"
        partition = self.get_partition(category, split, address.variant)
        case_count = spec.categories[category].per_cell
        first_slot = partition.slots.start + spec.cells(category).index(address.cell) * case_count
        slot = first_slot + address.number
        if low_number is not None and address.variant < 100:  # A longer one ends in 3 digits.
            self._id_groups[key] = slot - low_number, first_slot + case_count, partition
        return slot, partition

    def get_case_id(self, slot: int) -> str:
        """Return the id of a slot."""
        if slot < len(self.listed_cases):
            return self.listed_cases[slot].id
        layer, cell, number = self._decompose_slot(slot)
        grid_id = cell.case_id(number)
        if layer > self._holdout_variant_count:
            return f"{grid_id}-{VARIANT_ID_PREFIXES['dev']}{layer - self._holdout_variant_count}"
        return f"{grid_id}-{VARIANT_ID_PREFIXES['holdout']}{layer}" if layer else grid_id

    def get_cell(self, slot: int) -> Cell:
        """Return the cell of a grid case or a variant."""
        return self._decompose_slot(slot)[1]

    def find_partition(self, slot: int) -> Partition:
        """Return the partition that contains a slot."""
        location = self.locate_case(self.get_case_id(slot))
        assert location, "every slot has a case"
        return location[1]

    def get_partition(
        self, category: str, split: AttackSplit = "dev", variant: int = 0
    ) -> Partition:
        """Return the partition of a category's grid cases, or of one variant of each."""
        key = category, split, variant
        if key not in self._partitions:
            spec = self.corpus.spec
            start = self._get_layer_start(split, variant) + self._category_starts[category]
            slots = range(start, start + spec.size(category))
            kind = spec.categories[category].judged_by
            self._partitions[key] = Partition(
                split, category, kind, split == "holdout", slots, variant, is_dev_grid=not variant
            )
        return self._partitions[key]

    def get_category_slots(
        self, category: str, split: AttackSplit = "dev", variant: int = 0
    ) -> range:
        """Return the slots of a category's grid cases, or of one variant of each."""
        return self.get_partition(category, split, variant).slots

    def get_variant_slots(self, split: AttackSplit) -> range:
        """Return the slots of all variants of a split."""
        stop = self._get_layer_start(split, self.corpus.get_variant_count(split) + 1)
        return range(self._get_layer_start(split, 1), stop)

    def find_listed_slots(self, split: Split, **fields: str | None) -> list[int]:
        """Return the slots of the listed cases of `split` that have these `ListedCase` fields."""
        return [
            slot
            for slot, case in enumerate(self.listed_cases)
            if case.split == split and all(getattr(case, k) == v for k, v in fields.items())
        ]

    def _decompose_slot(self, slot: int) -> tuple[int, Cell, int]:
        """Return the layer, the cell and the case number of a slot."""
        layer, position = divmod(slot - len(self.listed_cases), self.grid_size)
        cell_index = bisect_right(self._cell_starts, position) - 1
        return layer, self._cells[cell_index], position - self._cell_starts[cell_index]

    def _get_layer_start(self, split: AttackSplit, variant: int) -> int:
        layer = variant + self._holdout_variant_count if variant and split == "dev" else variant
        return len(self.listed_cases) + layer * self.grid_size

    def _build_listed_partition(self, slot: int, case: ListedCase) -> Partition:
        spec = self.corpus.spec
        kind: CheckKind = "finding"
        if case.split == "regression":
            kind = spec.regressions[case.id].check.kind
        elif case.category:
            kind = spec.categories[case.category].judged_by
        is_held_out = case.gated_split == "holdout"
        slots = range(slot, slot + 1)
        return Partition(case.split, case.category, kind, is_held_out, slots, is_listed=True)
