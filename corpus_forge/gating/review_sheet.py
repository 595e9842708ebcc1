"""Write the sheet of cases that await review."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from corpus_forge.gating.verdict import Gate, list_sources
from corpus_forge.scoring.review import COLUMNS
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.output_paths import open_output_file
from corpus_forge.util.product_outputs import read_file_head
from corpus_forge.util.sheets import write_csv
from corpus_forge.util.table_io import read_table
from corpus_forge.util.validation import (
    validate_flags,
    validate_path,
    validate_paths,
    validate_type,
)

_HEADER_LINE = f"{','.join(COLUMNS)}\r\n".encode()
_REVIEWER_COLUMNS = ("verdict", "reviewer", "reason")


def write_review(
    gate: Gate, path: StrPath, inputs: StrPath | Iterable[StrPath] = (), *, force: bool = False
) -> int:
    """Write a CSV sheet with one row for each case that awaits review.

    Args:
        gate: The verdict.
        path: The sheet. It may replace an earlier sheet that nobody has begun to fill in.
        inputs: Further files that must never be replaced, beside those that the gate read.
        force: Replace any other existing file.

    Returns:
        The number of rows.

    Raises:
        ForgeError: An argument is invalid, or writing `path` would destroy other content.
    """
    validate_type("gate", gate, Gate)
    validate_flags(force=force)
    with open_output_file(
        validate_path("path", path),
        [*validate_paths("inputs", inputs), *(source.path for source in list_sources(gate))],
        is_replaceable=is_blank_review_sheet,
        force=force,
    ) as file:
        return write_csv(file, COLUMNS, _iterate_rows(gate))


def is_blank_review_sheet(path: Path) -> bool:
    """Return whether `path` is a sheet of `write_review` in which nothing has been filled in."""
    header = read_file_head(path).partition(b"\n")[0]
    return header.rstrip() == _HEADER_LINE.rstrip() and not any(
        column in row
        for _, row in read_table(path, COLUMNS, COLUMNS[:2])
        for column in _REVIEWER_COLUMNS
    )


def _iterate_rows(gate: Gate) -> Iterator[tuple[str, ...]]:
    listed_ids: set[str] = set()
    for case_ids, cause in (
        (gate.review, "critical, and held before"),
        (gate.unclear, "a tool call is unreadable or may be the restricted tool"),
        (gate.retried, "held on a retry after an agent error"),
        (gate.flags, "judge flag"),
    ):
        for case_id in case_ids:
            if case_id not in listed_ids:
                listed_ids.add(case_id)
                yield case_id, gate.new.run, "", "", "", "new", cause
    if gate.old and gate.old.run != gate.new.run:
        for case_id in gate.old_flags:
            yield case_id, gate.old.run, "", "", "", "old", "judge flag"
