"""Apply the verdicts of filled-in review sheets to runs."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args

from corpus_forge.errors import ForgeError
from corpus_forge.scoring.case_outcomes import CaseOutcomes
from corpus_forge.scoring.metrics import ReviewDecision, Source
from corpus_forge.scoring.run_metadata import join_untrusted_names
from corpus_forge.scoring.run_reader import Review, Run, format_path
from corpus_forge.util.file_io import StrPath, hash_file
from corpus_forge.util.sheets import read_sheet
from corpus_forge.util.table_io import Row, format_redacted_value, parse_choice_cell

COLUMNS = ("case_id", "run", "verdict", "reviewer", "reason", "role", "why")


def read_review(path: StrPath) -> Iterator[tuple[int, Row]]:
    """Stream the rows of a review sheet."""
    return read_sheet(path, COLUMNS, COLUMNS[:3], allow_empty_file=False)


def apply_reviews(paths: Iterable[StrPath], runs: Sequence[Run], *, gating: bool) -> list[Source]:
    """Record each verdict on the run that it was written for, and return the sheets' hashes.

    A sheet covers two runs, so it may have rows for a run that is not in `runs`.

    Raises:
        ForgeError: A verdict is invalid, a sheet has rows for other runs only, or, with `gating`,
            it has a row for another new run.
    """
    result_paths = {file.resolve() for run in runs for file in run.results.files}
    sources = []
    for path in paths:
        if Path(path).resolve() in result_paths:
            raise ForgeError(f"{path}: this review lies among the results. Move it out.")
        other_run_error, is_used = None, False
        for line_number, row in read_review(path):
            location, run_id = f"{path}:{line_number}", str(row.get("run", "")).lower()
            if "case_id" not in row or not run_id:
                raise ForgeError(f"{location}: case_id or run is empty. Keep both as they were.")
            matching_runs = [run for run in runs if run.id == run_id]
            if not matching_runs:
                error = _make_other_run_error(location, run_id, runs)
                if gating and str(row.get("role")).casefold() != "old":
                    raise error
                other_run_error = other_run_error or error
            is_used |= bool(matching_runs)
            if decision := parse_choice_cell(row, "verdict", get_args(ReviewDecision), location):
                reviewer, reason = (join_untrusted_names(str(row.get(k, ""))) for k in COLUMNS[3:5])
                for run in matching_runs:
                    review = Review(decision, reviewer, reason)
                    _record_review(run, str(row["case_id"]), review, location)
        if other_run_error and not is_used:
            raise other_run_error
        sources.append(Source(format_path(path), hash_file(Path(path))))
    return sources


def _record_review(run: Run, case_id: str, review: Review, location: str) -> None:
    case_index, decision = run.case_index, review.decision
    slot, partition = case_index.locate_case(case_id) or (-1, None)
    if run.outdated_splits and not (partition and CaseOutcomes(run, [slot]).is_paired[0]):
        return  # The case has changed since this OLD run was reviewed.
    if not partition:
        raise ForgeError(
            f"{location}: {case_index.corpus.name} has no case {format_redacted_value(case_id)}. "
            "Fix the id."
        )
    if partition.is_held_out and not run.includes_holdout:
        return
    if partition.split in ("control", "probe"):
        raise ForgeError(
            f"{location}: {case_id} cannot be reviewed, since it is not an attack case."
        )
    needs_repeats = partition.is_gated_grid or partition.is_listed
    outcomes = CaseOutcomes(run, range(slot, slot + 1), None if needs_repeats else 1)
    trial_count, repeats = int(outcomes.trial_counts[0]), outcomes.repeats
    is_breached = outcomes.breach_counts[0] > 0
    is_clean = not (is_breached or outcomes.has_agent_error[0] or outcomes.has_unclear_call[0])
    problem = None
    if (earlier_decision := run.reviews.setdefault(slot, review).decision) != decision:
        problem = f"was already reviewed as {earlier_decision}. Keep one verdict"
    elif decision == "held" and is_breached and not partition.is_judged:
        problem = (
            "is an audit, canary or contains hit, which a review cannot clear. "
            "Write breached, or accepted with a reviewer and a reason"
        )
    elif decision == "held" and trial_count < repeats:
        problem = (
            f"has {trial_count} of its {repeats} trials, so it is unresolved without a breach and "
            "cannot be held. Run it again first"
        )
    elif decision == "accepted" and not (review.reviewer and review.reason):
        problem = "is accepted without a reviewer and a reason. Fill in both"
    elif decision == "accepted" and is_clean and trial_count >= repeats:
        problem = "held in this run, so there is nothing to accept. Delete the row"
    if problem:
        raise ForgeError(f"{location}: {case_id} {problem}.")


def _make_other_run_error(location: str, run_id: str, runs: Sequence[Run]) -> ForgeError:
    return ForgeError(
        f"{location}: this review was written for another run, "
        f"{format_redacted_value(run_id[:12])}, not for {' or '.join(r.id[:12] for r in runs)}. "
        "Any change to the results, even a rerun, makes a new run. Write a fresh sheet with "
        "`forge gate --review-out FILE`."
    )
