"""`freeze`: check the draft, and copy it to a version that appears by one rename."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from corpus_forge.case import Split
from corpus_forge.errors import DamageError, ForgeError
from corpus_forge.spec.phrases import TURN_MARK
from corpus_forge.spec.placeholders import find_placeholder_violation
from corpus_forge.store.draft import Draft
from corpus_forge.store.key import Key, validate_key
from corpus_forge.store.keyring import find_key
from corpus_forge.store.layout import (
    CHECKSUMS_FILE,
    MANIFEST_FILE,
    Shard,
    get_version_directory,
    list_version_names,
)
from corpus_forge.store.manifest import encode_checksums
from corpus_forge.store.reader import CorpusReader
from corpus_forge.util.atomic_write import make_directory, stage_directory, sync_path, write_behind
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.process_pool import MAX_WORKER_COUNT, map_in_processes
from corpus_forge.util.validation import validate_integer, validate_path
lazy from corpus_forge.build.leaks import Batch, CaseWording, check_wordings, hash_wording_texts
lazy from corpus_forge.store.verify_version import verify


class Frozen(Struct, frozen=True, kw_only=True):
    """What `freeze` did."""

    name: str
    digest: str
    counts: dict[Split, int]
    created: bool
    """False if the version existed already, with this content."""
    notes: list[str]


class _RowWording(Struct, gc=False):
    id: str
    wording: str = ""


@dataclass(frozen=True)
class _Copier:
    reader: CorpusReader
    output_directory: Path
    key: Key | None

    def copy_file(self, path: str) -> bytes:
        content = self.reader.read_file(path)
        write_behind(self.output_directory / path, content)
        return content

    def decode_wordings(self, shard: Shard, content: bytes) -> list[CaseWording]:
        count = shard.variant_count
        return [
            CaseWording(row.id, row.wording.replace(TURN_MARK, ""), count and index % count + 1)
            for index, row in enumerate(
                self.reader.decode_shard(shard, content, _RowWording, self.key)
            )
        ]

    def copy_shard(self, shard: Shard) -> Batch:
        """Copy a shard, check that its wordings are placeholders, and return their hashes."""
        content = self.copy_file(shard.path)
        rows = self.reader.decode_shard(shard, content, _RowWording, self.key)
        wordings = [row.wording.replace(TURN_MARK, "") for row in rows]
        slots = self.reader.manifest.spec.slots
        if find_placeholder_violation("\n".join(wordings), slots):
            for case in self.decode_wordings(shard, content):
                _check_placeholder(case, shard.split, slots)
        is_gated = shard.split == "holdout" or not shard.variant_count
        gated_rows = slice(0, None if is_gated else 0, shard.variant_count or 1)
        return hash_wording_texts(shard.split, shard.category, wordings, gated_rows)


def freeze(
    name: str, *, folder: StrPath = ".", key: Key | None = None, workers: int | None = None
) -> Frozen:
    """Freeze the draft as `corpora/NAME`. A version never changes, and the draft is kept.

    Args:
        name: The name of the version.
        folder: The project directory.
        key: The key of the draft's held-out split. By default it is looked up.
        workers: The number of processes. By default, a large draft uses every CPU.

    Returns:
        The digest and the size of each split.

    Raises:
        ForgeError: There is no draft, the name has other content, a wording is not a placeholder
            or is repeated, or held-out text occurs in dev.
        HoldoutKeyError: The key of the held-out split is missing.
    """
    project_directory = validate_path("folder", folder)
    validate_key(key)
    if workers is not None:
        validate_integer("workers", workers, 1, MAX_WORKER_COUNT)
    directory = get_version_directory(project_directory, name)
    draft = Draft(project_directory)
    draft.require_manifest()
    with draft.lock_for_writing():
        reader = draft.open_reader()
        manifest = reader.manifest
        is_new = not directory.exists()
        if is_new:
            key = find_key(manifest.key, key).key if manifest.key else None
            _reject_case_collision(directory)
            make_directory(directory.parent)
            with stage_directory(directory) as staging_directory:
                _copy_draft(_Copier(reader, staging_directory, key), workers)
        else:
            _confirm_existing_version(directory, manifest.digest)
    note = "This version has no held-out split. `forge mutate --holdout` adds one to the draft."
    return Frozen(
        name=directory.name,
        digest=manifest.digest,
        counts=manifest.counts,
        created=is_new,
        notes=[] if manifest.key else [note],
    )


def _reject_case_collision(directory: Path) -> None:
    for name in list_version_names(directory.parent.parent):
        if name.casefold() == directory.name.casefold():
            raise ForgeError(
                f"{directory}: on macOS and Windows this is the directory of {name}. "
                "Use another name."
            )


def _confirm_existing_version(directory: Path, draft_digest: str) -> None:
    """Require an existing version to equal the draft, to be intact, and to be on the disk."""
    if (digest := CorpusReader.open_directory(directory).manifest.digest) != draft_digest:
        raise ForgeError(
            f"{directory}: this version has other content (digest {digest[:12]}, against the "
            f"draft's {draft_digest[:12]}), and a version never changes. Use a new name."
        )
    if problems := verify(directory.name, folder=directory.parent.parent):
        raise DamageError(
            f"{directory / problems[0].path}: this file is {problems[0].kind}. The draft has the "
            "same content, so move the version away and freeze again."
        )
    sync_path(directory.parent)  # The process that made it may have been killed before its sync.


def _copy_draft(copier: _Copier, workers: int | None) -> None:
    reader, output_directory = copier.reader, copier.output_directory
    manifest = reader.manifest
    shards = list(manifest.iterate_shards())
    for directory in sorted({(output_directory / path).parent for path in manifest.files}):
        directory.mkdir(exist_ok=True)

    def scan_wordings() -> Iterator[tuple[Split, str | None, list[CaseWording]]]:
        for shard in shards:
            yield (
                shard.split,
                shard.category,
                copier.decode_wordings(shard, reader.read_file(shard.path)),
            )

    def sync_shards(results: Iterator[Batch]) -> Iterator[Batch]:
        for shard, batch in zip(shards, results, strict=True):
            sync_path(output_directory / shard.path)  # This overlaps with the workers' next shards.
            yield batch

    sizes = [shard.record_count for shard in shards]
    with map_in_processes(
        _Copier.copy_shard, copier, shards, sizes, "Freezing", workers
    ) as results:
        check_wordings(
            sync_shards(results), scan_wordings, "the phrases and synonyms of forge.yaml"
        )
    for path in manifest.files.keys() - {shard.path for shard in shards}:
        copier.copy_file(path)
    (output_directory / MANIFEST_FILE).write_bytes(reader.manifest_bytes)
    (output_directory / CHECKSUMS_FILE).write_bytes(
        encode_checksums(manifest, reader.manifest_bytes)
    )


def _check_placeholder(case: CaseWording, split: Split, slots: tuple[str, ...]) -> None:
    if violation := find_placeholder_violation(case.wording, slots):
        if split == "holdout":  # The usual message would quote held-out text.
            violation = (
                "an undeclared slot or an address that is not a reserved name. Correct the "
                "phrases or synonyms.holdout in forge.yaml."
            )
        raise ForgeError(f"{case.id} holds {violation} Then run `forge grid` again.")
