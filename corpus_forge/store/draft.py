"""The draft: files named by their hash, and a manifest whose rename commits a change."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from corpus_forge.errors import DamageError, ForgeError
from corpus_forge.store.layout import MANIFEST_FILE
from corpus_forge.store.manifest import MAX_MANIFEST_BYTES, Manifest, StoredFile, encode_manifest
from corpus_forge.store.reader import CorpusReader
from corpus_forge.util.atomic_write import (
    acquire_lock,
    make_directory,
    remove_path,
    stage_file,
    stage_files,
    sync_path,
    write_behind,
)
from corpus_forge.util.file_io import read_text
from corpus_forge.util.path_confinement import join_without_symlinks


@dataclass(frozen=True)
class ObjectWriter:
    """Writes new files to a staging directory, so that no worker waits for the disk."""

    directory: Path

    def write_object(self, content: bytes | bytearray) -> StoredFile:
        """Store a file under its hash."""
        file = StoredFile(sha256(content).hexdigest(), len(content))
        write_behind(self.directory / file.sha256, content)
        return file

    def sync_object(self, file: StoredFile) -> StoredFile:
        """Sync a file while workers build the next ones, so that little is left for the end."""
        sync_path(self.directory / file.sha256)
        return file


@dataclass(frozen=True)
class Draft:
    """The draft of a project, under `.forge/`."""

    project_directory: Path

    def require_manifest(self) -> None:
        """Raise ForgeError unless `grid` has run in this project."""
        if not self._has_manifest():
            raise ForgeError("there is no draft in this directory. Run `forge grid` first.")

    def open_reader(self) -> CorpusReader:
        """Open the draft."""
        self.require_manifest()
        return CorpusReader.open_directory(self._get_path("draft"), is_draft=True)

    def find_intact_reader(self) -> CorpusReader | None:
        """Open the draft, or return None if it is absent or its manifest is damaged."""
        with suppress(DamageError):
            return self.open_reader() if self._has_manifest() else None
        return None

    @contextmanager
    def lock_for_writing(self) -> Iterator[None]:
        """Exclude other writers, and then delete each file that the manifest does not list."""
        make_directory(self._get_path("draft/objects"))
        with acquire_lock(self._get_path("lock")):
            self._delete_orphans()
            try:
                if not self._get_path(".gitignore").exists():
                    self._write_file(".gitignore", b"*\n")
                yield
            finally:
                self._delete_orphans()

    @contextmanager
    def stage_objects(self) -> Iterator[ObjectWriter]:
        """Accept new files. They are not part of the draft until a manifest lists them."""
        with stage_files(self._get_path("draft/objects")) as directory:
            yield ObjectWriter(directory)

    def open_preview(self, manifest: Manifest) -> CorpusReader:
        """Open the draft as it would be with `manifest`."""
        return CorpusReader(self._get_path("draft"), manifest, is_draft=True)

    def commit_manifest(self, manifest: Manifest) -> None:
        """Replace the draft's manifest atomically."""
        if len(content := encode_manifest(manifest)) > MAX_MANIFEST_BYTES:
            raise ForgeError(
                f"the resolved spec is past the limit of {MAX_MANIFEST_BYTES:,} bytes. "
                "Use fewer or shorter phrases and tasks in forge.yaml."
            )
        self._write_file(f"draft/{MANIFEST_FILE}", content)

    def read_pinned_fingerprint(self) -> str | None:
        """Return the fingerprint of the key that was last made or imported in this project."""
        path = self._get_path("key")
        text = read_text(path, 1024).strip() if path.is_file() else ""
        return text if re.fullmatch("[0-9a-f]{16}", text) else None

    def pin_fingerprint(self, fingerprint: str) -> None:
        """Choose the key for the next held-out split."""
        self._write_file("key", f"{fingerprint}\n".encode())

    def _get_path(self, relative_path: str) -> Path:
        return join_without_symlinks(self.project_directory, f".forge/{relative_path}")

    def _has_manifest(self) -> bool:
        return self._get_path(f"draft/{MANIFEST_FILE}").exists()

    def _write_file(self, relative_path: str, content: bytes) -> None:
        with stage_file(self._get_path(relative_path)) as file:
            file.write(content)

    def _delete_orphans(self) -> None:
        reader = self.find_intact_reader()
        listed_hashes = (
            {file.sha256 for file in reader.manifest.files.values()} if reader else set()
        )
        objects = self._get_path("draft/objects").iterdir()
        orphans = [path for path in objects if path.name not in listed_hashes]
        for parent in (".forge", ".forge/draft", "corpora"):
            orphans += join_without_symlinks(self.project_directory, parent).glob(".*.partial")
        if orphans:  # After a power cut too, the old files must outlast the old manifest.
            sync_path(self._get_path("draft"))
        for path in orphans:
            remove_path(path)
