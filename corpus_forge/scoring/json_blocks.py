"""Decode a JSON Lines results file in blocks, so that it is fast and workers can share it."""

import codecs
import io
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from corpus_forge.errors import ForgeError
from corpus_forge.scoring.plain_results import (
    BLANK_COLUMNS,
    COLUMNS,
    convert_row,
)
from corpus_forge.scoring.typed_rows import count_bytes, decode_typed_rows
from corpus_forge.trial import Trial
from corpus_forge.util.file_io import translate_os_errors
from corpus_forge.util.table_io import parse_json_rows

BLOCK_SIZE = 2**18
_MAX_LINE_SIZE = 2**22
"""A file with a longer line goes to the streaming reader, which enforces the limit on lines."""


class Block(NamedTuple):
    """A range of whole lines in a file."""

    path: Path
    offset: int
    size: int
    line_numbers: range


class Batch(NamedTuple):
    """Consecutive trials of one file."""

    path: Path
    line_numbers: Sequence[int]
    trials: Sequence[Trial]
    columns: Collection[str] = COLUMNS
    """Every field that any of the trials sets."""


def split_into_blocks(path: Path) -> list[Block] | None:
    """Return the blocks of a file, or None if it needs the streaming reader."""
    blocks, offset, line_number = list[Block](), 0, 1
    with path.open("rb") as file:
        while data := file.read(BLOCK_SIZE):
            if not blocks and not data.removeprefix(codecs.BOM_UTF8).startswith(b"{"):
                return None
            line_end = file.readline(_MAX_LINE_SIZE)
            data += line_end
            has_bare_return = b"\r" in data and data.count(b"\r") != data.count(b"\r\n")
            if has_bare_return or len(line_end) == _MAX_LINE_SIZE:
                return None
            line_count = count_bytes(data, "\n") + (not data.endswith(b"\n"))
            blocks.append(
                Block(path, offset, len(data), range(line_number, line_number + line_count))
            )
            offset, line_number = offset + len(data), line_number + line_count
    return blocks


def read_block(block: Block) -> Batch:
    """Return the trials of a block, exactly as `read_plain` would."""
    data = read_block_bytes(block).removeprefix(codecs.BOM_UTF8)
    if decoded := decode_typed_rows(data, len(block.line_numbers)):
        return Batch(block.path, block.line_numbers, *decoded)
    # The general parser either accepts the rows or names the faulty line.
    return _parse_lines(block, data, block.line_numbers)


def read_block_lines(block: Block, line_numbers: Iterable[int]) -> Batch:
    """Return the trials on some lines of a block."""
    return _parse_lines(block, read_block_bytes(block), line_numbers)


def read_block_bytes(block: Block) -> bytes:
    """Return the bytes of a block, with any byte-order mark."""
    with translate_os_errors(block.path), block.path.open("rb") as file:
        file.seek(block.offset)
        return file.read(block.size)


def _parse_lines(block: Block, data: bytes, line_numbers: Iterable[int]) -> Batch:
    raw_lines, first_number = io.BytesIO(data).readlines(), block.line_numbers.start
    try:
        lines = [(number, raw_lines[number - first_number].decode()) for number in line_numbers]
    except UnicodeDecodeError:
        raise ForgeError(f"{block.path}: this file is not UTF-8. Save it again as UTF-8.") from None
    rows = list(parse_json_rows(block.path, lines, COLUMNS, keep_blank=BLANK_COLUMNS))
    trials = [convert_row(row, block.path, line_number) for line_number, row in rows]
    return Batch(block.path, [line_number for line_number, _ in rows], trials)
