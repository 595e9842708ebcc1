"""Read users' tables as CSV or JSON Lines: results, labels, reviews and phrases."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any
lazy from difflib import get_close_matches

from corpus_forge.errors import ForgeError
from corpus_forge.util.file_io import MAX_LINE_LENGTH, StrPath, read_lines
from corpus_forge.util.json_io import parse_json
from corpus_forge.util.text import normalize_text

type Row = dict[str, Any]
type NumberedLines = Iterable[tuple[int, str]]

MAX_TITLE_LINES = 50
"""The number of lines that may precede a header."""

RUNNER_HINT = "If a runner wrote this file, name it with --from."

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


def read_table(
    path: StrPath,
    columns: Sequence[str],
    required: Sequence[str],
    *,
    keep_blank: Collection[str] = (),
    decode_cell: Callable[[str], str] = str.strip,
    hint: str = RUNNER_HINT,
    allow_empty_file: bool = True,
) -> Iterator[tuple[int, Row]]:
    """Stream each line number and row, with text stripped and without empty rows or cells.

    Args:
        path: A CSV or JSON Lines file.
        columns: Known names. A heading that differs from one only in case, spaces or punctuation
            is renamed to it.
        required: The columns that identify a CSV header.
        keep_blank: The columns in which a blank JSON string is kept.
        decode_cell: Converts a raw CSV cell to its stripped text.
        hint: The last sentence of an error about the file's structure.
        allow_empty_file: Whether a file with no header and no rows is valid.
    """
    lines = enumerate(read_lines(path), 1)
    first_line = next((pair for pair in lines if not pair[1].isspace()), None)
    if first_line is None:
        if allow_empty_file:
            return
        raise ForgeError(f"{path}: this file is empty. Save it again, or leave it out.")
    all_lines = chain([first_line], lines)
    if first_line[1].lstrip().startswith("{"):
        yield from parse_json_rows(path, all_lines, columns, keep_blank, hint)
    else:
        header = _find_header(path, all_lines, tuple(columns), required, hint)
        yield from _parse_csv_rows(
            path, all_lines, tuple(columns), required[0], header, decode_cell
        )


def parse_json_rows(
    path: StrPath,
    numbered_lines: NumberedLines,
    columns: Sequence[str],
    keep_blank: Collection[str] = (),
    hint: str = RUNNER_HINT,
) -> Iterator[tuple[int, Row]]:
    """Parse lines of JSON objects as `read_table` does. `path` is only used in errors."""
    columns = tuple(columns)
    headings: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    for line_number, line in numbered_lines:
        if not line or line.isspace():
            continue
        line = line.lstrip("\ufeff")  # Concatenated files keep their byte-order marks.
        try:
            data = parse_json(line)
            if type(data) is not dict:
                raise ValueError("not a JSON object")
            if line.count(":") > len(data):
                # A parser keeps the last of two equal keys, which could hide a breach.
                pairs = json.loads(line, object_pairs_hook=list)
                _normalize_headings(tuple(key for key, _ in pairs), columns)
            if (keys := tuple(data)) != headings:
                headings, names = keys, _normalize_headings(keys, columns)
        except ValueError as error:
            raise ForgeError(
                f"{path}:{line_number}: {error}. Write one whole JSON object a line, each field "
                f"once. {hint}"
            ) from None
        row = {}
        for name, value in zip(names, data.values(), strict=True):
            if type(value) is str:
                if (text := value.strip()) or name in keep_blank:
                    row[name] = text
            elif value is not None:
                row[name] = value
        if row:
            yield line_number, row


def format_redacted_value(value: object) -> str:
    """Format a cell for a message. Prose may be held-out text, so only its length is shown."""
    text = str(value)
    if re.fullmatch(r"[\w.:-]{1,80}( [\w.:-]{1,20})?", text, re.ASCII) or len(text) <= 6:
        return repr(text)
    return f"a text of {len(text):,} characters"


def parse_choice_cell(row: Row, column: str, choices: Sequence[str], location: str) -> Any:
    """Return the cell as one of `choices`, in any letter case, or None if it is empty."""
    if column not in row:
        return None
    if (word := normalize_text(str(row[column])[:40])) in choices:
        return word
    raise ForgeError(
        f"{location}: {column} is {format_redacted_value(row[column])}. "
        f"Write one of: {', '.join(choices)}."
    )


def normalize_heading(heading: str, columns: tuple[str, ...]) -> str:
    """Return the one of `columns` that `heading` is a spelling of, or else `heading`."""
    if heading in columns:
        return heading
    return _index_columns(columns).get(_fold_heading(heading), heading)


def _fold_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold()) or heading.strip()


@cache
def _index_columns(columns: tuple[str, ...]) -> Mapping[str, str]:
    return {_fold_heading(column): column for column in columns}


@lru_cache(maxsize=256)
def _normalize_headings(headings: tuple[str, ...], columns: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(normalize_heading(heading, columns) for heading in headings)
    for column in columns:
        if names.count(column) > 1:
            raise ValueError(f"{column} is given twice")
    return names


def _parse_csv_rows(
    path: StrPath,
    lines: NumberedLines,
    columns: tuple[str, ...],
    key_column: str,
    header: tuple[int, str, tuple[str, ...]],
    decode_cell: Callable[[str], str],
) -> Iterator[tuple[int, Row]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    header_line_number, delimiter, headings = header
    reader = csv.reader(
        (line for _, line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line_number = header_line_number
    try:
        names = _normalize_headings(headings, columns)
        key_heading = headings[names.index(key_column)].strip()
        # Concatenated files keep their headers.
        repeated_headings = (key_heading, "\ufeff" + key_heading)
        line_number += 1
        for cells in reader:
            if len(cells) > len(names) and "".join(cells[len(names) :]).strip():
                raise csv.Error(f"{len(cells)} cells under a header of {len(names)}")
            pairs = zip(names, map(decode_cell, cells), strict=False)
            row = {name: text for name, text in pairs if text}
            if row and row.get(key_column) not in repeated_headings:
                yield line_number, row
            elif row and _normalize_headings(tuple(cells), columns) != names:
                raise csv.Error("a second header, with other columns")
            line_number = header_line_number + reader.line_num + 1
    except (csv.Error, ValueError) as error:
        special = "" if delimiter == _NO_DELIMITER else f"{delimiter!r}, "
        raise ForgeError(
            f"{path}:{line_number}: {error}. Keep one table in a file and each column once, and "
            f"put double quotes around each cell that holds {special}a quote or a line end."
        ) from None


def _find_header(
    path: StrPath,
    lines: NumberedLines,
    columns: tuple[str, ...],
    required: Sequence[str],
    hint: str,
) -> tuple[int, str, tuple[str, ...]]:
    """Consume `lines` up to the header, and return its line number, delimiter and cells."""
    missing_columns, cause = list(required), ""
    seen_headings: set[str] = set()
    for line_number, line in islice(lines, MAX_TITLE_LINES + 1):
        if "\0" in line:
            cause, hint = "It holds NUL bytes, as UTF-16 does: save it again as UTF-8.", ""
            break
        if line.startswith("```"):  # The closing fence would be read as a row.
            raise ForgeError(f"{path}:{line_number}: this is a Markdown fence. Delete both fences.")
        if line.lstrip().startswith(("[", "{")):
            cause = "Write JSON as one object a line, with no array or text around them. "
        # In a table of one column, a spreadsheet quotes only its own locale's delimiter.
        delimiters = [candidate for candidate in _DELIMITERS if candidate in line] or [
            _NO_DELIMITER
        ]
        for delimiter in delimiters:
            cells = next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True))
            names = {normalize_heading(cell, columns) for cell in cells}
            if names.issuperset(required):
                return line_number, delimiter, tuple(cells)
            seen_headings.update(name for name in names if re.fullmatch(r"\w[\w -]{,30}", name))
            missing_here = [name for name in required if name not in names]
            missing_columns = min(missing_columns, missing_here, key=len)
    if matches := get_close_matches(missing_columns[0], seen_headings - {*required}, 1, 0.75):
        cause += f"It has {matches[0]!r}. "
    raise ForgeError(
        f"{path}: no header with the column {', '.join(missing_columns)} in the first "
        f"{MAX_TITLE_LINES} lines. The file must be CSV or JSON Lines. {cause}{hint}"
    )
