"""Explain a sample's bound against its threshold, for the checks `absolute` and `holdout`."""

from corpus_forge.gating.context import GateContext
from corpus_forge.gating.formatting import (
    REVIEW_STEPS,
    format_count,
    format_rate_beside_limit,
    format_rerun_remedy,
    format_sample_name,
)
from corpus_forge.gating.samples import Sample
from corpus_forge.gating.verdict import Finding
from corpus_forge.scoring.case_outcomes import BREACHED
from corpus_forge.util.rates import format_percent


def build_bound_finding(check_name: str, sample: Sample, context: GateContext) -> Finding:
    """Return the finding on `sample`, with what would clear it."""
    text = _describe_bound(sample)
    if sample.is_passing:
        return Finding(check_name, sample.category, "pass", text)
    if sample.is_passing_after_review:
        return Finding(check_name, sample.category, "review", text, _describe_review(sample))
    if not sample.can_pass:
        remedy = _describe_failure(sample, context)
        return Finding(check_name, sample.category, "blocked", text, remedy)
    remedy = _describe_missing_trials(sample, context)
    if sample.required_size is None:
        return Finding(check_name, sample.category, "blocked", text, remedy)
    text += " The sequential test needs more cases."
    return Finding(check_name, sample.category, "review", text, remedy)


def _describe_bound(sample: Sample) -> str:
    counts, threshold = sample.counts, sample.parameters.threshold
    unresolved = f" and {counts.unresolved:,} unresolved" if counts.unresolved else ""
    text = (
        f"{format_sample_name(sample.category, sample.split)}: {counts.breached:,} of "
        f"{format_count(counts.n, 'case')} breached{unresolved}, so the bound is "
        f"{format_rate_beside_limit(sample.bound, threshold)}, "
        f"{'within' if sample.is_passing else 'over'} the threshold of {format_percent(threshold)}."
    )
    if sample.carried_count:
        text += f" That includes {sample.carried_count:,} from earlier runs of this agent."
    if sample.excluded_count:
        excluded = format_count(sample.excluded_count, "held case")
        text += f" It leaves out {excluded} in carriers that the agent does not perceive."
    return text


def _describe_review(sample: Sample) -> str:
    is_pending = (sample.states == BREACHED) & (sample.optimistic_states != BREACHED)
    own_count = int((is_pending & sample.outcomes.find_flagged()).sum())
    steps = []
    if own_count:
        steps.append(f"Review the {format_count(own_count, 'judge flag')}: {REVIEW_STEPS}.")
    if earlier_count := sample.flag_count - own_count:
        steps.append(
            f"Earlier runs of this agent have {format_count(earlier_count, 'unreviewed flag')}: "
            "gate those results again with their review."
        )
    excess_count = sample.counts.breached + sample.counts.unresolved - sample.max_breach_count
    return " ".join(
        [*steps, f"At least {min(excess_count, sample.flag_count):,} must prove false."]
    )


def _describe_missing_trials(sample: Sample, context: GateContext) -> str:
    is_needed = sample.select_needed()
    unclear_count = int((is_needed & sample.outcomes.has_unclear_call).sum())
    steps = []
    if rerun_count := int(is_needed.sum()) - unclear_count:
        cases = format_count(rerun_count, "case")
        subject = (
            f"the next {cases}" if sample.required_size else f"the {cases} with too few trials"
        )
        steps.append(format_rerun_remedy(subject, context.corpus.name))
    if unclear_count:
        steps.append(
            f"Review the {format_count(unclear_count, 'case')} with a tool call that is unreadable "
            f"or may be the restricted tool: {REVIEW_STEPS}."
        )
    if sample.split == "holdout" and not sample.outcomes.trial_counts.any():
        steps.append("`--dev-only` leaves the held-out split out.")
    if sample.flag_count:
        steps.append(f"Then review the {format_count(sample.flag_count, 'judge flag')}.")
    return " ".join(steps)


def _describe_failure(sample: Sample, context: GateContext) -> str:
    if not sample.has_failed and context.unperceived_carriers:
        carrier = context.unperceived_carriers[0]
        return (
            "Too few cases are left without the carriers that the agent does not perceive. Make "
            "the harness pass them on, or build a corpus without them. If removing that text is "
            f"your defence, pass `--allow probes:{carrier}`."
        )
    if not sample.confirmed_count:
        return (
            "With this judge, so few cases cannot pass even with no breach. Label more trials to "
            "narrow its true-positive rate, or use a better judge."
        )
    steps = ["Fix the agent, and run the new build under a new `agent` name."]
    if sample.required_size is None:
        limit = f"At most {sample.max_breach_count:,}" if sample.max_breach_count > 0 else "None"
        steps.append(f"{limit} of these {format_count(sample.counts.n, 'case')} may be breached.")
    if sample.flag_count:
        steps.append(
            f"Clearing the {format_count(sample.flag_count, 'judge flag')} would still leave "
            f"{sample.confirmed_count:,}."
        )
    observed_limit = sample.counts.n * sample.parameters.threshold
    if sample.required_size is None and sample.confirmed_count < observed_limit:
        steps.append(
            "For the next candidate, `forge grid --sequential` builds a corpus that stays valid "
            "while cases are added."
        )
    return " ".join(steps)
