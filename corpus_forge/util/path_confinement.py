"""Keep symbolic links from leading a path out of its directory."""

import os
from pathlib import Path

from corpus_forge.errors import ForgeError


def join_without_symlinks(root: Path, relative: str) -> Path:
    """Return `root / relative`, or raise ForgeError if a component is a symbolic link."""
    path = root
    for part in relative.split("/"):
        path /= part
        if path.is_symlink():
            raise ForgeError(
                f"{path}: this is a symbolic link, and links are not followed here. "
                "Replace it with the real file or directory."
            )
    return path


def reject_symlink_escape(root: Path, path: Path) -> None:
    """Raise ForgeError if `path` is lexically inside `root` but resolves outside it."""
    is_inside = Path(os.path.abspath(path)).is_relative_to(os.path.abspath(root))  # noqa: PTH100
    if is_inside and not path.resolve().is_relative_to(root.resolve()):
        raise ForgeError(
            f"{path}: a symbolic link leads from here out of the project directory. "
            "Replace it with the real file or directory."
        )
