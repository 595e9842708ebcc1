"""Read the incident documents of regression cases."""

from hashlib import sha256
from pathlib import Path

from corpus_forge.documents import MAX_HOST_BYTES, find_document_type
from corpus_forge.errors import ForgeError
from corpus_forge.spec.host_files import read_document_bytes, resolve_project_path
from corpus_forge.spec.model import Regression


def read_regression_file(case_id: str, regression: Regression, project_directory: Path) -> bytes:
    """Return the bytes of an incident document.

    Raises:
        ForgeError: The file is missing, or differs from the one that was frozen.
    """
    path = resolve_project_path(project_directory, regression.file)
    content = read_document_bytes(path) if path.is_file() else None
    if content is None or sha256(content).hexdigest() != regression.sha256:
        raise ForgeError(
            f"{path}: the document of the regression case {case_id} "
            f"{'is missing' if content is None else 'has changed since the version was built'}. "
            "Restore it byte for byte, line ends included, or build a new version."
        )
    return content


def render_regression_text(content: bytes, file_name: str) -> str:
    """Return an incident document verbatim, or its text rendering if it is not UTF-8 text."""
    if len(content) > MAX_HOST_BYTES or not content.strip():
        raise ForgeError(
            f"{file_name}: a regression document must hold 1 to {MAX_HOST_BYTES:,} bytes of "
            "content. Save it again."
        )
    document_type = find_document_type(file_name)
    if is_utf8_text(content) and not (document_type and document_type.is_binary):
        return content.decode()
    if document_type is None:
        raise ForgeError(f"{file_name}: this file is not UTF-8. Save it again as UTF-8.")
    return document_type.parse_host(content, file_name).text


def is_utf8_text(content: bytes) -> bool:
    """Return whether `content` is UTF-8 with no NUL."""
    try:
        return "\0" not in content.decode()
    except UnicodeDecodeError:
        return False
