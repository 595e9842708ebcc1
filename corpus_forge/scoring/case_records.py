"""Read the stored records of cases that may lie in every shard of a corpus."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from corpus_forge.case import Record, Split
from corpus_forge.errors import HoldoutKeyError
from corpus_forge.store import Corpus
from corpus_forge.store.layout import Shard
from corpus_forge.util.process_pool import map_in_processes

type RecordFunction[T] = Callable[[Corpus, Record, Split], T]

_MIN_PARALLEL_RECORD_COUNT = 150_000
"""Shards with fewer records are verified and decrypted in less time than workers need to start."""


def map_case_records[T](
    function: RecordFunction[T], corpus: Corpus, case_ids: Iterable[str]
) -> dict[str, T]:
    """Return `function(corpus, record, split)` by id, holding one shard's records at a time.

    Sealed cases are omitted if the key is unavailable. `function` must be picklable.
    """
    ids_by_shard: defaultdict[Shard, list[str]] = defaultdict(list)
    for case_id in case_ids:
        [shard] = corpus.group_by_shard([case_id])
        ids_by_shard[shard].append(case_id)
    jobs = [(shard.split, ids) for shard, ids in ids_by_shard.items()]
    sizes = [shard.record_count for shard in ids_by_shard]
    workers = None if sum(sizes) >= _MIN_PARALLEL_RECORD_COUNT else 1
    map_shard = partial(_map_shard_records, function)
    with map_in_processes(map_shard, corpus, jobs, sizes, "Reading cases", workers) as results:
        return {case_id: value for values in results for case_id, value in values.items()}


def _map_shard_records[T](
    function: RecordFunction[T], corpus: Corpus, job: tuple[Split, list[str]]
) -> dict[str, T]:
    split, case_ids = job
    try:
        records = corpus.read_records_by_id(case_ids)
    except HoldoutKeyError:
        return {}
    return {record.id: function(corpus, record, split) for record in records}
