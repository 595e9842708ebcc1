"""Write files and directories that are either complete or absent after a crash."""

import errno
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path
from typing import Any, BinaryIO
lazy import shutil
lazy from concurrent.futures import ThreadPoolExecutor

lazy from filelock import FileLock, Timeout

from corpus_forge.errors import ForgeError
from corpus_forge.progress import report_progress
from corpus_forge.util.file_io import StrPath, convert_os_error, translate_os_errors
from corpus_forge.util.path_confinement import join_without_symlinks

LOCK_TIMEOUT_SECONDS = 60.0
_WRITEBACK_INTERVAL_BYTES = 32 * 2**20
_SYNC_THREAD_COUNT = 32
_SYNC_BATCH_SIZE = 128


class _WriteBehindFile(io.FileIO):
    dirty_byte_count = 0

    def write(self, data: Any, /) -> int:
        written_count = super().write(data)
        if self.dirty_byte_count > _WRITEBACK_INTERVAL_BYTES:
            _start_writeback(self.fileno())
            self.dirty_byte_count = 0
        self.dirty_byte_count += written_count
        return written_count


def _start_writeback(descriptor: int) -> None:
    """Ask the kernel to write a file's dirty pages, without waiting for it."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def write_behind(path: StrPath, content: bytes | bytearray) -> None:
    """Write a file and start its writeback, so that a later `sync_path` is quick."""
    try:
        with io.FileIO(path, "w") as file:
            remaining = memoryview(content)
            while remaining:
                remaining = remaining[file.write(remaining) :]
            _start_writeback(file.fileno())
    except OSError as error:
        raise convert_os_error(error, path) from None


def open_output_stream(file: Path | int) -> BinaryIO:
    """Open a new file whose content goes to the disk as it grows, not to the page cache."""
    return io.BufferedWriter(_WriteBehindFile(file, "w", closefd=isinstance(file, Path)))


def sync_path(path: StrPath) -> None:
    """Flush a file's content, or a directory's entries, to the disk."""
    if os.name == "nt" and Path(path).is_dir():  # Windows cannot open a directory.
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a directory.
        if not (error.errno == errno.EINVAL and Path(path).is_dir()):
            raise
    finally:
        os.close(descriptor)


def make_directory(path: Path, mode: int = 0o777) -> None:
    """Create a directory and its parents, and sync each so that it survives a power failure."""
    with translate_os_errors(path):
        if not path.is_dir():
            make_directory(path.parent)
            path.mkdir(mode, exist_ok=True)
            sync_path(path.parent)


def remove_path(path: Path) -> None:
    """Delete a file or a directory if it exists, without following symlinks."""
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink(missing_ok=True)


@contextmanager
def acquire_lock(path: Path) -> Iterator[None]:
    """Hold a file lock, which the system releases however this process ends."""
    with translate_os_errors(path.parent):
        lock_path = join_without_symlinks(path.parent, path.name)
        try:
            # The soft fallback is a marker file, which a killed process would leave behind.
            with FileLock(lock_path, LOCK_TIMEOUT_SECONDS, fallback_to_soft=False):
                yield
        except Timeout:
            raise ForgeError(
                f"{path}: another forge command has been writing here for "
                f"{LOCK_TIMEOUT_SECONDS:g} seconds. Let it finish, then run this one again."
            ) from None


@contextmanager
def _reserve_temporary_path(path: Path) -> Iterator[Path]:
    # The caller holds a lock. The name is fixed, so the next run removes what a crash left.
    temporary_path = path.with_name(f".{path.name}.partial")
    with translate_os_errors(path):
        remove_path(temporary_path)
        try:
            yield temporary_path
        finally:
            remove_path(temporary_path)


@contextmanager
def stage_file(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """Write a file atomically. The caller holds a lock.

    On Linux the file has no name until it is complete, so SIGKILL leaves no part of it behind.
    """
    with _reserve_temporary_path(path) as temporary_path:
        mode = 0o666 if mode is None else mode
        unnamed_descriptor = _open_unnamed_file(path.parent, mode)
        flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        descriptor = unnamed_descriptor or os.open(temporary_path, flags, mode)
        try:
            with open_output_stream(descriptor) as file:
                yield file
            os.fsync(descriptor)
            if unnamed_descriptor:
                link_path = temporary_path if os.path.lexists(path) else path
                # Only with `src_dir_fd` does Python call linkat, which follows this symlink.
                os.link(f"/proc/self/fd/{descriptor}", link_path, src_dir_fd=descriptor)
        finally:
            os.close(descriptor)
        if temporary_path.exists():
            temporary_path.replace(path)
        sync_path(path.parent)


def _open_unnamed_file(directory: Path, mode: int) -> int | None:
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):  # Not every file system supports O_TMPFILE.
            return os.open(directory, os.O_TMPFILE | os.O_RDWR, mode)
    return None


@contextmanager
def stage_directory(path: Path) -> Iterator[Path]:
    """Yield an empty directory, then sync it and rename it to `path` unless the block deleted it.

    The caller holds a lock. What SIGKILL leaves behind has mode 0700, and git ignores it.
    """
    with _reserve_temporary_path(path) as temporary_path:
        temporary_path.mkdir(0o700)
        (temporary_path / ".gitignore").write_bytes(b"*\n")
        (staged_directory := temporary_path / "content").mkdir()
        yield staged_directory
        if staged_directory.exists():
            _sync_paths(
                [
                    f"{directory}/{name}"
                    for directory, _, file_names in os.walk(staged_directory)
                    for name in (*file_names, ".")
                ]
            )
            staged_directory.replace(path)
        sync_path(path.parent)


@contextmanager
def stage_files(directory: Path) -> Iterator[Path]:
    """Yield an empty directory, then sync its files together and move each into `directory`.

    The caller holds a lock.
    """
    with _reserve_temporary_path(directory) as temporary_path:
        temporary_path.mkdir()
        yield temporary_path
        _sync_paths(files := list(temporary_path.iterdir()))
        for file in files:
            file.replace(directory / file.name)
        sync_path(directory)


def _sync_paths(paths: Sequence[StrPath]) -> None:
    def sync_batch(batch: tuple[StrPath, ...]) -> int:
        for path in batch:
            sync_path(path)
        return len(batch)

    if len(paths) <= _SYNC_BATCH_SIZE:
        sync_batch(tuple(paths))
        return
    # A file system commits concurrent syncs together, which matters for a site's many pages.
    pool, synced_count = ThreadPoolExecutor(_SYNC_THREAD_COUNT), 0
    try:
        for count in pool.map(sync_batch, batched(paths, _SYNC_BATCH_SIZE, strict=False)):
            report_progress("Syncing files", synced_count := synced_count + count, len(paths))
    finally:
        pool.shutdown(cancel_futures=True)
