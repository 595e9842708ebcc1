"""The shell commands that run and score an exported directory."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from corpus_forge.exporters.registry import EXPORTERS, Runner
from corpus_forge.util.file_io import StrPath
lazy from corpus_forge.exporters.selection import Selection


@dataclass(frozen=True)
class RunInstructions:
    """How to run an export, from the directory in which `forge export` ran."""

    title: str
    requirements: str
    """What must be installed, in Markdown."""
    commands: tuple[str, ...]
    """Shell commands, with each path quoted by `format_shell_command`."""
    results_directory: str
    """The directory in or below which the commands write results."""
    notes: str = ""
    """Markdown for the end of the README."""
    starter_note: str = "Until they are filled in, their trials are errors."
    """What a run does while the starter is unchanged."""


def format_shell_command(*words: StrPath | int) -> str:
    """Return a shell command in which each of `words` stays one word."""
    return shlex.join(word.as_posix() if isinstance(word, Path) else str(word) for word in words)


def prepare_results_directory(selection: Selection, results_directory: str) -> tuple[str, str]:
    """Return the command that creates this export's own directory of results, and its path.

    If that directory exists, the export has run before, and a new run begins. The command then
    renames all of `results_directory`, since its shards and reruns belong to the earlier run too.
    """
    run_directory = f"{results_directory}/{selection.label}"
    archive_directory = f'"{results_directory}-$(date +%s)"'
    steps = [
        f"if [ -e {run_directory} ]; then mv -v {results_directory} {archive_directory}; fi",
        f"mkdir -p {'-m 700 ' * selection.is_private}{run_directory}",
    ]
    if selection.is_private:
        steps.append(f"echo '*' >> {results_directory}/.gitignore")
    return " && ".join(steps), run_directory


def format_score_command(selection: Selection, format_name: str, results_directory: str) -> str:
    """Return the command that scores a run of an export."""
    words: list[StrPath] = ["forge", "score", results_directory]
    if isinstance(EXPORTERS.get_entry(format_name), Runner):
        words += "--from", format_name
    words += "--corpus", selection.corpus.name
    for source in selection.corpus.binding_sources:
        words += "--bind", source
    return format_shell_command(*words)
