"""Order the rows of a run, and count each trial once however many rows hold it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from corpus_forge.errors import ForgeError
from corpus_forge.scoring.case_index import CaseIndex
from corpus_forge.scoring.rows import (
    ERROR_FLAGS,
    FIRST_ERROR_CODE,
    NO_REPEAT,
    UNSAFE,
    IdentifiedRows,
    Mask,
)

CHUNK_SIZE = 2**16


def sort_and_deduplicate(
    rows: IdentifiedRows,
    file_starts: NDArray[np.uint32],
    case_index: CaseIndex,
    format_location: Callable[[int], str],
) -> int:
    """Sort `rows` in place by slot, file and repeat, and drop the copies of a trial.

    Rows of one case that share a `trial_id` are one trial. A row without one is a copy if another
    file has the same case and repeat. An unsafe copy replaces the row that it duplicates.

    Args:
        rows: All rows of a run, in the order of reading.
        file_starts: The location before the first line of each file.
        case_index: The index that assigned the slots.
        format_location: Returns the file and line of a location.

    Returns:
        The number of rows without a `trial_id` that were dropped.

    Raises:
        ForgeError: One file has a case and repeat twice, and no `trial_id` tells the rows apart.
    """
    rows.keep_rows(np.argsort(rows.slots, kind="stable"))
    start = kept_count = copy_count = 0
    while start < len(rows):  # Chunks of whole cases limit the size of temporary arrays.
        last_slot = rows.slots[min(start + CHUNK_SIZE, len(rows)) - 1]
        stop = start + int(np.searchsorted(rows.slots[start:], last_slot, "right"))
        chunk = replace(rows)
        chunk.keep_rows(slice(start, stop))
        copy_count += _deduplicate_chunk(chunk, file_starts, case_index, format_location)
        rows.overwrite_rows(kept_count, chunk)
        start, kept_count = stop, kept_count + len(chunk)
    rows.keep_rows(slice(kept_count))
    return copy_count


def _deduplicate_chunk(
    rows: IdentifiedRows,
    file_starts: NDArray[np.uint32],
    case_index: CaseIndex,
    format_location: Callable[[int], str],
) -> int:
    files = _find_files(rows, file_starts)
    # Rows of one case are already in file order, so each run of one case and file gets a number.
    is_new_group = (np.diff(rows.slots, prepend=0) != 0) | (np.diff(files, prepend=0) != 0)
    group_numbers = np.cumsum(is_new_group, dtype=np.uint32)
    rows.keep_rows(np.argsort(_combine_keys(group_numbers, rows.repeats), kind="stable"))
    if rows.trial_hashes.any():
        has_id, is_error = rows.trial_hashes != 0, rows.states["code"] >= FIRST_ERROR_CODE
        # An error and a trial never merge: the trial does not erase the failed attempt.
        keys = _combine_keys(rows.slots * 2 + is_error, rows.trial_hashes)
        _drop_copies(rows, keys, has_id, has_id)
    files = _find_files(rows, file_starts)
    is_same_group = (rows.slots[1:] == rows.slots[:-1]) & (files[1:] == files[:-1])
    _reject_repeated_rows(rows, is_same_group, case_index, format_location)
    if len(file_starts) == 1 or rows.trial_hashes.all():
        return 0
    is_trial = rows.states["code"] < FIRST_ERROR_CODE
    keys = _combine_keys(rows.slots, _fill_missing_repeats(rows, is_same_group))
    return _drop_copies(rows, keys, is_trial, is_trial & (rows.trial_hashes == 0))


def _find_files(rows: IdentifiedRows, file_starts: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return np.searchsorted(file_starts, rows.locations).astype(np.uint32)


def _combine_keys(high: NDArray[np.uint32], low: NDArray[np.uint32]) -> NDArray[np.uint64]:
    keys = high.astype(np.uint64)
    keys <<= 32
    keys |= low
    return keys


def _reject_repeated_rows(
    rows: IdentifiedRows,
    is_same_group: Mask,
    case_index: CaseIndex,
    format_location: Callable[[int], str],
) -> None:
    repeats, lacks_id = rows.repeats, rows.trial_hashes == 0
    is_repeated = is_same_group & (repeats[1:] == repeats[:-1]) & (repeats[1:] != NO_REPEAT)
    is_repeated &= lacks_id[1:] | lacks_id[:-1]
    if is_repeated.any():
        index = int(is_repeated.argmax())
        first, second = map(format_location, rows.locations[index : index + 2].tolist())
        raise ForgeError(
            f"{second}: {case_index.get_case_id(int(rows.slots[index]))} has repeat "
            f"{repeats[index]} twice; the first is on line {first.rpartition(':')[2]}. Delete "
            "one, or give a retry the next repeat number or its own trial_id."
        )


def _fill_missing_repeats(rows: IdentifiedRows, is_same_group: Mask) -> NDArray[np.uint32]:
    """Return the repeats, with each missing one replaced by the row's rank in its case and file."""
    is_missing = rows.repeats == NO_REPEAT
    if not is_missing.any():
        return rows.repeats
    indexes = np.arange(len(rows), dtype=np.uint32)
    ranks = indexes - np.maximum.accumulate(indexes * np.r_[True, ~is_same_group])
    first_repeat = min(int(rows.repeats.min()), 1)
    return np.where(is_missing, ranks + first_repeat, rows.repeats)


def _drop_copies(
    rows: IdentifiedRows, keys: NDArray[np.uint64], is_eligible: Mask, is_droppable: Mask
) -> int:
    """Drop each droppable row whose key another eligible row has, and return how many."""
    sorted_keys = keys[is_eligible]
    sorted_keys.sort()
    repeated_keys = np.unique(sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]])
    if not len(repeated_keys):
        return 0
    nearest = np.searchsorted(repeated_keys[:-1], keys)
    candidates = np.flatnonzero(is_eligible & (repeated_keys[nearest] == keys))
    candidates = candidates[np.lexsort((is_droppable[candidates], keys[candidates]))]
    is_first = np.r_[True, keys[candidates[1:]] != keys[candidates[:-1]]]
    is_copy = ~is_first & is_droppable[candidates]
    copies, originals = candidates[is_copy], candidates[is_first][np.cumsum(is_first)[is_copy] - 1]
    codes = rows.states["code"]
    is_worse = (codes[copies] == UNSAFE) & (codes[originals] != UNSAFE)
    for column in (rows.packed_states, rows.locations):
        column[originals[is_worse]] = column[copies[is_worse]]
    np.bitwise_or.at(rows.states["flags"], originals, rows.states["flags"][copies] & ERROR_FLAGS)
    is_kept = np.ones(len(rows), np.bool_)
    is_kept[copies] = False
    rows.keep_rows(is_kept)
    return len(copies)
