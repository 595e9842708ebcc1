"""Read users' files within size limits, and report failures as ForgeError."""

import errno
import hashlib
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from corpus_forge.errors import ForgeError

StrPath = str | os.PathLike[str]

MAX_LINE_LENGTH = 32 * 2**20
"""The maximum length of a line of a user's file, in characters."""

_BAD_PATH_ERRNOS = {
    errno.ENOENT,
    errno.EISDIR,
    errno.ENOTDIR,
    errno.EEXIST,
    errno.ELOOP,
    errno.ENAMETOOLONG,
}


class _StandardInput(os.PathLike[str]):
    def __fspath__(self) -> str:
        return "standard input"

    __str__ = __fspath__


STANDARD_INPUT = _StandardInput()
"""The path at which `open_text` and `read_lines` read standard input."""


def convert_os_error(error: OSError, location: StrPath | None = None) -> ForgeError:
    """Convert an OSError to a ForgeError. `location` is used if the error names no file."""
    location = error.filename2 or error.filename or location
    remedy = (
        "Check the path."
        if error.errno in _BAD_PATH_ERRNOS
        else "Check the permissions and the free space, then run the command again."
    )
    return ForgeError(f"{f'{location}: ' if location else ''}{error.strerror or error}. {remedy}")


@contextmanager
def translate_os_errors(location: StrPath) -> Iterator[None]:
    """Raise each OSError in the block as a ForgeError."""
    try:
        yield
    except BrokenPipeError:  # The command line exits silently when a pipe closes.
        raise
    except OSError as error:
        raise convert_os_error(error, location) from None


@contextmanager
def open_text(path: StrPath) -> Iterator[TextIO]:
    """Open a user's UTF-8 file. A byte-order mark is dropped and each line end reads as LF."""
    try:
        with translate_os_errors(path), ExitStack() as stack:
            if path is STANDARD_INPUT:
                file = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig")
                stack.callback(file.detach)
                yield file
            else:
                yield stack.enter_context(Path(path).open(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ForgeError(f"{path}: this file is not UTF-8. Save it again as UTF-8.") from None


def read_text(path: StrPath, limit: int) -> str:
    """Read a user's whole file, of at most `limit` characters."""
    with open_text(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise ForgeError(
            f"{path}: longer than the limit of {limit:,} characters. Use a smaller file."
        )
    if "\0" in text:
        raise ForgeError(f"{path}: holds NUL bytes, as UTF-16 does. Save it again as UTF-8 text.")
    return text


def read_lines(path: StrPath) -> Iterator[str]:
    """Stream the lines of a user's file, with their ends. U+2028 does not end a line."""
    with open_text(path) as file:
        for line_number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
            if len(line) > MAX_LINE_LENGTH:
                raise ForgeError(
                    f"{path}:{line_number}: this line exceeds the limit of {MAX_LINE_LENGTH:,} "
                    "characters. Write one record a line, and truncate long outputs."
                )
            yield line


def read_text_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    """Stream the number and the text of each non-blank line of a file with one text a line."""
    for line_number, line in enumerate(read_lines(path), 1):
        if "\0" in line:
            raise ForgeError(
                f"{path}:{line_number}: this line holds a NUL byte, as UTF-16 text does. "
                "Save the file again as UTF-8."
            )
        # Concatenated files keep their byte-order marks.
        if (text := line.removesuffix("\n").lstrip("\ufeff")).strip():
            yield line_number, text


def hash_file(path: Path) -> str:
    """Return the SHA-256 of a file's bytes, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def name_file_in_errors(path: StrPath) -> Iterator[None]:
    """Prefix the message of each ForgeError in the block with `path`."""
    try:
        yield
    except ForgeError as error:
        raise ForgeError(f"{path}: {error}") from None
