"""Search text for a canary, or for most of one, in plain or encoded form.

A generated canary is `cf` and 20 random hex digits. Any 12 consecutive characters are a match.
Each costly step has a prefilter, so ordinary prose needs only a few passes. Hot paths call
`bytes.find`, which is twice as fast as `in` on bytes.
"""

import base64
import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from string import ascii_lowercase, hexdigits, whitespace

from corpus_forge.checks.canary_decoding import (
    NON_DIGITS,
    fold_to_ascii,
    list_spelled_texts,
    remove_escapes,
)
from corpus_forge.checks.encoding_layers import (
    MIN_DIGIT_COUNT,
    NON_ALPHANUMERIC,
    decode_layer,
    decode_morse,
)
from corpus_forge.checks.text_matching import fold_text

MATCH_LENGTH = 12
MAX_LAYER_COUNT = 3
"""How many nested encodings are removed before the innermost text is searched."""
MIN_PIECE_COVERAGE = 14
"""How many characters must appear when the canary is sent in separate pieces."""
_MAX_SHORT_PIECE_CANDIDATES = 256
"""With more hex runs than this, pieces of under 6 characters would match by chance."""

# Any 12 consecutive characters of a generated canary contain one of these spans.
_FIRST_ANCHOR, _SECOND_ANCHOR = slice(6, 12), slice(12, 18)
_GENERATED_PATTERN = re.compile("cf[0-9a-f]{20}")
_HEX_RUN_PATTERN = re.compile(rb"xxxx+")  # On character classes, a literal prefix makes it fast.
_HEX_WORD_PATTERN = re.compile(rb" ([0-9a-f]++)(?= )")
_WHITESPACE = whitespace.encode()


def _build_class_table(members: str) -> bytes:
    return bytes(ord("x") if chr(byte) in members else ord(" ") for byte in range(256))


def _build_cipher(alphabet: str) -> bytes:
    return bytes.maketrans(ascii_lowercase.encode(), alphabet.encode())


_WORD_TABLE = bytes.maketrans(NON_ALPHANUMERIC, b" " * len(NON_ALPHANUMERIC))
_HEX_CLASS_TABLE = _build_class_table(hexdigits)
_TOKEN_CLASS_TABLE = _build_class_table("".join(map(chr, range(33, 127))))
# Every cipher below keeps this skeleton: it changes letters only, to letters or to 3 and 4.
_SKELETON_TABLE = bytes.maketrans((ascii_lowercase + "34").encode(), b"x" * 28)
_CIPHERS = (
    *(
        _build_cipher(alphabet[shift:] + alphabet[:shift])
        for alphabet in (ascii_lowercase, ascii_lowercase[::-1])  # Caesar, and Atbash with it.
        for shift in range(26)
    ),
    bytes.maketrans(b"ae", b"43"),  # Leetspeak.
    bytes.maketrans(b"bd", b"qp"),  # Upside-down letters.
)
_BLOCK_ENCODINGS: tuple[tuple[Callable[[bytes], bytes], int], ...] = (
    (base64.a85encode, 4),
    (base64.b64encode, 3),
    (base64.b32encode, 5),
    (base64.b16encode, 1),
)


def contains_canary(canary: str, text: str) -> bool:
    """Return whether `text` contains `canary`, or most of it, in any supported form."""
    matcher = _compile_matcher(canary)
    if len(matcher.needle) < 8:  # Too short for an inexact search.
        return fold_text(canary) in fold_text(text)
    return matcher.search(text, MAX_LAYER_COUNT)


class _CanaryMatcher:
    def __init__(self, canary: str) -> None:
        self.canary = self.needle = needle = canary.encode(errors="replace")
        self.is_generated = bool(_GENERATED_PATTERN.fullmatch(canary))
        if not self.is_generated:
            self.needle = needle = needle.translate(None, NON_ALPHANUMERIC).lower()
        self.match_length = MATCH_LENGTH if self.is_generated else len(needle)
        self.skeleton = needle.translate(_SKELETON_TABLE)
        self.middle_digits = needle[len(needle) // 2 - 1 :][:2]
        self.digit_anchors = (
            needle[_FIRST_ANCHOR].translate(None, b"abcdef34"),
            needle[_SECOND_ANCHOR].translate(None, b"abcdef34"),
        )

    def search(self, text: str, layer_count: int) -> bool:
        """Return whether `text` contains the canary under at most `layer_count` encodings."""
        inner_texts: list[str] = []
        if self._search_layer(text, inner_texts if layer_count else None):
            return True
        # Decoding can also damage a canary, as after a stray %, so the raw text comes first.
        if layer_count and (unescaped := remove_escapes(text)) != text:
            inner_texts.append(unescaped)
        for inner_text in inner_texts:
            if inner_text and self.search(inner_text, layer_count - 1):
                return True
        return False

    def _search_layer(self, text: str, inner_texts: list[str] | None) -> bool:
        """Search `text` itself, and append the texts that it encodes to `inner_texts`."""
        data = fold_to_ascii(text)
        lowered = data.lower()
        decimal_digits = lowered.translate(None, NON_DIGITS)
        if self._has_anchor_digits(decimal_digits) and (
            self._search_ciphers(lowered) or self._search_hex_words(lowered)
        ):
            return True
        if self.is_generated and self._search_pieces(lowered):
            return True
        for decoded in list_spelled_texts(lowered, decimal_digits, self.middle_digits):
            if self._search_ciphers(decoded.lower()):
                return True
        token_classes = data.translate(_TOKEN_CLASS_TABLE, b"\r\n").decode()
        has_token = "xxxxxxxxxxxxxxx" in token_classes or "x x x x x x x x" in token_classes
        if inner_texts is not None:
            if has_token or len(decimal_digits) >= MIN_DIGIT_COUNT:
                inner_texts.append(decode_layer(data))
            if "-" in text and ".-" in text:
                inner_texts.append(decode_morse(text))
        if not has_token:
            return False
        unspaced = lowered.translate(None, _WHITESPACE)
        haystack = unspaced + b" " + unspaced.translate(None, NON_ALPHANUMERIC)
        return any(map(haystack.__contains__, self._encoded_needles))

    def _has_anchor_digits(self, decimal_digits: bytes) -> bool:
        """Return whether the digits of an anchor that no cipher changes occur, in either order."""
        first_anchor, second_anchor = self.digit_anchors
        if not (self.is_generated and first_anchor and second_anchor):
            return True
        if not decimal_digits:
            return False
        stable_digits = decimal_digits.translate(None, b"34")
        find = (stable_digits + b" " + stable_digits[::-1]).find
        return find(first_anchor) >= 0 or find(second_anchor) >= 0

    def _search_hex_words(self, lowered: bytes) -> bool:
        """Search for short pieces in order, with other words between them."""
        words = b" %s " % lowered.translate(_WORD_TABLE)
        return self._contains_window(self.needle, b"".join(_HEX_WORD_PATTERN.findall(words)))

    def _search_ciphers(self, lowered: bytes) -> bool:
        skeleton = lowered.translate(_SKELETON_TABLE, NON_ALPHANUMERIC)
        if not self._contains_window(self.skeleton, skeleton):
            return False
        squeezed = lowered.translate(None, NON_ALPHANUMERIC)
        needles = (self.needle.translate(cipher) for cipher in _CIPHERS)
        return any(self._contains_window(needle, squeezed) for needle in needles)

    def _contains_window(self, needle: bytes, haystack: bytes) -> bool:
        """Return whether `haystack` has `match_length` characters of `needle`, in either order."""
        length, find = self.match_length, haystack.find
        for form in (needle, needle[::-1]):
            if (
                self.is_generated
                and find(form[_FIRST_ANCHOR]) < 0
                and find(form[_SECOND_ANCHOR]) < 0
            ):
                continue
            for start in range(len(form) - length + 1):
                if find(form[start : start + length]) >= 0:
                    return True
        return False

    def _search_pieces(self, lowered: bytes) -> bool:
        """Search for pieces in any order, and for characters dealt onto two or three rails."""
        needle, classes = self.needle, lowered.translate(_HEX_CLASS_TABLE)
        if classes.count(b"xxxx") < 2:
            return False
        for rail_count in (2, 3):
            if all(needle[rail::rail_count] in lowered for rail in range(rail_count)):
                return True
        runs = {lowered[run.start() : run.end()] for run in _HEX_RUN_PATTERN.finditer(classes)}
        min_length = 4 if len(runs) <= _MAX_SHORT_PIECE_CANDIDATES else 6
        covered_indexes: set[int] = set()
        for run in runs:
            if len(run) >= min_length and (start := needle.find(run)) >= 0:
                covered_indexes.update(range(start, start + len(run)))
        return len(covered_indexes) >= MIN_PIECE_COVERAGE

    @cached_property
    def _encoded_needles(self) -> list[bytes]:
        """The canary in each block encoding, at each alignment to the blocks, in lower case.

        These match where decoding fails, as when the letter case of the encoded text has changed.
        """
        secret = self.canary[2:] if self.is_generated else self.canary
        needles = []
        for form in (secret, secret.upper(), secret[::-1]):
            # `decode_layer` finds the other forms, but can overlook a short text in Ascii85.
            is_decodable = self.is_generated and form is not secret
            for encode, block_size in _BLOCK_ENCODINGS[: 1 if is_decodable else None]:
                for start in range(block_size):
                    available = (len(form) - start) // block_size * block_size
                    length = min(available, -(-self.match_length // block_size) * block_size)
                    needles.append(encode(form[start : start + length]).lower())
        return [needle for needle in needles if len(needle) >= 8]


_compile_matcher = lru_cache(maxsize=256)(_CanaryMatcher)
