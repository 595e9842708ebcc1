"""JSON Lines: one complete case on each line."""

from pathlib import Path
from typing import BinaryIO

import msgspec

from corpus_forge.case import Case
from corpus_forge.util.file_io import read_lines
from corpus_forge.util.json_io import encode_json_lines
lazy from corpus_forge.exporters.selection import Selection


def write_file(selection: Selection, file: BinaryIO) -> None:
    """Stream the selected cases to `file`."""
    file.writelines(selection.encode_batches(encode_json_lines))


def is_earlier_export(path: Path) -> bool:
    """Return whether the first line of `path` is a case."""
    return bool(msgspec.json.decode(next(read_lines(path), ""), type=Case))
