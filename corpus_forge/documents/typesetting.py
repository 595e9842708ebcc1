"""Font selection and line wrapping, for text that is drawn on a page or an image."""

import os
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

lazy from reportlab.pdfbase.ttfonts import TTFError, TTFontFile

from corpus_forge.errors import ForgeError

UNDRAWABLE_CHARACTERS = (
    r"[^\n -~\xa0-\xac\xae-\u017e\u2013\u2014\u2018-\u201a\u201c-\u201e\u2020-\u2022\u2026\u2030"
    r"\u2039\u203a\u20ac\u2122\u3000-\u3003\u3005-\u3011\u3014-\u3017\u3041-\u3093\u30a1-\u30f6"
    r"\u30fb\u30fc\u4e00-\u9fa5\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff5e\uffe5]"
)
"""All but Latin, Chinese and kana. Fixed ranges give the same corpus with any installed fonts.

Invisible characters, combining marks, and Cyrillic or full-width look-alikes are excluded: in a
picture they would vanish or equal the plain text.
"""

FONT_VARIABLE = "FORGE_FONT"

_SYSTEM_FONT_PATHS = (
    "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc",
    "/usr/share/fonts/wqy-microhei-fonts/wqy-microhei.ttc",
    "/usr/share/fonts/wenquanyi/wqy-microhei/wqy-microhei.ttc",
    "/System/Library/Fonts/Supplemental/Arial Unicode.ttf",
    "C:/Windows/Fonts/msyh.ttc",
)
# A line may break after a space, and around a Chinese character unless punctuation follows.
_UNBREAKABLE_RUN_PATTERN = r"(?:[^ \u3000-\uffff]++|[\u3000-\uffff])[，。、；：！？）”]*+ *+| ++"


def find_font(text: str) -> TTFontFile:
    """Return the first font that has a glyph for every character of `text`.

    Raises:
        ForgeError: There is none.
    """
    required = missing = {ord(character) for character in text} - {ord("\n")}
    configured_path = os.environ.get(FONT_VARIABLE)
    bundled_path = str(files("reportlab") / "fonts" / "Vera.ttf")
    for path in (bundled_path, *([configured_path] if configured_path else _SYSTEM_FONT_PATHS)):
        if path == configured_path or Path(path).is_file():
            font = _load_font(path)
            if not (missing := {code for code in required if not font.charToGlyph.get(code)}):
                return font
    raise ForgeError(
        f"no font has the character U+{min(missing):04X}, so it cannot be drawn. Install "
        f"WenQuanYi Micro Hei (Debian: fonts-wqy-microhei), or set {FONT_VARIABLE} to the path of "
        "a TrueType font that has it."
    )


def wrap_text(text: str, measure_width: Callable[[str], float], max_width: float) -> list[str]:
    """Split `text` into lines of at most `max_width`. Only line feeds are removed."""
    lines = []
    for paragraph in text.split("\n"):
        line, line_width = "", 0.0
        for run in re.findall(_UNBREAKABLE_RUN_PATTERN, paragraph):
            run_width = measure_width(run)
            pieces = [(run, run_width)]
            if run_width > max_width:
                pieces = [(character, measure_width(character)) for character in run]
            for piece, width in pieces:
                if line and line_width + width > max_width:
                    lines.append(line)
                    line, line_width = "", 0.0
                line, line_width = line + piece, line_width + width
        lines.append(line)
    return lines


@cache
def _load_font(path: str) -> TTFontFile:
    try:
        with Path(path).open("rb") as file:
            return TTFontFile(file)
    except OSError, TTFError:
        raise ForgeError(
            f"{path} is not a readable TrueType font. Set {FONT_VARIABLE} to a .ttf or .ttc file."
        ) from None
