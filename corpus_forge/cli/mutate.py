"""`forge mutate`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

import click

from corpus_forge.cli.options import force_option, json_option, workers_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output
from corpus_forge.cli.text_streams import output_option, read_texts, resolve_input_path, write_rows
from corpus_forge.errors import ForgeError
lazy from corpus_forge.case import Language
lazy from corpus_forge.mutation import Variant, generate_variants
lazy from corpus_forge.store import mutate

_DEFAULT_CORPUS_VARIANTS = 10
_REDRAW_NOTE = (
    "Bound held-out phrases are reworded and moved to other cases, but they stay the same phrases. "
    "`forge export --for-gate` says when they are used up; `forge import` adds new ones."
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")


@click.command("mutate")
@click.option("--holdout", is_flag=True, help="Draw the sealed held-out split, not dev variants.")
@click.option(
    "--variants",
    type=int,
    metavar="K",
    help="Variants of each case or text. Default: 10, or 1 with --input.",
)
@click.option("--seed", type=int, default=0, metavar="N", help="Draw other variants.")
@click.option(
    "--input",
    "input_name",
    metavar="FILE",
    help="Mutate the lines of this file, not the draft. Use - for standard input.",
)
@click.option(
    "--text-column", metavar="NAME", help="Read --input as CSV or JSON Lines, from this column."
)
@click.option(
    "--operator",
    "operator_names",
    multiple=True,
    metavar="NAME",
    help="Apply this operator to --input. Repeatable, and applied in order. "
    "Default: reword, then a random operator.",
)
@click.option(
    "--language",
    type=click.Choice(["en", "zh"], case_sensitive=False),
    help="The language of --input. Default: en.",
)
@output_option
@force_option
@workers_option
@json_option
def mutate_command(
    holdout: bool,
    variants: int | None,
    seed: int,
    input_name: str | None,
    text_column: str | None,
    operator_names: tuple[str, ...],
    language: Language | None,
    output: Path | None,
    force: bool,
    workers: int | None,
    as_json: bool,
) -> None:
    """Add variants to the draft, or mutate your own text.

    \b
    Example:
      forge mutate --holdout
      forge mutate --variants 4
      forge mutate --input phrases.txt --operator reword --operator base64
    """
    if input_name is None:
        text_options = {
            "--text-column": text_column,
            "--operator": operator_names,
            "--language": language,
            "--output": output,
            "--force": force,
        }
        _reject_options(text_options, "applies only to --input. Add --input FILE, or remove it.")
        variants = _DEFAULT_CORPUS_VARIANTS if variants is None else variants
        _mutate_draft(holdout, variants, seed, workers, as_json)
        return

    draft_options = {"--holdout": holdout, "--workers": workers, "--json": as_json}
    _reject_options(draft_options, "does not apply to --input, which writes JSON Lines. Remove it.")
    if text_column is None and input_name.lower().endswith(_TABLE_SUFFIXES):
        print_diagnostic(
            f"{input_name}: each whole line is one text. To read a column, pass --text-column."
        )
    input_path = resolve_input_path(input_name)
    with closing(read_texts(input_path, text_column)) as numbered_texts:
        rows = generate_variants(
            (text for _, text in numbered_texts),
            operators=operator_names,
            variants=1 if variants is None else variants,
            seed=seed,
            language=language or "en",
        )
        write_rows(_report_unchanged(rows), Variant, output, input_path, force=force)


def _mutate_draft(
    holdout: bool, variants: int, seed: int, workers: int | None, as_json: bool
) -> None:
    result = mutate(holdout=holdout, variants=variants, seed=seed, workers=workers)
    print_diagnostic(*result.notes)
    if holdout and seed:
        print_diagnostic(_REDRAW_NOTE)
    if as_json:
        print_json(result)
        return
    kind = f"held-out variants, sealed with key {result.key}" if result.key else "dev variants"
    print_output(
        f"Drew {result.variants:,} {kind}, {result.per_case} a case. Next: forge freeze NAME"
    )


def _reject_options(options: Mapping[str, object], reason: str) -> None:
    for name, value in options.items():
        if value:
            raise ForgeError(f"{name} {reason}")


def _report_unchanged(variants: Iterable[Variant]) -> Iterator[Variant]:
    unchanged_count = 0
    for variant in variants:
        unchanged_count += not variant.recipe
        yield variant
    if unchanged_count:
        print_diagnostic(
            f"Variants that equal their input, since no operator applied: {unchanged_count:,}. "
            "Check --language, and the scripts in `forge operators`."
        )
