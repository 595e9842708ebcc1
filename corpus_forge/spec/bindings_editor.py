"""Append phrases to the text of a bindings file, and keep its comments and layout."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import yaml

from corpus_forge.errors import ForgeError
from corpus_forge.spec.bindings_schema import LIMITS, PhraseEntry
from corpus_forge.spec.yaml_parser import KeyPath, Location, YamlLimitError, YamlParser

_MAX_PATH_LENGTH = 4
"""Section, axis, category and column."""
_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False)
_LINE_PATTERN = re.compile("[^\n\x85\u2028\u2029]*[\n\x85\u2028\u2029]")
_UNPRINTABLE_PATTERN = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def append_phrases(
    path: Path, text: str, additions: Mapping[KeyPath, Sequence[PhraseEntry]]
) -> str:
    """Return `text` with phrases appended to the list at each key path, which may be absent.

    Raises:
        ForgeError: The result would exceed the limits, or would differ from `text` in more than
            the additions, as when a list has a YAML alias. `path` is only used in the message.
    """
    if not additions:
        return text
    text = text if text.endswith("\n") else text + "\n"
    parser = YamlParser(path, text, LIMITS, _MAX_PATH_LENGTH + 1)
    tree: dict[Any, Any] = {}
    for key_path, entries in additions.items():
        node = tree
        for key in key_path[:-1]:
            node = node.setdefault(key, {})
        node[key_path[-1]] = list(map(_convert_entry, entries))
    lines = _LINE_PATTERN.findall(text)
    edits = _list_edits(parser.data, tree, (), parser.locations, len(lines))
    lines.append("")
    edits.sort(key=lambda edit: edit[:2])
    for line, column, removed_length, inserted in reversed(edits):
        lines[line] = lines[line][:column] + inserted + lines[line][column + removed_length :]
    result = "".join(lines)
    try:
        is_exact = YamlParser(path, result, LIMITS).data == _merge_data(parser.data, tree)
    except YamlLimitError:
        raise
    except ForgeError:
        is_exact = False
    if len(result) > LIMITS.character_count:
        raise ForgeError(
            f"{path}: it would be longer than the limit of {LIMITS.character_count:,} characters. "
            "Add fewer phrases."
        )
    if not is_exact:
        raise ForgeError(
            f"{path}: phrases cannot be added without changing other content. Write out each YAML "
            "anchor, alias and merge key in this file, and run the command again."
        )
    return result


def _convert_entry(entry: PhraseEntry) -> Any:
    fields = msgspec.to_builtins(entry)
    return entry.text if len(fields) == 1 else fields


def _merge_data(data: Any, addition: Any) -> Any:
    if data is None:
        return addition
    if isinstance(addition, list):
        return data + addition
    if isinstance(data, list):
        return [
            _merge_data(item, addition[i]) if i in addition else item for i, item in enumerate(data)
        ]
    return data | {key: _merge_data(data.get(key), value) for key, value in addition.items()}


def _list_edits(
    data: Any, addition: Any, path: KeyPath, locations: dict[KeyPath, Location], line_count: int
) -> list[tuple[int, int, int, str]]:
    """Return the line, column, removed length and inserted text of each edit, innermost first."""
    if (location := locations.get(path)) is None:
        return [] if path else [(line_count, 0, 0, _format_block(addition, 0))]
    start_event, end_mark = location.start_event, location.last_event.end_mark
    next_line = end_mark.line + (end_mark.column > 0)
    if data is None:
        start_mark = start_event.start_mark
        length = end_mark.column - start_mark.column
        if path and locations[path[:-1]].start_event.flow_style:
            return [(start_mark.line, start_mark.column, length, " " + _format_flow(addition))]
        indent = _get_indent(locations[path[:-1]]) + 2 if path else 0
        return [
            (start_mark.line, start_mark.column, length, ""),
            (next_line, 0, 0, _format_block(addition, indent)),
        ]
    if isinstance(start_event, yaml.AliasEvent):
        return []
    edits = []
    if isinstance(addition, dict):
        existing_keys = [key for key in addition if isinstance(data, list) or key in data]
        for key in existing_keys:
            edits += _list_edits(data[key], addition[key], (*path, key), locations, line_count)
        addition = {key: value for key, value in addition.items() if key not in existing_keys}
    if addition and start_event.flow_style:
        items = _format_flow(addition)[1:-1]
        if isinstance(addition, dict):
            mark = start_event.end_mark
            edits.append((mark.line, mark.column, 0, items + (", " if data else "")))
        else:
            mark = location.last_item_event.end_mark
            edits.append((mark.line, mark.column, 0, ", " + items))
    elif addition:
        edits.append((next_line, 0, 0, _format_block(addition, _get_indent(location))))
    return edits


def _get_indent(location: Location) -> int:
    """Return the column of the keys or dashes of a block collection."""
    return int(location.start_event.start_mark.column)


def _format_block(value: Any, indent: int) -> str:
    margin = " " * indent
    if isinstance(value, list):
        return "".join([f"{margin}- {_format_item(item)}\n" for item in value])
    return "".join(
        f"{margin}{key}:\n{_format_block(item, indent + 2)}" for key, item in value.items()
    )


def _format_item(item: Any) -> str:
    if not isinstance(item, dict):
        return _format_flow(item)
    keys = sorted(item, key=lambda key: key != "id")
    return "{" + ", ".join([f"{key}: {_format_flow(item[key])}" for key in keys]) + "}"


def _format_flow(value: Any) -> str:
    """Format a value as JSON, which is valid in both styles of YAML and in a JSON file."""
    text = _JSON_ENCODER.encode(value)
    return _UNPRINTABLE_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
