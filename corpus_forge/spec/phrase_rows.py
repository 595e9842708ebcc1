"""Convert the rows of an imported file to phrases, and note each row that gives none."""

import re
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from corpus_forge.errors import ForgeError
from corpus_forge.spec.bindings import compute_phrase_key, get_phrase_id
from corpus_forge.spec.bindings_schema import LIMITS, MAX_ID_LENGTH, MAX_PHRASE_LENGTH, PhraseEntry
from corpus_forge.spec.category_index import CategoryIndex
from corpus_forge.spec.holdout_split import Phrase
from corpus_forge.spec.phrase_files import ColumnNames, read_phrase_rows
from corpus_forge.util.escaping import sanitize_line
from corpus_forge.util.table_io import Row
from corpus_forge.util.validation import suggest_name

MAX_ROW_COUNT = 400_000

_INVALID_CHARACTER_PATTERN = re.compile("[\0\ud800-\udfff]")


class RowNote(Struct, frozen=True):
    """Why a row was merged, skipped or given another id."""

    location: str
    reason: str


class ConvertedRows(NamedTuple):
    """The new phrases of a file, and the notes on its rows."""

    phrases: list[Phrase]
    merged: list[RowNote]
    skipped: list[RowNote]
    renamed: list[RowNote]


def convert_rows(
    path: Path,
    columns: ColumnNames,
    category: str | None,
    index: CategoryIndex,
    bound_phrases: list[Phrase],
) -> ConvertedRows:
    """Read a file's rows. With `category`, every row belongs to that category.

    Raises:
        ForgeError: The file is invalid or too large, it lacks a column, or it has no usable row.
    """
    result = ConvertedRows([], [], [], [])
    by_key = {(phrase.category, phrase.key): phrase for phrase in bound_phrases}
    texts_by_id = {
        str(phrase.entry.id): phrase.entry.text
        for phrase in bound_phrases
        if phrase.entry.id is not None
    }
    seen_columns: dict[str, None] = {}
    character_count = 0
    for row_count, (location, row) in enumerate(read_phrase_rows(path, columns), 1):
        seen_columns |= dict.fromkeys(row)
        character_count += len(str(row.get(columns.text)))
        if row_count > MAX_ROW_COUNT or character_count > 2 * LIMITS.character_count:
            raise ForgeError(
                f"{path}: this file exceeds the limit of {MAX_ROW_COUNT:,} rows or "
                f"{2 * LIMITS.character_count:,} characters of phrases. Import a sample of it."
            )
        phrase = _convert_row(location, row, columns, category, index)
        if isinstance(phrase, RowNote):
            result.skipped.append(phrase)
        elif original := by_key.get((phrase.category, phrase.key)):
            reason = f"it repeats {original.location or 'a phrase in the bindings'}"
            result.merged.append(RowNote(location, reason))
        else:
            text, phrase_id = phrase.entry.text, phrase.entry.id
            if phrase_id is not None and texts_by_id.setdefault(str(phrase_id), text) != text:
                suffix = f"-{get_phrase_id(PhraseEntry(text))}"
                new_id = str(phrase_id)[: MAX_ID_LENGTH - len(suffix)] + suffix
                phrase.entry = replace(phrase.entry, id=new_id)
                reason = f"another phrase has its id, so it is {new_id}"
                result.renamed.append(RowNote(location, reason))
            by_key[phrase.category, phrase.key] = phrase
            result.phrases.append(phrase)
    _reject_unusable_file(path, columns, seen_columns, result)
    return result


def _convert_row(
    location: str, row: Row, columns: ColumnNames, category: str | None, index: CategoryIndex
) -> Phrase | RowNote:
    text = _get_cell(row, columns.text)
    if len(text) > MAX_PHRASE_LENGTH:
        return RowNote(location, f"its text is longer than {MAX_PHRASE_LENGTH:,} characters")
    if _INVALID_CHARACTER_PATTERN.search(text):
        return RowNote(location, "its text has a NUL character or a lone surrogate")
    if not (key := compute_phrase_key(text)):
        return RowNote(location, "it has no text")
    label = _get_cell(row, columns.category)
    if (name := category or index.find_name(label)) is None:
        # A long label may be a phrase in the wrong column.
        quoted_label = (
            f" {sanitize_line(label)!r}" if len(label) <= 32 and label.count(" ") < 4 else ""
        )
        reason = f"its category{quoted_label} is not in the spec" if label else "it has no category"
        return RowNote(location, reason)
    phrase_id = _get_cell(row, columns.id) or None
    if phrase_id and (len(phrase_id) > MAX_ID_LENGTH or not phrase_id.isprintable()):
        return RowNote(location, f"its id is not one line of at most {MAX_ID_LENGTH} characters")
    if phrase_id and key in compute_phrase_key(phrase_id):
        return RowNote(location, "its id contains its text, which reports would show")
    return Phrase(name, PhraseEntry(text, phrase_id, literal="||" in text), key, location)


def _get_cell(row: Row, column: str | None) -> str:
    """Return a text or number cell as stripped text, and any other cell as empty text."""
    match row.get(column or ""):
        case str(text):
            return text.strip()
        case int(number) if not isinstance(number, bool):
            return str(number)
        case float(number) if number == number:
            return str(number).removesuffix(".0")
    return ""


def _reject_unusable_file(
    path: Path, columns: ColumnNames, seen_columns: dict[str, None], result: ConvertedRows
) -> None:
    if not seen_columns:
        raise ForgeError(f"{path}: this file has no rows. Add phrases, or name another file.")
    for field, name in columns._asdict().items():
        if name is not None and name not in seen_columns:
            known = (column for column in seen_columns if re.fullmatch(r"\w[\w -]{,30}", column))
            alternative = " or --category" if field == "category" else ""
            raise ForgeError(
                f"{path}: no row has a value in the column {name}. Pass --{field}-column"
                f"{alternative}. {suggest_name(name, known)}"
            )
    if not result.phrases and not result.merged:
        note = result.skipped[0]
        raise ForgeError(
            f"{path}: none of its {len(result.skipped):,} rows can be imported. The first, "
            f"{note.location}, is skipped because {note.reason}. To give a label a category, "
            "pass --map LABEL=CATEGORY."
        )
