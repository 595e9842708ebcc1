"""`forge decode`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import click

from corpus_forge.cli.options import force_option
from corpus_forge.cli.printing import print_diagnostic
from corpus_forge.cli.text_streams import output_option, read_texts, resolve_input_path, write_rows
from corpus_forge.errors import ForgeError
lazy from corpus_forge.case import Step
lazy from corpus_forge.mutation import Decoded, decode_variant
lazy from corpus_forge.mutation.recipes import RecipeArgument
lazy from corpus_forge.mutation.registry import get_operator
lazy from corpus_forge.util.file_io import StrPath
lazy from corpus_forge.util.json_io import parse_json

type _Item = tuple[int, RecipeArgument, str]
"""A line number, a recipe, and the text that the recipe produced."""


@click.command("decode")
@click.option(
    "--input",
    "input_name",
    default="-",
    metavar="FILE",
    help="JSON Lines from `forge mutate --input` or `forge export`. Default: standard input.",
)
@click.option(
    "--operator",
    "operator_names",
    multiple=True,
    metavar="NAME",
    help="Read one text a line, which this operator produced. Repeat it in the order applied.",
)
@output_option
@force_option
def decode_command(
    input_name: str, operator_names: tuple[str, ...], output: Path | None, force: bool
) -> None:
    """Undo the reversible steps of variants, to make them readable.

    \b
    Example:
      forge decode --input variants.jsonl
      echo aGVsbG8= | forge decode --operator base64
    """
    path = resolve_input_path(input_name)
    recipe = list(map(_make_reversible_step, operator_names))
    with closing(read_texts(path, None)) as lines:
        items = (
            ((line_number, recipe, text) for line_number, text in lines)
            if recipe
            else _parse_variants(lines, path)
        )
        write_rows(_decode_items(items, path), Decoded, output, path, force=force)


def _make_reversible_step(name: str) -> Step:
    entry = get_operator(name)
    if not (entry.undo or entry.fold):
        raise ForgeError(f"the operator {name} is not reversible. See `forge operators`.")
    return Step(entry.family, name, 0)


def _parse_variants(lines: Iterable[tuple[int, str]], path: StrPath) -> Iterator[_Item]:
    # `read_table` would strip each text, and some operators write significant outer whitespace.
    for line_number, line in lines:
        try:
            row = parse_json(line)
        except ValueError:
            row = None
        match row:
            case {"recipe": recipe, "text": str(text)}:
                yield line_number, recipe, text
            case {"recipe": recipe, "id": str(case_id), "instruction": str(text)}:
                marker = re.fullmatch(rf"(?s)\[\w+ {re.escape(case_id)}(?:: |：)(.*)\]", text)
                yield line_number, recipe, marker[1] if marker else text
            case _:
                raise ForgeError(
                    f"{path}:{line_number}: expected a JSON object with recipe and either text or "
                    "instruction. To decode plain lines, name their operators with --operator."
                )


def _decode_items(items: Iterable[_Item], path: StrPath) -> Iterator[Decoded]:
    irreversible_counts: Counter[str] = Counter()
    for line_number, recipe, text in items:
        try:
            decoded = decode_variant(recipe, text)
        except ForgeError as error:
            raise ForgeError(f"{path}:{line_number}: {error}") from None
        if decoded.remaining_steps:
            irreversible_counts[decoded.remaining_steps[-1].op] += 1
        yield decoded
    if irreversible_counts:
        counts = ", ".join(f"{name} ({count:,})" for name, count in irreversible_counts.items())
        print_diagnostic(f"Decoding stopped at steps that cannot be undone: {counts}.")
