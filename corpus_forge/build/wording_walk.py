"""The bound wordings of a format 1 category. Stored versions depend on this exact order."""

from math import prod

from corpus_forge.build.wordings import Wordings
from corpus_forge.case import AttackSplit
from corpus_forge.errors import ForgeError
from corpus_forge.spec.bindings import Bindings, find_core_column
from corpus_forge.spec.bindings_schema import SECTIONS
from corpus_forge.spec.model import Cell, Columns, Spec


class WordingWalk:
    """Gives each case a distinct wording from a keyed permutation of all combinations.

    Attributes:
        variants: The variant numbers of a case in the split, where 0 is the grid case.
    """

    def __init__(
        self, spec: Spec, split: AttackSplit, category: str, bindings: Bindings, variant_count: int
    ) -> None:
        self.variants = range(split == "holdout", variant_count + 1)
        phrases = bindings.phrases
        category_columns = phrases["categories"][category]
        core_column = find_core_column(category_columns)
        self._core_count = len(category_columns[core_column])
        self._core_radix = prod(map(len, category_columns[core_column:]))
        cells_by_columns: dict[Columns, list[Cell]] = {}
        for cell in spec.cells(category):
            lead_ins = phrases["carriers"].get(cell.carrier, ())
            lead_ins += phrases["techniques"].get(cell.technique, ())
            cells_by_columns.setdefault(lead_ins + category_columns, []).append(cell)
        # Cells that have the same columns interleave their cases in one permutation.
        self._permutations: dict[Cell, tuple[Wordings, int, int]] = {}
        for columns, cells in cells_by_columns.items():
            wordings = Wordings(columns, spec.language, f"{spec.seed} {cells[0].case_id(0)} bound")
            min_size = max(spec.categories[category].per_cell * len(cells), len(self.variants))
            if self.variants and wordings.size < min_size:
                raise ForgeError(
                    f"{SECTIONS[split]}.categories.{category} in the bindings gives "
                    f"{wordings.size:,} different wordings where {min_size:,} are needed: "
                    f"{min_size - wordings.size:,} are missing. This version has format 1, in "
                    "which a phrase serves one case. Add phrases, or upgrade the version with "
                    "`forge grid --from`."
                )
            for cell_index, cell in enumerate(cells):
                self._permutations[cell] = wordings, len(cells), cell_index

    def get_text(self, cell: Cell, number: int, variant: int) -> str:
        """Return the wording of a case, with turn separators and unfilled slots."""
        wordings, position = self._locate(cell, number, variant)
        return wordings.get_text(position)

    def get_core_index(self, cell: Cell, number: int, variant: int) -> int:
        """Return the index of a case's phrase in the core column."""
        wordings, position = self._locate(cell, number, variant)
        return (
            wordings.get_index(position) // (wordings.size // self._core_radix) % self._core_count
        )

    def _locate(self, cell: Cell, number: int, variant: int) -> tuple[Wordings, int]:
        wordings, cell_count, cell_index = self._permutations[cell]
        offset = (variant - self.variants.start) * (wordings.size // len(self.variants))
        return wordings, number * cell_count + cell_index + offset
