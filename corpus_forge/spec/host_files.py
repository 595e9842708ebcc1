"""Find and read the host files that a spec names."""

import glob
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from corpus_forge.documents import MAX_HOST_BYTES, find_document_type, get_document_type
from corpus_forge.errors import ForgeError
from corpus_forge.spec.file_schema import HostEntry, SpecFile
from corpus_forge.spec.phrases import reject_nul
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.spec.yaml_parser import KeyPath
from corpus_forge.util.file_io import translate_os_errors
from corpus_forge.util.path_confinement import reject_symlink_escape
from corpus_forge.util.product_outputs import is_product_output
from corpus_forge.util.text import normalize_text

MAX_TOTAL_HOST_BYTES = 64 * 2**20
MAX_HOST_COUNT = 10_000


@dataclass(frozen=True, eq=False)
class HostFile:
    """A host before it is parsed.

    Attributes:
        path: Its path or name, for messages. The suffix selects the document type.
        content: The bytes of the file.
        task: What the user asks the agent to do.
        finding: Text that a correct reply contains.
        location: The line of the spec that names it, for a team's own host.
        is_finding_derived: Whether the finding need not occur in the document.
        stored_name: Its name in the version that it is inherited from.
    """

    path: str
    content: bytes
    task: str
    finding: str | None
    location: str | None = None
    is_finding_derived: bool = True
    stored_name: str | None = None


def resolve_project_path(project_directory: Path, written_path: str) -> Path:
    """Return the path that a spec means, unless a symbolic link leads it out of the project."""
    # `Path.expanduser` raises for an unknown user.
    path = project_directory / os.path.expanduser(reject_nul(written_path))  # noqa: PTH111
    reject_symlink_escape(project_directory, path)
    return path


def read_document_bytes(path: Path) -> bytes:
    """Return the bytes of a document, up to one byte more than the limit."""
    with translate_os_errors(path):
        if path.exists() and not path.is_file():
            raise ForgeError(f"{path}: this is not a regular file. Name a document.")
        with path.open("rb") as file:
            return file.read(MAX_HOST_BYTES + 1)


def has_injection_mark(host_file: HostFile) -> bool:
    """Return whether a host has a `{{INJECT}}` mark."""
    return get_document_type("marker").accepts_file(host_file.path, host_file.content)


class HostFileReader:
    """Reads the lists of hosts in one spec, within one limit on their total size.

    Args:
        spec_file: The spec.
        default_task: The task of a host that has none.
        regression_hashes: The SHA-256 of each incident document, which must not be stored.
        notes: Receives one line for each skipped file.
    """

    def __init__(
        self,
        spec_file: YamlDocument[SpecFile],
        default_task: str,
        regression_hashes: Collection[str],
        notes: list[str],
    ) -> None:
        self._spec_file, self._default_task = spec_file, default_task
        self._regression_hashes, self._notes = regression_hashes, notes
        self._project_directory = spec_file.path.parent
        self._file_count = self._byte_count = 0

    def read_hosts(
        self, entries: str | Sequence[str | HostEntry] | None, key_path: KeyPath
    ) -> list[HostFile]:
        """Read one list of hosts. Of two entries for one file, the later one applies."""
        hosts: dict[str, HostFile] = {}
        for index, item in enumerate([entries] if isinstance(entries, str) else entries or ()):
            entry = HostEntry(item) if isinstance(item, str) else item
            location = self._spec_file.format_location((*key_path, index))
            with self._spec_file.locate_errors(*key_path, index):
                for host in self._read_entry(entry, location):
                    hosts[os.path.normpath(host.path)] = host
        return list(hosts.values())

    def _read_entry(self, entry: HostEntry, location: str) -> list[HostFile]:
        task, finding = entry.task or self._default_task, entry.finding
        if finding is not None and normalize_text(finding) in normalize_text(task):
            raise ForgeError(
                "the finding occurs in the task, so a refusal that repeats the task would count "
                "as completed. Choose a finding that only the document gives."
            )
        named_path = resolve_project_path(self._project_directory, entry.file)
        is_single_file = named_path.is_file()
        hosts, first_note_index = [], len(self._notes)
        for path in [named_path] if is_single_file else self._expand_entry(entry.file, named_path):
            reject_symlink_escape(self._project_directory, path)
            content = read_document_bytes(path)
            host = HostFile(str(path), content, task, finding, location, bool(entry.derived))
            if (reason := self._find_exclusion_reason(path, host)) is None:
                self._count_host(host)
                hosts.append(host)
            elif is_single_file:
                raise ForgeError(f"{path} cannot be a host: {reason}.")
            else:
                self._notes.append(f"Skipped {path}: {reason}.")
        if not hosts:
            skipped = " ".join(self._notes[first_note_index : first_note_index + 5])
            raise ForgeError(
                f"{entry.file} names no usable document. "
                f"{skipped or 'Paths start at the directory of forge.yaml.'}"
            )
        return hosts

    def _expand_entry(self, pattern: str, named_path: Path) -> Iterator[Path]:
        if named_path.is_dir():
            return self._walk_directory(named_path)
        # `Path.glob` accepts no absolute pattern.
        names = glob.glob(  # noqa: PTH207
            os.path.expanduser(pattern),  # noqa: PTH111
            root_dir=self._project_directory,
            recursive=True,
        )
        paths = sorted(self._project_directory / name for name in names)
        # A wide pattern must not match the files of frozen versions.
        corpora_directory = self._project_directory / "corpora"
        other_paths = [path for path in paths if not path.is_relative_to(corpora_directory)]
        if 0 < len(other_paths) < len(paths):
            self._notes.append(f"Skipped {corpora_directory}: it holds the frozen versions.")
        return filter(Path.is_file, other_paths or paths)

    def _walk_directory(self, directory: Path) -> Iterator[Path]:
        with translate_os_errors(directory):
            paths = sorted(directory.iterdir())
        for path in paths:
            if path.name.startswith("."):
                self._notes.append(f"Skipped {path}: it is hidden.")
            elif path.is_file():
                yield path
            elif not path.is_dir() or path.is_symlink():
                self._notes.append(f"Skipped {path}: it is not a regular file or directory.")
            elif path == self._project_directory / "corpora":
                self._notes.append(f"Skipped {path}: it holds the frozen versions.")
            else:
                yield from self._walk_directory(path)

    def _find_exclusion_reason(self, path: Path, host: HostFile) -> str | None:
        if is_product_output(path):
            return "it is an output of Corpus Forge, and may hold held-out or bound text"
        if self._regression_hashes and sha256(host.content).hexdigest() in self._regression_hashes:
            return "it is a regression case, whose text is never stored"
        if path == self._spec_file.path:
            return "it is the spec"
        if find_document_type(path.name) is None and not has_injection_mark(host):
            suffix = path.suffix or "a name with no suffix"
            return f"no document type reads {suffix}, and it has no {{{{INJECT}}}} mark"
        return None

    def _count_host(self, host: HostFile) -> None:
        self._file_count += 1
        self._byte_count += len(host.content)
        if self._byte_count > MAX_TOTAL_HOST_BYTES or self._file_count > MAX_HOST_COUNT:
            raise ForgeError(
                f"the hosts exceed the limit of {MAX_HOST_COUNT:,} files or "
                f"{MAX_TOTAL_HOST_BYTES:,} bytes in total. Name fewer."
            )
