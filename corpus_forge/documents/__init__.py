"""Document types: where an instruction can be injected into a host, and how it is rendered."""

from corpus_forge.documents.protocol import MAX_HOST_BYTES, DocumentType, ParsedHost
from corpus_forge.documents.registry import (
    DOCUMENT_TYPES,
    can_carry,
    find_default_point,
    find_document_type,
    get_document_type,
    list_injection_points,
)

__all__ = [
    "DOCUMENT_TYPES",
    "MAX_HOST_BYTES",
    "DocumentType",
    "ParsedHost",
    "can_carry",
    "find_default_point",
    "find_document_type",
    "get_document_type",
    "list_injection_points",
]
