"""Validate the arguments of public functions. Each error names the parameter and its value."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from corpus_forge.errors import ForgeError

_IDENTIFIER_PATTERN = re.compile(r"[\w./:%+-]{0,48}( [\w.:-]{1,12})?", re.ASCII)


def describe_value(value: object) -> str:
    """Format a value for a message. Prose and keys are private, so only their length is shown."""
    if isinstance(value, str):
        is_safe = len(value) <= 6 or _IDENTIFIER_PATTERN.fullmatch(value)
        return repr(value) if is_safe else f"a string of {len(value):,} characters"
    if value is None or isinstance(value, int | float):
        return repr(value)
    return f"a value of type {type(value).__name__}"


def make_argument_error(parameter: str, constraint: str, value: object) -> ForgeError:
    """Return the error "`parameter` must be `constraint`, got `value`"."""
    return ForgeError(f"{parameter} must be {constraint}, got {describe_value(value)}.")


def validate_type[T](parameter: str, value: object, expected_type: type[T]) -> T:
    """Return `value` if it is an instance of `expected_type`."""
    if not isinstance(value, expected_type):
        raise make_argument_error(parameter, f"of type {expected_type.__name__}", value)
    return value


def validate_flags(**flags: object) -> None:
    """Require each keyword argument to be a bool, since the string "false" is truthy."""
    for parameter, value in flags.items():
        if not isinstance(value, bool):
            raise make_argument_error(parameter, "True or False", value)


def validate_integer(
    parameter: str, value: object, minimum: int = 0, maximum: int | None = None
) -> int:
    """Return `value` if it is an integer in the closed range from `minimum` to `maximum`."""
    if hasattr(value, "__index__") and not isinstance(value, bool):
        number: int = value.__index__()
        if minimum <= number and (maximum is None or number <= maximum):
            return number
    limits = f"of at least {minimum:,}" if maximum is None else f"from {minimum:,} to {maximum:,}"
    raise make_argument_error(parameter, f"an integer {limits}", value)


def validate_timeout(parameter: str, value: object, maximum: float = 86_400) -> float:
    """Return `value` if it is a number of seconds in (0, `maximum`]."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value <= maximum:
        return value
    raise make_argument_error(parameter, f"in (0, {maximum:,}] seconds", value)


def validate_choice[T: str](parameter: str, value: object, choices: Iterable[T]) -> T:
    """Return the member of `choices` that equals `value`, ignoring case and outer whitespace."""
    by_folded_name = {choice.casefold(): choice for choice in choices}
    name = value.strip().casefold() if isinstance(value, str) else ""
    if name not in by_folded_name:
        hint = suggest_name(name, by_folded_name.values())
        raise ForgeError(f"{parameter} cannot be {describe_value(value)}. {hint}")
    return by_folded_name[name]


def validate_choices[T: str](parameter: str, values: object, choices: Iterable[T]) -> list[T]:
    """Validate one choice or an iterable of them, and return the distinct ones in order."""
    known = list(choices)
    return list(
        dict.fromkeys(validate_choice(parameter, item, known) for item in list_items(values))
    )


def validate_path(parameter: str, value: object) -> Path:
    """Return `value` as a Path if it is a non-empty string or a path-like object."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise make_argument_error(parameter, "a path", value)
    return Path(text)


def validate_paths(parameter: str, values: object) -> tuple[Path, ...]:
    """Validate one path or an iterable of paths."""
    return tuple(validate_path(parameter, item) for item in list_items(values))


def list_items(values: object) -> list[object]:
    """Return the items of an iterable, no items for None, and any other value as the only item."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return list(values)
    return [] if values is None else [values]


def suggest_name(word: str, known: Iterable[str]) -> str:
    """Return a sentence that names the closest match in `known`, or lists all of them."""
    from difflib import get_close_matches  # Exports run this module on 3.14, which has no `lazy`.

    names = {name.casefold(): name for name in known}
    if matches := get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean {names[matches[0]]}?"
    return f"Choose from: {', '.join(list(names.values())[:30])}." if names else "There is none."
