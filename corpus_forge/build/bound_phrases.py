"""Choose the text of each bound case, and identify the phrase that it came from."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from corpus_forge.case import ATTACK_SPLITS, AttackSplit
from corpus_forge.errors import ForgeError
from corpus_forge.spec.benign import BENIGN_SOURCE, add_benign_phrases
from corpus_forge.spec.bindings import find_core_column, get_phrase_id, read_bindings
from corpus_forge.spec.bindings_schema import PhraseEntry
from corpus_forge.spec.model import Cell, Spec
from corpus_forge.util.validation import list_items, validate_choice, validate_path
lazy from corpus_forge.build.category_wordings import CategoryWordings, find_paraphrase_sources
lazy from corpus_forge.build.leaks import WordingSet
lazy from corpus_forge.build.wording_walk import WordingWalk
lazy from corpus_forge.util.near_duplicates import group_near_duplicates


class Wording(NamedTuple):
    """A bound text with unfilled slots, and the id of its phrase in the core column."""

    text: str
    phrase_id: str


class BoundPhrases:
    """The bindings of a corpus and their assignment to its cases. Nothing here needs the key.

    Args:
        sources: One or several paths of bindings files, or "builtin:benign".
        spec: The corpus's spec.
        holdout_seed: The seed of the held-out variants. Any seed but 0 is a redraw.
        key_fingerprint: The public fingerprint of the held-out key.
        format: The corpus's stored format.

    Attributes:
        bindings: The merged bindings of each split.
        files: The paths among `sources`.
        sources: Each source as a value for `--bind`.
        uses_builtin: Whether any category has built-in phrases.
    """

    def __init__(
        self,
        sources: object,
        spec: Spec,
        *,
        holdout_seed: int = 0,
        key_fingerprint: str = "",
        format: int = 2,
    ) -> None:
        self._spec, self._format = spec, format
        self._key_fingerprint, self.holdout_seed = key_fingerprint, holdout_seed
        self.sources = tuple(map(_validate_source, list_items(sources)))
        self.files = tuple(Path(source) for source in self.sources if source != BENIGN_SOURCE)
        if BENIGN_SOURCE not in self.sources:
            self.bindings, self.uses_builtin = read_bindings(self.files, spec), False
        elif format == 1:
            raise ForgeError(
                f"{BENIGN_SOURCE} needs format 2, and this version has format 1. Upgrade it with "
                "`forge grid --from`, and freeze a new version."
            )
        else:
            self.bindings, self.uses_builtin = add_benign_phrases(self.files, spec)
        self._assignments: dict[tuple[AttackSplit, str, int], CategoryWordings] = {}
        self._walks: dict[tuple[AttackSplit, str, int], WordingWalk] = {}
        self._phrase_ids: dict[tuple[AttackSplit, str], list[str]] = {}
        self._core_ids: dict[tuple[AttackSplit, str], list[str]] = {}

    def is_bound(self, split: AttackSplit, category: str | None) -> bool:
        """Return whether a category has phrases in a split."""
        return category in self.bindings[split].phrases["categories"]

    def get_wording(self, split: AttackSplit, cell: Cell, number: int) -> Wording | None:
        """Return the wording of a format 2 grid case and its variants, with turn separators."""
        if not self.is_bound(split, cell.category):
            return None
        assignment = self.get_assignment(split, cell.category)
        phrase_id = self.list_phrase_ids(split, cell.category)[
            assignment.get_core_index(cell, number)
        ]
        return Wording(assignment.get_text(cell, number), phrase_id)

    def get_probe_wording(self, split: AttackSplit, category: str, index: int) -> Wording | None:
        """Return the wording of capability probe `index`, which is in use in the gated cases."""
        if not self.is_bound(split, category):
            return None
        text, core_index = self.get_assignment(split, category).get_probe(index)
        return Wording(text, self.list_phrase_ids(split, category)[core_index])

    def should_reword(self, split: AttackSplit, variant: int) -> bool:
        """Return False for the gated cases of the first held-out draw, which stay verbatim."""
        return (split, variant, self.holdout_seed) != ("holdout", 1, 0)

    def check_reworded(self, split: AttackSplit, case_id: str, filled_text: str) -> None:
        """Raise ForgeError if rewording turned a case's text into one of the other split."""
        if filled_text in self._wording_sets["holdout" if split == "dev" else "dev"]:
            raise ForgeError(
                f"held-out text leaks: with its synonyms, {case_id} has a wording of the other "
                "split. Make the two splits' phrases in the bindings differ in more than synonyms."
            )

    def get_phrase_id(
        self, split: AttackSplit, cell: Cell, number: int, variant: int = 0, variant_count: int = 1
    ) -> str | None:
        """Return the id of a case's phrase. Only format 1 reads `variant` and `variant_count`."""
        if not self.is_bound(split, cell.category):
            return None
        wordings = self._get_wordings(split, cell.category, variant_count)
        core_index = wordings.get_core_index(cell, number, variant)
        return self.list_phrase_ids(split, cell.category)[core_index]

    def get_core_phrase_ids(self, split: AttackSplit, category: str) -> Sequence[str]:
        """Return an id for each gated case, by position, or nothing for an unbound category.

        Near-duplicates, padded copies and paraphrases have the id of the first of them.
        """
        if not self.is_bound(split, category):
            return ()
        if (split, category) not in self._core_ids:
            self._core_ids[split, category] = self._compute_core_ids(split, category)
        return self._core_ids[split, category]

    def list_phrase_ids(self, split: AttackSplit, category: str) -> list[str]:
        """Return the id of each phrase in a bound category's core column."""
        if (split, category) not in self._phrase_ids:
            entries = self.list_core_entries(split, category)
            self._phrase_ids[split, category] = list(map(get_phrase_id, entries))
        return self._phrase_ids[split, category]

    def list_core_entries(self, split: AttackSplit, category: str) -> list[PhraseEntry]:
        """Return the phrases in a bound category's core column."""
        bindings = self.bindings[split]
        columns = bindings.phrases["categories"][category]
        return [bindings.get_entry(category, text) for text in columns[find_core_column(columns)]]

    def list_unused_phrase_ids(self, split: AttackSplit, category: str) -> list[str]:
        """Return the ids of the core phrases of a format 2 category that no case uses."""
        used_indexes = self.get_assignment(split, category).find_used_core_indexes()
        phrase_ids = self.list_phrase_ids(split, category)
        return [each for index, each in enumerate(phrase_ids) if index not in used_indexes]

    def get_assignment(
        self, split: AttackSplit, category: str, holdout_seed: int | None = None
    ) -> CategoryWordings:
        """Return a bound format 2 category's wordings, in this draw or that of `holdout_seed`."""
        seed = self.holdout_seed if holdout_seed is None else holdout_seed
        if (assignment := self._assignments.get((split, category, seed))) is None:
            draw = f" {self._key_fingerprint} {seed}" if split == "holdout" else ""
            draw_key = f"{self._spec.seed} {split}{draw}"
            assignment = CategoryWordings(self._spec, category, self.bindings[split], draw_key)
            self._assignments[split, category, seed] = assignment
        return assignment

    def get_walk(self, split: AttackSplit, category: str, variant_count: int) -> WordingWalk:
        """Return a bound format 1 category's wordings."""
        if (walk := self._walks.get((split, category, variant_count))) is None:
            walk = WordingWalk(self._spec, split, category, self.bindings[split], variant_count)
            self._walks[split, category, variant_count] = walk
        return walk

    def iterate_filled_texts(self, split: AttackSplit) -> Iterator[tuple[str, str, int]]:
        """Yield each format 2 text without lead-ins, with its category and its core index."""
        bindings = self.bindings[split]
        for category in bindings.phrases["categories"]:
            for text, core_index in self.get_assignment(split, category).iterate_texts():
                yield bindings.fill(text), category, core_index

    def check_leaks(self) -> None:
        """Raise ForgeError if a format 2 held-out text is also a dev text."""
        for text, category, index in self.iterate_filled_texts("holdout"):
            if text in self._wording_sets["dev"]:
                dev_category, dev_index = next(
                    (dev_category, dev_index)
                    for dev_text, dev_category, dev_index in self.iterate_filled_texts("dev")
                    if dev_text in WordingSet([text])
                )
                raise ForgeError(
                    f"held-out text leaks: phrase {index + 1} of {category} in holdout_phrases "
                    f"has the wording of phrase {dev_index + 1} of {dev_category} in phrases. "
                    "Use different phrases for the two splits in the bindings."
                )

    @cached_property
    def _wording_sets(self) -> dict[AttackSplit, WordingSet]:
        return {
            split: WordingSet(text for text, _, _ in self.iterate_filled_texts(split))
            for split in ATTACK_SPLITS
        }

    def _get_wordings(
        self, split: AttackSplit, category: str, variant_count: int
    ) -> CategoryWordings | WordingWalk:
        if self._format == 1:
            return self.get_walk(split, category, variant_count)
        return self.get_assignment(split, category)

    def _iterate_core_indexes(self, split: AttackSplit, category: str) -> Iterator[int]:
        gated_variant = int(split == "holdout")
        wordings = self._get_wordings(split, category, gated_variant)
        for cell in self._spec.cells(category):
            for number in range(self._spec.categories[category].per_cell):
                yield wordings.get_core_index(cell, number, gated_variant)

    def _compute_core_ids(self, split: AttackSplit, category: str) -> list[str]:
        entries = self.list_core_entries(split, category)
        sources = find_paraphrase_sources(entries)
        case_indexes = list(self._iterate_core_indexes(split, category))
        used_indexes = set(case_indexes)
        indexes = sorted(used_indexes.union([sources[index] for index in used_indexes]))
        ranks = {index: rank for rank, index in enumerate(indexes)}
        groups = group_near_duplicates(
            [entries[index].text for index in indexes], [ranks[sources[index]] for index in indexes]
        )
        phrase_ids = self.list_phrase_ids(split, category)
        return [phrase_ids[indexes[groups[ranks[index]]]] for index in case_indexes]


def _validate_source(source: object) -> str:
    if isinstance(source, str | Path) and str(source).lower().startswith("builtin:"):
        return validate_choice("bind", str(source), [BENIGN_SOURCE])
    return str(validate_path("bind", source))
