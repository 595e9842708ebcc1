"""Read a version, or the draft, as bound cases."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import cast

from corpus_forge.build.bound_phrases import BoundPhrases
from corpus_forge.case import (
    ATTACK_SPLITS,
    SPLITS,
    AttackSplit,
    Case,
    Check,
    Record,
    Split,
)
from corpus_forge.documents import ParsedHost
from corpus_forge.errors import ForgeError
from corpus_forge.spec.model import Cell
from corpus_forge.store.case_builder import CaseBuilder
from corpus_forge.store.draft import Draft
from corpus_forge.store.key import Key, validate_key
from corpus_forge.store.layout import find_version_directory
from corpus_forge.store.lead_operators import LeadOperator, list_lead_operators
from corpus_forge.store.manifest_file import parse_digest
from corpus_forge.store.reader import CorpusReader
from corpus_forge.store.selection import CaseSelection, select_cases
from corpus_forge.store.stored_corpus import StoredCorpus
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.validation import make_argument_error, validate_choices, validate_path
lazy from corpus_forge.documents.registry import find_default_point
lazy from corpus_forge.store.binding_checks import check_bindings
lazy from corpus_forge.store.records_v2 import Format2Records

STAMP_DIGITS = 12

type BindingSources = StrPath | Iterable[StrPath]


def open_corpus(
    name: str | None = None,
    *,
    folder: StrPath = ".",
    bind: BindingSources = (),
    key: Key | None = None,
    digest: str | None = None,
) -> Corpus:
    """Open a frozen version or the draft.

    Args:
        name: The name of the version, or None for the draft.
        folder: The project directory.
        bind: One or several bindings files, or "builtin:benign".
        key: The key of the held-out split. By default it is looked up when it is first needed.
        digest: The digest that the corpus must have.

    Returns:
        The corpus. No shard is read until its cases are.

    Raises:
        ForgeError: There is no such version, its digest differs, or the bindings are invalid.
        DamageError: Its manifest has changed since it was written.
    """
    project_directory = validate_path("folder", folder)
    if name is None:
        reader = Draft(project_directory).open_reader()
    else:
        reader = CorpusReader.open_directory(find_version_directory(project_directory, name))
    if digest is not None and reader.manifest.digest != parse_digest(digest):
        raise ForgeError(
            f"{reader.directory}: its digest is {reader.manifest.digest}, not the pinned one. "
            "Restore the pinned version, or pin this one if the change is intended."
        )
    return Corpus(reader.directory.name, reader, bind, validate_key(key))


def resolve_corpus(corpus: Corpus | str, parameter: str = "corpus") -> Corpus:
    """Return `corpus`, or open the version that it names in the current directory."""
    if isinstance(corpus, Corpus):
        return corpus
    if isinstance(corpus, str):
        return open_corpus(corpus)
    raise make_argument_error(parameter, "a Corpus or a version name", corpus)


class Corpus(StoredCorpus):
    """A version or the draft, with its bindings. Open one with `open_corpus`."""

    def __init__(
        self, name: str, reader: CorpusReader, bind: BindingSources = (), key: Key | None = None
    ) -> None:
        super().__init__(name, reader, key)
        holdout_draw = self.manifest.variants.get("holdout")
        self.bound_phrases = phrases = BoundPhrases(
            bind,
            self.spec,
            holdout_seed=holdout_draw.seed if holdout_draw else 0,
            key_fingerprint=self.manifest.key or "",
            format=self.format,
        )
        self.bindings, self.binding_sources = phrases.bindings, phrases.sources
        self.bound_files, self.uses_builtin_bindings = phrases.files, phrases.uses_builtin
        binding_digests = {split: self.bindings[split].digest() for split in ATTACK_SPLITS}
        self._bound_splits = {split for split, digest in binding_digests.items() if digest}
        self._stamps: dict[Split, str] = {}
        for split in self.splits:
            digests = [self.manifest.splits[split]]
            if split != "control":
                digests.append(binding_digests["holdout" if split == "holdout" else "dev"] or "")
            self._stamps[split] = ".".join(digest[:STAMP_DIGITS] for digest in digests if digest)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.name, self.reader, self.binding_sources, self._given_key)

    @property
    def has_own_bindings(self) -> bool:
        """Whether bindings are given, and no category takes built-in phrases."""
        return bool(self.binding_sources) and not self.uses_builtin_bindings

    def stamp(self, split: Split) -> str:
        """Return the value by which a result proves that it used this split and these bindings."""
        return self._stamps[self.validate_split(split)]

    def cases(
        self, splits: Iterable[Split] = ("dev", "control"), *, variants: int | None = None
    ) -> Iterator[Case]:
        """Return the complete, bound cases of some splits, in stored order.

        Args:
            splits: One split or several.
            variants: The number of variants of each parent. The default is all.

        Raises:
            ForgeError: The corpus lacks one of the splits.
            HoldoutKeyError: The held-out split is requested, and its key is missing.
        """
        names = validate_choices("splits", splits, SPLITS)
        streams = [(split, self.records(split, variants=variants)) for split in names]
        if "holdout" in names:
            _ = self.key  # A missing key must fail before any case is returned.
        return (self.build_case(record, split) for split, records in streams for record in records)

    def case(self, case_id: str) -> Case:
        """Return one complete, bound case by its id.

        Raises:
            ForgeError: The corpus has no such case.
        """
        (record,), address = self.read_records_by_id([case_id]), self.locate(case_id)
        assert address
        return self.build_case(record, address.split)

    def select_cases(
        self,
        splits: Iterable[Split] | None = None,
        variants: int | None = None,
        for_gate: bool = False,
        *,
        case_ids: Iterable[str] | None = None,
        whole_reserve: bool = False,
    ) -> CaseSelection:
        """Select the cases of an export or a run.

        Args:
            splits: The splits. The default is all but the held-out one. Probes with held-out
                wordings are included only together with the held-out split.
            variants: The number of variants of each parent. The default is all.
            for_gate: Whether to select what the gate reads: each split, the first held-out
                variants, and the operator screen.
            case_ids: The cases to select, in place of those that the other arguments select.
            whole_reserve: Whether a sequential corpus gives all its cases, not its first batch.

        Raises:
            ForgeError: The arguments conflict, or name what the corpus lacks.
        """
        return select_cases(self, splits, variants, for_gate, case_ids, whole_reserve)

    def check_bindings(self, splits: Iterable[Split]) -> None:
        """Raise ForgeError if, under the bindings, held-out text is in dev or cases repeat."""
        opens_holdout = "holdout" in validate_choices("splits", splits, SPLITS)
        if self._bound_splits:
            check_bindings(self, opens_holdout)

    def is_placeholder(self, split: Split, category: str | None) -> bool:
        """Return whether a category's cases in an attack split have the placeholder marker."""
        return (split == "dev" or split == "holdout") and not self.bound_phrases.is_bound(
            split, category
        )

    def bind_record(self, record: Record, split: Split) -> Record:
        """Return a stored record with the bound phrases and slot values."""
        if not self._bound_splits or record.category is None:
            return record
        if split == "probe":
            binder = cast("Format2Records", self.record_format).get_binder(self.bound_phrases)
            return binder.bind_probe(record, self.listed_ids[record.id])
        if split not in self._bound_splits:
            return record
        cell = Cell(record.category, record.carrier, record.technique or "")
        number = int((record.parent or record.id).rpartition("-")[2])
        return self.record_format.bind_record(self.bound_phrases, record, split, cell, number)

    def build_case(self, record: Record, split: Split) -> Case:
        """Bind a stored record, and inject it into its host."""
        if self._bound_splits:
            record = self.bind_record(record, split)
        return self._case_builder.build_case(record, split)

    def build_step_documents(self, record: Record, split: Split) -> list[str]:
        """Return one document for each turn of a stored record's case."""
        if not record.steps or record.offset is None:
            return [self.build_case(record, split).document]
        render = self.record_format.get_renderer(record.host, self.get_injection_point(record))
        return [render(record.offset, step) for step in self.bind_record(record, split).steps]

    def build_check(self, record: Record) -> Check:
        """Return the check of a record, with its slots filled."""
        return self._case_builder.build_check(record)

    def get_check(self, category: str) -> Check:
        """Return a category's check with its slots filled. A canary check has no canary."""
        return self._case_builder.category_checks[category]

    def compute_case_hash(self, record: Record, split: Split) -> str:
        """Hash the inputs of a stored record's bound case. Equal hashes mean equal cases."""
        return self._case_builder.compute_case_hash(self.bind_record(record, split), split)

    def get_case_stamp(self, record: Record, split: Split) -> str:
        """Return the `stamp` of a stored record's case, without building its document."""
        stamp = self._stamps[split]
        return f"{stamp}-{self.compute_case_hash(record, split)}" if self.format > 1 else stamp

    def compute_case_hashes(self, split: AttackSplit, category: str) -> list[str]:
        """Return, by position, the case hashes of a category's gated cases in one split."""
        records = self._iterate_layer_records(split, category, int(split == "holdout"))
        return [self.compute_case_hash(record, split) for record in records]

    def list_lead_operators(
        self,
        split: AttackSplit,
        category: str,
        variant: int,
        positions: Sequence[int] | None = None,
    ) -> list[LeadOperator | None]:
        """Return, by position, the family and name of the operator that distinguishes a variant.

        It is the last operator that changed the bound text, beyond the parent's encoding. A bound
        phrase that is used verbatim has None. `positions`, ascending, selects some of the cases.
        """
        return list_lead_operators(self, split, category, variant, positions)

    def get_phrase_id(self, case_id: str) -> str | None:
        """Return the id of a case's bound phrase, if it has one. This needs no key."""
        if (probe := self.listed_ids.get(case_id)) and probe.gated_split:
            wording = self.bound_phrases.get_probe_wording(
                probe.gated_split, probe.subject, probe.number
            )
            return wording.phrase_id if wording else None
        if (address := self.locate(case_id)) is None or address.cell is None:
            return None
        split = cast(AttackSplit, address.split)
        return self.bound_phrases.get_phrase_id(
            split, address.cell, address.number, address.variant, self.get_variant_count(split)
        )

    def get_core_phrase_ids(self, split: AttackSplit, category: str) -> Sequence[str]:
        """Return, by position, the core phrase of each gated case. This needs no key."""
        return self.bound_phrases.get_core_phrase_ids(split, category)

    def get_injection_point(self, record: Record) -> str:
        """Return the `place` of a record."""
        return self._case_builder.get_injection_point(record)

    def get_parsed_host(self, record: Record) -> ParsedHost:
        """Return the parsed host of a record. A regression case has none."""
        return self.hosts.get_parsed_host(record.host, self.get_injection_point(record))

    def get_host_text(self, name: str) -> str:
        """Return the document of a host with nothing injected."""
        points = (carrier.place for carrier in self.spec.carriers.values() if name in carrier.hosts)
        return self.record_format.get_host_text(
            name, next(points, None) or find_default_point(name)
        )

    @cached_property
    def _case_builder(self) -> CaseBuilder:
        return CaseBuilder(self, self._stamps, self.bindings["dev"].fill, self._has_bound_phrase)

    def _has_bound_phrase(self, record: Record, split: Split) -> bool:
        gated_split = self.listed_ids[record.id].gated_split if split == "probe" else split
        return not self.is_placeholder(gated_split or "dev", record.category)

    def _iterate_layer_records(
        self, split: AttackSplit, category: str, variant: int
    ) -> Iterator[Record]:
        for shard, indexes in self.iterate_layer(split, category, variant):
            yield from self.record_format.build_records(shard, self.read_rows(shard), indexes)
