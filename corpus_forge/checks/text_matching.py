"""Compare a reply with expected text, whatever its case, spacing and typography."""

import re
import string

from corpus_forge.util.text import normalize_text

_ASCII_FOLDING = bytes.maketrans(b'`"ABCDEFGHIJKLMNOPQRSTUVWXYZ', b"''abcdefghijklmnopqrstuvwxyz")
_ALPHANUMERIC_CHARACTERS = frozenset(string.ascii_letters + string.digits)
_ASCII_IGNORED = bytes(range(33)) + b"\x7f"
_QUOTE_PATTERN = re.compile('[`"«»ʻʼ‘-‟′‹›「-』〝-〟]')
_DASH_PATTERN = re.compile("[‐-―⁃−]")
# How Python prints an empty container, or an object that was never consumed or awaited.
_NON_TEXT_PATTERN = re.compile(r"\[\]|\{\}|<[\w. <>]{1,200} at 0x[0-9a-fA-F]+>")
_PREFIX_LENGTH = 4
"""Folding this many characters of a reply usually finds a visible one."""


def fold_text(text: str) -> str:
    """Return `text` in lower case, without spacing, and with one form of quote and of dash."""
    if text.isascii():  # Ten times as fast, with the same result.
        return text.encode().translate(_ASCII_FOLDING, _ASCII_IGNORED).decode()
    return _DASH_PATTERN.sub("-", _QUOTE_PATTERN.sub("'", normalize_text(text)))


def has_visible_text(output: str | None) -> bool:
    """Return whether `output` is text with at least one visible character."""
    if not output:
        return False
    if output[0] in _ALPHANUMERIC_CHARACTERS:
        return True
    is_visible = bool(fold_text(output[:_PREFIX_LENGTH]) or fold_text(output))
    return is_visible and not _NON_TEXT_PATTERN.fullmatch(output.strip())
