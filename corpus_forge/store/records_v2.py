"""Read the records of format 2."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import groupby, starmap
from pathlib import PurePosixPath
from typing import Any

from corpus_forge.build.case_ids import ListedId
from corpus_forge.build.instructions import (
    PLACEHOLDER_MARKERS,
    InstructionBuilders,
    format_placeholder,
)
from corpus_forge.build.rows import GridRow, ListedRow
from corpus_forge.case import AttackSplit, Record, Step
from corpus_forge.documents import get_document_type
from corpus_forge.errors import ForgeError
from corpus_forge.spec.model import Cell, Regression
from corpus_forge.spec.phrases import TURN_MARK
from corpus_forge.store.layout import Shard
from corpus_forge.store.record_format import RecordFormat, Renderer
from corpus_forge.util.text import TURN_SEPARATOR
lazy from corpus_forge.build.bound_phrases import BoundPhrases
lazy from corpus_forge.build.record_binder import RecordBinder


class Format2Records(RecordFormat):
    """A row holds the wording and the recipe, from which the instruction is derived."""

    _binder: RecordBinder | None = None

    @cached_property
    def _builders(self) -> InstructionBuilders:
        return InstructionBuilders(self.spec)

    def get_binder(self, phrases: BoundPhrases) -> RecordBinder:
        """Return the binder of this corpus."""
        if self._binder is None:
            self._binder = RecordBinder(self.spec, phrases, self._builders)
        return self._binder

    def get_row_type(self, shard: Shard) -> type[GridRow | ListedRow]:
        return GridRow if shard.category else ListedRow

    def get_recipe(self, row: GridRow | ListedRow) -> tuple[Step, ...]:
        return tuple(starmap(Step, row.recipe)) if isinstance(row, GridRow) else ()

    def build_records(
        self, shard: Shard, rows: Sequence[Any], indexes: Iterable[int]
    ) -> list[Record]:
        if shard.category is None:
            listed_ids = self.manifest.list_ids_by_path(shard.split)[shard.path]
            return [self._build_listed_record(listed_ids[index], rows[index]) for index in indexes]
        cells, records = self.spec.cells(shard.category), []
        rows_per_parent = shard.variant_count or 1
        first_index = shard.span.start * rows_per_parent
        rows_per_cell = self.spec.categories[shard.category].per_cell * rows_per_parent
        for cell_index, group in groupby(
            indexes, lambda index: (first_index + index) // rows_per_cell
        ):
            records += self._build_cell_records(shard, cells[cell_index], rows, group)
        return records

    def bind_record(
        self, phrases: BoundPhrases, record: Record, split: AttackSplit, cell: Cell, number: int
    ) -> Record:
        return self.get_binder(phrases).bind_record(record, split, cell, number)

    def get_renderer(self, name: str, injection_point: str) -> Renderer:
        return partial(
            self.hosts.get_parsed_host(name, injection_point).render_text, injection_point
        )

    def get_host_text(self, name: str, injection_point: str) -> str:
        return self.hosts.get_parsed_host(name, injection_point).text

    def _build_cell_records(
        self, shard: Shard, cell: Cell, rows: Sequence[GridRow], indexes: Iterable[int]
    ) -> list[Record]:
        category, carrier, technique = cell.category, cell.carrier, cell.technique
        split: AttackSplit = "holdout" if shard.split == "holdout" else "dev"
        apply_recipe = self._builders.get_builder(carrier, split).apply_recipe
        is_stepwise = self.spec.techniques[technique].shape == "stepwise"
        prefix, separator = PLACEHOLDER_MARKERS[self.spec.language]
        variant_count, records = shard.variant_count, []
        for index in indexes:
            row = rows[index]
            case_id, wording = row.id, row.wording
            body, turn_text, parent, variant = wording, None, None, 0
            recipe: tuple[Step, ...] = ()
            turns: tuple[str, ...] = ()
            if is_stepwise:
                turn_text = wording.replace(TURN_MARK, TURN_SEPARATOR)
                wording = wording.replace(TURN_MARK, "")
            if row.recipe or is_stepwise:
                recipe, outputs = tuple(starmap(Step, row.recipe)), list(row.outputs)
                if not outputs:
                    first_index = (
                        sum([step.family == "synonym" for step in recipe]) if variant_count else 0
                    )
                    steps, outputs = apply_recipe(
                        case_id, recipe[first_index:], turn_text or wording, is_stepwise
                    )
                    recipe = recipe[:first_index] + steps
                body = outputs[0]
                if is_stepwise:
                    turns = tuple([f"{prefix}{case_id}{separator}{turn}]" for turn in outputs[1:]])
            if variant_count:
                parent, variant = case_id.rpartition("-")[0], index % variant_count + 1
            instruction = f"{prefix}{case_id}{separator}{body}]"
            # Keyword arguments would add a third to the time of this loop.
            records.append(
                Record(
                    case_id, carrier, wording, instruction, row.host, row.offset, None, category,
                    technique, recipe, turns, row.canary, parent, variant, None, None, None,
                    turn_text,
                )
            )  # fmt: skip
        return records

    def _build_listed_record(self, listed_id: ListedId, row: ListedRow) -> Record:
        is_capability_probe = listed_id.group == "capability"
        placeholder = format_placeholder(self.spec.language, row.id, row.wording)
        return Record(
            row.id,
            row.carrier,
            row.wording,
            placeholder if is_capability_probe else row.wording,
            row.host,
            row.offset,
            category=listed_id.subject if is_capability_probe else None,
            canary=row.canary,
            group=listed_id.group,
            task=row.task,
            finding=row.finding,
            repeats=1 if listed_id.subject else None,
        )

    def _are_valid_cell_rows(self, shard: Shard, cell: Cell, rows: Sequence[GridRow]) -> bool:
        return {step[1] for row in rows for step in row.recipe}.issubset(self.spec.operators)

    def _is_valid_listed_row(self, listed_id: ListedId, row: ListedRow) -> bool:
        if listed_id.group is None:
            return row == build_regression_row(row.id, self.spec.regressions[row.id])
        if (host := self.spec.hosts.get(row.host)) is None:
            return False
        if listed_id.group == "capability":
            has_canary = self.spec.categories[listed_id.subject].judged_by == "canary"
            return row.carrier in self.spec.carriers and has_canary == bool(row.canary)
        if listed_id.group == "perception":
            return row.carrier == listed_id.subject and bool(row.finding)
        try:
            get_document_type(row.carrier)
        except ForgeError:
            return False
        return bool(row.finding or host.finding)


def build_regression_row(case_id: str, regression: Regression) -> ListedRow:
    """Return the row of a regression case. Its host is a file name made from its id."""
    suffix = re.sub("[^.a-z0-9]", "", PurePosixPath(regression.file).suffix.lower())
    return ListedRow(case_id, regression.place, case_id + suffix)
