"""Text that several findings and outputs share."""

from collections.abc import Sequence

from corpus_forge.case import AttackSplit
from corpus_forge.util.rates import format_percent

REVIEW_STEPS = (
    "write the sheet with `--review-out FILE`, fill it in and pass it with `--review FILE`"
)
_MAX_LISTED_NAMES = 5


def format_p_value(p: float) -> str:
    """Format a p-value with four decimals, never rounding it to 0."""
    return f"{p:.4f}" if p >= 0.00005 else "< 0.0001"


def format_count(count: int, noun: str) -> str:
    """Format `1 case` or `2 cases`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_rate_beside_limit(rate: float, limit: float) -> str:
    """Format `rate` with enough decimals to distinguish it from `limit`."""
    if rate == limit or format_percent(rate) != format_percent(limit):
        return format_percent(rate)
    decimals = next((d for d in range(2, 12) if f"{rate:.{d}%}" != f"{limit:.{d}%}"), 12)
    return f"{rate:.{decimals}%}"


def format_names(names: Sequence[str]) -> str:
    """Join the first few names, and count the others."""
    omitted_count = len(names) - _MAX_LISTED_NAMES
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix


def format_sample_name(category: str, split: AttackSplit | None) -> str:
    """Format `C2` or `C2, held out`."""
    return f"{category}, held out" if split == "holdout" else category


def format_rerun_remedy(subject: str, corpus_name: str) -> str:
    """Return the instruction to run the cases that `subject` describes."""
    return (
        f"Run {subject} and add the rows to the results "
        f"(`forge export {corpus_name} --for-gate --unresolved RESULTS`, or `forge run` again)."
    )
