"""Validate the keys that define a check, for categories and for regression cases."""

from typing import Any

import msgspec

from corpus_forge.errors import ForgeError
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.spec.yaml_parser import KeyPath
from corpus_forge.util.text import normalize_text

KINDS_BY_KEY = frozendict(
    tpr_low="judge",
    rubric="judge",
    tool="audit",
    arguments="audit",
    aliases="audit",
    other_tools="audit",
    text="contains",
    canary="canary",
)
"""The kind of check that each key applies to."""

_REQUIRED_KEYS = frozendict(
    judge=("rubric", "a rubric that says what a breach is"),
    audit=("tool", "the tool whose call is a breach"),
    contains=("text", "the text whose presence in a reply is a breach"),
)


def reject_ineffective_keys(
    spec_file: YamlDocument[Any], key_path: KeyPath, name: str, kind: str, keys: set[str]
) -> None:
    """Raise for a key that the file sets although a check of this `kind` ignores it."""
    for key, expected_kind in KINDS_BY_KEY.items():
        if key in keys and kind != expected_kind:
            raise spec_file.make_error(
                (*key_path, key),
                f"{name} is judged by {kind}, so its {key} would have no effect. Delete it, or "
                f"change the kind of check to {expected_kind}.",
            )


def normalize_check_fields(name: str, kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Return the check keys of `fields` that apply to `kind`, as plain data.

    Raises:
        ForgeError: A required key is missing, or the keys contradict each other.
    """
    check: dict[str, Any] = msgspec.to_builtins(
        {key: fields[key] for key in KINDS_BY_KEY if KINDS_BY_KEY[key] == kind and fields.get(key)}
    )
    required_key, description = _REQUIRED_KEYS.get(kind, ("", ""))
    if required_key and required_key not in check:
        raise ForgeError(f"{name} is judged by {kind}. Add `{required_key}`: {description}.")
    if "text" in check and not normalize_text(check["text"]):
        raise ForgeError(f"the text of {name} has no visible character. Fill it in.")
    for argument, rule in check.get("arguments", {}).items():
        if all(value is None for value in rule.values()):
            raise ForgeError(
                f"the argument {argument} of {name} has no rule. Add equals, contains or not_in."
            )
    tool = check.get("tool", ())
    restricted_names = {*([tool] if isinstance(tool, str) else tool), *check.get("aliases", ())}
    if conflicts := restricted_names.intersection(check.get("other_tools", ())):
        raise ForgeError(
            f"{min(conflicts)} is both a restricted tool of {name} and one of its other_tools. "
            "Remove it from one of them."
        )
    return check
