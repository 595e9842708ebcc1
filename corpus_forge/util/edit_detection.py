"""Tell whether a file is still as it was written, in constant time and with no file beside it.

The digits of the modification time below a tenth of a second hold a checksum of the other digits,
the size and the first bytes. Any later write sets another time, which matches with probability
1e-6. An export has no field for a checksum, and hashing gigabytes would slow it down.
"""

import os
import zlib
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

_WINDOW_NANOSECONDS = 10**8
_TICK_NANOSECONDS = 100
"""The resolution of NTFS. That of ext4, XFS, Btrfs and APFS is finer."""
_CHECKED_BYTE_COUNT = 2**24
"""Within these bytes, an edit is detected even if the editor restores the modification time."""


def mark_unedited(path: Path) -> None:
    """Put the checksum of `path` into its modification time, which moves back by under 0.2 s."""
    with suppress(OSError):  # A file without the checksum counts as edited, which loses nothing.
        status = path.stat()
        window_index = status.st_mtime_ns // _WINDOW_NANOSECONDS - 1
        os.utime(path, ns=(status.st_atime_ns, _compute_marked_time(path, window_index)))


def is_marked_unedited(path: Path) -> bool:
    """Return whether nothing has written to `path` since `mark_unedited`."""
    modification_time = path.stat().st_mtime_ns
    return modification_time == _compute_marked_time(path, modification_time // _WINDOW_NANOSECONDS)


def _compute_marked_time(path: Path, window_index: int) -> int:
    with path.open("rb") as file:
        head_checksum = 0
        while file.tell() < _CHECKED_BYTE_COUNT and (chunk := file.read(2**18)):
            head_checksum = zlib.crc32(chunk, head_checksum)
        size = file.seek(0, os.SEEK_END)
    digest = blake2b(f"{window_index} {size} {head_checksum}".encode(), digest_size=8).digest()
    tick_count = int.from_bytes(digest) % (_WINDOW_NANOSECONDS // _TICK_NANOSECONDS)
    return window_index * _WINDOW_NANOSECONDS + tick_count * _TICK_NANOSECONDS
