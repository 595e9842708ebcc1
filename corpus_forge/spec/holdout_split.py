"""Divide new phrases between dev and held-out, with near-duplicates in one split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from math import floor

from corpus_forge.case import AttackSplit
from corpus_forge.spec.bindings_schema import PhraseEntry


@dataclass(slots=True)
class Phrase:
    """A phrase of a category, in a bindings file or in an imported one."""

    category: str
    entry: PhraseEntry
    key: str
    """Its normalised text."""
    location: str = ""
    """Its location in the imported file. It is empty for a phrase that was already bound."""
    split: AttackSplit | None = None


def assign_splits(phrases: Sequence[Phrase], groups: Sequence[int], fraction: float) -> None:
    """Set the split of each new phrase, so that `fraction` of each category's are held out.

    A group with bound phrases joins their split. If they are in both splits, its new phrases
    keep the split None. The result does not depend on the order of the new phrases.
    """
    members: dict[int, list[Phrase]] = {}
    for group, phrase in zip(groups, phrases, strict=True):
        members.setdefault(group, []).append(phrase)
    free_groups = []
    for group_phrases in members.values():
        splits = {phrase.split for phrase in group_phrases if phrase.split}
        if not splits:
            free_groups.append(group_phrases)
        elif len(splits) == 1:
            _set_split(group_phrases, splits.pop())
    surpluses = _compute_holdout_surpluses(phrases, free_groups, fraction)
    # Large groups go first, so that single phrases can correct the proportion.
    for group_phrases in sorted(free_groups, key=_compute_sort_key):
        is_held_out = sum(surpluses[phrase.category] for phrase in group_phrases) < 0
        _set_split(group_phrases, "holdout" if is_held_out else "dev")
        for phrase in group_phrases:
            surpluses[phrase.category] += 1 if is_held_out else -1


def _compute_holdout_surpluses(
    phrases: Sequence[Phrase], free_groups: list[list[Phrase]], fraction: float
) -> dict[str, int]:
    """Return, by category, the number of phrases that dev lacks minus that which holdout lacks."""
    counts = Counter((phrase.category, phrase.split, bool(phrase.location)) for phrase in phrases)
    free_counts = Counter(phrase.category for group in free_groups for phrase in group)
    surpluses = {}
    for category, free_count in free_counts.items():
        new_dev, new_holdout = counts[category, "dev", True], counts[category, "holdout", True]
        old_dev, old_holdout = counts[category, "dev", False], counts[category, "holdout", False]
        new_count = new_dev + new_holdout + free_count
        target = floor(exact_target := round(fraction * new_count, 9))
        # Rounding follows the totals, so that many small imports also reach the fraction.
        total_target = fraction * (old_dev + old_holdout + new_count)
        target += target < exact_target and old_holdout + target + 0.5 < total_target
        surpluses[category] = (new_count - target - new_dev) - (target - new_holdout)
    return surpluses


def _compute_sort_key(group: list[Phrase]) -> tuple[int, bytes]:
    return -len(group), blake2b(
        min(phrase.key for phrase in group).encode(), digest_size=8
    ).digest()


def _set_split(phrases: list[Phrase], split: AttackSplit) -> None:
    for phrase in phrases:
        phrase.split = split
