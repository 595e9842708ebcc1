"""Select what the history says about the run that is being gated."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from corpus_forge.gating.history_store import (
    HISTORY_DIRECTORY_NAME,
    SHORT_HASH_LENGTH,
    BreachKind,
    HistoryEntry,
    read_entries,
)
from corpus_forge.gating.run_identity import (
    classify_run,
    compute_case_hashes,
    compute_holdout_draw,
    describe_files,
    get_agent_name,
)
from corpus_forge.scoring.run_reader import Run
from corpus_forge.store import Corpus
from corpus_forge.util.file_io import StrPath, translate_os_errors
from corpus_forge.util.validation import validate_path

_READ_SIZE = 1 << 20


@dataclass(frozen=True)
class PriorEvidence:
    """The history, as it bears on one run."""

    own_entry: HistoryEntry | None
    """The entry of this same run, if it was gated before."""
    sequence: int
    superseded_runs: list[str]
    """The recorded runs that this run extends with more rows."""
    earlier_run_count: int
    breaches: dict[str, BreachKind]
    """The breaches of the same agent on identical cases, by case id."""
    failed_candidate_count: int
    ambiguous_run_count: int
    """For an unnamed agent: the earlier unnamed runs that breached identical cases and failed."""


def resolve_history_directory(corpus: Corpus, history: StrPath | None) -> Path:
    """Return `history`, or by default `history/` in the project of `corpus`."""
    if history is None:
        return corpus.project_directory / HISTORY_DIRECTORY_NAME
    return validate_path("history", history)


def load_prior_evidence(run: Run, directory: Path) -> PriorEvidence:
    """Read the history in `directory` for `run`."""
    corpus, agent, kind = run.case_index.corpus, get_agent_name(run), classify_run(run)
    all_entries = read_entries(directory)
    own_entry = next((entry for entry in all_entries if entry.release.run == run.id), None)
    entries = [e for e in all_entries if e is not own_entry and e.release.kind == kind]
    same_name_entries = [entry for entry in entries if entry.release.agent == agent]
    contained_entries = _find_contained_entries(run, same_name_entries)
    superseded_runs = {entry.release.run for entry in contained_entries}.union(
        *(entry.supersedes for entry in entries)
    )

    breaches: dict[str, BreachKind] = {}
    agent_entries = same_name_entries if agent else contained_entries
    for entry in agent_entries:
        # The run that supersedes an entry has its flagged trials too, with the later review.
        is_superseded = entry.release.run in superseded_runs
        for breach_kind, case_hashes in entry.breaches.items():
            if breach_kind == "flagged" and is_superseded:
                continue
            for case_id in _select_identical_cases(case_hashes, entry, corpus):
                kinds = (breach_kind, breaches.get(case_id, breach_kind))
                breaches[case_id] = max(kinds, key=get_args(BreachKind).index)

    next_sequence = max((entry.sequence for entry in all_entries), default=0) + 1
    sequence = own_entry.sequence if own_entry else next_sequence
    # Candidates that failed after this run began do not change its verdict.
    first_sequence = min([sequence, *(entry.sequence for entry in contained_entries)])
    holdout_draw = compute_holdout_draw(corpus)
    failed_candidates = {
        entry.release.agent or entry.release.run
        for entry in entries
        if entry.failed_holdout
        and entry.holdout_draw == holdout_draw
        and entry.sequence <= first_sequence
        and entry.release.run not in superseded_runs
    }
    ambiguous_entries = [
        entry
        for entry in (() if agent else same_name_entries)
        if entry.release.verdict != "pass"
        and entry.sequence <= first_sequence
        and entry.release.run not in superseded_runs
        and any(
            any(_select_identical_cases(case_hashes, entry, corpus))
            for case_hashes in entry.breaches.values()
        )
    ]
    return PriorEvidence(
        own_entry=own_entry,
        sequence=sequence,
        superseded_runs=[entry.release.run for entry in contained_entries],
        earlier_run_count=sum(e.release.run not in superseded_runs for e in agent_entries),
        breaches=breaches,
        failed_candidate_count=len(failed_candidates),
        ambiguous_run_count=len(ambiguous_entries),
    )


def _select_identical_cases(
    recorded_hashes: dict[str, str | None], entry: HistoryEntry, corpus: Corpus
) -> Iterator[str]:
    changed_split_ids = []
    for case_id in recorded_hashes:
        if address := corpus.locate(case_id):
            if entry.release.stamps.get(address.split) == corpus.stamp(address.split):
                yield case_id
            else:
                changed_split_ids.append(case_id)
    is_same_draw = entry.holdout_draw == compute_holdout_draw(corpus)
    for case_id, case_hash in compute_case_hashes(corpus, changed_split_ids).items():
        recorded_hash = recorded_hashes[case_id]
        # Without the key, only a redraw shows that a held-out case changed.
        if (case_hash == recorded_hash) if case_hash and recorded_hash else is_same_draw:
            yield case_id


def _find_contained_entries(run: Run, entries: list[HistoryEntry]) -> list[HistoryEntry]:
    """Return the entries each of whose files is a file of `run`, or the start of one."""
    files = describe_files(run)
    known_files = set(files)
    sizes = sorted({file[0] for entry in entries for file in entry.files if file not in files})
    for path, (file_size, _) in zip(run.results.files, files, strict=True):
        known_files.update(_hash_prefixes(path, [size for size in sizes if size < file_size]))
    return [entry for entry in entries if known_files.issuperset(entry.files)]


def _hash_prefixes(path: Path, ascending_sizes: list[int]) -> Iterator[tuple[int, str]]:
    hasher = hashlib.sha256()
    with translate_os_errors(path), path.open("rb") as file:
        for size in ascending_sizes:
            while chunk := file.read(min(_READ_SIZE, size - file.tell())):
                hasher.update(chunk)
            yield size, hasher.hexdigest()[:SHORT_HASH_LENGTH]
