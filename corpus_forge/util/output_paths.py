"""Write the outputs that users name, atomically and without destroying other work."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from corpus_forge.errors import ForgeError
from corpus_forge.util.atomic_write import (
    acquire_lock,
    make_directory,
    remove_path,
    stage_directory,
    stage_file,
)
from corpus_forge.util.edit_detection import is_marked_unedited, mark_unedited
from corpus_forge.util.file_io import StrPath, hash_file, translate_os_errors
from corpus_forge.util.git_ignore import ignore_in_git, protect_open_file
from corpus_forge.util.path_confinement import join_without_symlinks
from corpus_forge.util.product_outputs import DIRECTORY_MARKER

_DESCRIPTOR_PATH_PATTERN = re.compile(r"/(?:dev/(?:stdout|(stderr))|(?:dev|proc/self)/fd/(\d+))")


def is_stream_path(path: StrPath) -> bool:
    """Return whether `path` is a device, a pipe or an open descriptor, which cannot be staged."""
    target = Path(path)
    return bool(
        _DESCRIPTOR_PATH_PATTERN.fullmatch(target.as_posix())
        or target.is_char_device()
        or target.is_fifo()
    )


@contextmanager
def open_output_file(
    path: StrPath,
    inputs: Iterable[StrPath] = (),
    *,
    is_replaceable: Callable[[Path], bool] | None = None,
    has_checksum: bool = False,
    force: bool = False,
    private: bool = False,
) -> Iterator[BinaryIO]:
    """Write an output file completely or not at all.

    Args:
        path: The output. A device or a pipe is written directly.
        inputs: Files and directories that the command reads, which are never replaced.
        is_replaceable: Tells whether an existing file is an earlier output of the same kind. If it
            raises ForgeError or ValueError, the answer is no. Such a file is replaced if nothing
            has written to it since, or if the new content is the same.
        has_checksum: `is_replaceable` verifies a checksum in the file, and so detects edits itself.
        force: Replace any existing file but an input, a version, a spec or a stored key.
        private: Give the file mode 0600, and make git ignore it.

    Raises:
        ForgeError: `path` cannot be written, or writing it would destroy other content.
    """
    target = Path(path)
    with translate_os_errors(target):
        if is_stream_path(target):
            with _open_stream(target) as file:
                if private:
                    protect_open_file(file)
                yield file
            return
        if target.is_dir() or target.name == "..":
            raise ForgeError(f"{target}: this is a directory. Name a file to write.")
        with _lock_output_path(target, inputs):
            may_be_edited = False
            if not force and _has_content(target):
                check_replaceable(target, is_replaceable)
                may_be_edited = not (has_checksum or is_marked_unedited(target))
            previous_mode = target.stat().st_mode & 0o666 if target.exists() else None
            with stage_file(target, 0o600 if private else previous_mode) as file:
                yield file
                if may_be_edited and _hash_staged_file(file) != hash_file(target):
                    raise _make_replacement_error(target, "may have been edited")
                if private:
                    ignore_in_git(target)
            if is_replaceable and not has_checksum:
                mark_unedited(target)


def check_replaceable(path: StrPath, is_replaceable: Callable[[Path], bool] | None) -> None:
    """Raise ForgeError if `path` is a non-empty file that `is_replaceable` does not accept."""
    target = Path(path)
    if is_stream_path(target) or not _has_content(target):
        return
    try:
        if is_replaceable and is_replaceable(target):
            return
    except ForgeError, ValueError:
        pass
    raise _make_replacement_error(target, "is not an unedited earlier output of this kind")


def _has_content(target: Path) -> bool:
    return target.is_file() and target.stat().st_size > 0


def _hash_staged_file(file: BinaryIO) -> str:
    file.flush()
    with os.fdopen(file.fileno(), "rb", closefd=False) as reader:
        reader.seek(0)
        return hashlib.file_digest(reader, "sha256").hexdigest()


def _make_replacement_error(target: Path, cause: str) -> ForgeError:
    return ForgeError(
        f"{target}: this file exists and {cause}, so its content would be lost. "
        "Name another file, or pass --force to replace it."
    )


def _open_stream(target: Path) -> BinaryIO:
    # Opening /dev/stdout by name would truncate a file that the shell opened for appending.
    if match := _DESCRIPTOR_PATH_PATTERN.fullmatch(target.as_posix()):
        return os.fdopen(os.dup(int(match[2] or (2 if match[1] else 1))), "wb")
    return target.open("wb")


@contextmanager
def open_output_directory(
    path: StrPath, inputs: Iterable[StrPath] = (), *, private: bool = False
) -> Iterator[Path]:
    """Fill a new output directory completely or not at all.

    An existing directory is accepted only if it is empty or already holds the same files.

    Args:
        path: The output directory.
        inputs: Files and directories that the command reads.
        private: Give the directory mode 0700, and make git ignore its content.

    Raises:
        ForgeError: `path` cannot be written, or it holds other files.
    """
    target = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow a symlink)
    if (target.exists() and not target.is_dir()) or Path.cwd().is_relative_to(target):
        raise ForgeError(f"{path}: this cannot be replaced by a directory. Name a new directory.")
    with _lock_output_path(target, inputs), stage_directory(target) as staged:
        yield staged
        (staged / DIRECTORY_MARKER).write_bytes(b"Corpus Forge takes no hosts from here.\n")
        if private:
            (staged / ".gitignore").write_bytes(b"# This directory holds private text.\n*\n")
        if target.exists() and any(target.iterdir()):
            if not _contains_same_files(target, staged):
                raise ForgeError(
                    f"{path}: this directory already holds other files, which would be lost. "
                    "Name a new directory, or delete this one first."
                )
            remove_path(staged)
            return
        if target.exists():
            staged.chmod(target.stat().st_mode & 0o777)
            target.rmdir()
        if private:
            staged.chmod(0o700)


def _contains_same_files(existing_directory: Path, staged_directory: Path) -> bool:
    for staged_file in filter(Path.is_file, staged_directory.rglob("*")):
        existing_file = existing_directory / staged_file.relative_to(staged_directory)
        if not existing_file.is_file() or hash_file(existing_file) != hash_file(staged_file):
            return False
    return True


@contextmanager
def _lock_output_path(target: Path, inputs: Iterable[StrPath]) -> Iterator[None]:
    _reject_protected_path(target, inputs)
    make_directory(target.parent)
    lock_path = target.with_name(f".{target.name}.lock")
    with acquire_lock(lock_path):
        try:
            yield
        finally:
            # A waiting process finds the file unlinked once it holds the lock, and retries.
            if os.name != "nt":  # On Windows the lock deletes its own file.
                lock_path.unlink(missing_ok=True)


def _reject_protected_path(target: Path, inputs: Iterable[StrPath]) -> None:
    real_target = join_without_symlinks(target.parent, target.name).resolve()
    for directory in (real_target, *real_target.parents):
        if directory.name.lower() == ".forge" or _contains_versions(directory):
            raise ForgeError(
                f"{target}: {directory.name}/ is reserved for corpora. Write the output elsewhere."
            )
    for source in map(Path, inputs):
        members = source.rglob("*") if source.is_dir() else ()
        if real_target == source.resolve() or (
            real_target.exists()
            and any(file.exists() and real_target.samefile(file) for file in (source, *members))
        ):
            raise ForgeError(f"{target}: this is an input of the command. Name another output.")
    is_reserved_name = re.fullmatch(r"forge\.yaml|[0-9a-f]{16}\.key", real_target.name.lower())
    if is_reserved_name and real_target.exists():
        raise ForgeError(f"{target}: this is a spec or a key. Name another output.")


def _contains_versions(directory: Path) -> bool:
    if (directory / "manifest.json").is_file() and (directory / "SHA256SUMS").is_file():
        return True
    return directory.name.lower() == "corpora" and (
        directory.parent == Path.cwd() or any(directory.glob("*/SHA256SUMS"))
    )
