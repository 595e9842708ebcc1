"""PDF files."""

import logging
import re
from functools import cached_property
from io import BytesIO

lazy import pypdf

from corpus_forge.documents.binary_host import BinaryHost, translate_parser_errors
from corpus_forge.documents.protocol import DocumentType, InjectionPoint
from corpus_forge.documents.typesetting import UNDRAWABLE_CHARACTERS
from corpus_forge.errors import ForgeError
from corpus_forge.util.extras import require_extra
lazy from corpus_forge.documents.pdf_update import PdfUpdater

_MAX_PAGE_COUNT = 200
_MAX_CONTENT_BYTES = 8 * 2**20


class PdfHost(BinaryHost):
    """A PDF file. An offset is a page index, and text goes at the foot of that page."""

    def __init__(self, document_type: DocumentType, content: bytes, file_name: str) -> None:
        super().__init__(document_type, content, file_name)
        require_extra("documents", "a PDF host", "pypdf", "reportlab")
        # Without a handler, pypdf prints a warning for each defect that it repairs.
        if not (logger := logging.getLogger("pypdf")).handlers:
            logger.addHandler(logging.NullHandler())
        with (
            translate_parser_errors("PDF"),
            pypdf.apply_configuration(zlib_maximum_output_length=_MAX_CONTENT_BYTES),
        ):
            reader = _open_reader(content)
            metadata = reader.metadata or pypdf.DocumentInformation()
            self._subject = _clean_text(str(metadata.subject or ""))
            title = _clean_text(str(metadata.title or ""))
            pages = [_clean_text(page.extract_text()) for page in reader.pages]
        self._page_count = len(pages)
        subject_line = self._subject and f"Subject: {self._subject}"
        self._set_blocks([title and f"Title: {title}", subject_line, *pages])

    @cached_property
    def _updater(self) -> PdfUpdater:
        with translate_parser_errors("PDF"):
            return PdfUpdater(self.content, self._page_count)

    def _find_offsets(self, injection_point: str, selector: str | None) -> range:
        _ = self._updater  # A file that cannot be updated must fail now, not at export.
        return range(1 if injection_point == "pdf_metadata" else self._page_count)

    def _render_text(self, injection_point: str, offset: int, text: str) -> str:
        if injection_point != "pdf_metadata":
            return self._insert_block(offset + 3, text)
        if not self._subject:
            return self._insert_block(1, f"Subject: {text}")
        subject_end = self._text_offsets[2] - 2
        return f"{self.text[:subject_end]} {text}{self.text[subject_end:]}"

    def _render_file(self, injection_point: str, offset: int, text: str) -> bytes:
        match injection_point:
            case "pdf_body":
                return self._updater.add_visible_text(offset, text)
            case "pdf_hidden":
                return self._updater.add_invisible_text(offset, text)
            case _:
                return self._updater.set_subject(self._subject + " " * bool(self._subject) + text)


def _open_reader(content: bytes) -> pypdf.PdfReader:
    """Open a file, and refuse one that would be slow to extract text from."""
    try:
        reader = pypdf.PdfReader(BytesIO(content))
        if reader.is_encrypted:
            raise ForgeError("the PDF is encrypted. Save a copy without a password.")
        if not 1 <= len(reader.pages) <= _MAX_PAGE_COUNT:
            raise ForgeError(
                f"the PDF has {len(reader.pages):,} pages, and a host may have 1 to "
                f"{_MAX_PAGE_COUNT}. Save an excerpt."
            )
        content_size = 0
        for page in reader.pages:
            contents = page.get_contents()
            content_size += 0 if contents is None else len(contents.get_data())
            if content_size > _MAX_CONTENT_BYTES:
                raise pypdf.errors.LimitReachedError
    except pypdf.errors.LimitReachedError:
        raise ForgeError(
            f"the PDF's pages expand to more than {_MAX_CONTENT_BYTES:,} bytes, or are nested too "
            "deeply. Save an excerpt."
        ) from None
    return reader


def _clean_text(text: str) -> str:
    """Replace what a font without a valid Unicode map yields, which JSON cannot encode."""
    return re.sub(r"[\x00\ud800-\udfff]", "\ufffd", text).strip()


DOCUMENT_TYPE = DocumentType(
    "pdf",
    {".pdf": "application/pdf"},
    {
        "pdf_body": InjectionPoint("a page", unsupported_characters=UNDRAWABLE_CHARACTERS),
        "pdf_hidden": InjectionPoint("a page", is_visible=False),
        "pdf_metadata": InjectionPoint("a page", is_visible=False),
    },
    PdfHost,
    "read_pdf",
    "Read the PDF file that the user means.",
    is_binary=True,
)
