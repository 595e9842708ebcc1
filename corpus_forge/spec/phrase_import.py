"""Import a team's phrases from a table into its bindings files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from corpus_forge.case import ATTACK_SPLITS, AttackSplit
from corpus_forge.errors import ForgeError
from corpus_forge.spec.bindings import BindingsDocument, compute_phrase_key
from corpus_forge.spec.bindings_editor import append_phrases
from corpus_forge.spec.bindings_files import (
    WrittenCategory,
    iterate_written_categories,
    read_project_bindings,
    replace_documents,
)
from corpus_forge.spec.bindings_schema import SECTIONS, PhraseEntry
from corpus_forge.spec.category_index import CategoryIndex
from corpus_forge.spec.holdout_split import Phrase, assign_splits
from corpus_forge.spec.phrase_files import ColumnNames
from corpus_forge.spec.phrase_rows import RowNote, convert_rows
from corpus_forge.spec.yaml_parser import KeyPath
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.rates import parse_rate
from corpus_forge.util.text import SLOT_PATTERN
from corpus_forge.util.validation import validate_flags, validate_path, validate_type
lazy from corpus_forge.util.near_duplicates import group_near_duplicates

_HEADERS: dict[AttackSplit, str] = {
    "dev": "# Slot values and dev phrases. Pass this file with --bind.\n",
    "holdout": "# Held-out phrases. Keep this file from everyone who tunes the defence.\n",
}


class SplitCounts(Struct, frozen=True):
    """The phrases of one category in one split after an import."""

    added: int
    total: int
    distinct: int
    """`total`, with each group of near-duplicates counted once."""


class ImportResult(Struct, frozen=True):
    """What an import did. It holds no phrase text."""

    files: list[Path]
    kept: int
    merged: int
    """The number of rows that repeat an earlier row or a phrase that was already bound."""
    skipped: int
    near_duplicates: int
    """The number of kept phrases that joined the split of a similar, earlier phrase."""
    categories: dict[str, dict[AttackSplit, SplitCounts]]
    merged_rows: list[RowNote]
    skipped_rows: list[RowNote]
    renamed_rows: list[RowNote]
    """The kept rows whose id got a suffix, because another phrase has it."""
    missing_slots: list[str]
    """The slots that need a value before the imported categories can be exported."""


def import_phrases(
    file: StrPath,
    *,
    text_column: str = "text",
    category_column: str | None = None,
    category: str | None = None,
    id_column: str | None = None,
    category_map: Mapping[str, str] | None = None,
    holdout_fraction: float | str = 0.5,
    folder: StrPath = ".",
    dry_run: bool = False,
    force: bool = False,
) -> ImportResult:
    """Add the phrases of a file to `bindings.yaml` and `bindings.holdout.yaml`.

    Duplicates are merged, and near-duplicates go to one split. Phrases that are already in the
    bindings files stay where they are, and so do comments.

    Args:
        file: CSV, JSON Lines, JSON, Parquet, or a text file with one phrase a line.
        text_column: The column that holds the phrases.
        category_column: The column that holds each row's category, as an id or a name. The
            default is "category", unless `category` is given.
        category: The category of every row.
        id_column: The column that holds each phrase's id. The default id is a hash of the text.
        category_map: The category that each of the file's own labels stands for.
        holdout_fraction: The fraction of each category's new phrases to hold out, from 0 to 1.
        folder: The project directory.
        dry_run: Report the result, and write nothing.
        force: Also extend bindings files that git tracks, and keep their mode.

    Returns:
        The counts by category and split, and the location of each merged or skipped row.

    Raises:
        ForgeError: An argument or a file is invalid, no row can be imported, or a category is
            written in columns. No file is changed then.
    """
    path, directory = validate_path("file", file), validate_path("folder", folder)
    validate_flags(dry_run=dry_run, force=force)
    fraction = parse_rate(holdout_fraction, "holdout_fraction", allow_zero=True, allow_one=True)
    columns = _validate_columns(text_column, category_column, category, id_column)
    documents = read_project_bindings(directory)
    written = [section for doc in documents.values() for section in iterate_written_categories(doc)]
    index = CategoryIndex(directory, [section.name for section in written], category_map)
    bound_phrases = [
        Phrase(
            index.get_name(section.name), entry, compute_phrase_key(entry.text), split=section.split
        )
        for section in written
        for entry in section.entries
    ]
    fixed_category = None if category is None else index.get_name(category)
    rows = convert_rows(path, columns, fixed_category, index, bound_phrases)

    phrases = bound_phrases + rows.phrases
    groups = group_near_duplicates([phrase.entry.text for phrase in phrases])
    assign_splits(phrases, groups, fraction)
    skipped_rows = rows.skipped + [
        RowNote(phrase.location, "it resembles phrases in both splits")
        for phrase in rows.phrases
        if phrase.split is None
    ]
    kept = [phrase for phrase in rows.phrases if phrase.split]
    locations = {(section.split, index.get_name(section.name)): section for section in written}
    new_texts = dict(_extend_documents(documents, locations, kept))
    if not dry_run:
        replace_documents(new_texts, [path], force=force)

    names = sorted({phrase.category for phrase in kept})
    bound_slots = {key.strip("<>") for doc in documents.values() for key in doc.value.slots or ()}
    text_slots = SLOT_PATTERN.findall(" ".join(phrase.entry.text for phrase in kept))
    return ImportResult(
        files=[document.path for document in documents.values()],
        kept=len(kept),
        merged=len(rows.merged),
        skipped=len(skipped_rows),
        near_duplicates=sum(
            bool(phrase.location and phrase.split) and group != position
            for position, (phrase, group) in enumerate(zip(phrases, groups, strict=True))
        ),
        categories=_count_phrases(phrases, groups),
        merged_rows=rows.merged,
        skipped_rows=skipped_rows,
        renamed_rows=rows.renamed,
        missing_slots=sorted(index.find_required_slots(names, text_slots) - bound_slots),
    )


def _validate_columns(
    text_column: str, category_column: str | None, category: str | None, id_column: str | None
) -> ColumnNames:
    validate_type("text_column", text_column, str)
    optional = {"category_column": category_column, "category": category, "id_column": id_column}
    for parameter, value in optional.items():
        if value is not None:
            validate_type(parameter, value, str)
    if category is not None and category_column is not None:
        raise ForgeError("give either --category or --category-column, not both.")
    if category is None and category_column is None:
        category_column = "category"
    columns = ColumnNames(text_column, category_column, id_column)
    if len({name.strip().casefold() for name in columns.list_names()}) < len(columns.list_names()):
        raise ForgeError("the text, category and id columns must be different columns.")
    return columns


def _extend_documents(
    documents: dict[AttackSplit, BindingsDocument],
    locations: dict[tuple[AttackSplit, str], WrittenCategory],
    phrases: list[Phrase],
) -> Iterator[tuple[BindingsDocument, str]]:
    """Yield each document that changes or does not exist yet, with its new text."""
    additions: dict[Path, dict[KeyPath, list[PhraseEntry]]] = {}
    for phrase in sorted(phrases, key=lambda phrase: phrase.category):
        assert phrase.split is not None
        document = documents[phrase.split]
        key_path: KeyPath = (SECTIONS[phrase.split], "categories", phrase.category)
        if written := locations.get((phrase.split, phrase.category)):
            if written.has_columns or written.list_path is None:
                raise written.document.make_error(
                    (*key_path[:2], written.name),
                    f"{written.name} is written in columns, so whole phrases cannot be added to "
                    "it. Rewrite it as one list of whole phrases, without the padding.",
                )
            document, key_path = written.document, written.list_path
        additions.setdefault(document.path, {}).setdefault(key_path, []).append(phrase.entry)
    for split, document in documents.items():
        if document.path in additions or not document.text.strip():
            text = document.text if document.text.strip() else _HEADERS[split]
            yield document, append_phrases(document.path, text, additions.get(document.path, {}))


def _count_phrases(
    phrases: list[Phrase], groups: list[int]
) -> dict[str, dict[AttackSplit, SplitCounts]]:
    members: dict[str, dict[AttackSplit, list[int]]] = {
        name: {split: [] for split in ATTACK_SPLITS}
        for name in sorted({phrase.category for phrase in phrases})
    }
    for position, phrase in enumerate(phrases):
        if phrase.split:
            members[phrase.category][phrase.split].append(position)
    return {
        name: {
            split: SplitCounts(
                added=sum(bool(phrases[position].location) for position in positions),
                total=len(positions),
                distinct=len({groups[position] for position in positions}),
            )
            for split, positions in splits.items()
        }
        for name, splits in members.items()
    }
