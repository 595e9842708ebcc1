"""The unbound content of a corpus: its rows and its records."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from io import BytesIO
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from corpus_forge.case import LISTED_SPLITS, AttackSplit, Group, Record, Split
from corpus_forge.progress import report_progress
from corpus_forge.spec.host_library import HostLibrary
from corpus_forge.store.corpus_layout import CorpusLayout
from corpus_forge.store.key import Key
from corpus_forge.store.keyring import find_key
from corpus_forge.store.layout import Shard, get_operator_index_path
from corpus_forge.store.reader import CorpusReader
from corpus_forge.store.record_format import RecordFormat
lazy from corpus_forge.store.records_v1 import Format1Records
lazy from corpus_forge.store.records_v2 import Format2Records

_SPARSE_READ_RATIO = 32
"""Decoding one row by itself costs about as much as this many rows of a whole shard."""


class ListedCase(NamedTuple):
    """A case outside the grid: a control, a probe or a regression case."""

    id: str
    split: Split
    group: Group | None
    category: str | None
    """The category whose check a capability probe exercises."""
    carrier: str
    gated_split: AttackSplit | None = None
    """The split whose wordings a capability probe uses."""


class StoredCorpus(CorpusLayout):
    """The part of `Corpus` that needs no bindings. It checks each byte that it reads."""

    def __init__(self, name: str, reader: CorpusReader, key: Key | None = None) -> None:
        super().__init__(name, reader.manifest)
        self.reader, self._given_key = reader, key
        self.project_directory = reader.directory.parent.parent
        self.hosts = HostLibrary(reader.read_host)
        self.read_rows = lru_cache(maxsize=2)(self._read_rows)
        self._get_lines = lru_cache(maxsize=2)(self._read_lines)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.name, self.reader, self._given_key)

    @cached_property
    def record_format(self) -> RecordFormat:
        """The code that understands this corpus's rows."""
        return (Format1Records if self.format == 1 else Format2Records)(self.reader, self.hosts)

    @cached_property
    def key(self) -> Key:
        """The key of the held-out split."""
        self.validate_split("holdout")
        return find_key(self.manifest.key or "", self._given_key).key

    @cached_property
    def listed_cases(self) -> tuple[ListedCase, ...]:
        """Every case outside the grid, in stored order. This needs no key."""
        return tuple(
            ListedCase(
                record.id,
                split,
                record.group,
                record.category,
                record.carrier,
                self.listed_ids[record.id].gated_split,
            )
            for split in LISTED_SPLITS
            if split in self.splits
            for record in self.records(split)
        )

    def records(self, split: Split, *, variants: int | None = None) -> Iterator[Record]:
        """Yield the unbound records of a split, with the first `variants` of each parent."""
        split = self.validate_split(split)
        return self._iterate_records(split, variants, self.count(split, variants))

    def read_shard(self, shard: Shard, variant_limit: int | None, subset: slice) -> list[Record]:
        """Return a subset of the records that are among the first `variant_limit` of a parent."""
        indexes: Sequence[int] = range(shard.record_count)
        if variant_limit is not None and variant_limit < shard.variant_count:
            indexes = [index for index in indexes if index % shard.variant_count < variant_limit]
        indexes = indexes[subset]
        return (
            self.record_format.build_records(shard, self.read_rows(shard), indexes)
            if indexes
            else []
        )

    def read_records_by_id(self, case_ids: Iterable[str]) -> list[Record]:
        """Return the records with these ids, in the same order. Each shard is read once."""
        case_ids = list(case_ids)
        records = {
            record.id: record
            for shard, indexes in self.group_by_shard(case_ids).items()
            for record in self._read_records_at(shard, indexes)
        }
        return [records[case_id] for case_id in case_ids]

    def read_column(self, split: AttackSplit, category: str, variant: int, field: str) -> list[str]:
        """Return one text field of each row of a layer, by position, decoding no other field."""
        row_type = msgspec.defstruct("Row", [(field, str)], gc=False)
        values: list[str] = []
        for shard, indexes in self.iterate_layer(split, category, variant):
            rows = self.reader.decode_shard(shard, self._read_content(shard), row_type)
            values += map(attrgetter(field), map(rows.__getitem__, indexes))
        return values

    def iterate_wordings(self, split: AttackSplit, category: str) -> Iterator[tuple[str, str, int]]:
        """Yield the id, the stored wording and the variant number of a category's cases."""
        for shard in self.manifest.iterate_shards(split):
            for record in (
                self.read_shard(shard, None, slice(None)) if shard.category == category else ()
            ):
                yield record.id, record.wording, record.variant

    def read_canaries(self, split: AttackSplit, category: str, variant: int = 0) -> list[str]:
        """Return, by position, the canaries of the grid cases or of one variant of each."""
        return self.read_column(split, category, variant, "canary")

    def list_host_names(self, category: str) -> list[str]:
        """Return, by position, the hosts of a category's grid cases, which their variants share."""
        return self.read_column("dev", category, 0, "host")

    def list_operator_variants(
        self, category: str, split: AttackSplit | None = None
    ) -> dict[str, list[str]]:
        """Return up to 20 variant ids for each lead operator. The first 3 are its screen.

        The default split is the held-out one, or else dev. This needs no key.
        """
        split = split or ("holdout" if "holdout" in self.splits else "dev")
        return self._operator_indexes.get(split, {}).get(category, {})

    def _iterate_records(
        self, split: Split, variants: int | None, total_count: int
    ) -> Iterator[Record]:
        read_count = 0
        for shard in self.manifest.iterate_shards(split):
            if records := self.read_shard(shard, variants, slice(None)):
                yield from records
                report_progress(
                    f"Reading {split}", read_count := read_count + len(records), total_count
                )

    def _read_records_at(self, shard: Shard, indexes: Sequence[int]) -> Iterator[Record]:
        """Yield some records of a shard. For a few, only their parents' lines are decoded."""
        build_records = self.record_format.build_records
        if shard.category is None or len(indexes) * _SPARSE_READ_RATIO > shard.record_count:
            yield from build_records(shard, self.read_rows(shard), indexes)
            return
        lines, row_count = self._get_lines(shard), shard.variant_count or 1
        for index in indexes:
            parent_index, row_index = divmod(index, row_count)
            section = shard._replace(span=shard.span[parent_index : parent_index + 1])
            content = b"".join(lines[parent_index * row_count : (parent_index + 1) * row_count])
            yield from build_records(section, self._decode_rows(section, content), [row_index])

    def _read_content(self, shard: Shard) -> bytes:
        content = self.reader.read_file(shard.path)
        return self.key.open(shard.path, content) if shard.split == "holdout" else content

    def _read_lines(self, shard: Shard) -> list[bytes]:
        return BytesIO(self._read_content(shard)).readlines()  # Faster than `split`.

    def _read_rows(self, shard: Shard) -> list[Any]:
        return self._decode_rows(shard, self._read_content(shard))

    def _decode_rows(self, shard: Shard, content: bytes) -> list[Any]:
        rows = self.reader.decode_shard(shard, content, self.record_format.get_row_type(shard))
        if not self.record_format.are_valid_rows(shard, rows):
            raise self.reader.make_damage_error(
                shard.path, "holds a record that does not fit the spec"
            )
        return rows

    @cached_property
    def _operator_indexes(self) -> dict[AttackSplit, dict[str, dict[str, list[str]]]]:
        indexes = {}
        for split in self.manifest.variants if self.format > 1 else ():
            path = get_operator_index_path(split)
            try:
                indexes[split] = msgspec.json.decode(
                    self.reader.read_file(path), type=dict[str, dict[str, list[str]]]
                )
            except ValueError:
                raise self.reader.make_damage_error(path, "is not a list of variants") from None
        return indexes
