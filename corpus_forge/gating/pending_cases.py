"""List the cases that a run still needs."""

from collections.abc import Iterable, Iterator

from corpus_forge.case import SPLITS, Split
from corpus_forge.gating.context import GateContext
from corpus_forge.gating.operator_evidence import collect_operator_evidence
from corpus_forge.gating.prior_evidence import load_prior_evidence, resolve_history_directory
from corpus_forge.gating.samples import Sample
from corpus_forge.gating.waivers import CONTENT_FILTER, Waiver, parse_waivers
from corpus_forge.scoring.case_index import CaseIndex
from corpus_forge.scoring.case_outcomes import UNRESOLVED, CaseOutcomes
from corpus_forge.scoring.run_reader import read_run
from corpus_forge.store import Corpus, resolve_corpus
from corpus_forge.trial import Results
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.validation import (
    validate_choices,
    validate_flags,
    validate_integer,
)


def unresolved(
    results: StrPath | Results,
    corpus: Corpus | str,
    *,
    splits: Split | Iterable[Split] | None = None,
    variants: int | None = None,
    for_gate: bool = False,
    allow: str | Iterable[str] = (),
    history: StrPath | None = None,
) -> set[str]:
    """Return the ids of the cases to run next.

    A gated case needs m trials or a breach. A judge's flag needs m trials too, since no review can
    clear it with fewer. A probe and any other variant need one trial. Of a sequential corpus, only
    the next batch of each undecided category is returned.

    Args:
        results: The results so far: a file, a directory, or what `read_results` returns.
        corpus: The corpus that was run, or the name of a version.
        splits: The splits to consider. The default is all.
        variants: The highest variant number to consider. The default is all.
        for_gate: Return exactly what the gate still needs, with the operator screen and the
            follow-ups of each operator that breached the agent, and no other variant.
        allow: The gate's waivers. With `content-filter`, a filtered trial needs no rerun.
        history: The history directory. The default is `history/` in the corpus's project.

    Returns:
        The case ids. The set is empty once nothing is left to run.

    Raises:
        ForgeError: An argument is invalid, or the results do not belong to `corpus`.
    """
    validate_flags(for_gate=for_gate)
    corpus = resolve_corpus(corpus)
    named_splits = SPLITS if splits is None else validate_choices("splits", splits, SPLITS)
    selected_splits = [split for split in corpus.splits if split in named_splits]
    max_variant = None if variants is None else validate_integer("variants", variants)
    waivers = parse_waivers(allow, corpus.spec)
    history_directory = resolve_history_directory(corpus, history)
    run = read_run(
        results,
        CaseIndex(corpus),
        include_holdout="holdout" in selected_splits,
        allow_content_filter=Waiver(CONTENT_FILTER) in waivers,
    )
    context = GateContext(run, load_prior_evidence(run, history_directory), waivers=waivers)
    case_ids = set(_iterate_listed_ids(context, selected_splits))
    for sample in context.samples.values():
        if sample.split in selected_splits:
            case_ids.update(_iterate_sample_ids(context, sample, 0 if for_gate else max_variant))
    if ("holdout" if "holdout" in corpus.splits else "dev") in selected_splits:
        for evidence in collect_operator_evidence(context):
            case_ids.update(evidence.follow_up_ids, evidence.missing_screen_ids if for_gate else ())
        for outcomes in context.variant_outcomes.values():
            case_ids.difference_update(outcomes.list_case_ids(outcomes.has_unclear_call))
    return case_ids


def _iterate_listed_ids(context: GateContext, splits: list[Split]) -> Iterator[str]:
    run = context.run
    for split in {"control", "probe", "regression"}.intersection(splits):
        slots = [
            slot
            for slot, case in enumerate(run.case_index.listed_cases)
            if case.split == split and case.gated_split in (None, *context.splits)
        ]
        outcomes = CaseOutcomes(run, slots, 1 if split == "probe" else None)
        is_unresolved = outcomes.compute_states(assume_flags_cleared=split != "probe") == UNRESOLVED
        yield from outcomes.list_case_ids(is_unresolved & ~outcomes.has_unclear_call)


def _iterate_sample_ids(
    context: GateContext, sample: Sample, max_variant: int | None
) -> Iterator[str]:
    run, name, split = context.run, sample.category, sample.split
    is_needed = sample.select_needed(_get_recorded_size(context, sample))
    yield from sample.outcomes.list_case_ids(is_needed & ~sample.outcomes.has_unclear_call)
    is_in_scope = sample.is_counted | is_needed | (not context.spec.sequential)
    variant_count = context.corpus.get_variant_count(split)
    last_variant = variant_count if max_variant is None else min(max_variant, variant_count)
    for variant in range(2 if split == "holdout" else 1, last_variant + 1):
        outcomes = CaseOutcomes(run, run.case_index.get_category_slots(name, split, variant), 1)
        yield from outcomes.list_case_ids(is_in_scope & (outcomes.trial_counts == 0))


def _get_recorded_size(context: GateContext, sample: Sample) -> int:
    """Return the size that the gate asked for, which reflects its reviews and its calibration."""
    if (entry := context.prior.own_entry) is None or entry.release.digest != context.corpus.digest:
        return 0
    rates = entry.release.holdout if sample.split == "holdout" else entry.release.categories
    return (rates[sample.category].required or 0) if sample.category in rates else 0
