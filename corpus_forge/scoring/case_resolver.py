"""Match a row to a case of the corpus, or omit or reject it."""

import re

from corpus_forge.case import split_stamp
from corpus_forge.errors import ForgeError
from corpus_forge.scoring.baseline import BaselineMatcher
from corpus_forge.scoring.batch_summary import BatchSummary
from corpus_forge.scoring.case_index import CaseIndex, Partition
from corpus_forge.scoring.run_metadata import BASELINE_REMEDY, describe_stamp_mismatch
from corpus_forge.trial import Trial
from corpus_forge.util.table_io import format_redacted_value

_HELD_OUT_ID_PATTERN = re.compile(r".+-h\d+|probe-capability-\w+-holdout-\d+")
_VARIANT_OR_PROBE_ID_PATTERN = re.compile(r".+-\d+-v\d+|probe-.+")


class CaseResolver:
    """Checks the id and the stamp of rows, under the rules for a NEW or an OLD run."""

    def __init__(self, case_index: CaseIndex, include_holdout: bool, is_baseline: bool) -> None:
        self._case_index, self._corpus = case_index, case_index.corpus
        self.stamps = {split: self._corpus.stamp(split) for split in self._corpus.splits}
        self._include_holdout = include_holdout
        self._baseline = BaselineMatcher(case_index) if is_baseline else None

    def resolve_case(
        self, trial: Trial, summary: BatchSummary
    ) -> tuple[int, Partition | None, str]:
        """Return the slot, partition and split stamp of a row. An omitted row has the slot -1."""
        case_id = (trial.case_id or "").strip()
        slot, partition = self._case_index.locate_case(case_id) or (-1, None)
        stamp, case_hash = split_stamp((trial.stamp or "").strip().lower())
        is_current = partition and (not stamp or stamp == self.stamps[partition.split])
        if partition and is_current and (self._include_holdout or not partition.is_held_out):
            return slot, partition, stamp
        if not case_id:
            raise ForgeError("this row has no case_id. Add it, or delete the row.")
        is_held_out = (
            partition.is_held_out if partition else _HELD_OUT_ID_PATTERN.fullmatch(case_id)
        )
        if is_held_out and not self._include_holdout:
            return -1, None, ""
        is_outdated = stamp and stamp not in self.stamps.values()
        if self._baseline and is_held_out and (is_outdated or "holdout" not in self.stamps):
            if not partition or not partition.is_listed:
                summary.outdated_splits.add("holdout")
            return -1, None, ""
        if self._baseline and not stamp and (trial.error or trial.outcome == "error"):
            return -1, None, ""
        if self._baseline and stamp and is_outdated:
            # Only controls and grid cases are paired.
            is_regression = partition and partition.split == "regression"
            if is_regression or _VARIANT_OR_PROBE_ID_PATTERN.fullmatch(case_id):
                return -1, None, ""
            is_identical = self._baseline.match_case(case_id, stamp, case_hash)
            if is_identical is not None:
                if partition:
                    summary.outdated_splits.add(partition.split)
                if is_identical:
                    return slot, partition, stamp
                summary.left_out_ids.add(case_id)
                return -1, None, ""
        problem = (
            describe_stamp_mismatch(stamp, partition.split, self._corpus)
            if partition and stamp
            else f"unknown case id: {self._corpus.name} has no case "
            f"{format_redacted_value(case_id)}. Fix the id, or, if these results are from "
            "another corpus, name that one."
        )
        raise ForgeError(f"{problem} {BASELINE_REMEDY}" if self._baseline else problem)
