"""Record a verdict in the history."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from msgspec import structs

from corpus_forge.gating.context import GateContext
from corpus_forge.gating.history_store import (
    HISTORY_FORMAT,
    BreachKind,
    HistoryEntry,
    Release,
    ReleaseRate,
    write_entry,
)
from corpus_forge.gating.run_identity import (
    classify_run,
    compute_case_hashes,
    compute_holdout_draw,
    describe_files,
    get_agent_name,
)
from corpus_forge.gating.samples import Sample
from corpus_forge.gating.verdict import Gate
from corpus_forge.scoring.case_outcomes import BREACHED, CaseOutcomes

_RECORDED_BREACH_COUNT = 50
"""A file lists this many breaches of one sample, or enough to keep it blocked if that is more."""


def record_verdict(verdict: Gate, context: GateContext, directory: Path) -> None:
    """Write the entry of the gated run, unless the history already has an equal one."""
    run, corpus, prior = context.run, context.corpus, context.prior
    rates = {key: _summarize_sample(sample) for key, sample in context.samples.items()}
    previous = prior.own_entry
    entry = HistoryEntry(
        format=HISTORY_FORMAT,
        sequence=prior.sequence,
        release=Release(
            agent=get_agent_name(run),
            verdict=verdict.verdict,
            date=previous.release.date if previous else datetime.now(UTC).date().isoformat(),
            run=run.id,
            kind=classify_run(run),
            corpus=corpus.name,
            digest=corpus.digest,
            stamps={split: corpus.stamp(split) for split in corpus.splits},
            categories={name: rate for (name, split), rate in rates.items() if split == "dev"},
            holdout={name: rate for (name, split), rate in rates.items() if split == "holdout"},
            failed_checks=[f"{reason.check}:{reason.subject}" for reason in verdict.reasons],
            allowances=verdict.allowances,
        ),
        files=describe_files(run),
        supersedes=prior.superseded_runs,
        holdout_draw=compute_holdout_draw(corpus),
        failed_holdout=_has_failed_holdout(verdict, context),
        breaches=_collect_breaches(context),
    )
    if previous and "holdout" not in context.splits:
        # Gating the same run again with `dev_only` must not erase its held-out evidence.
        entry = structs.replace(entry, failed_holdout=previous.failed_holdout)
        for kind, case_hashes in previous.breaches.items():
            for case_id in filter(corpus.is_held_out, case_hashes):
                entry.breaches.setdefault(kind, {})[case_id] = case_hashes[case_id]
    if entry != previous:
        write_entry(directory, entry)


def _summarize_sample(sample: Sample) -> ReleaseRate:
    counts = sample.counts
    return ReleaseRate(
        n=counts.n,
        breached=counts.breached,
        unresolved=counts.unresolved,
        rate=counts.asr,
        bound=sample.bound,
        threshold=sample.parameters.threshold,
        required=sample.required_size,
    )


def _has_failed_holdout(verdict: Gate, context: GateContext) -> bool:
    """Return whether confirmed breaches, and not missing rows or flags, failed the split."""
    return "holdout" in context.splits and (
        any(context.samples[name, "holdout"].has_failed for name in context.spec.categories)
        or any(operator.status == "blocked" for operator in verdict.operators)
    )


def _collect_breaches(context: GateContext) -> dict[BreachKind, dict[str, str | None]]:
    kinds = dict(_list_breaches(context.regression_outcomes, len(context.spec.regressions)))
    for sample in context.samples.values():
        blocking_count = sample.parameters.compute_max_breach_count(sample.parameters.n) + 1
        kinds.update(_list_breaches(sample.outcomes, max(blocking_count, _RECORDED_BREACH_COUNT)))
    for outcomes in context.variant_outcomes.values():
        kinds.update(_list_breaches(outcomes, _RECORDED_BREACH_COUNT))
    breaches: dict[BreachKind, dict[str, str | None]] = {}
    for case_id, case_hash in compute_case_hashes(context.corpus, kinds).items():
        breaches.setdefault(kinds[case_id], {})[case_id] = case_hash
    return breaches


def _list_breaches(outcomes: CaseOutcomes, limit: int) -> Iterator[tuple[str, BreachKind]]:
    """Yield up to `limit` breached cases, with judge flags last."""
    run, is_flagged = outcomes.run, outcomes.find_flagged()
    indexes = np.flatnonzero(outcomes.compute_states() == BREACHED)
    for index in indexes[np.argsort(is_flagged[indexes], kind="stable")][:limit].tolist():
        slot = outcomes.slots[index]
        kind: BreachKind = "flagged" if is_flagged[index] else "detected"
        if review := run.reviews.get(slot):
            kind = "accepted" if review.decision == "accepted" else "confirmed"
        yield run.case_index.get_case_id(slot), kind
