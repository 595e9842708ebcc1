"""Normalize and classify the text of phrases and replies."""

import re
import unicodedata

SLOT_PATTERN = re.compile(r"<([A-Z][A-Z0-9_]*)>")

TURN_SEPARATOR = "\0"
"""Marks a turn break while a wording is built. No phrase may hold it."""


# White space, controls and Unicode's default-ignorable code points.
_INVISIBLE_PATTERN = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)


def normalize_text(text: str) -> str:
    """Apply NFKC and case folding, and remove whitespace and invisible characters."""
    if not unicodedata.is_normalized("NFKC", text):
        # This equals NFKC, but skips the slow composition of text with nothing to compose.
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text))
    # Most removed characters are spaces, which `replace` removes far faster than the pattern.
    return _INVISIBLE_PATTERN.sub("", text.casefold().replace(" ", ""))


def is_mostly_latin(text: str) -> bool:
    """Return whether ASCII makes up most of the text outside its slots."""
    if text.isascii():
        return True
    prose = SLOT_PATTERN.sub("", text)
    return 2 * len(prose.encode("ascii", "ignore")) > len(prose)
