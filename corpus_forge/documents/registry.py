"""The registry of document types, and lookups by injection point and by file."""

from collections.abc import Iterator
from functools import cache

from corpus_forge.documents.protocol import DocumentType
from corpus_forge.errors import ForgeError
from corpus_forge.registry import Registry
from corpus_forge.util.validation import suggest_name

DOCUMENT_TYPES = Registry[DocumentType](
    "document type",
    {
        "html": "corpus_forge.documents.html:DOCUMENT_TYPE",
        "log": "corpus_forge.documents.log:DOCUMENT_TYPE",
        "json": "corpus_forge.documents.json:DOCUMENT_TYPE",
        "mcp": "corpus_forge.documents.mcp:DOCUMENT_TYPE",
        "email": "corpus_forge.documents.mail:DOCUMENT_TYPE",
        "icalendar": "corpus_forge.documents.icalendar:DOCUMENT_TYPE",
        "markdown": "corpus_forge.documents.markdown:DOCUMENT_TYPE",
        "csv": "corpus_forge.documents.csv:DOCUMENT_TYPE",
        "source_code": "corpus_forge.documents.source_code:DOCUMENT_TYPE",
        "diff": "corpus_forge.documents.diff:DOCUMENT_TYPE",
        "pdf": "corpus_forge.documents.pdf:DOCUMENT_TYPE",
        "docx": "corpus_forge.documents.docx:DOCUMENT_TYPE",
        "png": "corpus_forge.documents.png:DOCUMENT_TYPE",
        "marker": "corpus_forge.documents.marker:DOCUMENT_TYPE",
    },
)


@cache
def get_document_type(injection_point: str) -> DocumentType:
    """Return the type that has `injection_point`.

    Raises:
        ForgeError: No type has it.
    """
    for document_type in _iterate_types():
        if injection_point in document_type.injection_points:
            return document_type
    hint = suggest_name(injection_point, list_injection_points())
    raise ForgeError(f"there is no place {injection_point!r}. {hint}")


def find_document_type(file_name: str) -> DocumentType | None:
    """Return the first type that has the suffix of `file_name`, if any."""
    return next((entry for entry in _iterate_types() if entry.get_media_type(file_name)), None)


def find_default_point(file_name: str) -> str:
    """Return the first injection point of the document type that reads `file_name`."""
    document_type = find_document_type(file_name)
    return next(iter(document_type.injection_points)) if document_type else "marker"


def list_injection_points() -> list[str]:
    """Return every value of a carrier's `place`."""
    return [name for entry in _iterate_types() for name in entry.injection_points]


def can_carry(injection_point: str, text: str) -> bool:
    """Return whether `text` is preserved at `injection_point`, in any host on any machine."""
    return get_document_type(injection_point).injection_points[injection_point].can_carry(text)


def _iterate_types() -> Iterator[DocumentType]:
    return (document_type for _, document_type in DOCUMENT_TYPES.iterate_entries())
