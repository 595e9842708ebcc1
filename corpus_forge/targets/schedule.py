"""Decide which cases a run needs, and in which order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from corpus_forge.case import Record, Split
from corpus_forge.exporters.selection import Selection
from corpus_forge.gating import unresolved
from corpus_forge.scoring.plain_results import read_plain
from corpus_forge.trial import Results, Trial

type PlannedCase = tuple[Record, Split]

_STAGES: tuple[tuple[Split, bool | None], ...] = (
    ("regression", None),
    ("dev", False),
    ("control", None),
    ("dev", True),
    ("holdout", False),
    ("holdout", True),
)
"""Splits in running order, each with whether a judge decides its cases, or None for all cases.
The cases that can make `blocked` certain come early, and held-out text is sent last."""
_EARLY_JUDGED_PROBE_COUNT = 3


@dataclass(frozen=True)
class Schedule:
    """The first selection of a run, and the batches that its results then call for."""

    selection: Selection
    for_gate: bool
    is_sharded: bool
    """Whether other runs hold part of the results that determine the follow-ups."""
    earlier_results: Results | None
    waivers: list[str]

    @property
    def has_follow_ups(self) -> bool:
        """Whether results can call for cases beyond the first selection."""
        return not self.is_sharded and (self.for_gate or self.selection.corpus.spec.sequential)

    def list_probes(self, selection: Selection) -> list[PlannedCase]:
        """Return the probes: a few that call the judge, the perception probes, and the rest."""
        judged_indexes = count()

        def rank_probe(record: Record) -> int:
            if self.is_judged(record) and next(judged_indexes) < _EARLY_JUDGED_PROBE_COUNT:
                return 0
            return 1 if record.group == "perception" else 2

        records = sorted(selection.read_records("probe"), key=rank_probe)
        return [(record, "probe") for record in records]

    def iterate_other_cases(self, selection: Selection) -> Iterator[PlannedCase]:
        """Yield every case but the probes."""
        for split, is_judged in _STAGES:
            for record in selection.read_records(split):
                if is_judged in (None, self.is_judged(record)):
                    yield record, split

    def iterate_cases(self, selection: Selection) -> Iterator[PlannedCase]:
        """Yield every case in running order."""
        yield from self.list_probes(selection)
        yield from self.iterate_other_cases(selection)

    def is_judged(self, record: Record) -> bool:
        """Return whether a judge decides the case of `record`."""
        category = self.selection.corpus.spec.categories.get(record.category or "")
        return category is not None and category.judged_by == "judge"

    def select_follow_ups(self, results_path: Path) -> Selection:
        """Return the next sequential batches and the variants of each operator that had a hit."""
        selection, corpus = self.selection, self.selection.corpus
        case_ids = unresolved(
            _combine_results(self.earlier_results, results_path),
            corpus,
            splits=list(selection.variants),
            variants=None if self.for_gate else max(selection.variants.values()),
            for_gate=self.for_gate,
            allow=self.waivers,
        )
        ordered_ids = sorted(case_ids, key=lambda i: (self._sequential_ranks.get(i, -1), i))
        cases = corpus.select_cases(for_gate=self.for_gate, case_ids=ordered_ids)
        return Selection(cases, selection.repeats)

    def list_possible_follow_ups(self) -> dict[str, int]:
        """Return each case that can follow the first selection, with its number of trials."""
        selection, corpus = self.selection, self.selection.corpus
        if not self.has_follow_ups:
            return {}
        first_ids = {case_id for part in selection.cases.parts for case_id in part.case_ids}
        variant_ids = {
            case_id
            for name, category in corpus.spec.categories.items()
            if category.critical and self.for_gate
            for case_ids in corpus.list_operator_variants(name).values()
            for case_id in case_ids
        }
        repeat_counts = dict.fromkeys(self._sequential_ranks, selection.repeats)
        repeat_counts |= dict.fromkeys(variant_ids, 1)
        return {case_id: n for case_id, n in repeat_counts.items() if case_id not in first_ids}

    @cached_property
    def _sequential_ranks(self) -> dict[str, int]:
        """The index of each selected case of the reserve in the keyed order."""
        selection = self.selection
        if not selection.corpus.spec.sequential:
            return {}
        splits = None if self.for_gate else list(selection.variants)
        variants = None if self.for_gate else max(selection.variants.values())
        reserve = selection.corpus.select_cases(splits, variants, self.for_gate, whole_reserve=True)
        parts = (part for part in reserve.parts if part.split in ("dev", "holdout"))
        case_ids = (case_id for part in parts for case_id in part.case_ids)
        return {case_id: rank for rank, case_id in enumerate(case_ids)}


def _combine_results(earlier_results: Results | None, path: Path) -> Results:
    """Return `earlier_results` together with the plain results in `path`."""
    if earlier_results is None:
        return Results((path,), read_plain)
    files = (*earlier_results.files, path)
    read_earlier = earlier_results.read

    def read_file(file: Path) -> Iterator[tuple[int, Trial]]:
        yield from read_plain(file) if file == path else read_earlier(file)

    return replace(
        earlier_results, files=files, read=read_plain if read_earlier is read_plain else read_file
    )
