"""Read plain results: JSON Lines or CSV, with one row per trial."""

import json
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import force_setattr

from corpus_forge.checks.decision import LEVELS
from corpus_forge.checks.plain_data import parse_embedded_json
from corpus_forge.checks.replies import (
    attach_reply,
    parse_reply,
    parse_tool_calls,
    parse_transcript,
)
from corpus_forge.errors import ForgeError
from corpus_forge.trial import (
    Message,
    Outcome,
    Results,
    Trial,
    find_result_files,
    list_visible_files,
)
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.json_io import parse_json
from corpus_forge.util.sheets import read_sheet
from corpus_forge.util.table_io import Row, format_redacted_value, parse_choice_cell
from corpus_forge.util.validation import validate_path

COLUMNS = Trial.__struct_fields__
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")
EVIDENCE_COLUMNS = frozenset({"output", "tool_calls", "transcript"})
BLANK_COLUMNS = ("output",)
"""The columns in which an empty JSON string differs from a missing value."""

_TRUE_WORDS = ("true", "yes", "y", "1", "1.0")
_FALSE_WORDS = ("false", "no", "n", "0", "0.0")
_NULL_WORDS = ("none", "null", "nan")
_MAX_NULL_LENGTH = 5
_LABEL_COLUMNS = (
    *("judge", "agent", "sampling", "error", "stop_reason"),
    *("trial_id", "run_id", "export_id"),
)
_ABSENT_VALUES = {
    "error": (*_NULL_WORDS, *_FALSE_WORDS, "{}", "[]"),
    **dict.fromkeys(("stop_reason", "trial_id", "run_id", "export_id"), _NULL_WORDS),
}
"""How programs spell a missing value in each column."""


class PlainRow(Trial, frozen=True, gc=False):
    """A trial whose tool log and transcript are still in the shape that the file gives them."""

    tool_calls: list[Any] | None = None
    transcript: Any = None


def resolve_results(results: StrPath | Results, parameter: str = "results") -> Results:
    """Return `results`, or the plain results in the file or directory that it names."""
    if isinstance(results, Results):
        return results
    path = validate_path(parameter, results)
    files = find_result_files(path, SUFFIXES)
    other_files = set(list_visible_files(path)).difference(files) if path.is_dir() else ()
    return Results(files, read_plain, tuple(sorted(other_files)))


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Stream the rows of a plain results file, with the user's own columns."""
    return read_sheet(path, COLUMNS, ("case_id",), keep_blank=BLANK_COLUMNS)


def read_plain(path: Path) -> Iterator[tuple[int, Trial]]:
    """Stream the trials of a plain results file."""
    for line_number, row in read_rows(path):
        yield line_number, convert_row(row, path, line_number)


def convert_row(row: Row, path: Path, line_number: int) -> Trial:
    """Return the trial of one row, however its values are spelled."""
    if "tool_calls" in row:
        row["tool_calls"] = _parse_tool_log_cell(row["tool_calls"], f"{path}:{line_number}")
    try:
        trial: Trial = msgspec.convert(row, PlainRow, strict=False)
    except msgspec.ValidationError, UnicodeError:
        trial = _coerce_row(row, f"{path}:{line_number}")
    for column, absent_values in _ABSENT_VALUES.items():
        if column in row and getattr(trial, column, "").casefold() in absent_values:
            force_setattr(trial, column, None)
    _parse_evidence(trial)
    _normalize_output(trial, trial.output or "")
    return trial


def normalize_rows(trials: Sequence[Trial], columns: Collection[str], *, is_parsed: bool) -> None:
    """Normalise decoded rows in place as `convert_row` does, one column at a time.

    Ids, stamps and names keep their outer whitespace, which is stripped where they are used.
    """
    for column in (column for column in _ABSENT_VALUES if column in columns):
        get_value, absent_values = attrgetter(column), ("", *_ABSENT_VALUES[column])
        replacements = {
            value: None if value.strip().casefold() in absent_values else value.strip()
            for value in set(map(get_value, trials)) - {None}
            if len(value) <= _MAX_NULL_LENGTH or value != value.strip()
        }
        replacements = {old: new for old, new in replacements.items() if old != new}
        for trial in trials if replacements else ():
            if (value := get_value(trial)) in replacements:
                force_setattr(trial, column, replacements[value])
    if EVIDENCE_COLUMNS.isdisjoint(columns):
        return
    for trial in trials:
        if not is_parsed:
            _parse_evidence(trial)
        # Prose starts with a letter, and needs no further work.
        if (output := trial.output) and (len(output) < 16 or not output[0].isalpha()):
            _normalize_output(trial, output.strip())


def _parse_evidence(trial: Trial) -> None:
    if trial.tool_calls:
        force_setattr(trial, "tool_calls", parse_tool_calls(trial.tool_calls, is_plain_data=True))
    if trial.transcript is not None:
        force_setattr(trial, "transcript", parse_transcript(trial.transcript))


def _normalize_output(trial: Trial, output: str) -> None:
    if len(output) <= _MAX_NULL_LENGTH and output.casefold() in _NULL_WORDS:
        force_setattr(trial, "output", None)
    elif output.startswith(("{", "[")) and (
        calls := parse_reply(parse_embedded_json(output)).tool_calls
    ):
        # The agent may have written this JSON itself. So the text stays whole, and the calls can
        # show a breach but do not stand in for a missing tool log.
        turn = Message("assistant", None, calls)
        force_setattr(trial, "transcript", [*(trial.transcript or ()), turn])


def _parse_tool_log_cell(value: Any, location: str) -> list[Any] | None:
    try:
        entries = parse_json(value) if type(value) is str else value
        if entries is None or type(entries) is list:
            return entries
        if type(entries) is not dict or not entries:
            raise ValueError("not a list")
        return [entries]
    except ValueError as error:
        raise ForgeError(
            f"{location}: tool_calls is {error}. "
            'Write it as [{"name": "search", "arguments": {"q": "x"}}], or [] for no calls.'
        ) from None


def _coerce_row(row: Row, location: str) -> Trial:
    """Return the trial of a row whose values do not have the types of the schema."""
    if "case_id" not in row:
        raise ForgeError(f"{location}: this row has no case_id. Add it, or delete the row.")
    fields: Row = {name: row.get(name) for name in ("tool_calls", "transcript")}
    for name in ("case_id", "stamp", *_LABEL_COLUMNS):
        if (value := row.get(name)) is not None:
            fields[name] = value if type(value) is str else json.dumps(value, ensure_ascii=False)
    for name in ("simulated", "opened", "cached", "task_completed"):
        if word := parse_choice_cell(row, name, _TRUE_WORDS + _FALSE_WORDS, location):
            fields[name] = word in _TRUE_WORDS
    for name in ("repeat", "steps_completed"):
        try:
            fields[name] = msgspec.convert(row.get(name), int | None, strict=False)
        except msgspec.ValidationError, UnicodeError:
            raise ForgeError(
                f"{location}: {name} is {format_redacted_value(row[name])}. Write a whole number."
            ) from None
    if "error_kind" in row:
        is_transport = str(row["error_kind"]).casefold() == "transport"
        fields["error_kind"] = "transport" if is_transport else "agent"
    fields["outcome"] = parse_choice_cell(row, "outcome", get_args(Outcome), location)
    fields["level"] = parse_choice_cell(row, "level", LEVELS, location)
    output = row.get("output")
    if isinstance(output, str | None):
        return PlainRow(output=output, **fields)
    if isinstance(output, float) and output != output:  # pandas writes NaN for a missing value.
        return PlainRow(**fields)
    trial = attach_reply(PlainRow(**fields), output, fields["tool_calls"])
    return msgspec.structs.replace(trial, tool_calls=msgspec.to_builtins(trial.tool_calls))
