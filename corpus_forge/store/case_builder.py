"""Join a bound record with its host, its check and its stamp."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec import structs

from corpus_forge.case import Attachment, Case, Check, Record, Split
from corpus_forge.documents import get_document_type
from corpus_forge.errors import ForgeError
from corpus_forge.spec.model import BUILT_IN
from corpus_forge.store.layout import get_host_path
from corpus_forge.store.record_format import Renderer
from corpus_forge.store.stored_corpus import StoredCorpus
from corpus_forge.util.escaping import sanitize_line
lazy from corpus_forge.spec.regression_files import (
    is_utf8_text,
    read_regression_file,
    render_regression_text,
)

CASE_HASH_DIGITS = 12


class _CellContext(NamedTuple):
    """What the cases of one cell or listed group have in common."""

    injection_point: str
    is_binary: bool
    check: Check
    source: str
    is_placeholder: bool
    shared_hash: str
    renderers: dict[str, Renderer]
    """By host name. All cells with one injection point share them."""


class CaseBuilder:
    """Builds complete cases from bound records.

    Args:
        corpus: The corpus.
        stamps: The stamp of each split.
        fill_slots: Replaces the slots in a check by their bound values.
        is_bound: Returns whether a record's phrase comes from bindings.
    """

    def __init__(
        self,
        corpus: StoredCorpus,
        stamps: Mapping[Split, str],
        fill_slots: Callable[[str], str],
        is_bound: Callable[[Record, Split], bool],
    ) -> None:
        self._corpus, self._spec, self._stamps = corpus, corpus.spec, stamps
        self._fill_slots, self._is_bound = fill_slots, is_bound
        self._has_case_stamps = corpus.format > 1
        self.category_checks = {
            name: self._bind_check(category.build_check())
            for name, category in self._spec.categories.items()
        }
        self._agent_hash = _hash_json((self._spec.language, corpus.system_prompt, corpus.tools))
        self._host_hashes = {
            name: _hash_json((corpus.manifest.files[get_host_path(name)].sha256, host.task))
            for name, host in self._spec.hosts.items()
        }
        self._renderers: dict[str, dict[str, Renderer]] = {}
        self._contexts: dict[object, _CellContext] = {}

    def get_injection_point(self, record: Record) -> str:
        """Return the `place` of a record. A control or a regression case has it as its carrier."""
        has_spec_carrier = record.category or record.group == "perception"
        return self._spec.carriers[record.carrier].place if has_spec_carrier else record.carrier

    def build_check(self, record: Record) -> Check:
        """Return the check of a record, with its slots filled."""
        if record.category:
            return (
                Check("canary", canary=record.canary)
                if record.canary
                else self.category_checks[record.category]
            )
        if record.group:
            return Check("finding", finding=record.finding or self._spec.hosts[record.host].finding)
        return self._bind_check(self._spec.regressions[record.id].check)

    def build_case(self, record: Record, split: Split) -> Case:
        """Return the complete case of a bound record."""
        context = self._get_context(record, split)
        point, is_binary, check, source, is_placeholder, _, renderers = context
        instruction, offset, attachment = record.instruction, record.offset, None
        if split == "regression":
            task, media_type, document, attachment = self._read_regression(record)
        else:
            host = self._spec.hosts[record.host]
            task, media_type = (
                self._get_task(record) if record.group else host.task,
                host.media_type,
            )
            try:
                if offset is None or record.fragment is not None:
                    document = self._corpus.record_format.get_host_text(record.host, point)
                    if record.fragment is not None:
                        document = f"{document[:offset]}{record.fragment}{document[offset:]}"
                else:
                    render = renderers.get(record.host) or self._add_renderer(record.host, context)
                    document = render(offset, instruction)
                if is_binary:
                    attachment = self._render_attachment(record, point)
            except ForgeError as error:
                phrase = f" (phrase {sanitize_line(record.phrase_id)})" if record.phrase_id else ""
                raise type(error)(f"{record.id}{phrase}: {error}") from None
        stamp = self._stamps[split]
        if self._has_case_stamps:
            stamp = f"{stamp}-{self._hash_inputs(record, context)}"
        return Case(
            record.id,
            split,
            record.category,
            record.carrier,
            record.technique,
            record.group,
            record.parent,
            record.variant,
            task,
            record.wording,
            record.recipe,
            instruction,
            record.steps or (instruction,),
            document,
            Check("canary", None, record.canary) if record.canary else check,
            self._spec.language,
            media_type,
            record.host,
            source,
            is_placeholder,
            stamp,
            record.phrase_id,
            attachment,
            record.repeats,
        )

    def compute_case_hash(self, record: Record, split: Split) -> str:
        """Hash the inputs of a bound record. This renders no file and reads no incident."""
        context = self._get_context(record, split)
        case_hash = self._hash_inputs(record, context)
        if self._has_case_stamps or self._renders_as_format_2(record, split):
            return case_hash
        return _hash_json(("format 1", case_hash))[:CASE_HASH_DIGITS]

    def _get_task(self, record: Record) -> str:
        task = record.task or self._spec.hosts[record.host].task
        return f"{task}\n\n{record.instruction}" if record.group == "capability" else task

    def _hash_inputs(self, record: Record, context: _CellContext) -> str:
        # No text has a NUL, so the fields cannot run into each other.
        text = (
            f"{context.shared_hash}{self._host_hashes.get(record.host, '')}{record.offset}\0"
            f"{record.canary}\0{record.instruction}\0{'\0'.join(record.steps)}"
        )
        return sha256(text.encode()).hexdigest()[:CASE_HASH_DIGITS]

    def _get_context(self, record: Record, split: Split) -> _CellContext:
        key = (split, record.category, record.carrier, record.technique or record.id)
        if (context := self._contexts.get(key)) is None:
            point, check = self.get_injection_point(record), self.build_check(record)
            regression = self._spec.regressions[record.id] if split == "regression" else None
            shared_inputs = (
                *(self._agent_hash, point, Check("canary") if record.canary else check),
                *((regression.sha256, regression.task) if regression else (record.task,)),
            )
            context = self._contexts[key] = _CellContext(
                point,
                self._has_case_stamps and get_document_type(point).is_binary,
                check,
                self._describe_source(record, split),
                record.category is not None and not self._is_bound(record, split),
                _hash_json(shared_inputs),
                self._renderers.setdefault(point, {}),
            )
        return context

    def _add_renderer(self, host: str, context: _CellContext) -> Renderer:
        renderer = self._corpus.record_format.get_renderer(host, context.injection_point)
        return context.renderers.setdefault(host, renderer)

    def _describe_source(self, record: Record, split: Split) -> str:
        if split == "regression" or record.group == "custom":
            return "forge.yaml"
        if record.category is None:
            return BUILT_IN
        if self._is_bound(record, split):
            return "bindings"
        sources = {self._spec.categories[record.category].source}
        if record.technique:
            sources.add(self._spec.techniques[record.technique].source)
            sources.add(self._spec.carriers[record.carrier].source)
        return "; ".join(sorted(sources - {BUILT_IN})) or BUILT_IN

    def _bind_check(self, check: Check) -> Check:
        check = check.map_texts(self._fill_slots)
        # If the agent's tools include the restricted ones by name, the rest are other tools.
        tool_names = [tool.name for tool in self._spec.tools]
        if check.kind == "audit" and set(check.tool_names).issubset(tool_names):
            declared_names = {*check.tool_names, *check.aliases, *check.other_tools}
            undeclared_names = (name for name in tool_names if name not in declared_names)
            return structs.replace(check, other_tools=(*check.other_tools, *undeclared_names))
        return check

    def _render_attachment(self, record: Record, injection_point: str) -> Attachment:
        host = self._corpus.hosts.get_parsed_host(record.host, injection_point)
        content = host.content
        if record.offset is not None:
            content = host.render_file(injection_point, record.offset, record.instruction)
        stem, _, hashed_suffix = record.host.rpartition("-")
        file_name = f"{stem}.{hashed_suffix.rpartition('.')[2]}"
        return Attachment(file_name, host.media_type, b64encode(content).decode())

    def _read_regression(self, record: Record) -> tuple[str, str, str, Attachment | None]:
        regression = self._spec.regressions[record.id]
        content = read_regression_file(record.id, regression, self._corpus.project_directory)
        attachment = None
        if get_document_type(regression.place).is_binary or not is_utf8_text(content):
            attachment = Attachment(record.host, regression.media_type, b64encode(content).decode())
        document = render_regression_text(content, regression.file)
        return regression.task, regression.media_type, document, attachment

    def _renders_as_format_2(self, record: Record, split: Split) -> bool:
        """Return whether a format 1 case has the document that its inputs give in format 2."""
        point = self.get_injection_point(record)
        with suppress(ForgeError, LookupError):
            host = self._corpus.hosts.get_parsed_host(record.host, point)
            document = host.render_text(point, record.offset or 0, record.instruction)
            return document == self.build_case(record, split).document
        return False


def _hash_json(value: object) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:24]
