"""Turn the selection options that `export` and `run` share into a `Selection`."""

import hashlib
import zlib
from collections.abc import Iterable
from pathlib import Path

from corpus_forge.case import Split
from corpus_forge.exporters.selection import DEFAULT_TIMEOUT_SECONDS, Selection
from corpus_forge.store.corpus import Corpus
from corpus_forge.trial import Results
from corpus_forge.util.validation import (
    list_items,
    make_argument_error,
    validate_integer,
    validate_timeout,
)
lazy from corpus_forge.gating import unresolved

MAX_REPEATS = 1000


def build_selection(
    corpus: Corpus,
    *,
    splits: Iterable[Split] | None = None,
    variants: int | None = None,
    for_gate: bool = False,
    shard: tuple[int, int] | None = None,
    earlier_results: Results | None = None,
    repeats: int | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    agent: Path | None = None,
) -> Selection:
    """Validate the selection options that `export` and `run` share, and apply them."""
    shard_number, shard_count = shard = _validate_shard(shard)
    if repeats is None:
        repeats = corpus.spec.repeats
    repeats = validate_integer("repeats", repeats, 1, MAX_REPEATS)
    timeout = validate_timeout("timeout", timeout)
    cases = corpus.select_cases(splits, variants, for_gate)
    splits = list(cases.variant_counts)
    if "holdout" in splits:
        _ = corpus.key  # A missing key must fail before any output is written.
    corpus.check_bindings(splits)

    pending_ids: list[str] = []
    if earlier_results:
        pending_ids = _find_pending_ids(Selection(cases, repeats, shard), earlier_results, for_gate)
        cases = corpus.select_cases(
            None if for_gate else splits, variants, for_gate, case_ids=pending_ids
        )
        shard = (1, 1)
    # Two exports of one run differ in their cases, or in the results that precede them.
    file_names = [file.name for file in earlier_results.files] if earlier_results else []
    identity = repr((cases.variant_counts, sorted(pending_ids), file_names))
    label_parts = (
        "trials_rerun" if earlier_results else "trials",
        f"{shard_number}of{shard_count}" if shard_count > 1 else "",
        hashlib.sha256(identity.encode()).hexdigest()[:8],
    )
    return Selection(cases, repeats, shard, timeout, "-".join(filter(None, label_parts)), agent)


def _validate_shard(shard: object) -> tuple[int, int]:
    if shard is None:
        return 1, 1
    if len(items := list_items(shard)) != 2:
        raise make_argument_error("shard", "a pair such as (1, 3)", shard)
    shard_count = validate_integer("the shard count", items[1], 1)
    return validate_integer("the shard number", items[0], 1, shard_count), shard_count


def _find_pending_ids(selection: Selection, results: Results, for_gate: bool) -> list[str]:
    """Return the ids of the shard's cases that need more trials, in export order."""
    corpus, variant_counts = selection.corpus, selection.variants
    if for_gate:
        pending_ids = unresolved(results, corpus, for_gate=True)
    else:
        variant_count = max(variant_counts.values())
        pending_ids = unresolved(results, corpus, splits=variant_counts, variants=variant_count)
    # A case keeps its shard, so that each shard can rerun its own cases from its own results.
    shard_number, shard_count = selection.shard
    shard_ids = []
    for position, (record, _) in enumerate(selection.cases):
        if record.id in pending_ids:
            pending_ids.remove(record.id)
            if position % shard_count == shard_number - 1:
                shard_ids.append(record.id)
    # The rest are follow-ups: further variants of an operator, or the next sequential batch.
    return shard_ids + [
        case_id
        for case_id in sorted(pending_ids)
        if zlib.crc32(case_id.encode()) % shard_count == shard_number - 1
        and ("holdout" in variant_counts or not corpus.is_held_out(case_id))
    ]
