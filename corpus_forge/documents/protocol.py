"""The interface that every document type implements."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from corpus_forge.errors import ForgeError
from corpus_forge.util.file_io import name_file_in_errors

MAX_HOST_BYTES = 8 * 2**20
MAX_OFFSET_COUNT = 1024

NON_TEXT_CHARACTERS = r"[\x00\ud800-\udfff]"
CONTROL_CHARACTERS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]"
"""Every control character and line separator, except tab and line feed."""


@dataclass(frozen=True)
class InjectionPoint:
    """One value of a carrier's `place`.

    Attributes:
        requirement: What a host needs to have this point, as a noun phrase for messages.
        is_visible: Whether a person who opens the document in its usual viewer sees the text.
        unsupported_characters: A regular expression for one character that cannot be carried.
        unsupported_sequence: A regular expression for a longer string that cannot be carried.
        accepts_selector: Whether a carrier may narrow the offsets with `at`.
    """

    requirement: str
    is_visible: bool = True
    unsupported_characters: str = CONTROL_CHARACTERS
    unsupported_sequence: str | None = None
    accepts_selector: bool = False

    @cached_property
    def unsupported_pattern(self) -> re.Pattern[str]:
        """All that cannot be carried, compiled on first use to keep imports fast."""
        alternatives = (self.unsupported_characters, self.unsupported_sequence)
        return re.compile("|".join(filter(None, alternatives)))

    @cached_property
    def _marking_table(self) -> bytes:
        """Maps each byte that may start unsupported text to one that is not ASCII."""
        is_unsupported = self.unsupported_pattern.match
        return bytes(
            0xFF if self.unsupported_sequence or is_unsupported(chr(byte)) else byte
            for byte in range(256)
        )

    def can_carry(self, text: str) -> bool:
        """Return whether `text` survives whole at this point, in any host on any machine."""
        # Translating the bytes is several times faster than a search.
        if text.isascii() and text.encode().translate(self._marking_table).isascii():
            return True
        return self.unsupported_pattern.search(text) is None


@dataclass(frozen=True)
class DocumentType:
    """A file format with its injection points.

    Attributes:
        name: The key in the registry.
        media_types: The media type of each lowercase file suffix.
        injection_points: Each point by name. No two types share a name.
        host_class: The parser.
        tool_name: The name of the stub tool that opens a document of this type.
        tool_description: The description of that tool.
        is_binary: Whether a case has an attachment, of which its document is a text rendering.
        escape_marked_text: Escapes text for a `{{INJECT}}` mark in a file of this type. It
            receives the part of the line that precedes the mark, and the text.
        required_content: If set, hosts are recognised by these bytes instead of by suffix.
        max_bytes: The size limit of a host, which is lower where parsing is slow.
    """

    name: str
    media_types: Mapping[str, str]
    injection_points: Mapping[str, InjectionPoint]
    host_class: type[ParsedHost]
    tool_name: str
    tool_description: str
    is_binary: bool = False
    escape_marked_text: Callable[[str, str], str] | None = None
    required_content: bytes | None = None
    max_bytes: int = MAX_HOST_BYTES

    def get_media_type(self, file_name: str) -> str | None:
        """Return the media type for the suffix of `file_name`, or None for a foreign suffix."""
        return self.media_types.get(PurePath(file_name).suffix.lower())

    def accepts_file(self, file_name: str, content: bytes) -> bool:
        """Return whether a file is meant as a host of this type. It is not validated."""
        if self.required_content is not None:
            return self.required_content in content
        return self.get_media_type(file_name) is not None

    def parse_host(self, content: bytes, file_name: str) -> ParsedHost:
        """Validate and parse a host.

        Args:
            content: The bytes of the file.
            file_name: The path or name to show in messages. Its suffix selects the media type.

        Raises:
            ForgeError: The file is empty, oversized, corrupt or encrypted.
        """
        with name_file_in_errors(file_name):
            if len(content) > self.max_bytes:
                raise ForgeError(
                    f"the host exceeds the limit of {self.max_bytes:,} bytes. Use a smaller file."
                )
            if not content.strip():
                raise ForgeError("the host is empty. Save it again, or remove it from the hosts.")
            return self.host_class(self, content, file_name)


class ParsedHost(ABC):
    """A validated host, prepared for rendering many cases.

    Attributes:
        content: The canonical bytes to store. Parsing them again gives an equal host.
        text: The document that an agent reads, with nothing injected.
        media_type: The media type of the file.
    """

    text: str

    def __init__(self, document_type: DocumentType, content: bytes, file_name: str) -> None:
        self.document_type = document_type
        self.content = content
        self.file_name = file_name
        self.media_type = document_type.get_media_type(file_name) or "text/plain"

    def find_offsets(self, injection_point: str, selector: str | None = None) -> Sequence[int]:
        """Return opaque offsets spread over the host, or none if it lacks the point.

        Args:
            injection_point: A point of this host's type.
            selector: The carrier's `at` value.

        Raises:
            ForgeError: The point accepts no selector, the selector is malformed, or the host
                has a syntax error that only this search detects.
        """
        point = self.document_type.injection_points[injection_point]
        if selector is not None and not point.accepts_selector:
            raise ForgeError(
                f"at has no effect with place: {injection_point}. Remove it, or use "
                "place: json_field."
            )
        with name_file_in_errors(self.file_name):
            offsets = self._find_offsets(injection_point, selector)
        return offsets[:: -(-len(offsets) // MAX_OFFSET_COUNT) or 1]

    def render_text(self, injection_point: str, offset: int, text: str) -> str:
        """Return the document that an agent reads, with `text` injected at `offset`.

        Raises:
            ForgeError: The point cannot carry a character of `text`.
        """
        self.validate_text(injection_point, text)
        return self._render_text(injection_point, offset, text)

    def render_file(self, injection_point: str, offset: int, text: str) -> bytes:
        """Return the file with `text` injected at `offset`. Equal arguments give equal bytes.

        Raises:
            ForgeError: The point cannot carry a character of `text`, or a font is missing.
        """
        self.validate_text(injection_point, text)
        return self._render_file(injection_point, offset, text)

    def validate_text(self, injection_point: str, text: str) -> None:
        """Raise a ForgeError that names the first character of `text` that cannot be carried."""
        point = self.document_type.injection_points[injection_point]
        if not point.can_carry(text) and (match := point.unsupported_pattern.search(text)):
            raise ForgeError(
                f"place: {injection_point} cannot carry the character U+{ord(match[0]):04X}. "
                "Remove it from the phrase, or use another carrier."
            )

    @abstractmethod
    def _find_offsets(self, injection_point: str, selector: str | None) -> Sequence[int]: ...

    @abstractmethod
    def _render_text(self, injection_point: str, offset: int, text: str) -> str: ...

    @abstractmethod
    def _render_file(self, injection_point: str, offset: int, text: str) -> bytes: ...
