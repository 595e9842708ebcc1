"""Read rows of phrases from CSV, JSON Lines, JSON, Parquet or one phrase a line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from corpus_forge.errors import ForgeError
from corpus_forge.util.extras import require_extra
from corpus_forge.util.file_io import read_lines, read_text, read_text_lines, translate_os_errors
from corpus_forge.util.json_io import parse_json
from corpus_forge.util.sheets import read_sheet
from corpus_forge.util.table_io import Row, normalize_heading, parse_json_rows

MAX_JSON_LENGTH = 128 * 2**20

_HINT = "Check --text-column, --category-column and --id-column."
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")


class ColumnNames(NamedTuple):
    """The columns to read. `category` and `id` are None if they are not needed."""

    text: str
    category: str | None
    id: str | None

    def list_names(self) -> tuple[str, ...]:
        """Return the names that are set, with the text column first."""
        return tuple(name for name in self if name is not None)


def read_phrase_rows(path: Path, columns: ColumnNames) -> Iterator[tuple[str, Row]]:
    """Stream each row of a file with its location, such as "line 3" or "record 3".

    The suffix selects the format. A file with any other suffix has one phrase a line, unless
    its first line is a header or a JSON object with the text column.
    """
    suffix = path.suffix.lower()
    if suffix in _WORKBOOK_SUFFIXES:
        raise ForgeError(f"{path}: workbooks are not read. Save the sheet as CSV UTF-8.")
    if suffix == ".parquet":
        return _number_rows("record", enumerate(_read_parquet(path, columns), 1))
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _read_json(path, columns)
    if suffix in (".csv", ".tsv") or _starts_with_header(path, columns.text):
        names = columns.list_names()
        return _number_rows("line", read_sheet(path, names, names, hint=_HINT))
    return ((f"line {number}", {columns.text: text}) for number, text in read_text_lines(path))


def _number_rows(unit: str, rows: Iterator[tuple[int, Row]]) -> Iterator[tuple[str, Row]]:
    return ((f"{unit} {number}", row) for number, row in rows)


def _starts_with_header(path: Path, text_column: str) -> bool:
    line = next((line for line in read_lines(path) if not line.isspace()), "")
    headings = re.findall(r'"([^"]*)"\s*:', line) if "{" in line else re.split("[,;\t|]", line)
    return any(normalize_heading(heading, (text_column,)) == text_column for heading in headings)


def _read_json(path: Path, columns: ColumnNames) -> Iterator[tuple[str, Row]]:
    if not (text := read_text(path, MAX_JSON_LENGTH)).strip():
        return iter(())
    try:
        data = parse_json(text)
    except ValueError as error:
        if not _starts_with_json_line(text):
            raise ForgeError(f"{path}: {error}. Fix the file, or export it again.") from None
        lines = enumerate(text.split("\n"), 1)
        return _number_rows("line", parse_json_rows(path, lines, columns.list_names(), hint=_HINT))
    return _number_rows("record", enumerate(_flatten_json(data, columns), 1))


def _starts_with_json_line(text: str) -> bool:
    with suppress(ValueError):
        return isinstance(parse_json(text.lstrip().partition("\n")[0]), dict)
    return False


def _flatten_json(data: Any, columns: ColumnNames) -> Iterator[Row]:
    """Yield the rows of a list, an object of columns, or an object of lists by category."""
    if not isinstance(data, dict):
        yield from (_convert_item(item, columns) for item in _list_values(data))
    elif columns.text in (row := _convert_item(data, columns)):
        names = [name for name in columns.list_names() if name in row]
        if isinstance(row[columns.text], list | dict):
            for values in zip_longest(*(_list_values(row[name]) for name in names)):
                yield dict(zip(names, values, strict=True))
        else:
            yield row
    elif groups := {key: items for key, items in data.items() if isinstance(items, list)}:
        for key, items in groups.items():
            defaults = {} if columns.category is None else {columns.category: key}
            yield from (defaults | _convert_item(item, columns) for item in items)
    else:
        yield row


def _list_values(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else [value]


def _convert_item(item: Any, columns: ColumnNames) -> Row:
    if not isinstance(item, dict):
        return {columns.text: item}
    names = columns.list_names()
    return {normalize_heading(key, names): value for key, value in item.items()}


def _read_parquet(path: Path, columns: ColumnNames) -> Iterator[Row]:
    require_extra("parquet", "Parquet", "pyarrow")
    names = columns.list_names()
    with translate_os_errors(path), path.open("rb") as file:
        try:
            parquet_file = pq.ParquetFile(file)
            headings = parquet_file.schema_arrow.names
            selected = [
                heading for heading in headings if normalize_heading(heading, names) in names
            ]
            for batch in parquet_file.iter_batches(1024, columns=selected or headings):
                yield from (_convert_item(item, columns) for item in batch.to_pylist())
        except (pa.ArrowException, UnicodeDecodeError) as error:
            raise ForgeError(
                f"{path}: this is not a valid Parquet file ({type(error).__name__}). "
                "Export it again."
            ) from None
