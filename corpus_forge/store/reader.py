"""Read the files of a version or of the draft, checking each against the manifest."""

from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

import msgspec

from corpus_forge.errors import DamageError, ForgeError
from corpus_forge.store.key import Key
from corpus_forge.store.layout import CHECKSUMS_FILE, MANIFEST_FILE, Shard, get_host_path
from corpus_forge.store.manifest import Manifest, encode_checksums
from corpus_forge.store.manifest_file import decode_manifest, read_metadata_file
from corpus_forge.util.file_io import translate_os_errors
from corpus_forge.util.path_confinement import join_without_symlinks


@dataclass(frozen=True)
class CorpusReader:
    """A manifest and its files. It returns no bytes that it has not checked."""

    directory: Path
    manifest: Manifest
    is_draft: bool
    """The draft names its files by their hash, and a version names them by their path."""
    manifest_bytes: bytes = field(default=b"", repr=False)

    @classmethod
    def open_directory(cls, directory: Path, *, is_draft: bool = False) -> Self:
        """Read and check the manifest in `directory`."""
        try:
            content = read_metadata_file(directory / MANIFEST_FILE)
            manifest = decode_manifest(content, directory / MANIFEST_FILE)
            # Another version's manifest is valid in itself, and may have looser thresholds.
            checksums_path = directory / CHECKSUMS_FILE
            if not is_draft and read_metadata_file(checksums_path) != encode_checksums(
                manifest, content
            ):
                raise DamageError(f"{checksums_path}: this file and {MANIFEST_FILE} do not agree.")
        except DamageError as error:
            raise DamageError(f"{error} {_format_remedy(directory, is_draft)}") from None
        return cls(directory, manifest, is_draft, content)

    def read_file(self, path: str) -> bytes:
        """Return the bytes of a file that the manifest lists."""
        expected = self.manifest.files[path]
        relative_path = f"objects/{expected.sha256}" if self.is_draft else path
        file = join_without_symlinks(self.directory, relative_path)
        with translate_os_errors(file), suppress(FileNotFoundError):
            if file.is_file() and file.stat().st_size == expected.size:
                content = file.read_bytes()
                if sha256(content).hexdigest() == expected.sha256:
                    return content
        if file.exists():
            raise self.make_damage_error(path, "has changed since it was written")
        if (
            self.is_draft
            and self.open_directory(self.directory, is_draft=True).manifest != self.manifest
        ):
            raise ForgeError("another command changed the draft as this one read it. Run it again.")
        raise self.make_damage_error(path, "is missing")

    def read_host(self, name: str) -> bytes:
        """Return the bytes of a host."""
        return self.read_file(get_host_path(name))

    def decode_shard[Row](
        self, shard: Shard, content: bytes, row_type: type[Row], key: Key | None = None
    ) -> list[Row]:
        """Decode the bytes of a shard. `key` opens a held-out shard that is still sealed."""
        lines = key.open(shard.path, content) if key and shard.split == "holdout" else content
        try:
            rows = msgspec.json.Decoder(row_type).decode_lines(lines)
        except ValueError, RecursionError:
            raise self.make_damage_error(shard.path, "holds a line that is no record") from None
        if len(rows) != shard.record_count:
            raise self.make_damage_error(shard.path, f"does not hold {shard.record_count} records")
        return rows

    def make_damage_error(self, path: str, problem: str) -> DamageError:
        """Return the error "this file `problem`", with the remedy."""
        remedy = _format_remedy(self.directory, self.is_draft)
        return DamageError(f"{self.directory / path}: this file {problem}. {remedy}")


def _format_remedy(directory: Path, is_draft: bool) -> str:
    if is_draft:
        return "Build the draft again with `forge grid` and `forge mutate`."
    return (
        f"`forge verify {directory.name}` lists all damage. "
        "Restore the version from git or a backup."
    )
