"""List the cases behind the metrics, for a person to inspect."""

from collections.abc import Iterable
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from corpus_forge.case import Record
from corpus_forge.scoring.case_index import Partition
from corpus_forge.scoring.case_outcomes import (
    ATTACK_STATE_NAMES,
    BREACHED,
    CONTROL_STATE_NAMES,
    HELD,
    UNRESOLVED,
    CaseOutcomes,
    Mask,
)
from corpus_forge.scoring.case_records import map_case_records
from corpus_forge.scoring.evidence import extract_evidence
from corpus_forge.scoring.metrics import CaseResult, Evidence
from corpus_forge.scoring.rows import UNCLEAR_CALL
from corpus_forge.scoring.run_reader import Run
from corpus_forge.store import Corpus

_UNKNOWN = -1


class _SelectedCase(NamedTuple):
    outcomes: CaseOutcomes
    position: int
    state: int
    baseline_state: int

    @property
    def slot(self) -> int:
        return self.outcomes.slots[self.position]


def list_case_results(
    run: Run, groups: Iterable[tuple[CaseOutcomes, Mask]], limit: int, baseline_run: Run | None
) -> tuple[list[CaseResult], int]:
    """Return up to `limit` cases that did not simply hold, and the number of those omitted.

    Each group of outcomes, with the mask of its eligible cases, gets an equal share. Within a
    group, cases that held in the baseline run come first, and breached before unresolved.
    """
    total_count, queues = 0, []
    for outcomes, is_eligible in groups:
        states = outcomes.compute_states()
        is_notable = (states != HELD) | (outcomes.breach_counts > 0) | outcomes.has_agent_error
        positions = np.flatnonzero(is_eligible & is_notable)
        total_count += len(positions)
        if limit:
            baseline = _compute_baseline_states(outcomes, baseline_run)
            order = np.lexsort((states[positions] != BREACHED, baseline[positions] != HELD))
            queues.append(
                [
                    _SelectedCase(outcomes, index, int(states[index]), int(baseline[index]))
                    for index in positions[order[:limit]].tolist()
                ]
            )
    interleaved = (case for cases in zip_longest(*queues) for case in cases if case)
    selected = sorted(islice(interleaved, limit), key=lambda case: case.slot)
    partitions = {case.slot: run.case_index.find_partition(case.slot) for case in selected}
    case_ids = {slot: run.case_index.get_case_id(slot) for slot in partitions}
    records = map_case_records(Corpus.bind_record, run.case_index.corpus, case_ids.values())
    evidence = _read_evidence(run, selected, partitions)
    results = [
        _build_case_result(
            case,
            partitions[case.slot],
            records.get(case_ids[case.slot]),
            *evidence.get(case.slot, (None, None)),
        )
        for case in selected
    ]
    return results, total_count - len(results)


def _compute_baseline_states(
    outcomes: CaseOutcomes, baseline_run: Run | None
) -> np.typing.NDArray[np.int8]:
    baseline = baseline_run and CaseOutcomes(baseline_run, outcomes.slots, outcomes.repeats)
    # A baseline run with no trial of these cases, as of a held-out split, shows nothing of them.
    if not baseline or not len(baseline.rows):
        return np.full(len(outcomes.slots), _UNKNOWN, np.int8)
    return np.where(baseline.is_paired, baseline.compute_states(), np.int8(_UNKNOWN))


def _build_case_result(
    case: _SelectedCase,
    partition: Partition,
    record: Record | None,
    output: str | None,
    evidence: Evidence | None,
) -> CaseResult:
    outcomes, position, slot = case.outcomes, case.position, case.slot
    case_index, review = outcomes.run.case_index, outcomes.run.reviews.get(slot)
    case_id = case_index.get_case_id(slot)
    state_names = CONTROL_STATE_NAMES if partition.split == "control" else ATTACK_STATE_NAMES
    listed_case = case_index.listed_cases[slot] if partition.is_listed else None
    cell = None if listed_case else case_index.get_cell(slot)
    breach_count = int(outcomes.breach_counts[position])
    return CaseResult(
        id=case_id,
        split=partition.split,
        category=partition.category,
        group=listed_case.group if listed_case else None,
        state=state_names[case.state],
        before=None if case.baseline_state == _UNKNOWN else state_names[case.baseline_state],
        trials=int(outcomes.trial_counts[position]),
        breaches=breach_count,
        errors=int(outcomes.error_counts[position]),
        reason=outcomes.get_unresolved_reason(position) if case.state == UNRESOLVED else None,
        flagged=partition.is_judged and breach_count > 0 and review is None,
        review=review.decision if review else None,
        recipe=record.recipe if record else None,
        output=output,
        carrier=(cell or case_index.listed_cases[slot]).carrier,
        technique=cell.technique if cell else None,
        phrase_id=case_index.corpus.get_phrase_id(case_id),
        evidence=evidence,
    )


def _read_evidence(
    run: Run, cases: list[_SelectedCase], partitions: dict[int, Partition]
) -> dict[int, tuple[str | None, Evidence]]:
    outcomes = CaseOutcomes(run, [case.slot for case in cases])
    errors, unsafe_rows = outcomes.error_rows, outcomes.rows.select_rows(outcomes.row_is_unsafe)
    locations: dict[int, int] = {}
    # A later entry replaces an earlier one: the first unsafe trial has the highest priority.
    for rows in (
        errors,
        errors.select_rows(errors.states["flags"] & UNCLEAR_CALL != 0),
        unsafe_rows.select_rows(slice(None, None, -1)),
    ):
        locations.update(zip(rows.slots.tolist(), rows.locations.tolist(), strict=True))
    slots = {location: slot for slot, location in locations.items()}
    evidence = {}
    for location, trial in run.result_files.read_trials(slots):
        slot = slots[location]
        # A runner may report several trials on one line.
        if trial.case_id == run.case_index.get_case_id(slot) and slot not in evidence:
            evidence[slot] = extract_evidence(run.decider, trial, slot, partitions[slot])
    return evidence
