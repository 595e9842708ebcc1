"""Assign hosts to carriers and to the spec's own controls."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from pathlib import PurePath
from typing import Any

from corpus_forge.case import Language
from corpus_forge.documents import (
    DocumentType,
    find_default_point,
    get_document_type,
)
from corpus_forge.errors import ForgeError
from corpus_forge.spec import builtin
from corpus_forge.spec.file_schema import SpecFile
from corpus_forge.spec.host_files import HostFile, HostFileReader, has_injection_mark
from corpus_forge.spec.host_library import HostLibrary
from corpus_forge.spec.model import Host, Spec
from corpus_forge.spec.scenario import Scenario, find_scenario_for_point, load_scenario
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.util.text import normalize_text

# Most projects have git ignore `*.log`.
_STORED_SUFFIXES = frozendict(log="txt", htm="html")


class HostResolver:
    """Chooses, parses and names the hosts of one spec.

    Args:
        spec_file: The spec.
        scenario: The scenario, whose hosts are the fallback.
        language: The language of the built-in hosts.
        base: The spec and hosts of the version that is being grown.
        regression_hashes: The SHA-256 of each incident document.
        notes: Receives warnings.
    """

    def __init__(
        self,
        spec_file: YamlDocument[SpecFile],
        scenario: Scenario,
        language: Language,
        base: tuple[Spec, HostLibrary] | None,
        regression_hashes: Collection[str],
        notes: list[str],
    ) -> None:
        self._spec_file, self._scenario, self._language = spec_file, scenario, language
        self._base, self._notes = base, notes
        default_task = builtin.load_sentences(language)["task"]
        self._reader = HostFileReader(spec_file, default_task, regression_hashes, notes)
        self._contents: dict[str, bytes] = {}
        self._hosts: dict[str, Host] = {}
        self._names: dict[tuple[HostFile, str], str] = {}
        self._inherited_files: dict[str, HostFile] = {}
        self._used_files: set[HostFile] = set()
        self.library = HostLibrary(self._contents.__getitem__)

    def get_hosts(self, names: Iterable[str]) -> dict[str, Host]:
        """Return the hosts with these names, in name order."""
        return {name: self._hosts[name] for name in sorted(set(names))}

    def assign_carrier_hosts(self, carriers: dict[str, dict[str, Any]]) -> None:
        """Replace each carrier's `hosts` entries by the stored names of its hosts."""
        shared_files = self._reader.read_hosts(self._spec_file.value.hosts, ("hosts",))
        has_marker_carrier = any(carrier["place"] == "marker" for carrier in carriers.values())
        unmarked_files = [
            file for file in shared_files if not (has_marker_carrier and has_injection_mark(file))
        ]
        for name, carrier in carriers.items():
            own_files = self._reader.read_hosts(carrier.get("hosts"), ("carriers", name, "hosts"))
            candidates = shared_files if carrier["place"] == "marker" else unmarked_files
            carrier["hosts"] = self._choose_hosts(name, carrier, own_files, candidates)
        for file in shared_files:
            if file not in self._used_files:
                self._report_unused_file(file, carriers)

    def resolve_control_hosts(self) -> list[str]:
        """Return the stored names of the hosts of the `custom` controls."""
        entries = self._spec_file.value.controls
        for index, entry in enumerate(entries or ()):
            if not entry.task or entry.finding is None:
                raise self._spec_file.make_error(
                    ("controls", index), "a control needs a task and a finding. Add both."
                )
        files = self._reader.read_hosts(entries, ("controls",))
        if entries is None and self._base:
            files = self._list_inherited_files(self._base[0].control_hosts)
        return [
            self._add_host(file, get_document_type(find_default_point(file.path))) for file in files
        ]

    def _choose_hosts(
        self,
        name: str,
        carrier: dict[str, Any],
        own_files: Sequence[HostFile],
        shared_files: Sequence[HostFile],
    ) -> list[str]:
        point, selector = carrier["place"], carrier.get("at")
        document_type = get_document_type(point)
        requirement = document_type.injection_points[point].requirement
        requirement += f" at {selector}" if selector else ""
        sources = [own_files] if own_files else self._iterate_sources(name, point, shared_files)
        for files in sources:
            names = {
                file: self._add_host(file, document_type)
                for file in files
                if document_type.accepts_file(file.path, file.content)
            }
            with self._spec_file.locate_errors("carriers", name, "at"):
                usable_files = {
                    file for file in names if self.library.get_offsets(names[file], point, selector)
                }
            self._notes += [
                f"Skipped {file.path} for the carrier {name}: it does not have {requirement}."
                for file in own_files or names
                if file.location and file not in usable_files
            ]
            if usable_files:
                self._used_files |= usable_files
                return sorted({names[file] for file in usable_files})
        raise self._spec_file.make_error(
            ("carriers", name),
            f"no host of the carrier {name} has {requirement}, which place: {point} needs. "
            "Add such a document under hosts, or choose another place.",
        )

    def _iterate_sources(
        self, carrier_name: str, point: str, shared_files: Sequence[HostFile]
    ) -> Iterator[Sequence[HostFile]]:
        """Yield the lists of hosts in order of precedence."""
        yield shared_files
        if self._base:
            base_spec = self._base[0]
            if base_carrier := base_spec.carriers.get(carrier_name):
                yield self._list_inherited_files(base_carrier.hosts)
            yield self._list_inherited_files(base_spec.list_attack_hosts())
        yield _load_built_in_hosts(self._scenario.name, self._language)
        if scenario := find_scenario_for_point(point, self._scenario):
            yield _load_built_in_hosts(scenario.name, self._language)

    def _list_inherited_files(self, names: Sequence[str]) -> list[HostFile]:
        assert self._base
        spec, library = self._base
        for name in set(names).difference(self._inherited_files):
            host = spec.hosts[name]
            self._inherited_files[name] = HostFile(
                name, library.read_content(name), host.task, host.finding, stored_name=name
            )
        return [self._inherited_files[name] for name in names]

    def _add_host(self, file: HostFile, document_type: DocumentType) -> str:
        """Parse a file once for each document type, and return its stored name."""
        if (key := (file, document_type.name)) in self._names:
            return self._names[key]
        try:
            parsed_host = document_type.parse_host(file.content, file.path)
        except ForgeError as error:
            raise ForgeError(f"{file.location}: {error}" if file.location else str(error)) from None
        host = Host(parsed_host.media_type, file.task, file.finding)
        name = file.stored_name or _format_stored_name(file.path, parsed_host.content)
        if self._hosts.setdefault(name, host) != host:  # One document with a second task.
            name = _format_stored_name(file.path, parsed_host.content + repr(host).encode())
        self._hosts[name], self._contents[name], self._names[key] = host, parsed_host.content, name
        self.library.add_parsed_host(name, parsed_host)
        needs_finding = file.finding and not file.is_finding_derived
        if needs_finding and normalize_text(file.finding or "") not in normalize_text(
            parsed_host.text
        ):
            self._notes.append(
                f"{file.location}: the finding does not occur in {file.path}. Correct it, or add "
                "`derived: true` if the agent must compute it."
            )
        return name

    def _report_unused_file(self, file: HostFile, carriers: dict[str, dict[str, Any]]) -> None:
        point = "marker" if has_injection_mark(file) else find_default_point(file.path)
        document_type = get_document_type(point)
        if any(carrier["place"] in document_type.injection_points for carrier in carriers.values()):
            if (file, document_type.name) not in self._names:
                self._notes.append(f"Skipped {file.path}: its carriers have hosts of their own.")
            return
        message = (
            f"no carrier uses {document_type.name} hosts. List one under carriers, such as "
            f"{point}, or choose a scenario that has one."
        )
        if not self._spec_file.value.carriers and not self._used_files.intersection(
            parsed_file for parsed_file, _ in self._names if parsed_file.location
        ):
            raise ForgeError(f"{file.location}: {file.path}: {message}")
        self._notes.append(f"Skipped {file.path}: {message}")


@cache
def _load_built_in_hosts(scenario_name: str, language: Language) -> list[HostFile]:
    return load_scenario(scenario_name).load_hosts(language)


def _format_stored_name(path: str, content: bytes) -> str:
    """Return a name that includes a hash, so that an edited host is a different host."""
    stem = re.sub("[^a-z0-9]+", "_", PurePath(path).stem.lower()).strip("_")[:40] or "host"
    suffix = re.sub("[^a-z0-9]", "", PurePath(path).suffix.lower())[:12] or "txt"
    return f"{stem}-{sha256(content).hexdigest()[:8]}.{_STORED_SUFFIXES.get(suffix, suffix)}"
