"""Describe how data violates its schema, without quoting any phrase."""

from typing import Any

import msgspec
from jsonschema import Draft202012Validator, ValidationError

from corpus_forge.spec.yaml_parser import KeyPath, format_key
from corpus_forge.util.validation import suggest_name

_TYPE_NAMES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "object": "a mapping of keys to values",
    "string": "text",
}
_BOUND_MESSAGES = {
    "minimum": "must be at least {:,}",
    "maximum": "must be at most {:,}",
    "exclusiveMaximum": "must be below {:,}",
    "maxLength": "is longer than the limit of {:,} characters",
    "maxItems": "has more than the limit of {:,} entries",
    "maxProperties": "has more than the limit of {:,} entries",
}


def find_schema_error(data: Any, schema_type: type) -> tuple[KeyPath, str] | None:
    """Return the key path of the first violation and a message for it, or None."""
    error = next(Draft202012Validator(msgspec.json.schema(schema_type)).iter_errors(data), None)
    if error is None:
        return None
    while causes := [cause for cause in error.context if not _is_type_mismatch(cause)]:
        error = causes[0]
    path: KeyPath = tuple(error.absolute_path)
    keys = [format_key(part) for part in path if isinstance(part, str)]
    subject = " of ".join(reversed(keys[-2:])) or "the file"
    if path and isinstance(path[-1], int):
        subject = f"entry {path[-1] + 1} in {subject}"
    value: Any = error.instance
    constraint: Any = error.validator_value
    schema: Any = error.schema

    if error.validator == "additionalProperties" or error.validator == "required":
        unknown_keys = [key for key in value if key not in schema["properties"]]
        if not unknown_keys:
            return path, f"{subject} needs {' and '.join(constraint)}. Add it."
        return (*path, unknown_keys[0]), _describe_unknown_key(unknown_keys[0], subject, schema)
    if "propertyNames" in error.absolute_schema_path:
        path = (*path, value)
    if error.validator == "enum":
        hint = suggest_name(str(value), constraint)
        return path, f"{subject} cannot be {format_key(value)}. {hint}"
    if error.validator == "pattern":
        letters = "capital letters" if "<" in constraint else "at most 40 letters"
        return path, (
            f"{format_key(value)} cannot be a name. Start with a letter, and use only {letters} "
            "(A to Z), digits and underscores."
        )
    if error.validator in _BOUND_MESSAGES:
        return path, f"{subject} {_BOUND_MESSAGES[str(error.validator)].format(constraint)}."
    if str(error.validator).startswith("min"):
        return path, f"{subject} is empty. Fill it in, or leave it out."
    types = [cause.validator_value for cause in error.context or [error]]
    names = dict.fromkeys(_TYPE_NAMES[name] for name in types if name in _TYPE_NAMES)
    hint = " Put text that holds a colon, or looks like a number, in quotes."
    return path, f"{subject} must be {' or '.join(names)}.{hint if 'string' in types else ''}"


def _is_type_mismatch(cause: ValidationError) -> bool:
    return cause.validator == "type" and not cause.relative_path


def _describe_unknown_key(key: str, subject: str, schema: Any) -> str:
    properties = schema["properties"]
    if "paraphrase_of" in properties:
        # An unquoted phrase with a colon parses as a mapping, so the key may be held-out text.
        return (
            f"{subject} must be text, or a mapping with the keys {', '.join(properties)}. "
            "Put text that holds a colon in quotes."
        )
    if key == "phrases" and "like" in properties:
        hint = "Phrases go into the top-level `phrases` section, under their axis and name."
    else:
        hint = suggest_name(key, properties)
    return f"{format_key(key)} is not a key of {subject}. {hint}"
