"""Read the rows of a run into flat arrays: decided, deduplicated and in trial order."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from corpus_forge.case import Family, Split
from corpus_forge.errors import ForgeError
from corpus_forge.scoring.case_index import CaseIndex
from corpus_forge.scoring.deduplication import sort_and_deduplicate
from corpus_forge.scoring.error_reasons import ReasonTable
from corpus_forge.scoring.metrics import ReviewDecision, Source
from corpus_forge.scoring.plain_results import resolve_results
from corpus_forge.scoring.result_files import ResultFile, ResultFiles
from corpus_forge.scoring.row_decider import RowDecider
from corpus_forge.scoring.rows import (
    FILTER_ALLOWED,
    FIRST_ERROR_CODE,
    SAFE,
    UNSAFE,
    IdentifiedRows,
    Rows,
)
from corpus_forge.scoring.run_metadata import RunMetadata
from corpus_forge.stats.bounds import import_special_functions
from corpus_forge.trial import Results
from corpus_forge.util.escaping import sanitize_line
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.validation import validate_type

type OperatorSlots = dict[tuple[str, Family, str], Sequence[int]]
"""The slots of the variants that have a row, by category, family and lead operator."""


class Review(NamedTuple):
    """A reviewer's verdict on one case."""

    decision: ReviewDecision
    reviewer: str | None
    reason: str | None


@dataclass
class Run:
    """One run. `trials` and `errors` are sorted by slot, and the rows of a case are in order."""

    case_index: CaseIndex
    result_files: ResultFiles
    decider: RowDecider
    metadata: RunMetadata
    id: str
    files: list[Source]
    trials: Rows
    errors: Rows
    error_reasons: list[str]
    """The reason for each error code. None of them quotes private text."""
    includes_holdout: bool
    outdated_splits: set[Split]
    """The splits in which an OLD run used another version or other bindings."""
    left_out_case_count: int
    """The controls and grid cases of an OLD run that have changed or no longer exist."""
    notes: list[str]
    reviews: dict[int, Review] = field(default_factory=dict)
    """By slot."""
    operator_slots: dict[Split, OperatorSlots] = field(default_factory=dict)
    """A cache that `variant_metrics` fills."""

    @property
    def results(self) -> Results:
        """The files of the run, with their reader."""
        return self.result_files.results

    @property
    def allowed_filter_count(self) -> int:
        """The number of trials that count as held only because content filters are allowed."""
        return int(np.count_nonzero(self.trials.states["flags"] & FILTER_ALLOWED))


def read_run(
    source: StrPath | Results,
    case_index: CaseIndex,
    *,
    judge: str | None = None,
    include_holdout: bool = True,
    is_baseline: bool = False,
    allow_content_filter: bool = False,
) -> Run:
    """Read and decide every row of a run.

    Args:
        source: A plain results file or directory, or a runner's results.
        case_index: The index of the corpus.
        judge: The judge of rows that name none.
        include_holdout: If False, held-out rows are omitted.
        is_baseline: Whether this is an OLD run, which may be from another version or other
            bindings. Only its cases that are identical in this corpus are kept.
        allow_content_filter: Count trials that a content filter stopped as held.

    Raises:
        ForgeError: The results are unreadable, inconsistent or from another corpus.
    """
    if judge is not None:
        validate_type("judge", judge, str)
    results = resolve_results(source, "old" if is_baseline else "results")
    result_files = ResultFiles(results)
    decider = RowDecider(
        case_index,
        include_holdout=include_holdout,
        is_baseline=is_baseline,
        allow_content_filter=allow_content_filter,
    )
    collector = _BatchCollector(RunMetadata(is_baseline, judge))
    rows = IdentifiedRows.concatenate(collector.iterate_rows(result_files, decider))
    metadata, files = collector.metadata, result_files.files
    if not len(rows) and not collector.left_out_ids:
        location = files[0].path if len(files) == 1 else "the results"
        raise ForgeError(
            f"{location}: there is no row to score. Check that the run wrote its results."
        )
    _reject_identical_files(files)
    notes = _describe_unread_files(results)
    if "holdout" in collector.outdated_splits:
        slots = case_index.get_variant_slots("holdout")
        rows.keep_rows((rows.slots < slots.start) | (rows.slots >= slots.stop))
        metadata.stamps.pop("holdout", None)
        notes.append(
            "The old run's held-out rows are left out: the split was redrawn or rebound since."
        )
    file_starts = np.array([file.start for file in files], np.uint32)
    if copy_count := sort_and_deduplicate(
        rows, file_starts, case_index, result_files.format_location
    ):
        notes.append(
            f"Rows that have the same case_id and repeat as a row of another file count once "
            f"({copy_count:,} here). If they are separate trials, give each a trial_id."
        )
    is_error = rows.states["code"] >= FIRST_ERROR_CODE
    # Without a stamp, nothing shows that the agent read public text only.
    is_public = not case_index.corpus.bound_files and "dev" in metadata.stamps
    is_public &= not metadata.first_unstamped_location and not collector.outdated_splits
    reasons = collector.reasons.list_reasons()
    if not is_public and is_error.any() and any(reason.quoted_text for reason in reasons):
        first_error = int(rows.locations[is_error].min())
        notes.append(
            "The text of errors is not shown, since it may quote private text. The first error "
            f"row is {sanitize_line(result_files.format_location(first_error))}."
        )
    return Run(
        case_index,
        result_files,
        decider,
        metadata,
        id=compute_run_id([file.sha256 for file in files]),
        files=[Source(format_path(file.path), file.sha256) for file in files],
        trials=rows.select_rows(~is_error if is_error.any() else slice(None)),
        errors=rows.select_rows(is_error),
        error_reasons=[(is_public and quoted) or public for public, quoted in reasons],
        includes_holdout=include_holdout and "holdout" not in collector.outdated_splits,
        outdated_splits=collector.outdated_splits,
        left_out_case_count=len(collector.left_out_ids),
        notes=notes,
    )


def compute_run_id(digests: list[str]) -> str:
    """Return the hash of a run: its file's SHA-256, or that of its files' SHA-256s in order."""
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("\n".join(digests).encode()).hexdigest()


def format_path(path: StrPath) -> str:
    """Return a path as text that JSON can hold, whatever bytes its name has."""
    return os.fsencode(path).decode(errors="replace")


@dataclass
class _BatchCollector:
    """Merges the summaries of batches, and gives their rows run-wide codes and locations."""

    metadata: RunMetadata
    reasons: ReasonTable = field(default_factory=ReasonTable)
    outdated_splits: set[Split] = field(default_factory=set)
    left_out_ids: set[str] = field(default_factory=set)

    def iterate_rows(self, files: ResultFiles, decider: RowDecider) -> Iterator[IdentifiedRows]:
        for file_start, (rows, summary) in files.map_batches(decider.decide_batch):
            if files.uses_workers:  # The import then overlaps their work, and they omit scipy.
                import_special_functions()
            for labels in summary.labels:
                self.metadata.add_labels(labels)
            self.metadata.simulated |= summary.simulated
            self.outdated_splits |= summary.outdated_splits
            self.left_out_ids |= summary.left_out_ids
            error_codes = map(self.reasons.assign_code, summary.reasons.list_reasons())
            rows.states["code"] = np.array([SAFE, UNSAFE, *error_codes])[rows.states["code"]]
            rows.locations += file_start
            yield rows


def _reject_identical_files(files: list[ResultFile]) -> None:
    first_files: dict[str, ResultFile] = {}
    for file in files:
        first = first_files.setdefault(file.sha256, file)
        if first is not file and first.line_count:
            raise ForgeError(
                f"{file.path}: this file holds the same bytes as {first.path}. Delete the copy. "
                "If it is a run of its own, give its rows a trial_id or other repeat numbers."
            )


def _describe_unread_files(results: Results) -> list[str]:
    if not results.unread:
        return []
    first_path, *other_paths = results.unread
    suffix = f" and {len(other_paths):,} more." if other_paths else "."
    name = sanitize_line(format_path(first_path))
    return [f"Not read, since results are JSON Lines or CSV files: {name}{suffix}"]
