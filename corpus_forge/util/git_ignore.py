"""Keep private files out of git."""

import os
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
lazy import subprocess

from corpus_forge.errors import ForgeError
from corpus_forge.util.file_io import translate_os_errors
from corpus_forge.util.path_confinement import join_without_symlinks


def ignore_in_git(path: Path) -> None:
    """Add `path` to the `.gitignore` beside it, whether or not a repository exists yet.

    Raises:
        ForgeError: The entry cannot be written, or git already tracks `path`.
    """
    if re.search("[\r\n]", path.name):
        raise ForgeError(f"{path}: git cannot ignore a name with a line break. Use another name.")
    if _is_tracked(path):
        raise ForgeError(
            f"{path}: git tracks this file, so the private text in it would be committed. "
            "Name another file, or untrack this one with `git rm --cached`."
        )
    pattern = b"/" + re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", os.fsencode(path.name))
    ignore_file = join_without_symlinks(path.parent, ".gitignore")
    # Appending keeps the entries that concurrent commands add.
    with translate_os_errors(ignore_file), ignore_file.open("ab+") as file:
        file.seek(0)
        content = file.read()
        if not {pattern, b"*"} & set(content.splitlines()):
            separator = b"\n" if content and not content.endswith(b"\n") else b""
            file.write(separator + pattern + b"\n")


def protect_open_file(file: BinaryIO) -> None:
    """Make an open regular file private and ignored, as when a shell redirects standard output."""
    with suppress(OSError, AttributeError):  # An in-memory stream has no descriptor.
        if stat.S_ISREG(os.fstat(descriptor := file.fileno()).st_mode):
            os.fchmod(descriptor, 0o600)
            path = Path(f"/proc/self/fd/{descriptor}").readlink()
            if path.is_file() and os.access(path.parent, os.W_OK):
                ignore_in_git(path)


def _is_tracked(path: Path) -> bool:
    in_repository = any((parent / ".git").exists() for parent in path.resolve().parents)
    if not in_repository or not (git := shutil.which("git")):
        return False
    # A repository's fsmonitor setting would run a program.
    options = ["-c", "core.fsmonitor=false", "--literal-pathspecs"]
    command = [git, *options, "ls-files", "--", path.name]
    return bool(subprocess.run(command, cwd=path.parent, capture_output=True).stdout)
