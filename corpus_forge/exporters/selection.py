"""The cases of one export or run: a corpus's selection, reduced to one shard or to a rerun."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from corpus_forge.case import Case, Record, Split
from corpus_forge.store.corpus import Corpus
from corpus_forge.store.selection import CaseSelection
from corpus_forge.util.process_pool import count_cpus, map_in_processes

DEFAULT_TIMEOUT_SECONDS = 300
_BATCH_SIZE = 2**16
_JOB_SIZE = 12 * 2**20
"""The approximate size of the documents in one worker job, in bytes."""
_MIN_PARALLEL_SIZE = 2**25
"""The total size of the documents from which even a few cases are worth using workers."""
_CASE_OVERHEAD = 1000
"""The approximate size of a case without its document, in bytes."""


class _Slice(NamedTuple):
    part_index: int
    record_indexes: range


@dataclass(frozen=True)
class Selection:
    """Selected cases in export order, and how to run them."""

    cases: CaseSelection
    repeats: int
    shard: tuple[int, int] = (1, 1)
    """The shard number from 1, and the shard count. Shards take cases round-robin."""
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    """The time limit of one trial, in seconds."""
    label: str = "trials"
    """A name for the result file, which no other shard or rerun of this run has."""
    agent: Path | None = None
    """The team's adapter file, which replaces the starter."""
    _part_cache: dict[int, list[Record]] = field(default_factory=dict, init=False, repr=False)

    @property
    def corpus(self) -> Corpus:
        """The corpus, with its bindings."""
        return self.cases.corpus

    @property
    def variants(self) -> dict[Split, int]:
        """The selected splits, each with its number of variants for each parent."""
        return self.cases.variant_counts

    @property
    def is_private(self) -> bool:
        """Whether the cases hold private text, as the results of their run then do."""
        return self.cases.is_private or bool(self.corpus.bound_files)

    @property
    def case_count(self) -> int:
        """The number of cases."""
        return sum(len(part.record_indexes) for part in self._parts)

    @property
    def trial_count(self) -> int:
        """The number of trials that the cases need."""
        return sum(
            len(indexes) * (self.cases.parts[part_index].repeats or self.repeats)
            for part_index, indexes in self._parts
        )

    def _iterate_records(self) -> Iterator[tuple[Record, Split]]:
        """Yield each stored record with its split."""
        with map_in_processes(
            Selection._read_slice,
            self,
            self._parts,
            self._count_records(self._parts),
            "Exporting",
            1,
        ) as parts:
            for records, split in parts:
                for record in records:
                    yield record, split

    def read_records(self, split: Split) -> Iterator[Record]:
        """Yield the stored records of one split, without reporting progress."""
        for record_slice in self._parts:
            if self.cases.parts[record_slice.part_index].split == split:
                yield from self._read_slice(record_slice)[0]

    def iterate_cases(self) -> Iterator[Case]:
        """Yield each complete, bound case."""
        build_case = self.corpus.build_case
        return (build_case(record, split) for record, split in self._iterate_records())

    def iterate_batches(self, size: int = _BATCH_SIZE) -> Iterator[list[Case]]:
        """Yield the cases in lists of about `size` characters."""
        return _batch_cases(self.iterate_cases(), size)

    def encode_batches(self, encode: Callable[[list[Case]], bytes]) -> Iterator[bytes]:
        """Yield `encode(batch)` for batches of cases in order, using workers on large exports.

        `encode` must be picklable, and its output must not depend on where a batch ends.
        """
        for chunks in self.map_records(partial(_encode_records, encode, self.corpus)):
            yield from chunks

    def map_records[Result](
        self, function: Callable[[list[Record], Split], Result]
    ) -> Iterator[Result]:
        """Yield `function(records, split)` for consecutive records, using workers on large exports.

        `function` must be picklable and idempotent. Each call gets some megabytes of documents.
        """
        files = self.corpus.manifest.files
        host_sizes = [file.size for path, file in files.items() if path.startswith("hosts/")]
        case_size = max(host_sizes) + _CASE_OVERHEAD
        jobs = []
        for part_index, indexes in self._parts:
            is_regression = self.cases.parts[part_index].split == "regression"
            step = 1 if is_regression else _JOB_SIZE // case_size + 1
            jobs += [
                _Slice(part_index, indexes[start : start + step])
                for start in range(0, len(indexes), step)
            ]
        is_large = self.case_count * sum(host_sizes) >= _MIN_PARALLEL_SIZE * len(host_sizes)
        with map_in_processes(
            partial(_apply_to_slice, function),
            self,
            jobs,
            self._count_records(jobs),
            "Exporting",
            count_cpus() if is_large else None,
        ) as results:
            yield from results

    @cached_property
    def _parts(self) -> list[_Slice]:
        shard_number, shard_count = self.shard
        parts, position = [], 0
        for part_index, part in enumerate(self.cases.parts):
            first_index = (shard_number - 1 - position) % shard_count
            if indexes := range(first_index, part.record_count, shard_count):
                parts.append(_Slice(part_index, indexes))
            position += part.record_count
        return parts

    @staticmethod
    def _count_records(slices: list[_Slice]) -> list[int]:
        return [len(indexes) for _, indexes in slices]

    def _read_slice(self, record_slice: _Slice) -> tuple[list[Record], Split]:
        part_index, indexes = record_slice
        part = self.cases.parts[part_index]
        subset = slice(indexes.start, indexes.stop, indexes.step)
        if part.shard:
            return self.cases.read_part(part, subset), part.split
        # Ids are scattered over many shards, so their part is read only once.
        if part_index not in self._part_cache:
            self._part_cache.clear()
            self._part_cache[part_index] = self.cases.read_part(part)
        return self._part_cache[part_index][subset], part.split


def _apply_to_slice[Result](
    function: Callable[[list[Record], Split], Result], selection: Selection, record_slice: _Slice
) -> Result:
    return function(*selection._read_slice(record_slice))


def _encode_records(
    encode: Callable[[list[Case]], bytes], corpus: Corpus, records: list[Record], split: Split
) -> list[bytes]:
    build_case = corpus.build_case
    cases = (build_case(record, split) for record in records)
    return list(map(encode, _batch_cases(cases, _BATCH_SIZE)))


def _batch_cases(cases: Iterable[Case], size: int) -> Iterator[list[Case]]:
    batch: list[Case] = []
    batch_size = 0
    for case in cases:
        batch.append(case)
        batch_size += len(case.document) + _CASE_OVERHEAD
        if case.attachment:
            batch_size += len(case.attachment.base64)
        if batch_size >= size:
            yield batch
            batch, batch_size = [], 0
    if batch:
        yield batch
