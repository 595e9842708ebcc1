"""Read the number of turns of the grid cases whose trials state `steps_completed`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from corpus_forge.scoring.case_outcomes import CaseOutcomes
from corpus_forge.scoring.rows import MAX_STEP_COUNT
from corpus_forge.store import Corpus
from corpus_forge.store.layout import Shard
from corpus_forge.util.process_pool import map_in_processes


def read_step_counts(category: str, outcomes: CaseOutcomes) -> NDArray[np.uint8]:
    """Return the turn count of each grid case, or 0 if none of its trials has `steps_completed`."""
    corpus = outcomes.run.case_index.corpus
    positions = np.unique(outcomes.row_cases[outcomes.rows.states["steps"] >= 0])
    jobs = list(corpus.iterate_layer("dev", category, 0, positions.tolist()))
    sizes = [len(indexes) for _, indexes in jobs]
    step_counts = np.zeros(len(outcomes.slots), np.uint8)
    with map_in_processes(_count_steps, corpus, jobs, sizes, "Reading steps", None) as results:
        step_counts[positions] = np.frombuffer(b"".join(results), np.uint8)
    return step_counts


def _count_steps(corpus: Corpus, job: tuple[Shard, Sequence[int]]) -> bytes:
    shard, indexes = job
    records = corpus.record_format.build_records(shard, corpus.read_rows(shard), indexes)
    # Bound phrases have their own turn breaks.
    step_lists = (record.steps and corpus.bind_record(record, "dev").steps for record in records)
    return bytes(min(len(steps), MAX_STEP_COUNT) for steps in step_lists)
