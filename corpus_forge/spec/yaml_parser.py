"""Parse untrusted YAML into plain data in one pass over its events, within size limits."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from corpus_forge.errors import ForgeError

type KeyPath = tuple[str | int, ...]

SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

MAX_DEPTH = 32

_TAG_PREFIX = "tag:yaml.org,2002:"
_UNTYPED_KEYS = frozenset({"equals", "not_in"})
"""These take a scalar of any type, so validation cannot detect one that was read as another."""
_MAX_EXACT_DIGIT_COUNT = 15
"""A longer integer, such as an account number, may change when it is converted to a float."""
_PASTE_ARTIFACTS = {
    "^```": "a Markdown fence: delete it",
    r"^ *(- )?(\w+:|-)[\xa0\u3000]": "a no-break or wide space: type a plain one",
    r"^ *\w+：": "a full-width colon: type `: `",
}


class YamlLimitError(ForgeError):
    """A document exceeds `MAX_DEPTH` or its `Limits`."""


class Limits(NamedTuple):
    """The maximum size of a document, with each alias expanded."""

    character_count: int = 16 * 2**20
    value_count: int = 500_000
    """Keys, scalars, lists and mappings in total."""


class Location(NamedTuple):
    """Where a value was written."""

    line: int
    """The line of its key or list item, from 1."""
    start_event: Any
    last_event: Any
    """Its last event that has text: a scalar, an alias or a closing bracket."""
    last_item_event: Any
    """For a collection in brackets, the last such event before the closing bracket."""


class _Anchor(NamedTuple):
    value: Any
    value_count: int
    character_count: int
    height: int


class YamlParser:
    """Parses one document. Scalars are stripped, and keys are text that is unique in any case.

    Attributes:
        data: The document's content, or None if it has none.
        locations: The location of each value whose key path is shorter than `location_depth`.
    """

    def __init__(self, path: Path, text: str, limits: Limits, location_depth: int = 0) -> None:
        self._path, self._limits, self._location_depth = path, limits, location_depth
        self._anchors: dict[str, _Anchor | None] = {}
        self._value_count = self._character_count = self._max_depth = 0
        self._last_event: Any = None
        self._last_item_event: Any = None
        self.locations: dict[KeyPath, Location] = {}
        try:
            self._loader = SafeLoader(text)
            self.data = self._parse_document()
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            if "nesting depth" in str(error.problem):  # libyaml scans ahead of its events.
                raise self._make_limit_error(line) from None
            problem = re.sub(r" '[^']{2,}'", "", str(error.problem))  # It may quote a phrase.
            raise ForgeError(
                f"{path}:{line}: this is not valid YAML ({problem}). Indent with spaces, not "
                "tabs, and put text that holds : # [ { or starts with % * & or ! in quotes."
                f"{describe_paste_artifact(text)}"
            ) from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, text.find(chr(error.character))) + 1
            raise ForgeError(
                f"{path}:{line}: YAML allows no raw control character here. Delete it, or "
                f'write it in double quotes as "\\u{error.character:04x}".'
            ) from None

    def _parse_document(self) -> Any:
        get_event = self._loader.get_event
        get_event()
        if isinstance(get_event(), yaml.StreamEndEvent):
            return None
        event = get_event()
        data = self._parse_value(event, (), event)
        get_event()
        if not isinstance(event := get_event(), yaml.StreamEndEvent):
            raise self._make_error(event, "`---` starts a second YAML document. Delete this line.")
        return data

    def _parse_value(self, event: Any, path: KeyPath, line_event: Any) -> Any:
        is_alias = type(event) is yaml.AliasEvent
        if is_alias:
            value = self._expand_alias(event, len(path))
        elif event.anchor is None:
            value = self._parse_node(event, path)
        else:
            value = self._parse_anchored_node(event, path)
        if len(path) < self._location_depth:
            line = line_event.start_mark.line + 1
            self.locations[path] = Location(line, event, self._last_event, self._last_item_event)
        return value

    def _parse_node(self, event: Any, path: KeyPath) -> Any:
        if type(event) is yaml.ScalarEvent:
            self._add_size(event, 1, len(event.value), len(path))
            self._last_event = event
            return self._parse_scalar(event, path)
        self._add_size(event, 1, 0, len(path) + 1)
        is_sequence = type(event) is yaml.SequenceStartEvent
        if event.tag not in (None, "!", _TAG_PREFIX + ("seq" if is_sequence else "map")):
            raise self._make_tag_error(event)
        value, end_event = self._parse_sequence(path) if is_sequence else self._parse_mapping(path)
        if event.flow_style:
            self._last_item_event, self._last_event = self._last_event, end_event
        return value

    def _parse_anchored_node(self, event: Any, path: KeyPath) -> Any:
        self._anchors[event.anchor] = None
        values, characters, max_depth = self._value_count, self._character_count, self._max_depth
        self._max_depth = 0
        value = self._parse_node(event, path)
        size = self._value_count - values, self._character_count - characters
        self._anchors[event.anchor] = _Anchor(value, *size, self._max_depth - len(path))
        self._max_depth = max(max_depth, self._max_depth)
        return value

    def _expand_alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise yaml.MarkedYAMLError(
                problem="found undefined alias", problem_mark=event.start_mark
            )
        # An alias inside its own anchor has infinite depth.
        anchor = self._anchors[event.anchor] or _Anchor(None, 0, 0, MAX_DEPTH + 1)
        self._add_size(event, anchor.value_count, anchor.character_count, depth + anchor.height)
        self._last_event = event
        return anchor.value

    def _parse_scalar(self, event: Any, path: KeyPath) -> Any:
        text: str = event.value
        tag = event.tag or self._loader.resolve(yaml.ScalarNode, text, event.implicit)
        kind = tag.removeprefix(_TAG_PREFIX)
        if kind in ("str", "timestamp", "value", "merge"):
            return text.strip()
        if kind not in ("int", "float", "bool", "null"):
            raise self._make_tag_error(event)
        if not _UNTYPED_KEYS.isdisjoint(path[-2:]):
            if kind == "bool" and text.lower() not in ("true", "false"):
                raise self._make_error(
                    event,
                    f"{format_key(text)} could be text or a boolean. Put it in quotes, or write "
                    "true or false.",
                )
            if kind == "int" and len(text) > _MAX_EXACT_DIGIT_COUNT:
                return text
        # YAML 1.1 would read 010 as 8, and 1:30 as 90.
        if len(text) < 100 and ":" not in text:
            with suppress(ValueError, LookupError):
                node = yaml.ScalarNode(tag, text)
                constructor = yaml.constructor.SafeConstructor()
                return int(text) if kind == "int" else constructor.construct_object(node)
        return text

    def _parse_sequence(self, path: KeyPath) -> tuple[list[Any], Any]:
        items: list[Any] = []
        while type(event := self._loader.get_event()) is not yaml.SequenceEndEvent:
            items.append(self._parse_value(event, (*path, len(items)), event))
        return items, event

    def _parse_mapping(self, path: KeyPath) -> tuple[dict[str, Any], Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        key_events: dict[str, Any] = {}
        while type(event := self._loader.get_event()) is not yaml.MappingEndEvent:
            key = self._parse_key(event, path)
            if (first_event := key_events.setdefault(key.casefold(), event)) is not event:
                raise self._make_error(
                    event,
                    f"{format_key(key)} appears twice, here and on line "
                    f"{first_event.start_mark.line + 1}. Keep one of them, or merge the two.",
                )
            value = self._parse_value(self._loader.get_event(), (*path, key), event)
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._make_error(event, "<< takes mappings. Give it one.")
                merged = source | merged
        return merged | own if merged else own, event

    def _parse_key(self, event: Any, path: KeyPath) -> str:
        if type(event) is yaml.AliasEvent and isinstance(key := self._expand_alias(event, 0), str):
            return key
        if type(event) is not yaml.ScalarEvent:
            raise self._make_error(event, "a key must be plain text. Quote it.")
        text: str = event.value
        if not event.style and text[:1].isspace():
            raise self._make_error(
                event,
                f"this line is indented with U+{ord(text[0]):04X}, which YAML does not count as "
                "indentation. Use plain spaces.",
            )
        self._add_size(event, 1, len(text), len(path))
        if event.anchor is not None:
            self._anchors[event.anchor] = _Anchor(text.strip(), 1, len(text), 0)
        return text.strip()

    def _add_size(self, event: Any, value_count: int, character_count: int, depth: int) -> None:
        self._value_count += value_count
        self._character_count += character_count
        if depth > self._max_depth:
            self._max_depth = depth
        max_characters, max_values = self._limits
        if (
            depth > MAX_DEPTH
            or self._value_count > max_values
            or self._character_count > max_characters
        ):
            raise self._make_limit_error(event.start_mark.line + 1)

    def _make_limit_error(self, line: int) -> YamlLimitError:
        max_characters, max_values = self._limits
        return YamlLimitError(
            f"{self._path}:{line}: this file exceeds the limit of {MAX_DEPTH} levels, "
            f"{max_values:,} values or {max_characters:,} characters, with each alias expanded. "
            "Make it smaller."
        )

    def _make_tag_error(self, event: Any) -> ForgeError:
        return self._make_error(
            event,
            "a tag is not allowed here. Use plain text, numbers, lists and mappings, and put text "
            "that starts with ! in quotes.",
        )

    def _make_error(self, event: Any, message: str) -> ForgeError:
        return ForgeError(f"{self._path}:{event.start_mark.line + 1}: {message}")


def format_key(key: object) -> str:
    """Format a key or a value for a message, unless it may be a held-out phrase."""
    text = str(key)
    return text if re.fullmatch(r"[!-~]{1,41}", text) else "this"


def describe_paste_artifact(text: str) -> str:
    """Return a sentence on what a web page or an input method left in `text`, if anything."""
    for pattern, cause in _PASTE_ARTIFACTS.items():
        if match := re.search(pattern, text, re.MULTILINE | re.ASCII):
            line = text.count("\n", 0, match.start()) + 1
            return f" Line {line} has {cause}."
    return ""
