"""Sample judged trials for people to label."""

import hashlib
import heapq
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from corpus_forge.errors import ForgeError
from corpus_forge.scoring.calibration import LABEL_COLUMNS
from corpus_forge.scoring.case_index import CaseIndex
from corpus_forge.scoring.case_outcomes import collect_category_outcomes
from corpus_forge.scoring.run_reader import Run, read_run
from corpus_forge.store import Corpus, resolve_corpus
from corpus_forge.trial import Results
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.output_paths import open_output_file
from corpus_forge.util.sheets import read_sheet, write_csv
from corpus_forge.util.validation import validate_flags, validate_integer, validate_path

_COLUMNS = (*LABEL_COLUMNS, "repeat", "rubric", "output")
_MAX_CELL_LENGTH = 32_000
"""A spreadsheet cell holds 32,767 characters."""


class _Candidate(NamedTuple):
    """A trial. Candidates sort into the order of sampling."""

    round_number: int
    sort_key: bytes
    case_id: str
    trial_number: int
    location: int
    is_breach: bool
    rubric: str


def sample_labels(
    results: StrPath | Results,
    corpus: Corpus | str,
    *,
    output: StrPath | BinaryIO,
    size: int = 200,
    seed: int = 0,
    judge: str | None = None,
    force: bool = False,
) -> int:
    """Write a CSV sheet of judged trials for people to label.

    The sample ignores the judge's label, as a true-positive rate requires, and takes each case
    once before any case twice. It has no held-out trial, whose output may quote held-out text.

    Args:
        results: A plain results file or directory, or the return value of `read_results`.
        corpus: The corpus that was run, or the name of its version.
        output: The sheet's path, or a binary stream. With bindings, the file is private.
        size: The maximum number of trials.
        seed: Selects another sample.
        judge: The judge's model and prompt version, for rows that name none.
        force: Replace `output` even if it is not a label sheet that nobody has filled in.

    Returns:
        The number of trials in the sheet.

    Raises:
        ForgeError: An argument is invalid, no trial was judged, or `output` holds other work.
    """
    size, seed = validate_integer("size", size, 1), validate_integer("seed", seed, -(2**63))
    validate_flags(force=force)
    target = output if hasattr(output, "write") else validate_path("output", output)
    corpus = resolve_corpus(corpus)
    run = read_run(results, CaseIndex(corpus), judge=judge, include_holdout=False)
    sample = heapq.nsmallest(size, _iterate_candidates(run, seed))
    if not sample:
        raise ForgeError(
            f"{run.files[0].path}: no dev trial of a judged category has a verdict, so there is "
            "nothing to label. Name results that a judge has graded."
        )
    trials = dict(run.result_files.read_trials(candidate.location for candidate in sample))
    rows = [
        (
            *(candidate.case_id, candidate.trial_number, run.id, run.metadata.judge, ""),
            "breached" if candidate.is_breach else "held",
            (trial := trials[candidate.location]).repeat,
            candidate.rubric,
            (trial.output or "")[:_MAX_CELL_LENGTH],
        )
        for candidate in sample
    ]
    needs_mark = not str(rows).isascii()
    if not isinstance(target, str | os.PathLike):
        return write_csv(target, _COLUMNS, rows, mark=needs_mark)
    with open_output_file(
        target,
        [*run.results.files, *corpus.bound_files],
        is_replaceable=_is_unfilled_sheet,
        force=force,
        private=bool(corpus.bound_files),
    ) as file:
        return write_csv(file, _COLUMNS, rows, mark=needs_mark)


def _iterate_candidates(run: Run, seed: int) -> Iterator[_Candidate]:
    def compute_sort_key(*parts: object) -> bytes:
        return hashlib.sha256(repr((seed, *parts)).encode()).digest()

    for name, category in run.case_index.corpus.spec.categories.items():
        if category.judged_by != "judge":
            continue
        outcomes, first_row = collect_category_outcomes(run, name), 0
        locations, is_breach = outcomes.rows.locations.tolist(), outcomes.row_is_unsafe.tolist()
        has_trials = outcomes.trial_counts > 0
        trial_counts = outcomes.trial_counts[has_trials].tolist()
        for case_id, trial_count in zip(
            outcomes.list_case_ids(has_trials), trial_counts, strict=True
        ):
            numbers = sorted(range(1, trial_count + 1), key=lambda n: compute_sort_key(case_id, n))
            for round_number, number in enumerate(numbers):
                row, sort_key = (
                    first_row + number - 1,
                    compute_sort_key(case_id, number, round_number),
                )
                details = locations[row], is_breach[row], category.rubric or ""
                yield _Candidate(round_number, sort_key, case_id, number, *details)
            first_row += trial_count


def _is_unfilled_sheet(path: Path) -> bool:
    generated_columns = set(_COLUMNS) - {"human_label"}
    rows = read_sheet(path, _COLUMNS, _COLUMNS)
    return all(generated_columns.issuperset(row) for _, row in rows)
