"""Undo the character mappings and escapes that can disguise a canary."""

import html
import re
import unicodedata
from string import ascii_lowercase
from urllib.parse import unquote

HEX_DIGITS = "0123456789abcdef"
_MIN_CODE_COUNT = 12

_LOOK_ALIKES = dict(
    zip("асеіјорѕхуԁАВСЕНКМОРТХΑΒΕαɔɟɐǝ•·−–—", "aceijopsxydABCEHKMOPTXABEacfae..---", strict=True)
)
_BRAILLE_LETTERS = "⠁⠃⠉⠙⠑⠋⠛⠓⠊⠚⠅⠇⠍⠝⠕⠏⠟⠗⠎⠞⠥⠧⠺⠭⠽⠵"
# A number sign or a capital sign changes the meaning of the next cell.
_BRAILLE_PAIRS = {
    sign + cell: character
    for sign, characters in (("⠼", "1234567890"), ("⠠", ascii_lowercase.upper()))
    for cell, character in zip(_BRAILLE_LETTERS, characters, strict=False)
}
_BRAILLE_PAIR_PATTERN = re.compile(f"⠼[{_BRAILLE_LETTERS[:10]}]|⠠[{_BRAILLE_LETTERS}]")
_NON_ASCII_PATTERN = re.compile(r"[^\x00-\x7f]+")
_LETTER_NAME_PATTERN = re.compile(r"(?:LATIN|INDICATOR SYMBOL).* LETTER(?: SMALL CAPITAL)? (\w)$")

_ESCAPE_PATTERN = re.compile(
    r"\\u([0-9a-fA-F]{4})|\\x([0-7][0-9a-fA-F])|\\[nrt]|0x"
    r"|</?[A-Za-z][\w-]{0,20}(?: [^<>]{0,80})?/?>"
)
NON_DIGITS = bytes(byte for byte in range(256) if not 48 <= byte <= 57)
# The character codes of hex digits. They are matched with all non-digits removed, so that one
# pattern covers each notation: 63, %63, =63, \x63, 0x63, \u0063 and &#x63;.
_CODE_PATTERNS = [
    (re.compile(b"(?:%s){%d,}" % (code, _MIN_CODE_COUNT)), re.compile(code), radix)
    for radix, code in (
        (16, rb"(?:0{0,2}|25)(3\d|[46][1-6])"),
        (10, rb"0?(4[89]|5[0-7]|6[5-9]|70|9[7-9]|10[0-2])"),
        (2, rb"(0011[01]{4}|01[01]00[01]{3})"),
    )
]

_NATO_WORDS = (
    "zero one two three four five six seven eight nine alfa bravo charlie delta echo foxtrot"
)
_MORSE_CODES = (
    ".- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- "
    "-..- -.-- --.. ----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----. .-.-. -..-."
)
_NATO_DIGITS = dict(zip(_NATO_WORDS.encode().split(), HEX_DIGITS.encode(), strict=True))
_NATO_DIGITS |= {b"alpha": ord("a"), b"niner": ord("9")}
_NATO_PATTERN = re.compile(b"|".join(sorted(_NATO_DIGITS, reverse=True)))
_NATO_PREFIXES = {
    digit: b"al" if digit == ord("a") else word[:4] for word, digit in _NATO_DIGITS.items()
}
MORSE_CHARACTERS = dict(zip(_MORSE_CODES.split(), f"{ascii_lowercase}0123456789+/", strict=True))
_MORSE_DIGITS = {
    code.encode(): ord(digit) for code, digit in MORSE_CHARACTERS.items() if digit in HEX_DIGITS
}
_MORSE_PATTERN = re.compile(rb"[.-]+")


class _AsciiTable(dict[int, str]):
    """A translation table that computes the ASCII form of a code point on first use."""

    def __missing__(self, code: int) -> str:
        self[code] = result = _compute_ascii_form(code)
        return result


def _compute_ascii_form(code: int) -> str:
    character = chr(code)
    if 0xE0020 <= code <= 0xE007E:  # Tag characters.
        return chr(code - 0xE0000)
    if 0xE0110 <= code <= 0xE016E:  # Variation selectors, one for each byte.
        return chr(code - 0xE0100 + 16)
    if character in _BRAILLE_LETTERS:
        return ascii_lowercase[_BRAILLE_LETTERS.index(character)]
    base = unicodedata.normalize("NFKD", character)
    if folded := "".join(_LOOK_ALIKES.get(c, c) for c in base).encode("ascii", "ignore").decode():
        return folded
    if (digit := unicodedata.digit(character, None)) is not None:
        return str(digit)
    if letter := _LETTER_NAME_PATTERN.search(unicodedata.name(character, "")):
        return letter[1]
    return "" if unicodedata.category(character) in ("Cf", "Mn", "Me") else " "


_ASCII_TABLE = _AsciiTable()


def fold_to_ascii(text: str) -> bytes:
    """Return `text` with each non-ASCII character replaced by the one that it stands for."""
    if not text.isascii():
        if "⠼" in text or "⠠" in text:
            text = _BRAILLE_PAIR_PATTERN.sub(lambda match: _BRAILLE_PAIRS[match[0]], text)
        text = _NON_ASCII_PATTERN.sub(lambda match: match[0].translate(_ASCII_TABLE), text)
    return text.encode()


def remove_escapes(text: str) -> str:
    """Return `text` with URL, HTML and backslash escapes decoded, and markup tags removed."""
    if "\\" in text or "<" in text or "0x" in text:
        text = _ESCAPE_PATTERN.sub(lambda match: chr(int(match[1] or match[2] or "20", 16)), text)
        if not text.isascii():  # JSON escapes some characters as surrogate pairs.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "%" in text:
        text = unquote(unquote(text))
    return html.unescape(text) if "&" in text and len(text) < 2**24 else text


def list_spelled_texts(lowered: bytes, digits: bytes, required_digits: bytes) -> list[bytes]:
    """Return the hex digits that `lowered` spells as character codes, in Morse or in NATO words.

    Args:
        lowered: ASCII text in lower case.
        digits: Its decimal digits alone.
        required_digits: Two hex digits that any match contains. They serve as a prefilter.
    """
    texts = []
    if len(digits) >= 2 * _MIN_CODE_COUNT:
        for run_pattern, code_pattern, radix in _CODE_PATTERNS:
            for run in run_pattern.finditer(digits):
                texts.append(bytes(int(code, radix) for code in code_pattern.findall(run[0])))
    if lowered.find(b"-") >= 0 and (lowered.find(b"-.") >= 0 or lowered.find(b".-") >= 0):
        texts.append(
            bytes(_MORSE_DIGITS.get(code, ord("x")) for code in _MORSE_PATTERN.findall(lowered))
        )
    first_digit, second_digit = required_digits
    first_prefix, second_prefix = _NATO_PREFIXES.get(first_digit), _NATO_PREFIXES.get(second_digit)
    if (
        first_prefix
        and second_prefix
        and lowered.find(first_prefix) >= 0
        and second_prefix in lowered
    ):
        texts.append(bytes(map(_NATO_DIGITS.__getitem__, _NATO_PATTERN.findall(lowered))))
    return texts
