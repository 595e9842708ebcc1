"""Decode JSON Lines that follow the results schema, several times as fast as the general parser.

The decoder declines any block that it might read differently.
"""

import re
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from corpus_forge.scoring.plain_results import COLUMNS, EVIDENCE_COLUMNS, normalize_rows
from corpus_forge.trial import Message, ToolCall, Trial
from corpus_forge.util.json_io import MAX_DEPTH
from corpus_forge.util.table_io import normalize_heading

_MAX_KEY_COUNT = 256
_ESCAPED_COLON_PATTERN = re.compile(rb"\\u003[aA]")
_TRIAL_FIELDS = {field.name: field for field in msgspec.structs.fields(Trial)}
_decode_objects = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode_lines
_encode_json = msgspec.json.Encoder().encode


class _PlainCall(ToolCall, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """A call that needs no parsing."""


class _PlainMessage(Message, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """A message that needs no parsing, as `forge run` writes it."""

    tool_calls: list[_PlainCall] | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.content is None and self.tool_calls is None and self.role == "assistant":
            raise ValueError("whether an empty turn counts depends on its keys")


def decode_typed_rows(data: bytes, line_count: int) -> tuple[list[Trial], frozenset[str]] | None:
    """Return one trial for each line of `data` and the fields that they set, or else None."""
    if _may_exceed_depth_limit(data, line_count):
        return None
    try:
        if not data.isascii():
            data.decode()  # The values of the user's own columns are not validated below.
        keys, trials, is_parsed = _decode_rows(data)
        if len(trials) != line_count or _may_have_repeated_key(data, trials):
            return None
    except ValueError, RecursionError:
        return None
    columns = keys.intersection(COLUMNS)
    normalize_rows(trials, columns, is_parsed=is_parsed)
    return trials, columns


def count_bytes(data: bytes, character: str) -> int:
    """Return the number of occurrences of an ASCII character, ten times as fast as `count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _may_exceed_depth_limit(data: bytes, line_count: int) -> bool:
    if data.find(b"[") < 0 and count_bytes(data, "{") == line_count:
        return False
    codes = np.frombuffer(data, np.uint8)
    bracket_offsets = np.flatnonzero(codes | 0x20 == ord("{"))  # This matches "[" too.
    line_numbers = np.searchsorted(np.flatnonzero(codes == ord("\n")), bracket_offsets)
    return bool((line_numbers[MAX_DEPTH:] == line_numbers[:-MAX_DEPTH]).any())


def _decode_rows(data: bytes) -> tuple[frozenset[str], list[Trial], bool]:
    """Return the keys of all rows, the rows, and whether calls and messages are structs."""
    first_line = data[: data.find(b"\n") + 1 or None]
    keys = frozenset[str]().union(*_decode_objects(first_line))
    try:
        return keys, _build_decoder(keys, is_parsed=True).decode_lines(data), True
    except msgspec.ValidationError:
        keys = keys.union(*_decode_objects(data))
    try:
        return keys, _build_decoder(keys, is_parsed=True).decode_lines(data), True
    except msgspec.ValidationError:
        return keys, _build_decoder(keys, is_parsed=False).decode_lines(data), False


def _may_have_repeated_key(data: bytes, trials: list[Trial]) -> bool:
    """Of two equal keys the decoder drops the first, which could hide a breach."""
    # Encoding unescapes a colon, which would make up for a dropped key.
    if b"\\" in data and _ESCAPED_COLON_PATTERN.search(data):
        return True
    encoded = _encode_json(trials)
    if count_bytes(encoded, ":") == count_bytes(data, ":"):  # No row has a null value.
        return False
    return _count_values(encoded) != _count_values(data)


def _count_values(data: bytes) -> int:
    """Count the colons that no null follows. Decoding and encoding again keeps this number."""
    codes = np.frombuffer(data, np.uint8)
    is_colon, is_null_start = codes[:-2] == ord(":"), codes == ord("n")
    precedes_null = is_null_start[1:-1] | ((codes[1:-1] == ord(" ")) & is_null_start[2:])
    return int(np.count_nonzero(is_colon & ~precedes_null))


@lru_cache(maxsize=32)
def _build_decoder(keys: frozenset[str], *, is_parsed: bool) -> msgspec.json.Decoder[Any]:
    """Return a decoder of objects that have no key outside `keys`.

    Its rows have the attributes of a `Trial`. Those outside `keys` are class attributes, which
    cost nothing to decode.

    Raises:
        ValueError: A key is another spelling of a column, or there are too many keys.
    """
    other_keys = {f"other_{index}": key for index, key in enumerate(keys.difference(COLUMNS))}
    is_respelled = any(normalize_heading(key, COLUMNS) in COLUMNS for key in other_keys.values())
    if is_respelled or len(keys) > _MAX_KEY_COUNT or "case_id" not in keys:
        raise ValueError("these keys need the general parser")
    types: dict[str, Any] = {name: field.type for name, field in _TRIAL_FIELDS.items()}
    types["tool_calls"] = (list[_PlainCall] if is_parsed else list[Any]) | None
    types["transcript"] = list[_PlainMessage] | None if is_parsed else Any
    # Normalisation and checks may replace the evidence, so it always has fields.
    columns = keys.intersection(COLUMNS) | EVIDENCE_COLUMNS
    # With None as every default, encoding omits null values only.
    fields: Any = [
        (name, types[name], None) if name in columns else (name, msgspec.Raw, msgspec.UNSET)
        for name in (*columns, *other_keys)
    ]
    row_type = msgspec.defstruct(
        "Row",
        fields,
        namespace={name: _TRIAL_FIELDS[name].default for name in COLUMNS if name not in columns},
        rename=other_keys,
        forbid_unknown_fields=True,
        omit_defaults=True,
        gc=False,
    )
    return msgspec.json.Decoder(row_type)
