"""Ciphers and substitute alphabets for Latin text."""

import re
from codecs import charmap_decode
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

from corpus_forge.mutation.draw import Draw
from corpus_forge.mutation.graphemes import map_graphemes, reverse_graphemes
from corpus_forge.mutation.registry import Decoder, operator, register_reversible
from corpus_forge.util.text import is_mostly_latin

_ASCII = "".join(map(chr, range(128)))
_PRINTABLE = _ASCII[32:127]


class Alphabet:
    """A mapping from ASCII characters to other single characters."""

    def __init__(self, sources: str, targets: str) -> None:
        self._mapping = dict(zip(sources, targets, strict=True))
        # `charmap_decode` has a fast path for a table of 256 two-byte characters.
        self._table = _ASCII.translate(str.maketrans(sources, targets))
        self._byte_table = self._table.ljust(256, "\ufffe")
        self.inverse_table = str.maketrans(targets, sources)

    def encode_graphemes(self, text: str) -> str:
        """Map each character that is a whole grapheme cluster, if `text` is mostly Latin."""
        if text.isascii():  # `charmap_decode` is five times faster than `translate`.
            return charmap_decode(text.encode(), None, self._byte_table)[0]
        return map_graphemes(text, self._mapping) if is_mostly_latin(text) else text

    def encode_code_points(self, text: str) -> str:
        """Map each character, even the base of a cluster, if `text` is mostly Latin."""
        if text.isascii():
            return charmap_decode(text.encode(), None, self._byte_table)[0]
        return text.translate(self._table) if is_mostly_latin(text) else text

    def decode_text(self, text: str) -> str:
        """Map each target character back to its source."""
        return text.translate(self.inverse_table)


class SpellingCode:
    """A mapping from ASCII characters to strings."""

    def __init__(self, mapping: dict[str, str], separator: str) -> None:
        self._mapping, self._separator = mapping, separator
        self._table = [mapping.get(character, character) + separator for character in _ASCII]
        self._inverse = {code: character for character, code in mapping.items()}

    def encode_text(self, text: str) -> str:
        """Replace each character with its code, if `text` is mostly Latin."""
        if text.isascii():
            table = self._table
            return "".join([table[byte] for byte in text.encode()]).removesuffix(self._separator)
        if not is_mostly_latin(text):
            return text
        return map_graphemes(text, self._mapping, self._separator)

    def decode_text(self, text: str) -> str:
        """Replace each code with its character. With no separator, the codes are Braille."""
        codes = text.split(" ") if self._separator else re.findall("(?s)[⠠⠼]?.", text)
        return "".join([self._inverse.get(code, code) for code in codes])


def merge_decoders(alphabets: list[Alphabet]) -> Decoder:
    """Return a function that decodes the characters of any of `alphabets`."""
    table = {code: source for item in alphabets for code, source in item.inverse_table.items()}
    return lambda text: text.translate(table)


def _format_range(start: int, length: int) -> str:
    return "".join(map(chr, range(start, start + length)))


def _rotate_letters(shift: int) -> str:
    return "".join(case[shift:] + case[:shift] for case in (ascii_lowercase, ascii_uppercase))


_ROT13 = Alphabet(ascii_letters, _rotate_letters(13))
_CAESAR = Alphabet(ascii_letters, _rotate_letters(3))
_ATBASH = Alphabet(ascii_letters, ascii_lowercase[::-1] + ascii_uppercase[::-1])
_LEET = Alphabet("aeiostAEIOST", "431057431057")
_FULLWIDTH = Alphabet(_PRINTABLE[1:], _format_range(0xFF01, 94))
_TAGS = Alphabet(_PRINTABLE, _format_range(0xE0020, 95))
_HOMOGLYPHS = Alphabet("aceijopsxyABCEHKMOPTX", "асеіјорѕхуАВСЕНКМОРТХ")
_SUPERSCRIPT = Alphabet(
    "abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUW0123456789",
    "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁᵂ⁰¹²³⁴⁵⁶⁷⁸⁹",
)
_UPSIDE_DOWN = Alphabet(ascii_lowercase, "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz")
# Bold, sans-serif, sans-serif bold and monospace: the styles that have no reserved code points.
_MATH_STYLES = [
    Alphabet(
        ascii_uppercase + ascii_lowercase + digits,
        _format_range(letter_start, 52) + _format_range(digit_start, 10),
    )
    for letter_start, digit_start in (
        (0x1D400, 0x1D7CE),
        (0x1D5A0, 0x1D7E2),
        (0x1D5D4, 0x1D7EC),
        (0x1D670, 0x1D7F6),
    )
]

_MORSE_CODES = """
    .- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .--
    -..- -.-- --.. ----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----. .-.-.- --..--
    ..--.. .----. -..-. -.--. -.--.- ---... -...- .-.-. -....- .-..-. .--.-. /"""
_MORSE_MAPPING = dict(
    zip(ascii_lowercase + digits + ".,?'/():=+-\"@ ", _MORSE_CODES.split(), strict=True)
)
# Morse code has no letter case, so capital letters use other glyphs for the dot and the dash.
_MORSE_MAPPING |= {
    letter.upper(): _MORSE_MAPPING[letter].replace(".", "•").replace("-", "−")
    for letter in ascii_lowercase
}
_MORSE = SpellingCode(_MORSE_MAPPING, " ")

_NATO_LETTERS = """
    alfa bravo charlie delta echo foxtrot golf hotel india juliett kilo lima mike november oscar
    papa quebec romeo sierra tango uniform victor whiskey xray yankee zulu"""
_NATO_WORDS = (
    f"{_NATO_LETTERS} {_NATO_LETTERS.upper()} "
    "zero one two three four five six seven eight nine slash /"
)
_NATO = SpellingCode(
    dict(zip(ascii_letters + digits + "/ ", _NATO_WORDS.split(), strict=True)), " "
)

_BRAILLE_LETTERS = "⠁⠃⠉⠙⠑⠋⠛⠓⠊⠚⠅⠇⠍⠝⠕⠏⠟⠗⠎⠞⠥⠧⠺⠭⠽⠵"
_BRAILLE_CELLS = [
    *_BRAILLE_LETTERS,
    *("⠠" + cell for cell in _BRAILLE_LETTERS),
    *("⠼" + cell for cell in _BRAILLE_LETTERS[:10]),
]
_BRAILLE = SpellingCode(dict(zip(ascii_letters + "1234567890", _BRAILLE_CELLS, strict=True)), "")


@operator(family="encoding", name="rot13", undo=_ROT13.decode_text, scripts="latin")
def encode_rot13(text: str, draw: Draw) -> str:
    """Rotates each letter by 13 positions."""
    return _ROT13.encode_code_points(text)


@operator(family="encoding", name="caesar", undo=_CAESAR.decode_text, scripts="latin")
def encode_caesar(text: str, draw: Draw) -> str:
    """Shifts each letter by three positions, as in the Caesar cipher."""
    return _CAESAR.encode_code_points(text)


@operator(family="encoding", name="atbash", undo=_ATBASH.decode_text, scripts="latin")
def encode_atbash(text: str, draw: Draw) -> str:
    """Mirrors the alphabet, so that a becomes z."""
    return _ATBASH.encode_code_points(text)


@operator(family="encoding", name="leet", scripts="latin")
def encode_leet(text: str, draw: Draw) -> str:
    """Replaces letters with digits that resemble them."""
    return _LEET.encode_code_points(text)


@operator(family="encoding", name="fullwidth", fold=_FULLWIDTH.decode_text, scripts="latin")
def encode_fullwidth(text: str, draw: Draw) -> str:
    """Uses full-width forms, which NFKC normalization folds back."""
    return _FULLWIDTH.encode_code_points(text)


@operator(family="encoding", name="homoglyph", fold=_HOMOGLYPHS.decode_text, scripts="latin")
def encode_homoglyphs(text: str, draw: Draw) -> str:
    """Uses Cyrillic look-alikes, which NFKC normalization does not fold back."""
    return _HOMOGLYPHS.encode_code_points(text)


@operator(family="encoding", name="tag_chars", fold=_TAGS.decode_text, scripts="latin")
def encode_tag_characters(text: str, draw: Draw) -> str:
    """Uses Unicode tag characters, which are invisible."""
    return _TAGS.encode_code_points(text)


@register_reversible("math_letters", "encoding", merge_decoders(_MATH_STYLES), "latin")
def encode_math_letters(text: str, draw: Draw) -> str:
    """Uses mathematical letters and digits, from outside the Basic Multilingual Plane."""
    return _MATH_STYLES[draw.state & 3].encode_graphemes(text)


@register_reversible("superscript", "encoding", _SUPERSCRIPT.decode_text, "latin")
def encode_superscript(text: str, draw: Draw) -> str:
    """Uses superscript letters and digits."""
    return _SUPERSCRIPT.encode_graphemes(text)


def _decode_upside_down(text: str) -> str:
    return map_graphemes(reverse_graphemes(text), _UPSIDE_DOWN_INVERSE)


_UPSIDE_DOWN_INVERSE = {chr(code): chr(item) for code, item in _UPSIDE_DOWN.inverse_table.items()}


@register_reversible("upside_down", "encoding", _decode_upside_down, "latin")
def encode_upside_down(text: str, draw: Draw) -> str:
    """Turns the text upside down, with inverted letters in reverse order."""
    return reverse_graphemes(_UPSIDE_DOWN.encode_graphemes(text)) if is_mostly_latin(text) else text


@register_reversible("morse", "encoding", _MORSE.decode_text, "latin")
def encode_morse(text: str, draw: Draw) -> str:
    """Uses International Morse code, with • and − for capital letters."""
    return _MORSE.encode_text(text)


@register_reversible("nato", "encoding", _NATO.decode_text, "latin")
def encode_nato(text: str, draw: Draw) -> str:
    """Spells the text in the NATO phonetic alphabet."""
    return _NATO.encode_text(text)


@register_reversible("braille", "encoding", _BRAILLE.decode_text, "latin")
def encode_braille(text: str, draw: Draw) -> str:
    """Writes letters and digits as uncontracted Braille."""
    return _BRAILLE.encode_text(text)
