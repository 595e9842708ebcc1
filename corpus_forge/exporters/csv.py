"""CSV: one case in each row, and no cell that a spreadsheet takes for a formula."""

from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

import msgspec

from corpus_forge.case import Case, Check
from corpus_forge.exporters.columns import list_field_names
from corpus_forge.exporters.selection import Selection
from corpus_forge.util.escaping import escape_csv_cell
from corpus_forge.util.file_io import read_lines


def write_file(selection: Selection, file: BinaryIO) -> None:
    """Stream the cases. Each field of `check` has a column, and other nested values are JSON."""
    attributes = _list_attributes(selection.corpus.format)
    # Without a byte-order mark, Excel decodes Chinese with the local code page.
    byte_order_mark = "\ufeff" if selection.corpus.spec.language == "zh" else ""
    file.write(f"{byte_order_mark}{_format_header(attributes)}\r\n".encode())
    file.writelines(selection.encode_batches(partial(_encode_rows, attributes)))


def is_earlier_export(path: Path) -> bool:
    """Return whether `path` has an export's header."""
    header = next(read_lines(path), "").removesuffix("\n")
    return header in (_format_header(_list_attributes(version)) for version in (1, 2))


def _list_attributes(corpus_format: int) -> tuple[str, ...]:
    check_attributes = [f"check.{name}" for name in list_field_names(Check, corpus_format)]
    return tuple(
        attribute
        for name in list_field_names(Case, corpus_format)
        for attribute in (check_attributes if name == "check" else [name])
    )


def _format_header(attributes: tuple[str, ...]) -> str:
    return ",".join(attributes).replace(".", "_")


def _encode_rows(attributes: tuple[str, ...], cases: list[Case]) -> bytes:
    return "".join(
        _quote_row(list(map(_format_cell, values)), "\r\n")
        for values in map(attrgetter(*attributes), cases)
    ).encode()


def _format_cell(value: object) -> str:
    if isinstance(value, str):
        return escape_csv_cell(value)
    return "" if value is None else msgspec.json.encode(value).decode()


def _quote_row(cells: list[str], line_end: str) -> str:
    # Every cell is quoted, so that a spreadsheet which splits at semicolons finds no formula.
    # `csv.writer` produces the same bytes several times slower.
    return '"' + '","'.join([cell.replace('"', '""') for cell in cells]) + '"' + line_end
