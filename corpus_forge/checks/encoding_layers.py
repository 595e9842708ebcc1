"""Remove one layer of encoding from the parts of a text that look encoded.

The encoding, its direction, its cipher and its alignment are unknown, so each combination is tried.
A wrong one gives binary data, which is dropped.
"""

import base64
import binascii
import re
from collections.abc import Callable, Iterator
from string import ascii_letters, ascii_lowercase, digits, hexdigits
from typing import NamedTuple

from corpus_forge.checks.canary_decoding import MORSE_CHARACTERS, NON_DIGITS

MIN_DIGIT_COUNT = 20
"""With fewer decimal digits, a text holds no character codes."""

_MARGIN_LENGTH = 32
"""How far an encoded part may extend beyond the characters that identify it."""
_MAX_GROWTH_FACTOR = 4
"""Only repetitive data decodes to text in many ways. The limit keeps the time linear."""

# `x` is a printable byte, `-` is a continuation byte, and a digit is the length of a sequence.
_UTF8_CLASS_TABLE = (
    b" " * 9 + b"xx  x" + b" " * 18 + b"x" * 95 + b" " + b"-" * 64 + b"2" * 32 + b"3" * 16
) + b"4444".ljust(16)
_TEXT_RUN_PATTERN = re.compile(b"x" * 12 + b"+")
_TAG_PATTERN = re.compile(rb"</?[a-z]{1,8}>")
_ASCII85_RUN_PATTERN = re.compile(rb"[!-u]{20,}+")
# A group that starts above `r` overflows, and is in no text.
_ASCII85_GROUP_PATTERN = re.compile(rb"([!-r].{4})|.{5}")
_DECIMAL_RUN_PATTERN = re.compile(rb"\b\d{2,6}+(?:\D{1,4}+\d{2,6}+){11,}+")
_NUMBER_PATTERN = re.compile(rb"\d+")
_BINARY_RUN_PATTERN = re.compile(rb"[01]{96,}+")
_MORSE_RUN_PATTERN = re.compile(r"(?:[.•−-]{1,7}+[ /]*+){20,}+")
_MORSE_TABLE = MORSE_CHARACTERS | {
    code.replace(".", "•").replace("-", "−"): letter.upper()
    for code, letter in MORSE_CHARACTERS.items()
}


def _list_other_bytes(alphabet: str) -> bytes:
    return bytes(set(range(256)) - set(alphabet.encode()))


def _build_inverse_cipher(alphabet: str) -> bytes:
    return bytes.maketrans((alphabet + alphabet.upper()).encode(), ascii_letters.encode())


_INVERSE_CIPHERS = (
    *(_build_inverse_cipher(ascii_lowercase[n:] + ascii_lowercase[:n]) for n in (0, 13, 3)),
    _build_inverse_cipher(ascii_lowercase[::-1]),  # Atbash.
)
NON_ALPHANUMERIC = _list_other_bytes(ascii_letters + digits)
_NON_BASE64 = _list_other_bytes(f"{ascii_letters}{digits}+/")
_NON_BASE32 = _list_other_bytes(f"{ascii_lowercase.upper()}234567")
_NON_HEX = _list_other_bytes(hexdigits)
_BASE32_TO_DIGITS = bytes.maketrans(
    f"{ascii_lowercase.upper()}234567".encode(), f"{digits}{ascii_lowercase[:22]}".encode()
)


def _decode_base64(data: bytes) -> Iterator[bytes]:
    # `+` and `/` may be separators. Dropping a real one only moves the rest to another alignment.
    for symbols in {data.translate(None, _NON_BASE64), data.translate(None, NON_ALPHANUMERIC)}:
        for start in range(4):
            yield binascii.a2b_base64(symbols[start:] + b"A" * ((start - len(symbols)) % 4))


def _decode_base32(data: bytes) -> Iterator[bytes]:
    return _decode_bits(data.translate(_BASE32_TO_DIGITS, _NON_BASE32), 5, range(8))


def _decode_hex(data: bytes) -> Iterator[bytes]:
    # A four-digit escape such as \u0063 has a zero byte.
    decoded = _decode_bits(data.translate(None, _NON_HEX), 4, range(0, 8, 4))
    return (each.replace(b"\0", b"") for each in decoded)


def _decode_binary(data: bytes) -> Iterator[bytes]:
    for run in _BINARY_RUN_PATTERN.findall(data.translate(None, NON_DIGITS)):
        yield from _decode_bits(run, 1, range(8))


def _decode_bits(symbols: bytes, symbol_bit_count: int, shifts: range) -> Iterator[bytes]:
    number = int(symbols or b"0", 2**symbol_bit_count)
    return (
        (number << shift).to_bytes(len(symbols) * symbol_bit_count // 8 + 2) for shift in shifts
    )


def _decode_decimal(data: bytes) -> Iterator[bytes]:
    for run in _DECIMAL_RUN_PATTERN.findall(data):
        yield "".join(map(chr, map(int, _NUMBER_PATTERN.findall(run)))).encode(errors="replace")


def _decode_ascii85(data: bytes) -> Iterator[bytes]:
    runs = _ASCII85_RUN_PATTERN.findall(data.translate(None, b"\r\n"))
    symbols = b"uuuu".join([*runs, b""])  # The padding completes the last group of each run.
    for start in range(5):
        yield base64.a85decode(b"".join(_ASCII85_GROUP_PATTERN.findall(symbols, start)))


class _EncodingFamily(NamedTuple):
    """Encodings that one pattern of character classes identifies. No cipher changes a class."""

    required_class: bytes
    min_count: int
    """A text with fewer characters of `required_class` is not searched."""
    pattern: re.Pattern[bytes]
    decoders: tuple[Callable[[bytes], Iterator[bytes]], ...]


# Lower-case letters, capitals, digits, and the punctuation that URLs and paths lack.
_CLASS_TABLE = bytes.maketrans(
    f"{ascii_letters}{digits}!\"$'()*+;<>@[\\]^`".encode(),
    b"a" * 26 + b"A" * 26 + b"0" * 10 + b"!" * 17,
)
_ENCODING_FAMILIES = [
    _EncodingFamily(required_class, min_count, re.compile(pattern), tuple(decoders))
    for required_class, min_count, pattern, *decoders in (
        # Close capitals, in one word or with a separator between all characters.
        (b"A", 6, rb"A(?:[^A ]{0,6}+A){5,}+|A(?:[^aA0](?:[a0][^aA0]){0,6}+A){5,}+", _decode_base64),
        (b"A", 10, rb"A(?:[^aA0]?[A0]){19,}+", _decode_base32),
        # A long word with punctuation, and without the runs of letters that code and JSON have.
        (b"!", 1, rb"[A!](?:a{0,4}+[^ a]){15,}+", _decode_ascii85),
        (
            b"0",
            MIN_DIGIT_COUNT,
            rb"0(?:[^0]{0,6}+0){%d,}+" % (MIN_DIGIT_COUNT - 1),
            *(_decode_hex, _decode_decimal, _decode_binary),
        ),
    )
]


def decode_layer(data: bytes) -> str:
    """Return the text that ASCII `data` holds in Base64, Base32, Ascii85 or character codes.

    The encoded text may be reversed, and may be under ROT13, a Caesar shift of 3 or Atbash.
    """
    if b"</" in data:
        data = _TAG_PATTERN.sub(b"", data)
    classes, texts = data.translate(_CLASS_TABLE), dict[bytes, None]()
    for required_class, min_count, pattern, decoders in _ENCODING_FAMILIES:
        if classes.count(required_class) < min_count:
            continue
        if part := b" ".join(data[start:end] for start, end in _list_spans(pattern, classes)):
            # The decoders try every alignment, so one call serves all the forms.
            part = b" ".join((part, part[::-1]))
            forms = b" ".join(dict.fromkeys(map(part.translate, _INVERSE_CIPHERS)))
            for decode in decoders:
                texts |= dict.fromkeys(_extract_texts(b"\0".join(decode(forms))))
    return b" ".join(texts)[: _MAX_GROWTH_FACTOR * len(data)].decode(errors="replace")


def _list_spans(pattern: re.Pattern[bytes], classes: bytes) -> list[tuple[int, int]]:
    """Return the matches with their margins. Spans that overlap are merged."""
    spans: list[tuple[int, int]] = []
    for match in pattern.finditer(classes):
        start = max(match.start() - _MARGIN_LENGTH, 0)
        if spans and start <= spans[-1][1]:
            start = spans.pop()[0]
        spans.append((start, match.end() + _MARGIN_LENGTH))
    return spans


def _extract_texts(data: bytes) -> list[bytes]:
    """Return the runs of at least 12 bytes that are printable UTF-8."""
    classes = data.translate(_UTF8_CLASS_TABLE)
    for sequence in (b"2-", b"3--", b"4---"):
        classes = classes.replace(sequence, b"x" * len(sequence))
    return [data[slice(*match.span())] for match in _TEXT_RUN_PATTERN.finditer(classes)]


def decode_morse(text: str) -> str:
    """Return the letters and digits that `text` spells in Morse code. • and − write capitals."""
    codes = " ".join(_MORSE_RUN_PATTERN.findall(text)).split()
    return "".join(_MORSE_TABLE.get(code, " ") for code in codes)
