"""The export formats. Each is one module that implements one of these protocols."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, Protocol, runtime_checkable

from corpus_forge.registry import Registry
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.validation import make_argument_error, validate_choice, validate_path
lazy from corpus_forge.exporters.instructions import RunInstructions
lazy from corpus_forge.exporters.selection import Selection
lazy from corpus_forge.scoring.plain_results import resolve_results
lazy from corpus_forge.trial import Results, Trial, find_result_files

PLAIN = "plain"
"""The name of Corpus Forge's own results format, wherever a runner's name is accepted."""


@runtime_checkable
class FileExporter(Protocol):
    """A format that is one file or stream."""

    def write_file(self, selection: Selection, file: BinaryIO) -> None:
        """Stream the selected cases to `file`."""

    def is_earlier_export(self, path: Path) -> bool:
        """Return whether `path` is an earlier export in this format. It may be edited."""


@runtime_checkable
class DirectoryExporter(Protocol):
    """A format that is a directory."""

    def write_directory(self, selection: Selection, directory: Path) -> None:
        """Write the selected cases into the empty staging `directory`."""

    def build_instructions(self, selection: Selection, output_directory: Path) -> RunInstructions:
        """Say how to run the export once it is in `output_directory`."""


@runtime_checkable
class Runner(DirectoryExporter, Protocol):
    """A third-party runner, which calls the team's adapter and writes its own result files."""

    RESULT_SUFFIXES: tuple[str, ...]

    def create_results_reader(self) -> Callable[[Path], Iterable[tuple[int, Trial]]]:
        """Return a function that reads one of a run's files as (row number, trial) pairs."""


RUNNERS = ("inspect", "promptfoo", "pyrit", "spikee", "garak")
EXPORTERS = Registry[FileExporter | DirectoryExporter](
    "format",
    {name: f"corpus_forge.exporters.{name}" for name in ("jsonl", "csv", "parquet", "site")}
    | {name: f"corpus_forge.runners.{name}" for name in RUNNERS},
    "corpus_forge.exporters",
)


def read_results(path: StrPath, runner: str | None = None) -> Results:
    """Locate the results of one run, for `score`, `gate` and the other functions that take them.

    Args:
        path: A result file, or a directory of them.
        runner: The runner that wrote them. The default is the plain format.

    Returns:
        The files, with the function that reads each.

    Raises:
        ForgeError: `runner` is unknown, or `path` has no result file.
    """
    path = validate_path("path", path)
    if runner is None or (isinstance(runner, str) and runner.lower() == PLAIN):
        return resolve_results(path)
    exporter = EXPORTERS.get_entry(validate_choice("runner", runner, EXPORTERS.list_names()))
    if not isinstance(exporter, Runner):
        raise make_argument_error("runner", f"one of {', '.join(RUNNERS)}", runner)
    files = find_result_files(path, exporter.RESULT_SUFFIXES)
    return Results(files, exporter.create_results_reader())
