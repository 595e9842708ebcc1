"""The input and output streams of `forge mutate --input` and `forge decode`."""

import sys
from collections.abc import Generator, Iterable, Iterator
from itertools import batched
from pathlib import Path

import click
lazy import msgspec

from corpus_forge.cli.options import PATH
from corpus_forge.cli.printing import print_diagnostic
from corpus_forge.errors import ForgeError
lazy from corpus_forge.util.escaping import escape_json_text
lazy from corpus_forge.util.file_io import STANDARD_INPUT, StrPath, read_text_lines
lazy from corpus_forge.util.json_io import encode_json_lines
lazy from corpus_forge.util.output_paths import open_output_file
lazy from corpus_forge.util.table_io import read_table

_BATCH_SIZE = 64

output_option = click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    help="The JSON Lines file to write. Default: standard output.",
)


def resolve_input_path(name: str) -> StrPath:
    """Return the path that an `--input` value names, where "-" is standard input."""
    return STANDARD_INPUT if name == "-" else name


def read_texts(path: StrPath, text_column: str | None) -> Generator[tuple[int, str]]:
    """Stream each line number with its text: a non-blank line, or a cell of `text_column`."""
    texts = read_text_lines(path) if text_column is None else _read_cells(path, text_column)
    if (first_text := next(texts, None)) is None:
        location = "" if text_column is None else f" in the column {text_column}"
        raise ForgeError(f"{path}: there is no text{location}. Check the input.")
    yield first_text
    yield from texts


def _read_cells(path: StrPath, column: str) -> Iterator[tuple[int, str]]:
    skipped_count = 0
    hint = "Name an existing column with --text-column."
    for line_number, row in read_table(path, [column], [column], hint=hint):
        if column not in row:
            skipped_count += 1
        elif isinstance(row[column], str):
            yield line_number, row[column]
        else:
            raise ForgeError(f"{path}:{line_number}: {column} must be a string. {hint}")
    if skipped_count:
        print_diagnostic(f"{path}: rows skipped for having no {column}: {skipped_count:,}.")


def write_rows[T](
    rows: Iterable[T], row_type: type[T], output: Path | None, input_path: StrPath, *, force: bool
) -> None:
    """Stream `rows` as JSON Lines to the private file `output`, or to standard output."""
    chunks: Iterable[bytes] = map(encode_json_lines, batched(rows, _BATCH_SIZE, strict=False))
    if output is None or str(output) == "-":
        if sys.stdout.isatty():
            chunks = (escape_json_text(chunk.decode()).encode() for chunk in chunks)
        sys.stdout.buffer.writelines(chunks)
        return

    def is_earlier_output(path: Path) -> bool:
        decoder = msgspec.json.Decoder(row_type)
        with path.open("rb") as file:
            return all(encode_json_lines([decoder.decode(line)]) == line for line in file)

    with open_output_file(
        output, [input_path], is_replaceable=is_earlier_output, force=force, private=True
    ) as file:
        file.writelines(chunks)
