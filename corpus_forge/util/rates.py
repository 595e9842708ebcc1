"""Parse and format rates."""

import unicodedata

from corpus_forge.errors import ForgeError


def parse_rate(
    value: str | float, subject: str, *, allow_zero: bool = False, allow_one: bool = False
) -> float:
    """Parse 0.03, 3e-2, 3% or 0,03. The range is (0, 1), unless an endpoint is allowed."""
    text = unicodedata.normalize("NFKC", str(value)).strip().replace(",", ".")
    try:
        # Shifting the exponent gives exactly the float of the decimal form; dividing may not.
        rate = float(text[:-1].strip() + "e-2" if text.endswith("%") else text)
    except ValueError:
        raise ForgeError(
            f'{subject} is {value!r}, which is not a rate. Write it as 0.03 or "3%".'
        ) from None
    if not (0 < rate < 1 or (allow_zero and rate == 0) or (allow_one and rate == 1)):
        hint = f' Did you mean {rate / 100:g} or "{rate:g}%"?' if 1 <= rate < 100 else ""
        raise ForgeError(f"{subject} is {value}, but it must lie between 0 and 1.{hint}")
    return rate


def format_percent(rate: float) -> str:
    """Format a rate with three significant digits, never rounding it to 0% or 100%."""
    digits = 3
    while rate < 1 and float(f"{rate * 100:.{digits}g}") >= 100:
        digits += 1
    rounded = f"{rate * 100:.{digits}g}"
    return f"{float(rounded):.12f}".rstrip("0").rstrip(".") + "%"
