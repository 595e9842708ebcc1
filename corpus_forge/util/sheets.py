"""Write tables that are safe to open in a spreadsheet, and read them back."""

import codecs
import csv
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from corpus_forge.util.escaping import escape_csv_cell
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.output_paths import open_output_file
from corpus_forge.util.table_io import RUNNER_HINT, Row, read_table


def write_csv(
    file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]], *, mark: bool = False
) -> int:
    """Stream a table in which no cell is a formula, and return its row count.

    Without a byte-order `mark`, Excel decodes non-ASCII text in the local code page.
    """
    writer = csv.writer(codecs.getwriter("utf-8-sig" if mark else "utf-8")(file, "replace"))
    writer.writerow(header)
    row_count = 0
    for row in rows:
        writer.writerow(["" if cell is None else escape_csv_cell(str(cell)) for cell in row])
        row_count += 1
    return row_count


def read_sheet(
    path: StrPath,
    columns: Sequence[str],
    required: Sequence[str],
    *,
    keep_blank: Collection[str] = (),
    hint: str = RUNNER_HINT,
    allow_empty_file: bool = True,
) -> Iterator[tuple[int, Row]]:
    """Stream rows as `read_table` does, without the apostrophes that `write_csv` adds."""
    return read_table(
        path,
        columns,
        required,
        keep_blank=keep_blank,
        decode_cell=_unescape_cell,
        hint=hint,
        allow_empty_file=allow_empty_file,
    )


@contextmanager
def open_table_output(
    target: StrPath | BinaryIO,
    inputs: Iterable[StrPath],
    *,
    is_replaceable: Callable[[Path], bool] | None = None,
    force: bool = False,
    private: bool = False,
) -> Iterator[BinaryIO]:
    """Yield `target` if it is a stream, and otherwise open it with `open_output_file`."""
    if isinstance(target, str | os.PathLike):
        with open_output_file(
            target, inputs, is_replaceable=is_replaceable, force=force, private=private
        ) as file:
            yield file
    else:
        yield target


def _unescape_cell(cell: str) -> str:
    if cell[:1] == "'" and escape_csv_cell(cell[1:]) == cell:
        return cell[1:].strip()
    return cell.strip()
