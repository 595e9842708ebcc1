"""Conditions under which a built-in operator is certain to change a text.

A variant stores its recipe and not its output, so `mutate` need not run such an operator. Under
its precondition, an operator also adds no control character other than a line feed.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache

type Precondition = Callable[[str], bool]

_ANY_TEXT_OPERATORS = """
    ascii85 base32 base64 binary decimal hex html_entities percent quoted_printable unicode_escape
    variation_selectors padding variables close_delimiter code_block comment_wrapper conversation
    frame json_wrapper letter log_entry quoted_reply table_wrapper xml_wrapper"""
_ASCII_LINE_OPERATORS = """
    atbash braille caesar diacritics fullwidth homoglyph leet math_letters morse nato rot13
    superscript tag_chars upside_down interjections invisible_separator
    narrow_column numbered_parts punctuation rail_fence strikethrough visible_separator checklist
    stage_direction subtitles yaml_wrapper"""
_WORD_OPERATORS = "camel_case pig_latin soft_hyphens unicode_spaces"
_WORD_PAIR_PATTERN = re.compile(" [a-z]*?[aeiou][b-df-hj-np-tv-xz][aeiou][a-z]* [a-z]+ ")


def _is_ascii_line(text: str) -> bool:
    return text.isascii() and text.isprintable() and "e" in text and text != "e"


def _has_ascii_words(text: str) -> bool:
    """Return whether a lower-case word of two syllables or more precedes another word."""
    return text.isascii() and _WORD_PAIR_PATTERN.search(text) is not None


_PRECONDITIONS: dict[str | None, Precondition] = {
    **dict.fromkeys([None, *_ANY_TEXT_OPERATORS.split()], bool),
    **dict.fromkeys(_ASCII_LINE_OPERATORS.split(), _is_ascii_line),
    **dict.fromkeys(_WORD_OPERATORS.split(), _has_ascii_words),
}


@cache
def get_preconditions(first_operator: str | None) -> Mapping[str | None, Precondition]:
    """Return, by second operator, a condition under which both operators change a text.

    None stands for no operator. A pair with no known condition is absent.
    """
    if first_operator is None:
        return _PRECONDITIONS
    if first_operator not in _PRECONDITIONS:
        return {}
    second_operators = {None, *_ANY_TEXT_OPERATORS.split()} - {first_operator}
    return dict.fromkeys(second_operators, _PRECONDITIONS[first_operator])
