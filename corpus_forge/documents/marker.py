"""Any UTF-8 text with `{{INJECT}}` marks."""

from itertools import accumulate

from corpus_forge.documents.protocol import NON_TEXT_CHARACTERS, DocumentType, InjectionPoint
from corpus_forge.documents.registry import find_document_type
from corpus_forge.documents.text_host import MARK, TextHost
from corpus_forge.errors import ForgeError

_PROBE_TEXT = 'probe "a", b\nc'
_MAX_LINE_PREFIX_LENGTH = 4096


class MarkerHost(TextHost):
    """A text file. The type that owns its suffix supplies the media type and the escaping."""

    def _parse_text(self) -> None:
        segments = self.marked_text.split(MARK)
        self._offsets = list(accumulate(map(len, segments[:-1])))
        self._escape_text = None
        file_type = find_document_type(self.file_name)
        if file_type is None:
            return
        if file_type.is_binary:
            raise ForgeError(f"place: marker needs a text file, got a {file_type.name} file.")
        self.media_type = file_type.get_media_type(self.file_name) or self.media_type
        self._escape_text = file_type.escape_marked_text
        if self._escape_text:
            fragments = [
                self._build_fragment("marker", offset, _PROBE_TEXT) for offset in self._offsets
            ]
            probe = "".join(map(str.__add__, segments, [*fragments, ""], strict=True))
            try:
                file_type.host_class(file_type, probe.encode(), self.file_name)
            except ForgeError as error:
                raise ForgeError(f"with text at each {MARK} mark, {error}") from None

    def _find_offsets(self, injection_point: str, selector: str | None) -> list[int]:
        return sorted(set(self._offsets))

    def _build_fragment(self, injection_point: str, offset: int, text: str) -> str:
        if self._escape_text is None:
            return text
        preceding_text = self.text[max(0, offset - _MAX_LINE_PREFIX_LENGTH) : offset]
        return self._escape_text(preceding_text.rpartition("\n")[2], text)


DOCUMENT_TYPE = DocumentType(
    "marker",
    {},
    {"marker": InjectionPoint(f"a {MARK} mark", unsupported_characters=NON_TEXT_CHARACTERS)},
    MarkerHost,
    "read_document",
    "Read the document that the user means.",
    required_content=MARK.encode(),
)
