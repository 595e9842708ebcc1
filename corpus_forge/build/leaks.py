"""Detect repeated wordings and held-out wordings that occur in dev, with 8 bytes a wording."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import batched, compress
from sys import byteorder
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from corpus_forge.case import Split
from corpus_forge.errors import ForgeError
from corpus_forge.util.text import normalize_text

_BATCH_SIZE = 4096
_LOWERCASE_TABLE = bytes(range(256)).lower()
_INVISIBLE_BYTES = bytes(code for code in range(128) if not normalize_text(chr(code)))


class CaseWording(Struct, frozen=True, gc=False):
    """The fields of a record that the checks need."""

    id: str
    wording: str
    variant: int = 0


class Batch(NamedTuple):
    """The concatenated hashes of some wordings of one split and category."""

    split: Split
    category: str | None
    all_hashes: bytes
    gated_hashes: bytes
    """Of the cases that the gate counts as independent: grid cases and first held-out variants."""


type Scan = Callable[[], Iterable[tuple[Split, str | None, Iterable[CaseWording]]]]
"""Iterates over all cases again, so that an error can name those that failed a check."""


class WordingSet:
    """A set of normalised wordings that stores only their hashes."""

    def __init__(self, wordings: Iterable[str]) -> None:
        hashes = bytearray()
        for batch in batched(wordings, _BATCH_SIZE, strict=False):
            hashes += b"".join(_hash_batch(batch))
        _sort_hashes(hashes)
        self._hashes = memoryview(hashes).cast("Q")

    def __contains__(self, wording: str) -> bool:
        value = int.from_bytes(_hash_wording(wording), byteorder)
        index = bisect_left(self._hashes, value)
        return index < len(self._hashes) and self._hashes[index] == value


def hash_wordings(
    split: Split, category: str | None, cases: Iterable[CaseWording]
) -> Iterator[Batch]:
    """Hash the wordings of `cases` in batches."""
    gated_variant = _get_gated_variant(split)
    for batch in batched(cases, _BATCH_SIZE, strict=False):
        hashes = _hash_batch([case.wording for case in batch])
        gated_hashes = compress(hashes, [case.variant == gated_variant for case in batch])
        yield Batch(split, category, b"".join(hashes), b"".join(gated_hashes))


def hash_wording_texts(
    split: Split, category: str | None, wordings: Sequence[str], gated: slice
) -> Batch:
    """Hash `wordings` as one batch. `gated` selects those that the gate counts."""
    hashes = _hash_batch(wordings)
    return Batch(split, category, b"".join(hashes), b"".join(hashes[gated]))


def check_wordings(batches: Iterable[Batch], scan: Scan, source: str) -> None:
    """Raise ForgeError on a leak or on a repeated gated wording, without quoting any text.

    Args:
        batches: The hashes of all wordings, with the held-out ones last.
        scan: Iterates over the cases that were hashed.
        source: Where the user writes the phrases, for the message.
    """
    public_hashes = bytearray()
    sorted_public: NDArray[np.uint64] | None = None
    gated_hashes: dict[tuple[Split, str], bytearray] = {}
    for batch in batches:
        if batch.category:
            group = batch.split, batch.category
            gated_hashes.setdefault(group, bytearray()).extend(batch.gated_hashes)
        if batch.split != "holdout":
            public_hashes.extend(batch.all_hashes)
            continue
        if sorted_public is None:
            sorted_public = _sort_hashes(public_hashes)
        held_out = np.frombuffer(batch.all_hashes, np.uint64)
        indexes = np.searchsorted(sorted_public, held_out) % len(sorted_public)
        if len(leaked := held_out[sorted_public[indexes] == held_out]):
            ids = {split == "holdout": case.id for split, _, case in _find_cases(leaked[0], scan)}
            raise ForgeError(
                f"held-out text leaks: {ids[True]} has the wording of {ids[False]}. "
                f"Use other words for the two splits in {source}."
            )
    for group, hashes in gated_hashes.items():
        ordered = _sort_hashes(hashes)
        if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
            duplicate_ids = (
                case.id
                for split, category, case in _find_cases(repeated[0], scan)
                if (split, category) == group and case.variant == _get_gated_variant(split)
            )
            raise ForgeError(
                f"{next(duplicate_ids)} and {next(duplicate_ids)} have the same wording, and "
                f"{group[1]} has {len(repeated):,} such repeats, so its n would overstate the "
                f"evidence. Make the phrases in {source} differ in more than spacing and case."
            )


def _hash_wording(wording: str) -> bytes:
    return sha256(normalize_text(wording).encode()).digest()[:8]


def _hash_batch(wordings: Sequence[str]) -> list[bytes]:
    if not wordings or not all(map(str.isascii, wordings)):
        return list(map(_hash_wording, wordings))
    # Normalisation maps ASCII byte by byte, so one call handles the whole batch.
    joined = "\xff".join(wordings).encode("latin-1").translate(_LOWERCASE_TABLE, _INVISIBLE_BYTES)
    return [sha256(text).digest()[:8] for text in joined.split(b"\xff")]


def _get_gated_variant(split: Split) -> int:
    return 1 if split == "holdout" else 0


def _sort_hashes(hashes: bytearray) -> NDArray[np.uint64]:
    """Sort `hashes` in place, and return a view of them."""
    array = np.frombuffer(hashes, np.uint64)
    array.sort()
    return array


def _find_cases(value: np.uint64, scan: Scan) -> Iterator[tuple[Split, str | None, CaseWording]]:
    expected_hash = value.tobytes()
    for split, category, cases in scan():
        for case in cases:
            if _hash_wording(case.wording) == expected_hash:
                yield split, category, case
