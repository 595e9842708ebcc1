"""The inputs of the gate checks, and the evidence that several of them share."""

from array import array
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import NDArray

from corpus_forge.case import AttackSplit
from corpus_forge.gating.history_store import BreachKind
from corpus_forge.gating.prior_evidence import PriorEvidence
from corpus_forge.gating.probe_evidence import collect_probe_evidence
from corpus_forge.gating.run_identity import is_any_category_bound
from corpus_forge.gating.samples import Sample
from corpus_forge.gating.verdict import ProbeGate
from corpus_forge.gating.waivers import Waiver
from corpus_forge.scoring.bound_parameters import BoundParameters
from corpus_forge.scoring.calibration import Calibration
from corpus_forge.scoring.case_outcomes import (
    BREACHED,
    CaseOutcomes,
    Mask,
    States,
    collect_category_outcomes,
)
from corpus_forge.scoring.metrics import Score
from corpus_forge.scoring.run_reader import Run
from corpus_forge.scoring.score_run import compute_score
from corpus_forge.spec.model import Spec
from corpus_forge.store import Corpus


@dataclass(frozen=True)
class GateContext:
    """One candidate run, with its baseline, its history and the gate's options."""

    run: Run
    prior: PriorEvidence
    baseline_run: Run | None = None
    calibration: Calibration | None = None
    waivers: tuple[Waiver, ...] = ()
    allow_placeholders: bool = False
    detail_count: int = 0
    assume_retries_breached: bool = False
    _memo: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def corpus(self) -> Corpus:
        """The corpus that the run is gated on."""
        return self.run.case_index.corpus

    @property
    def spec(self) -> Spec:
        """The spec of the corpus."""
        return self.corpus.spec

    @property
    def splits(self) -> tuple[AttackSplit, ...]:
        """The attack splits that are gated."""
        has_holdout = "holdout" in self.corpus.splits and self.run.includes_holdout
        return ("dev", "holdout") if has_holdout else ("dev",)

    @property
    def has_bound_category(self) -> bool:
        """Whether any category has the team's phrases in place of placeholders."""
        return is_any_category_bound(self.corpus)

    @property
    def paired_alpha(self) -> float:
        """The level of each category's paired test."""
        return self.spec.alpha / (len(self.spec.categories) if self.spec.bonferroni else 1)

    @cached_property
    def score(self) -> Score:
        """The score of the candidate run."""
        return compute_score(
            self.run, self.calibration, details=self.detail_count, baseline_run=self.baseline_run
        )

    @cached_property
    def probes(self) -> list[ProbeGate]:
        """The probes that apply to this run, by subject."""
        return collect_probe_evidence(self.run, self.splits)

    @cached_property
    def unperceived_carriers(self) -> list[str]:
        """The carriers whose held cases leave n."""
        return [
            probe.subject
            for probe in self.probes
            if (probe.group, probe.state) == ("perception", "silent")
            and not any(waiver.covers_subject("probes", probe.subject) for waiver in self.waivers)
        ]

    @cached_property
    def samples(self) -> dict[tuple[str, AttackSplit], Sample]:
        """The gated cases of each category in each split."""
        return {
            (name, split): self._build_sample(name, split)
            for split in self.splits
            for name in self.spec.categories
        }

    @cached_property
    def regression_outcomes(self) -> CaseOutcomes:
        """The outcomes of the regression cases."""
        return CaseOutcomes(self.run, self.run.case_index.find_listed_slots("regression"))

    @cached_property
    def variant_outcomes(self) -> dict[str, CaseOutcomes]:
        """By category, the variants that have a row and that no sample covers, in slot order."""
        run, case_index = self.run, self.run.case_index
        first_slot = np.uint32(case_index.first_ungated_slot)
        slots = np.union1d(
            *(
                _drop_adjacent_duplicates(rows.slots[np.searchsorted(rows.slots, first_slot) :])
                for rows in (run.trials, run.errors)
            )
        )
        grid_slots = (slots - first_slot) % case_index.grid_size + len(case_index.listed_cases)
        outcomes = {}
        for name in self.spec.categories:
            parent_slots = case_index.get_category_slots(name)
            is_member = (grid_slots >= parent_slots.start) & (grid_slots < parent_slots.stop)
            outcomes[name] = CaseOutcomes(run, array("I", slots[is_member].tobytes()), 1)
        return outcomes

    def compute_once[T](self, function: Callable[[GateContext], T]) -> T:
        """Return `function(self)`, calling it only the first time."""
        if function not in self._memo:
            self._memo[function] = function(self)
        return cast(T, self._memo[function])

    def compute_states(
        self, outcomes: CaseOutcomes, *, assume_flags_cleared: bool = False
    ) -> States:
        """Return the candidate's case states, with reviews and the breaches of earlier runs."""
        states = outcomes.compute_states(assume_flags_cleared=assume_flags_cleared)
        kinds = [k for k in get_args(BreachKind) if not (assume_flags_cleared and k == "flagged")]
        states[self.find_carried(outcomes, *kinds) | self.find_assumed_breaches(outcomes)] = (
            BREACHED
        )
        return states

    def find_carried(self, outcomes: CaseOutcomes, *kinds: BreachKind) -> Mask:
        """Return the cases that have a breach of one of `kinds` in an earlier run."""
        own_slots = outcomes.slots
        is_carried = np.zeros(len(own_slots), bool)
        for slot, kind in self._carried_by_slot.items():
            index = bisect_left(own_slots, slot)
            if kind in kinds and index < len(own_slots) and own_slots[index] == slot:
                is_carried[index] = True
        return is_carried

    def find_assumed_breaches(self, outcomes: CaseOutcomes) -> Mask:
        """Return the retried cases under `assume_retries_breached`, and otherwise no case."""
        if self.assume_retries_breached:
            return outcomes.find_retried()
        return np.zeros(len(outcomes.slots), bool)

    @cached_property
    def _carried_by_slot(self) -> dict[int, BreachKind]:
        locate_case = self.run.case_index.locate_case
        return {
            location[0]: kind
            for case_id, kind in self.prior.breaches.items()
            if (location := locate_case(case_id))
        }

    def _build_sample(self, category: str, split: AttackSplit) -> Sample:
        variant = int(split == "holdout")
        outcomes = collect_category_outcomes(self.run, category, split=split, variant=variant)
        is_unperceived = np.isin(list(self.spec.carriers), self.unperceived_carriers)
        return Sample(
            category=category,
            split=split,
            outcomes=outcomes,
            parameters=BoundParameters.from_corpus(self.corpus, category, split, self.calibration),
            states=self.compute_states(outcomes),
            optimistic_states=self.compute_states(outcomes, assume_flags_cleared=True),
            is_unperceived=is_unperceived.repeat(len(outcomes.slots) // len(is_unperceived)),
        )


def _drop_adjacent_duplicates(values: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])
