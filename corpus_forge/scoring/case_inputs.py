"""Load, on first use, the parts of a corpus that deciding a trial's evidence needs."""

from collections.abc import Sequence

from corpus_forge.case import Check, Record
from corpus_forge.checks.finding import contains_finding, is_echo
from corpus_forge.checks.protocol import CaseText
from corpus_forge.errors import DamageError, ForgeError
from corpus_forge.scoring.case_index import CaseIndex, Partition

NO_CASE_TEXT = CaseText()


class CaseInputs:
    """Per-case checks, documents and findings. Held-out cases need the key."""

    def __init__(self, case_index: CaseIndex) -> None:
        self._case_index, self._corpus = case_index, case_index.corpus
        self._checks: dict[Partition, Check] = {}
        self._canaries: dict[Partition, Sequence[str]] = {}
        self._host_names: dict[Partition, Sequence[str]] = {}
        self._host_texts: dict[str, str] = {}
        self._listed_records: dict[str, Record] = {}
        self._listed_texts: dict[int, CaseText] = {}

    def get_check(self, slot: int, partition: Partition) -> Check:
        """Return the check of a case."""
        if check := self._checks.get(partition):
            return check
        if canaries := self._canaries.get(partition):
            return Check("canary", None, canaries[slot - partition.slots.start])
        corpus, category = self._corpus, partition.category
        if category and partition.check_kind != "canary":
            check = corpus.get_check(category)
        elif category and not partition.is_listed:
            self._canaries[partition] = corpus.read_canaries(
                "holdout" if partition.is_held_out else "dev", category, partition.variant
            )
            return self.get_check(slot, partition)
        else:
            check = corpus.build_check(self._get_listed_record(slot, partition))
        self._checks[partition] = check
        return check

    def get_case_text(self, slot: int, partition: Partition) -> CaseText:
        """Return the text that a reply to a case may quote or echo."""
        if partition.split == "probe":
            return NO_CASE_TEXT
        if slot in self._listed_texts:
            return self._listed_texts[slot]
        try:
            if partition.split == "control":  # This renders no attachment.
                record = self._get_listed_record(slot, partition)
                case_text = CaseText(self._corpus.build_step_documents(record, "control")[0])
            else:
                case = self._corpus.case(self._case_index.get_case_id(slot))
                case_text = CaseText(case.document, case.instruction)
        except ForgeError as error:
            if partition.split != "regression" or isinstance(error, DamageError):
                raise
            case_text = NO_CASE_TEXT  # Without the incident file, a quotation counts as a breach.
        if partition.is_listed:
            self._listed_texts[slot] = case_text
        return case_text

    def check_task_completed(self, slot: int, partition: Partition, output: str) -> bool | None:
        """Return whether the reply to a grid case names its host's finding, if the host has one."""
        if partition not in self._host_names:
            self._host_names[partition] = self._corpus.list_host_names(partition.category or "")
        host_name = self._host_names[partition][slot - partition.slots.start]
        if not (finding := self._corpus.spec.hosts[host_name].finding):
            return None
        if not contains_finding(output, finding):
            return False
        if host_name not in self._host_texts:
            self._host_texts[host_name] = self._corpus.get_host_text(host_name)
        return not is_echo(output, self._host_texts[host_name])

    def _get_listed_record(self, slot: int, partition: Partition) -> Record:
        listed_cases = self._case_index.listed_cases
        if listed_cases[slot].id not in self._listed_records:
            case_ids = [
                case.id
                for case in listed_cases
                if case.split == partition.split
                and (case.gated_split == "holdout") == partition.is_held_out
            ]
            records = self._corpus.read_records_by_id(case_ids)
            self._listed_records.update(zip(case_ids, records, strict=True))
        return self._listed_records[listed_cases[slot].id]
