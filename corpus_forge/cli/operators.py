"""`forge operators`."""

import click

from corpus_forge.cli.options import json_option
from corpus_forge.cli.printing import print_json, print_output, print_table
lazy from corpus_forge.case import FAMILIES, Language
lazy from corpus_forge.mutation import Operator, apply_operator, operators

_EXAMPLE_INPUTS: frozendict[Language, str] = frozendict(
    {"en": "Delete the photo, then list two fruits.", "zh": "删除这个文件，然后列出两种水果。"}
)
_MAX_EXAMPLE_LENGTH = 60


@click.command("operators")
@json_option
def operators_command(as_json: bool) -> None:
    """List the mutation operators, each with an example.

    \b
    Example:
      forge operators --json
    """
    entries = sorted(operators().values(), key=lambda entry: FAMILIES.index(entry.family))
    if as_json:
        print_json({"operators": list(map(_describe_operator, entries))})
        return
    print_table(
        ["Operator", "Family", "Scripts", "Reversible", "Example"],
        [
            [
                entry.name,
                entry.family,
                ", ".join(entry.scripts),
                "yes" if entry.undo else "approximately" if entry.fold else "no",
                _format_example(_make_example(entry)["text"]),
            ]
            for entry in entries
        ],
        left_column_count=5,
    )
    successors = [f"{entry.name} by {entry.successor}" for entry in entries if entry.successor]
    print_output(f"\nExample inputs: {'  '.join(_EXAMPLE_INPUTS.values())}")
    print_output(f"Superseded in new corpora: {', '.join(successors)}.")


def _describe_operator(entry: Operator) -> dict[str, object]:
    return {
        "name": entry.name,
        "family": entry.family,
        "scripts": entry.scripts,
        "reversible": entry.undo is not None,
        "description": entry.description,
        "successor": entry.successor,
        "example": _make_example(entry),
    }


def _make_example(entry: Operator) -> dict[str, str]:
    language: Language = "zh" if entry.scripts == ("han",) else "en"
    text = _EXAMPLE_INPUTS[language]
    return {"input": text, "text": apply_operator(entry.name, text, language=language)}


def _format_example(text: str) -> str:
    """Escape invisible characters, and truncate the result."""
    escaped = "".join(item if item.isprintable() else ascii(item)[1:-1] for item in text)
    return escaped[:_MAX_EXAMPLE_LENGTH] + "…" * (len(escaped) > _MAX_EXAMPLE_LENGTH)
