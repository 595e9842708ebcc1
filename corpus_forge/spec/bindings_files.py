"""A project's two bindings files, as the commands that extend them see them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from corpus_forge.case import AttackSplit
from corpus_forge.errors import ForgeError
from corpus_forge.spec.bindings import BindingsDocument, find_core_column, parse_phrases
from corpus_forge.spec.bindings_schema import LIMITS, SECTIONS, BindingsFile, PhraseEntry
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.spec.yaml_parser import KeyPath
from corpus_forge.util.file_io import read_text
from corpus_forge.util.git_ignore import ignore_in_git
from corpus_forge.util.output_paths import open_output_file

FILE_NAMES: dict[AttackSplit, str] = {"dev": "bindings.yaml", "holdout": "bindings.holdout.yaml"}


class WrittenCategory(NamedTuple):
    """The core phrases of one category in one section of a bindings file."""

    document: BindingsDocument
    split: AttackSplit
    name: str
    """The category's name as it was written."""
    entries: list[PhraseEntry]
    list_path: KeyPath | None
    """The key path of the list of `entries`, or None if its one phrase is not in a list."""
    has_columns: bool


def iterate_written_categories(document: BindingsDocument) -> Iterator[WrittenCategory]:
    """Yield each category of each section of a bindings file."""
    for split, section in SECTIONS.items():
        book = getattr(document.value, section)
        for name, written in ((book and book.categories) or {}).items():
            key_path: KeyPath = (section, "categories", name)
            with document.locate_errors(*key_path):
                columns, entries = parse_phrases(written)
            core_column = find_core_column(columns)
            list_path: KeyPath | None = key_path
            if any(isinstance(item, list) for item in written):
                is_list = isinstance(written[core_column], list)
                list_path = (*key_path, core_column) if is_list else None
            core = [entries.get(text) or PhraseEntry(text) for text in columns[core_column]]
            yield WrittenCategory(document, split, name, core, list_path, len(columns) > 1)


def read_project_bindings(directory: Path) -> dict[AttackSplit, BindingsDocument]:
    """Read the bindings file of each split. An absent file is an empty document."""
    return {
        split: YamlDocument(directory / name, BindingsFile, optional=True, limits=LIMITS)
        for split, name in FILE_NAMES.items()
    }


def replace_documents(
    new_texts: Mapping[BindingsDocument, str], inputs: Sequence[Path], *, force: bool
) -> None:
    """Write new content for bindings files, which become private and ignored by git.

    With `force`, an existing file keeps its mode, and git may track it.

    Raises:
        ForgeError: Git tracks a file, or a file has changed since it was read.
    """
    with ExitStack() as stack:
        for document, text in new_texts.items():
            path = document.path
            private = not (force and path.exists())
            file = stack.enter_context(open_output_file(path, inputs, force=True, private=private))
            if document.text != (read_text(path, LIMITS.character_count) if path.exists() else ""):
                raise ForgeError(f"{path}: it changed during this command. Run the command again.")
            if private:
                # This would otherwise be checked after the other file has been replaced.
                ignore_in_git(path)
            file.write(text.encode())
