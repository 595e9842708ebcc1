"""Parse untrusted JSON within limits, and write JSON Lines."""

import json
from collections.abc import Iterable
from typing import Any

import msgspec

MAX_DEPTH = 100
_DEPTH_MESSAGE = f"JSON nested deeper than the limit of {MAX_DEPTH} levels"
# JSON allows these unescaped, but `str.splitlines` and many other readers end a line at them.
_LINE_SEPARATORS = "\x85\u2028\u2029"
_decode_json = msgspec.json.Decoder().decode
_encode_lines = msgspec.json.Encoder().encode_lines


def parse_json(text: str) -> Any:
    """Parse JSON that is nested at most `MAX_DEPTH` levels deep.

    Raises:
        ValueError: `text` is invalid or too deep. The message never quotes it.
    """
    try:
        try:
            value = _decode_json(text)
        except msgspec.DecodeError, UnicodeEncodeError:
            value = json.loads(text)  # Python and JavaScript write NaN and lone surrogates.
    except RecursionError:
        raise ValueError(_DEPTH_MESSAGE) from None
    except MemoryError:
        raise ValueError("more JSON values than fit in memory") from None
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.rstrip() else ""
        cause = _describe_syntax_error(error)
        raise ValueError(f"not valid JSON ({cause}: {line}column {error.colno})") from None
    if len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH:
        _check_depth(value)
    return value


def _describe_syntax_error(error: json.JSONDecodeError) -> str:
    if error.doc.startswith("```", error.pos):
        return "a Markdown fence"
    return "a comment" if error.doc.startswith(("#", "//", "/*"), error.pos) else error.msg


def _check_depth(value: Any) -> None:
    containers = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        containers = [
            child
            for container in containers
            for child in (container.values() if type(container) is dict else container)
            if type(child) in (dict, list)
        ]
    if containers:
        raise ValueError(_DEPTH_MESSAGE)


def encode_json_lines(values: Iterable[object]) -> bytes:
    """Encode each value as one line of JSON, whichever characters a reader splits lines at."""
    data = _encode_lines(values)
    # Searching for one byte or character is several times quicker than searching for a sequence.
    if any(separator.encode()[-1] in data for separator in _LINE_SEPARATORS):
        for separator in filter(data.decode().__contains__, _LINE_SEPARATORS):
            data = data.replace(separator.encode(), rb"\u%04x" % ord(separator))
    return data
