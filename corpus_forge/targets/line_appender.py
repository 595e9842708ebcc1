"""Append lines to a file, so that a kill or a power failure can damage only its end."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

_SYNC_INTERVAL_SECONDS = 1


class LineAppender:
    """Writes each line at once, and calls fsync in a thread so as not to block an event loop."""

    def __init__(self, path: Path, kept_size: int) -> None:
        """Open `path`, and discard all but its first `kept_size` bytes."""
        self._file = path.open("ab+", buffering=0)
        self._sync_pool = ThreadPoolExecutor(1)
        self._last_sync: Future[None] | None = None
        self._next_sync_time = 0.0
        self._file.truncate(kept_size)
        self._file.seek(max(kept_size - 1, 0))
        if self._file.read(1) not in (b"", b"\n"):
            self.append_line(b"\n")

    def append_line(self, line: bytes) -> None:
        """Write `line`, which ends with a line feed."""
        try:
            while line:
                line = line[self._file.write(line) :]
        except BaseException:
            # Another line must not follow a partial one, which is dropped only if it is last.
            self._file.close()
            raise
        is_syncing = self._last_sync is not None and not self._last_sync.done()
        if not is_syncing and time.monotonic() >= self._next_sync_time:
            self._raise_sync_error()
            self._last_sync = self._sync_pool.submit(os.fsync, self._file.fileno())
            self._next_sync_time = time.monotonic() + _SYNC_INTERVAL_SECONDS

    def close_file(self) -> None:
        """Write everything to disk, and close the file."""
        self._sync_pool.shutdown()
        if not self._file.closed:
            with self._file:
                self._raise_sync_error()
                os.fsync(self._file.fileno())

    def _raise_sync_error(self) -> None:
        """Raise the error of the last fsync, since the kernel reports it only once."""
        if self._last_sync:
            self._last_sync.result()
