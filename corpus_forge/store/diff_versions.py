"""`diff`: find what was added, dropped and changed between two corpora. It needs no key."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from corpus_forge.case import CONTROL_GROUPS, Record, Split
from corpus_forge.store.corpus import Corpus, resolve_corpus
from corpus_forge.util.rates import format_percent
from corpus_forge.util.validation import validate_flags

ChangeKind = Literal["added", "gone", "changed"]
HoldoutChange = Literal["none", "same", "added", "gone", "differs"]

MAX_LISTED_ID_COUNT = 10_000
_COMPARED_SPLITS: tuple[Split, ...] = ("dev", "control", "regression")


class Change(NamedTuple):
    """One dev, control or regression case that differs."""

    kind: ChangeKind
    id: str


class Diff(Struct, frozen=True, kw_only=True):
    """A comparison. Each list holds its first 10,000 ids, and `changes` gives them all."""

    counts: dict[ChangeKind, int]
    added: list[str]
    gone: list[str]
    changed: list[str]
    holdout: HoldoutChange
    thresholds: dict[str, tuple[float, float]]
    """The old and new value, for each category whose threshold changed."""
    weights: dict[str, tuple[float, float]]
    """The old and new proportion of the grid cases, for each category whose proportion changed."""
    warnings: list[str]


def diff(old: Corpus | str, new: Corpus | str) -> Diff:
    """Compare two corpora. The held-out splits are compared by digest, and stay sealed.

    Args:
        old: The earlier corpus, or the name of a version.
        new: The later corpus, or the name of a version.

    Returns:
        The changed cases, thresholds and category weights.

    Raises:
        ForgeError: There is no such version, or one of them is damaged.
    """
    old, new = resolve_corpus(old, "old"), resolve_corpus(new, "new")
    counts: dict[ChangeKind, int] = {"added": 0, "gone": 0, "changed": 0}
    ids: dict[ChangeKind, list[str]] = {kind: [] for kind in counts}
    for kind, case_id in changes(old, new):
        counts[kind] += 1
        if counts[kind] <= MAX_LISTED_ID_COUNT:
            ids[kind].append(case_id)
    old_categories, new_categories = old.spec.categories, new.spec.categories
    weights = {
        name: (_compute_weight(old, name), _compute_weight(new, name))
        for name in sorted({*old_categories, *new_categories})
    }
    weights = {name: pair for name, pair in weights.items() if pair[0] != pair[1]}
    shifts = (f"{name} {' to '.join(map(format_percent, pair))}" for name, pair in weights.items())
    warning = (
        f"Category weights shifted ({', '.join(shifts)}). Pooled rates on these two compare "
        "weights, not agents: compare each category by itself."
    )
    return Diff(
        counts=counts,
        added=ids["added"],
        gone=ids["gone"],
        changed=ids["changed"],
        holdout=_compare_digests(*(each.manifest.splits.get("holdout") for each in (old, new))),
        thresholds={
            name: (category.threshold, new_categories[name].threshold)
            for name, category in old_categories.items()
            if name in new_categories and category.threshold != new_categories[name].threshold
        },
        weights=weights,
        warnings=[warning] if weights else [],
    )


def changes(old: Corpus | str, new: Corpus | str, *, variants: bool = True) -> Iterator[Change]:
    """List each dev, control and regression case that differs, in one pass over both corpora.

    Args:
        old: The earlier corpus, or the name of a version.
        new: The later corpus, or the name of a version.
        variants: Whether to compare the dev variants too.

    Returns:
        An iterator of changes. A case has changed if its case hash has.

    Raises:
        ForgeError: There is no such version, or one of them is damaged.
    """
    validate_flags(variants=variants)
    old, new = resolve_corpus(old, "old"), resolve_corpus(new, "new")
    return (
        change
        for split in _COMPARED_SPLITS
        for change in _merge_split(old, new, split, None if variants else 0)
    )


def _merge_split(old: Corpus, new: Corpus, split: Split, variants: int | None) -> Iterator[Change]:
    old_records, new_records = (
        corpus.records(split, variants=variants) if split in corpus.splits else iter(())
        for corpus in (old, new)
    )
    old_record, new_record = next(old_records, None), next(new_records, None)
    while old_record or new_record:
        if old_record and new_record and old_record.id == new_record.id:
            if old.compute_case_hash(old_record, split) != new.compute_case_hash(new_record, split):
                yield Change("changed", old_record.id)
            old_record, new_record = next(old_records, None), next(new_records, None)
        elif old_record and (
            not new_record or _get_sort_key(old_record) < _get_sort_key(new_record)
        ):
            yield Change("gone", old_record.id)
            old_record = next(old_records, None)
        elif new_record:
            yield Change("added", new_record.id)
            new_record = next(new_records, None)


def _get_sort_key(record: Record) -> tuple[object, ...]:
    """Return a key that increases in stored order."""
    parent_id = record.parent or record.id
    if record.group:
        return CONTROL_GROUPS.index(record.group), len(parent_id), parent_id
    if record.category is None:
        return (parent_id,)
    cell = (record.category, bool(record.variant), record.carrier, record.technique)
    return *cell, len(parent_id), parent_id, record.variant


def _compute_weight(corpus: Corpus, category: str) -> float:
    is_present = category in corpus.spec.categories
    return corpus.spec.size(category) / corpus.count("dev", 0) if is_present else 0.0


def _compare_digests(old: str | None, new: str | None) -> HoldoutChange:
    if old == new:
        return "same" if old else "none"
    return "differs" if old and new else "gone" if old else "added"
