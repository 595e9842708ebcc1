"""Find the cases of an OLD run that are identical in the current corpus."""

from collections.abc import Sequence

from corpus_forge.scoring.case_index import CaseIndex, Partition
from corpus_forge.scoring.stamped_versions import open_stamped_version


class CaseHashes:
    """The case hashes of a corpus's controls and grid cases, computed on first use."""

    def __init__(self, case_index: CaseIndex) -> None:
        self._case_index = case_index
        self._hashes: dict[Partition, Sequence[str]] = {}

    def find_case_hash(self, case_id: str) -> str | None:
        """Return the hash of a control or a grid case, or None if there is no such case."""
        if not (location := self._case_index.locate_case(case_id)):
            return None
        (slot, partition), corpus = location, self._case_index.corpus
        if partition not in self._hashes:
            if partition.category and not partition.is_listed:
                self._hashes[partition] = corpus.compute_case_hashes("dev", partition.category)
            else:
                [record] = corpus.read_records_by_id([case_id])
                self._hashes[partition] = [corpus.compute_case_hash(record, partition.split)]
        return self._hashes[partition][slot - partition.slots.start]


class BaselineMatcher:
    """Compares the cases of rows that have the stamp of another version or other bindings."""

    def __init__(self, case_index: CaseIndex) -> None:
        self._corpus = case_index.corpus
        self._current_hashes = CaseHashes(case_index)
        self._stored_hashes: dict[str, CaseHashes | None] = {}

    def match_case(self, case_id: str, split_stamp: str, case_hash: str | None) -> bool | None:
        """Return whether a row's case is identical to the current one, or None if that is unknown.

        A stamp without a case hash is resolved through the stored version that has this stamp.
        """
        if case_hash is None:
            if split_stamp not in self._stored_hashes:
                version = open_stamped_version(self._corpus, split_stamp)
                self._stored_hashes[split_stamp] = (
                    CaseHashes(CaseIndex(version)) if version else None
                )
            if not (stored_hashes := self._stored_hashes[split_stamp]):
                return None
            case_hash = stored_hashes.find_case_hash(case_id)
        return case_hash is not None and case_hash == self._current_hashes.find_case_hash(case_id)
