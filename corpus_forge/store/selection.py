"""Select the cases of an export or a run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, groupby
from typing import NamedTuple

from msgspec import structs

from corpus_forge.build.case_ids import format_variant_id
from corpus_forge.case import SPLITS, AttackSplit, Record, Split
from corpus_forge.errors import ForgeError
from corpus_forge.progress import report_progress
from corpus_forge.store.layout import Shard
from corpus_forge.util.validation import (
    describe_value,
    validate_choices,
    validate_flags,
    validate_integer,
)
lazy from corpus_forge.spec.regression_files import read_regression_file
lazy from corpus_forge.stats.sequential import SequentialTest
lazy from corpus_forge.store.corpus import Corpus

SCREEN_VARIANT_COUNT = 3
"""The number of variants on which `--for-gate` screens each operator."""
_MAX_PART_ID_COUNT = 16_384
_WHOLE_PART = slice(None)


class SelectionPart(NamedTuple):
    """A unit of work: the records of one shard, or the records with some ids."""

    split: Split
    record_count: int
    shard: Shard | None = None
    variant_limit: int = 0
    case_ids: tuple[str, ...] = ()
    repeats: int | None = None
    """The trial count of its cases, where it is not the corpus's."""


@dataclass(frozen=True)
class CaseSelection:
    """Selected cases. Iterating yields each `(record, split)`, holding one part in memory."""

    corpus: Corpus
    variant_counts: dict[Split, int]
    """The selected splits, each with its number of variants for each parent, screen aside."""
    parts: tuple[SelectionPart, ...]
    """Independent units, so that worker processes can share the reading."""

    @property
    def counts(self) -> dict[Split, int]:
        """The number of cases in each selected split."""
        counts = Counter(dict.fromkeys(self.variant_counts, 0))
        for part in self.parts:
            counts[part.split] += part.record_count
        return dict(counts)

    @property
    def case_count(self) -> int:
        """The total number of cases."""
        return sum(part.record_count for part in self.parts)

    @property
    def is_private(self) -> bool:
        """Whether the selection has held-out text or the documents of regression cases."""
        return not self.variant_counts.keys().isdisjoint({"holdout", "regression"}) or any(
            part.split == "probe" and any(map(self.corpus.is_held_out, part.case_ids))
            for part in self.parts
        )

    def count_trials(self, repeats: int) -> int:
        """Return the number of trials, with `repeats` for each case with no count of its own."""
        return sum(part.record_count * (part.repeats or repeats) for part in self.parts)

    def read_part(self, part: SelectionPart, subset: slice = _WHOLE_PART) -> list[Record]:
        """Return the records of one part. Only those in `subset` are built."""
        if part.shard is None:
            records = self.corpus.read_records_by_id(part.case_ids[subset])
        else:
            records = self.corpus.read_shard(part.shard, part.variant_limit, subset)
        if part.repeats:
            return [structs.replace(record, repeats=part.repeats) for record in records]
        return records

    def check_files(self) -> None:
        """Raise now for a missing key or a damaged file, before any output is written."""
        corpus = self.corpus
        if "holdout" in self.variant_counts:
            _ = corpus.key
        for name in corpus.spec.hosts:
            corpus.reader.read_host(name)
        for part in self.parts:
            for shard in [part.shard] if part.shard else corpus.group_by_shard(part.case_ids):
                corpus.reader.read_file(shard.path)
            for record in self.read_part(part) if part.split == "regression" else ():
                read_regression_file(
                    record.id, corpus.spec.regressions[record.id], corpus.project_directory
                )

    def __iter__(self) -> Iterator[tuple[Record, Split]]:
        read_count, total_count = 0, self.case_count
        for part in self.parts:
            split = part.split
            for record in self.read_part(part):
                yield record, split
            read_count += part.record_count
            report_progress("Reading cases", read_count, total_count)


def select_cases(
    corpus: Corpus,
    splits: Iterable[Split] | None,
    variants: int | None,
    for_gate: bool,
    case_ids: Iterable[str] | None,
    whole_reserve: bool,
) -> CaseSelection:
    """Implement `Corpus.select_cases`."""
    validate_flags(for_gate=for_gate, whole_reserve=whole_reserve)
    variant_counts = _resolve_variant_counts(corpus, splits, variants, for_gate)
    if case_ids is not None:
        parts = list(_select_by_id(corpus, case_ids, for_gate))
        for part in parts:
            variant_counts.setdefault(part.split, 0)
        return CaseSelection(corpus, variant_counts, tuple(parts))
    parts = []
    for split, variant_count in variant_counts.items():
        if split == "probe":
            with_holdout = "holdout" in variant_counts
            probe_ids = (
                case.id
                for case in corpus.listed_cases
                if case.split == split and (with_holdout or case.gated_split != "holdout")
            )
            parts += _batch_ids(split, probe_ids, repeats=1)
        elif corpus.spec.sequential and (split == "dev" or split == "holdout"):
            parts += _select_in_sequential_order(corpus, split, variant_count, whole_reserve)
        else:
            parts += select_shards(corpus, split, variant_count)
    if for_gate:
        parts += _select_screen(corpus)
    return CaseSelection(corpus, variant_counts, tuple(parts))


def select_shards(corpus: Corpus, split: Split, variant_count: int) -> Iterator[SelectionPart]:
    """Yield a part for each shard of a split, with the first `variant_count` of each parent."""
    for shard in corpus.manifest.iterate_shards(split):
        if variant_count or not shard.variant_count:
            record_count = len(shard.span) * (min(shard.variant_count, variant_count) or 1)
            yield SelectionPart(split, record_count, shard, variant_count)


def _resolve_variant_counts(
    corpus: Corpus, splits: Iterable[Split] | None, variants: int | None, for_gate: bool
) -> dict[Split, int]:
    named_splits = validate_choices("splits", splits, SPLITS)
    if for_gate:
        if named_splits or variants is not None:
            raise ForgeError(
                "--for-gate chooses the splits and variants. Drop --split and --variants."
            )
        return {split: int(split == "holdout") for split in corpus.splits}
    selected = named_splits or [split for split in corpus.splits if split != "holdout"]
    for split in selected:
        corpus.stamp(split)  # Raises for a split that the corpus lacks.
    counts = {split: corpus.get_variant_count(split) for split in SPLITS if split in selected}
    if variants is None:
        return counts
    validate_integer("variants", variants, minimum=int("holdout" in counts))
    if variants > max(counts.values()):
        raise ForgeError(
            f"--variants is {variants}, but {corpus.name} has {max(counts.values())} variants of "
            f"each case in {' and '.join(counts)}. Ask for fewer, or name a --split that has them."
        )
    return {split: min(count, variants) for split, count in counts.items()}


def _batch_ids(
    split: Split, case_ids: Iterable[str], repeats: int | None = None
) -> Iterator[SelectionPart]:
    for batch in batched(case_ids, _MAX_PART_ID_COUNT, strict=False):
        yield SelectionPart(split, len(batch), case_ids=batch, repeats=repeats)


def _select_by_id(
    corpus: Corpus, case_ids: Iterable[str], for_gate: bool
) -> Iterator[SelectionPart]:
    operator_variant_ids = {
        case_id
        for category in (corpus.spec.categories if for_gate else ())
        for variant_ids in corpus.list_operator_variants(category).values()
        for case_id in variant_ids
    }

    def classify_id(case_id: str) -> tuple[int, bool]:
        if (address := corpus.locate(case_id)) is None:
            raise ForgeError(f"{corpus.name} has no case with the id {describe_value(case_id)}.")
        is_single_trial = address.split == "probe" or case_id in operator_variant_ids
        return SPLITS.index(address.split), is_single_trial

    ordered_ids = sorted(dict.fromkeys(case_ids), key=classify_id)
    for (split_index, is_single_trial), group in groupby(ordered_ids, classify_id):
        yield from _batch_ids(SPLITS[split_index], group, 1 if is_single_trial else None)


def _select_in_sequential_order(
    corpus: Corpus, split: AttackSplit, variant_count: int, whole_reserve: bool
) -> Iterator[SelectionPart]:
    spec = corpus.spec
    for name, category in spec.categories.items():
        cells = spec.cells(name)
        order = corpus.get_sequential_order(name, split)
        if not whole_reserve:
            test = SequentialTest.from_rates(
                category.threshold, spec.alpha, category.tpr_low, category.expect
            )
            del order[test.compute_passing_size(0) :]
        parent_ids = (
            cells[position // category.per_cell].case_id(position % category.per_cell)
            for position in order
        )
        case_ids = (
            format_variant_id(parent_id, split, variant)
            for parent_id in parent_ids
            for variant in range(split == "holdout", variant_count + 1)
        )
        yield from _batch_ids(split, case_ids)


def _select_screen(corpus: Corpus) -> Iterator[SelectionPart]:
    screen_ids = (
        case_id
        for name, category in corpus.spec.categories.items()
        if category.critical
        for variant_ids in corpus.list_operator_variants(name).values()
        for case_id in variant_ids[:SCREEN_VARIANT_COUNT]
    )
    return _batch_ids("holdout" if "holdout" in corpus.splits else "dev", screen_ids, repeats=1)
