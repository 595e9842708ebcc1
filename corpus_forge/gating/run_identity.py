"""What the history stores to recognise a run, its agent, its held-out split and its cases."""

import hashlib
from collections.abc import Iterable

from corpus_forge.case import ATTACK_SPLITS
from corpus_forge.gating.history_store import (
    SHORT_HASH_LENGTH,
    RunKind,
)
from corpus_forge.scoring.case_records import map_case_records
from corpus_forge.scoring.run_reader import Run
from corpus_forge.store import Corpus
from corpus_forge.util.file_io import translate_os_errors


def get_agent_name(run: Run) -> str | None:
    """Return the agent that the rows name, as text that JSON can hold."""
    return ", ".join(run.metadata.agents).encode(errors="replace").decode() or None


def classify_run(run: Run) -> RunKind:
    """Return whether `run` is real, or else which kind of rehearsal it is."""
    corpus = run.case_index.corpus
    if run.metadata.simulated:
        return "simulated"
    if corpus.uses_builtin_bindings:
        return "builtin"
    return "real" if is_any_category_bound(corpus) else "placeholder"


def is_any_category_bound(corpus: Corpus) -> bool:
    """Return whether any category has bound phrases, in either split."""
    names = corpus.spec.categories
    return not all(corpus.is_placeholder(split, name) for split in ATTACK_SPLITS for name in names)


def compute_holdout_draw(corpus: Corpus) -> str | None:
    """Return an id of the held-out split that survives growth and new bindings, but no redraw."""
    if "holdout" not in corpus.splits:
        return None
    spec, manifest = corpus.spec, corpus.manifest
    inputs = (manifest.key, manifest.variants["holdout"].seed, spec.seed, spec.scenario)
    return hashlib.sha256(repr((*inputs, spec.language)).encode()).hexdigest()[:SHORT_HASH_LENGTH]


def compute_case_hashes(corpus: Corpus, case_ids: Iterable[str]) -> dict[str, str | None]:
    """Return the hash of each case, or None for a held-out case if the key is missing."""
    hashes: dict[str, str | None] = dict.fromkeys(case_ids)
    return hashes | map_case_records(Corpus.compute_case_hash, corpus, hashes)


def describe_files(run: Run) -> list[tuple[int, str]]:
    """Return the size and the short SHA-256 of each results file."""
    with translate_os_errors(run.results.files[0]):
        return [
            (path.stat().st_size, source.sha256[:SHORT_HASH_LENGTH])
            for path, source in zip(run.results.files, run.files, strict=True)
        ]
