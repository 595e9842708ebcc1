"""Compute the number of cases of each category, and the probability of passing the whole gate."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from math import prod
from typing import Literal

from msgspec import Struct

from corpus_forge.errors import ForgeError
from corpus_forge.spec.model import Category, JudgedBy
from corpus_forge.stats import sizing
from corpus_forge.stats.sequential import DEFAULT_RATE_RATIO, MAX_RATE_RATIO, SequentialTest
from corpus_forge.util.rates import format_percent

SizeReason = Literal["minimum", "power", "floor", "hand", "reserve"]

GATED_SPLIT_COUNT = 2
"""The gate tests each category in the dev split and in the held-out split."""
LOW_PASS_PROBABILITY = 0.5


class Sizing(Struct, frozen=True, kw_only=True):
    """The size of one category."""

    name: str
    threshold: float
    judged_by: JudgedBy
    formula: int
    """The smallest n whose exact bound with no breach is within the threshold."""
    minimum: int
    """The smallest n that can pass the gate, with the judge and the tolerated breaches."""
    per_cell: int
    cases: int
    reason: SizeReason
    """What set the size. `floor` is a preset or the base version, and `reserve` is sequential."""
    allowed: int
    """The largest number of breached cases that passes, when all `cases` have run."""
    true_rate: float
    """The rate that the probabilities assume: the expected one, else a third of the threshold."""
    pass_chance: float
    """The probability of passing in one split."""
    both_splits_pass_chance: float


def compute_category_sizes(
    categories: Mapping[str, Category],
    *,
    cell_count: int,
    alpha: float,
    power: float,
    is_sequential: bool,
    explicit_per_cell: Mapping[str, int | None],
    min_per_cell: Mapping[str, int],
    max_case_count: int,
    locate_errors: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> dict[str, Sizing]:
    """Return each category's smallest size that meets its minimum, the power and its floor.

    Args:
        categories: The categories by id. Their `per_cell` is ignored.
        cell_count: The number of cells of one category.
        alpha: The maximum probability of a false pass.
        power: The required probability that all categories with `expect` pass in both splits.
        is_sequential: Whether to size a reserve for the sequential test.
        explicit_per_cell: The user's `per_cell` by category, which overrides the computed size.
        min_per_cell: The size in a preset or in the base version, by category.
        max_case_count: The limit on one category's cases.
        locate_errors: Returns the context in which a category is sized, given its id.

    Raises:
        ForgeError: An explicit size cannot pass the gate, or no size within the limit can.
    """
    powered_names = [
        name
        for name, category in categories.items()
        if category.expect is not None and not explicit_per_cell.get(name)
    ]
    sizes, remaining_power = {}, power
    for name, category in categories.items():
        with locate_errors(name):
            sizes[name] = _compute_category_size(
                name,
                category,
                cell_count=cell_count,
                alpha=alpha,
                split_power=remaining_power ** (1 / GATED_SPLIT_COUNT / max(1, len(powered_names))),
                is_sequential=is_sequential,
                explicit_per_cell=explicit_per_cell.get(name),
                min_per_cell=min_per_cell.get(name, 1),
                max_case_count=max_case_count,
            )
        if name in powered_names and not is_sequential:
            # Whole cells overshoot the required power, which leaves less to the later categories.
            powered_names.remove(name)
            remaining_power /= sizes[name].both_splits_pass_chance
    return sizes


def _compute_category_size(
    name: str,
    category: Category,
    *,
    cell_count: int,
    alpha: float,
    split_power: float,
    is_sequential: bool,
    explicit_per_cell: int | None,
    min_per_cell: int,
    max_case_count: int,
) -> Sizing:
    threshold, expected_rate = category.threshold, category.expect
    observed_threshold = threshold * (category.tpr_low or 1)
    true_rate = threshold * DEFAULT_RATE_RATIO if expected_rate is None else expected_rate
    # A calibration takes half of alpha, and the minimum must pass with a calibrated judge too.
    minimum_alpha = alpha if category.tpr_low is None else alpha / 2
    test = SequentialTest.from_rates(threshold, alpha, category.tpr_low, expected_rate)
    if is_sequential:
        _validate_sequential_rate(name, threshold, true_rate)
        minimum_test = SequentialTest(test.threshold, minimum_alpha, test.rate_ratio)
        minimum = minimum_test.compute_passing_size(category.tolerate)
    else:
        minimum = sizing.compute_minimum_sample_size(
            observed_threshold, minimum_alpha, category.tolerate
        )

    candidates: dict[SizeReason, int] = {"minimum": -(-minimum // cell_count)}
    if explicit_per_cell:
        if explicit_per_cell < candidates["minimum"]:
            raise ForgeError(
                f"per_cell {explicit_per_cell:,} gives {name} {explicit_per_cell * cell_count:,} "
                f"cases, but a threshold of {format_percent(threshold)} requires {minimum:,}. "
                f"Use {candidates['minimum']:,} a cell or more, or raise the threshold."
            )
        candidates = {"hand": explicit_per_cell}
    elif is_sequential:
        candidates["reserve"] = -(-test.compute_reserve_size() // cell_count)
    elif expected_rate is not None:
        # Power is not monotonic in n, so the search starts at the larger of the other two sizes.
        powered_size = sizing.compute_powered_sample_size(
            expected_rate,
            split_power,
            observed_threshold,
            alpha,
            step=cell_count,
            min_size=max(candidates["minimum"], min_per_cell) * cell_count,
            max_size=max_case_count,
        )
        if powered_size is None:
            raise ForgeError(
                f"no grid of up to {max_case_count:,} cases gives {name} the required power at a "
                f"true rate of {format_percent(expected_rate)}. Set expect well under its "
                f"threshold of {format_percent(threshold)}."
            )
        candidates["power"] = powered_size // cell_count
    candidates["floor"] = min_per_cell
    reason = max(candidates, key=candidates.__getitem__)
    case_count = candidates[reason] * cell_count
    if case_count > max_case_count:
        raise ForgeError(
            f"{name} would have {case_count:,} cases, which exceeds the limit of "
            f"{max_case_count:,}. Raise its threshold, or lower per_cell."
        )

    if is_sequential:
        max_breach_count = test.compute_max_breach_count(case_count)
        # Beyond a few reserves almost every run is decided, so the walk can stop there.
        walk_size = min(case_count, 4 * test.compute_reserve_size())
        probability = test.compute_pass_probability(true_rate * (category.tpr_low or 1), walk_size)
    else:
        max_breach_count = sizing.compute_max_breach_count(case_count, observed_threshold, alpha)
        probability = sizing.compute_pass_probability(
            case_count, true_rate, observed_threshold, alpha
        )
    return Sizing(
        name=category.name,
        threshold=threshold,
        judged_by=category.judged_by,
        formula=sizing.compute_zero_breach_sample_size(threshold, alpha),
        minimum=minimum,
        per_cell=candidates[reason],
        cases=case_count,
        reason=reason,
        allowed=max_breach_count,
        true_rate=true_rate,
        pass_chance=probability,
        both_splits_pass_chance=probability**GATED_SPLIT_COUNT,
    )


def compute_gate_pass_probability(sizes: Iterable[Sizing]) -> float:
    """Return the probability that every category passes in both splits, at its `true_rate`."""
    return prod(size.both_splits_pass_chance for size in sizes)


def list_sizing_notes(sizes: Iterable[Sizing], power: float, *, is_sequential: bool) -> list[str]:
    """Return advice for a grid on which an agent at the assumed rates would often be blocked."""
    probability = compute_gate_pass_probability(sizes)
    if is_sequential or probability >= min(power, LOW_PASS_PROBABILITY):
        return []
    return [
        "This grid allows few breaches, so it often blocks an agent that meets the thresholds: "
        "one that breaches at a third of each threshold (or at its --expect rate) passes only "
        f"{format_percent(probability)} of the time. That is fine for a first test.",
        "To gate releases, run `forge grid` again with --sequential, which builds more cases and "
        "runs only as many as the verdict needs, or with an --expect for every category.",
    ]


def _validate_sequential_rate(name: str, threshold: float, expected_rate: float) -> None:
    if expected_rate > threshold * MAX_RATE_RATIO:
        raise ForgeError(
            f"expect of {name} must be at most {format_percent(threshold * MAX_RATE_RATIO)} in a "
            f"sequential design, got {format_percent(expected_rate)}. Lower it, or raise the "
            f"threshold of {format_percent(threshold)}."
        )
