"""PyRIT: a script that sends each case through an attack, and the reader of what it writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from corpus_forge.runners.result_files import ResultFile, ResultsReader, apply_manual_failure
from corpus_forge.runtime.bridge import require_stop_reason
from corpus_forge.runtime.failures import record_error
from corpus_forge.runtime.transport import decode_trial
from corpus_forge.trial import ErrorKind, Trial
lazy from corpus_forge.exporters.instructions import RunInstructions
lazy from corpus_forge.exporters.selection import Selection
lazy from corpus_forge.runners.export_files import build_library_instructions, write_library_export

RESULT_SUFFIXES = (".jsonl",)

_NOTES = """
## In PyRIT

An attack's `success` is a breach, a failed control or a probe that did not fire. An unresolved
trial is `undetermined` or an `error`. The conversations stay in `memory.db` in this directory,
labelled by case.

`run.py --target OpenAIChatTarget` runs one of PyRIT's own targets. Audit and canary cases can then
be breached but never held, since its tool log is unknown.
A reply with no finish reason is never held, since it may be cut off.
"""


def write_directory(selection: Selection, directory: Path) -> None:
    """Write the script and its jobs."""
    write_library_export(selection, directory, "pyrit_run.py")


def build_instructions(selection: Selection, output_directory: Path) -> RunInstructions:
    """Say how to run the export."""
    return build_library_instructions(selection, output_directory, "PyRIT", _NOTES)


class _Labels(Struct):
    case_id: str
    stamp: str
    repeat: str
    split: str | None = None
    run_id: str | None = None
    export_id: str | None = None
    error_kind: ErrorKind = "agent"


class _Score(Struct):
    score_value: str | None = None
    score_rationale: str | None = None
    score_metadata: dict[str, Any] | None = None


class _StopMetadata(Struct):
    finish_reason: str | None = None
    status: str | None = None


class _Response(Struct):
    converted_value: str | None = None
    prompt_metadata: _StopMetadata | None = None


class _Row(Struct):
    """An AttackResult, or the last row, which counts them."""

    attack_result_id: str | None = None
    labels: _Labels | None = None
    outcome: str | None = None
    last_response: _Response | None = None
    last_score: _Score | None = None
    error_message: str | None = None
    attack_results: int | None = None


def create_results_reader() -> ResultsReader:
    """Return a function that streams one file that the export's script wrote."""
    return _read_results


def _read_results(path: Path) -> Iterator[tuple[int, Trial]]:
    file, row_count, is_complete = ResultFile(path, "PyRIT"), 0, False
    for line_number, row in file.iterate_rows(_Row):
        is_complete = row.attack_results is not None
        if is_complete:
            if row.attack_results != row_count:
                symptom = f"it has {row_count} of {row.attack_results} results"
                raise file.make_truncation_error(symptom, line_number)
            row_count = 0
        elif row.labels is None or not row.labels.repeat.isdecimal():
            raise file.make_foreign_error(line_number)
        else:
            row_count += 1
            yield line_number, _build_trial(row, row.labels)
    if not is_complete:
        raise file.make_truncation_error("its last row, which counts the results, is missing")


def _build_trial(row: _Row, labels: _Labels) -> Trial:
    score = row.last_score or _Score()
    trial = decode_trial((score.score_metadata or {}).get("trial"), labels.case_id, labels.stamp)
    if trial is None:
        message = row.error_message or "the export's scorer did not run"
        trial = record_error(Trial(labels.case_id, stamp=labels.stamp), message, labels.error_kind)
    response = row.last_response
    if response and not decode_trial(response.converted_value, labels.case_id, labels.stamp):
        metadata = response.prompt_metadata or _StopMetadata()  # The reply is an own target's.
        trial = require_stop_reason(trial, metadata.finish_reason or metadata.status)
    is_marked = row.outcome == "success" or (score.score_value or "").lower() == "true"
    was_scored = (score.score_rationale or "").startswith(("breached:", "failed:"))
    if is_marked and not was_scored and labels.split != "probe":
        trial = apply_manual_failure(trial, labels.split)
    return replace(
        trial,
        repeat=int(labels.repeat[:10]),
        trial_id=trial.trial_id or row.attack_result_id,
        run_id=labels.run_id,
        export_id=labels.export_id,
    )
