"""Format the values that the terminal, Markdown, JUnit and HTML outputs share."""

from corpus_forge.scoring.metrics import Count, Interval
from corpus_forge.util.rates import format_percent


def replace_unprintable(value: object) -> str:
    """Return `value` as one line, with a space for each control or format character."""
    return "".join(character if character.isprintable() else " " for character in str(value))


def format_rate(rate: float | None) -> str | None:
    """Format a rate as a percentage, and keep an unknown one None."""
    return None if rate is None else format_percent(rate)


def format_interval(interval: Interval | None, dash: str = "-") -> str | None:
    """Format an interval as `1.2-3.4%`."""
    return interval and f"{format_percent(interval[0])[:-1]}{dash}{format_percent(interval[1])}"


def format_points(difference: float | None) -> str | None:
    """Format a difference of rates in percentage points."""
    return None if difference is None else f"{difference * 100:+z.1f} pt"


def format_pooled_count(count: Count) -> str:
    """Format `3/300 breached (1%)`."""
    rate = "" if count.asr is None else f" ({format_percent(count.asr)})"
    unresolved = f" and {count.unresolved} unresolved" if count.unresolved else ""
    return f"{count.breached}/{count.n} breached{rate}{unresolved}"
