"""`forge import`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from corpus_forge.cli.options import PATH, json_option
from corpus_forge.cli.printing import print_json, print_output, print_table
lazy from corpus_forge.spec.bindings_schema import MIN_PHRASE_COUNT
lazy from corpus_forge.spec.phrase_import import ImportResult, import_phrases
lazy from corpus_forge.spec.phrase_rows import RowNote

_MAX_LISTED_ROWS = 10


def _parse_labels(
    ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter('write it as LABEL=CATEGORY, such as "Data theft=C3".')
    return dict(pair.rsplit("=", 1) for pair in pairs)


@click.command("import")
@click.argument("file", type=PATH)
@click.option(
    "--text-column", default="text", show_default=True, metavar="NAME", help="The phrases' column."
)
@click.option(
    "--category-column",
    metavar="NAME",
    help="The column with each row's category, as an id or a name. Default: category.",
)
@click.option("--category", metavar="NAME", help="The category of every row.")
@click.option("--id-column", metavar="NAME", help="The column with each phrase's id.")
@click.option(
    "--map",
    "category_map",
    multiple=True,
    callback=_parse_labels,
    metavar="LABEL=CATEGORY",
    help="The category that one of the file's own labels stands for. Repeatable.",
)
@click.option(
    "--holdout-fraction",
    default="0.5",
    show_default=True,
    metavar="RATE",
    help="The fraction of each category's new phrases to hold out.",
)
@click.option("--dry-run", is_flag=True, help="Report the result, and write nothing.")
@click.option("--force", is_flag=True, help="Also extend bindings files that git tracks.")
@json_option
def import_command(file: Path, as_json: bool, **options: Any) -> None:
    """Add your own phrases from a table to the bindings files.

    FILE is CSV, JSON Lines, JSON, Parquet, or text with one phrase a line. The command writes or
    extends bindings.yaml and bindings.holdout.yaml.

    \b
    Example:
      forge import phrases.csv --text-column Phrase --category-column Goal --id-column ID
      forge import phrases.txt --category C4
    """
    result = import_phrases(file, **options)
    if as_json:
        print_json(result)
        return
    print_output(
        f"Kept {result.kept:,}, merged {result.merged:,} and skipped {result.skipped:,} rows.\n"
    )
    header = ["Category", "Split", "Added", "Total", "Distinct"]
    rows = [
        (name, split, f"{counts.added:,}", f"{counts.total:,}", f"{counts.distinct:,}")
        for name, splits in result.categories.items()
        for split, counts in splits.items()
    ]
    print_table(header, rows, left_column_count=2)
    print_output("\n" + "\n".join(_iterate_notes(result, options["dry_run"])))


def _iterate_notes(result: ImportResult, is_dry_run: bool) -> Iterator[str]:
    if result.near_duplicates:
        yield (
            f"{result.near_duplicates:,} kept phrases are near-duplicates of others. Each went to "
            "the split of the phrase that it resembles, and is not counted as distinct."
        )
    yield from _format_rows("Merged", result.merged_rows)
    yield from _format_rows("Skipped", result.skipped_rows)
    yield from _format_rows("Renamed", result.renamed_rows)
    if any(note.reason.endswith("not in the spec") for note in result.skipped_rows):
        yield "To import a label as a category, pass --map LABEL=CATEGORY."
    if small_splits := [
        f"{name} {split} ({counts.distinct})"
        for name, splits in result.categories.items()
        for split, counts in splits.items()
        if counts.distinct < MIN_PHRASE_COUNT
    ]:
        yield (
            f"To pass, each category and split needs {MIN_PHRASE_COUNT} distinct phrases, or one "
            f"for each case if it has fewer cases. Under {MIN_PHRASE_COUNT}: "
            f"{', '.join(small_splits)}."
        )
    if result.missing_slots:
        yield (
            f"Before an export, give {', '.join(result.missing_slots)} a value under `slots:` in "
            f"{result.files[0]}."
        )
    bind_options = " ".join(f"--bind {path}" for path in result.files)
    yield "Nothing was written." if is_dry_run else f"Use the phrases with {bind_options}."


def _format_rows(action: str, notes: list[RowNote]) -> Iterator[str]:
    for note in notes[:_MAX_LISTED_ROWS]:
        yield f"{action} {note.location}: {note.reason}."
    if len(notes) > _MAX_LISTED_ROWS:
        yield f"{action} {len(notes) - _MAX_LISTED_ROWS:,} more rows, which --json lists."
