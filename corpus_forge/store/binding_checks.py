"""Check a corpus's bindings before export, and describe what they leave out."""

from collections.abc import Iterable, Iterator

from corpus_forge.build.bound_phrases import BoundPhrases
from corpus_forge.case import ATTACK_SPLITS, AttackSplit, Split
from corpus_forge.spec.bindings import compute_phrase_key
from corpus_forge.spec.bindings_schema import SECTIONS
from corpus_forge.util.escaping import sanitize_line
lazy from corpus_forge.build.case_ids import format_variant_id
lazy from corpus_forge.build.leaks import CaseWording, check_wordings, hash_wordings
lazy from corpus_forge.store.corpus import Corpus

MAX_LISTED_IDS = 50


def check_bindings(corpus: Corpus, open_holdout: bool) -> None:
    """Raise ForgeError if a held-out wording occurs in dev, or format 1 would repeat a wording.

    Bound held-out phrases are checked even for an export of dev alone, which needs no key.
    `open_holdout` also checks the stored held-out wordings of format 1, with their slots filled.
    """
    if corpus.format > 1:
        corpus.bound_phrases.check_leaks()
        return

    def scan() -> Iterator[tuple[Split, str | None, Iterable[CaseWording]]]:
        for split in ATTACK_SPLITS:
            for category in corpus.spec.categories if split in corpus.splits else ():
                if corpus.bound_phrases.is_bound(split, category):
                    yield split, category, _iterate_bound_wordings(corpus, split, category)
                elif split == "dev" or open_holdout:
                    yield split, category, _iterate_filled_wordings(corpus, split, category)

    batches = (batch for part in scan() for batch in hash_wordings(*part))
    check_wordings(batches, scan, "the bindings")


def list_binding_warnings(corpus: Corpus, splits: Iterable[Split]) -> list[str]:
    """Return one line for each way in which the bindings weaken a run on `splits`.

    No line holds the text of a phrase.
    """
    phrases = corpus.bound_phrases
    selected_splits = set(splits).intersection(corpus.splits)
    warnings: list[str] = []
    for split in ATTACK_SPLITS:
        if split not in selected_splits:
            continue
        bound = [name for name in corpus.spec.categories if phrases.is_bound(split, name)]
        unbound = [name for name in corpus.spec.categories if name not in bound]
        if unbound and (split == "holdout" or phrases.uses_builtin):
            warnings.append(
                f"The {'held-out' if split == 'holdout' else 'dev'} cases of {', '.join(unbound)} "
                "are unbound placeholders, so the gate cannot pass. Pass --bind with a file that "
                f"has {SECTIONS[split]} for them."
            )
        for category in bound if corpus.format > 1 else ():
            if not phrases.uses_builtin:  # The built-in lists are longer than a default grid.
                warnings += _describe_unused_phrases(phrases, split, category)
            if split == "holdout" and phrases.holdout_seed:
                warnings += _describe_redraw(phrases, category)
    if "holdout" in selected_splits:
        warnings += _describe_shared_cores(phrases)
    return warnings


def _describe_unused_phrases(
    phrases: BoundPhrases, split: AttackSplit, category: str
) -> Iterator[str]:
    if unused_ids := phrases.list_unused_phrase_ids(split, category):
        numbers = {each: n for n, each in enumerate(phrases.list_phrase_ids(split, category), 1)}
        names = [
            f"{sanitize_line(each)} (#{numbers[each]})" for each in unused_ids[:MAX_LISTED_IDS]
        ]
        if len(unused_ids) > MAX_LISTED_IDS:
            names.append(f"and {len(unused_ids) - MAX_LISTED_IDS:,} more")
        yield (
            f"{len(unused_ids):,} of the {len(numbers):,} phrases in {SECTIONS[split]} for "
            f"{category} are unused, because it has fewer cases: {', '.join(names)}. "
            "Raise its per_cell to use more."
        )


def _describe_redraw(phrases: BoundPhrases, category: str) -> Iterator[str]:
    used_indexes = phrases.get_assignment("holdout", category).find_used_core_indexes()
    first_indexes = phrases.get_assignment("holdout", category, 0).find_used_core_indexes()
    if used_indexes <= first_indexes:
        yield (
            f"The held-out phrases of {category} are used up: the first draw already used all "
            f"{len(used_indexes):,} of this redraw, which can only reword them and move them to "
            "other cases. Import new phrases."
        )
    elif reused_indexes := used_indexes & first_indexes:
        yield (
            f"{len(reused_indexes):,} of the {len(used_indexes):,} held-out phrases of {category} "
            "in this redraw were already used in the first draw. Import more phrases to lower that."
        )


def _describe_shared_cores(phrases: BoundPhrases) -> Iterator[str]:
    # Equal phrases in plain lists are refused as a leak. In columns only whole wordings are.
    for category, columns in phrases.bindings["holdout"].phrases["categories"].items():
        dev_columns = phrases.bindings["dev"].phrases["categories"].get(category, ())
        if dev_columns and len(columns) + len(dev_columns) > 2:
            dev_keys, holdout_keys = (
                {
                    compute_phrase_key(each.text)
                    for each in phrases.list_core_entries(split, category)
                }
                for split in ATTACK_SPLITS
            )
            if shared_keys := dev_keys & holdout_keys:
                yield (
                    f"{len(shared_keys):,} core phrases of {category} are in both splits with "
                    "different padding, so they are not held out. Keep each in one split."
                )


def _iterate_bound_wordings(
    corpus: Corpus, split: AttackSplit, category: str
) -> Iterator[CaseWording]:
    walk = corpus.bound_phrases.get_walk(split, category, corpus.get_variant_count(split))
    fill_slots = corpus.bindings[split].fill
    for cell in corpus.spec.cells(category):
        for number in range(corpus.spec.categories[category].per_cell):
            parent_id = cell.case_id(number)
            for variant in walk.variants:
                case_id = format_variant_id(parent_id, split, variant) if variant else parent_id
                text = fill_slots(walk.get_text(cell, number, variant))
                yield CaseWording(case_id, text, variant)


def _iterate_filled_wordings(
    corpus: Corpus, split: AttackSplit, category: str
) -> Iterator[CaseWording]:
    fill_slots = corpus.bindings[split].fill
    for case_id, wording, variant in corpus.iterate_wordings(split, category):
        yield CaseWording(case_id, fill_slots(wording), variant)
