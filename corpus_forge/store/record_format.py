"""The interface through which a corpus reads the records of one stored format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from corpus_forge.build.case_ids import ListedId, format_variant_id, iterate_cell_ranges
from corpus_forge.case import AttackSplit, Record, Step
from corpus_forge.spec.host_library import HostLibrary
from corpus_forge.spec.model import Cell
from corpus_forge.store.layout import Shard
from corpus_forge.store.reader import CorpusReader
lazy from corpus_forge.build.bound_phrases import BoundPhrases

type Renderer = Callable[[int, str], str]


class RecordFormat(ABC):
    """Converts stored rows to records, binds them, and renders their documents.

    A row of any format has `id`, `wording`, `host`, `offset` and `canary`.
    """

    def __init__(self, reader: CorpusReader, hosts: HostLibrary) -> None:
        self.reader, self.hosts = reader, hosts
        self.manifest, self.spec = reader.manifest, reader.manifest.spec

    @abstractmethod
    def get_row_type(self, shard: Shard) -> type[Any]:
        """Return the struct of a shard's lines."""

    @abstractmethod
    def get_recipe(self, row: Any) -> tuple[Step, ...]:
        """Return the steps of a row."""

    @abstractmethod
    def build_records(
        self, shard: Shard, rows: Sequence[Any], indexes: Iterable[int]
    ) -> list[Record]:
        """Return the unbound records of the rows at `indexes`."""

    @abstractmethod
    def bind_record(
        self, phrases: BoundPhrases, record: Record, split: AttackSplit, cell: Cell, number: int
    ) -> Record:
        """Return a grid case or a variant under bindings."""

    @abstractmethod
    def get_renderer(self, name: str, injection_point: str) -> Renderer:
        """Return a function from an offset and a text to the document of a host."""

    @abstractmethod
    def get_host_text(self, name: str, injection_point: str) -> str:
        """Return a host with nothing injected."""

    @abstractmethod
    def _are_valid_cell_rows(self, shard: Shard, cell: Cell, rows: Sequence[Any]) -> bool: ...

    @abstractmethod
    def _is_valid_listed_row(self, listed_id: ListedId, row: Any) -> bool: ...

    def are_valid_rows(self, shard: Shard, rows: Sequence[Any]) -> bool:
        """Return whether each row is the one that its position requires.

        Whoever edits a version can recompute its checksums, and exporters use ids as paths.
        """
        if shard.category is None:
            listed_ids = self.manifest.list_ids_by_path(shard.split)[shard.path]
            return all(
                row.id == listed_id.id and self._is_valid_listed_row(listed_id, row)
                for listed_id, row in zip(listed_ids, rows, strict=True)
            )
        has_canary = self.spec.categories[shard.category].judged_by == "canary"
        if set(map(bool, map(attrgetter("canary"), rows))) != {has_canary}:
            return False
        variants = range(1, shard.variant_count + 1) or [0]
        suffixes = [format_variant_id("", shard.split, variant) for variant in variants]
        start = 0
        for cell, numbers in iterate_cell_ranges(self.spec, shard.category, shard.span):
            cell_rows = rows[start : (start := start + len(numbers) * len(suffixes))]
            ids = [each + suffix for each in cell.list_case_ids(numbers) for suffix in suffixes]
            hosts = {row.host for row in cell_rows}
            if not (
                [row.id for row in cell_rows] == ids
                and hosts.issubset(self.spec.carriers[cell.carrier].hosts)
                and self._are_valid_cell_rows(shard, cell, cell_rows)
            ):
                return False
        return True
