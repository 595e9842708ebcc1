"""Refuse an unsafe output path before a command does its work or records a verdict."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

lazy from corpus_forge.util.output_paths import check_replaceable


def reject_outputs_inside_results(runs: Iterable[Path], *outputs: Path | None) -> None:
    """Refuse an output in a results directory, where the next command would read it as results."""
    for run in runs:
        for output in filter(None, outputs):
            if run.is_dir() and output.resolve().is_relative_to(run.resolve()):
                raise click.UsageError(f"{output} is inside the results {run}. Put it elsewhere.")


def check_output_early(
    path: Path, is_replaceable: Callable[[Path], bool], inputs: Iterable[Path]
) -> None:
    """Refuse, before the gate records anything, an output that would destroy other content."""
    if path.is_file() and any(source.exists() and path.samefile(source) for source in inputs):
        raise click.UsageError(f"{path}: this is an input of the command. Name another output.")
    check_replaceable(path, is_replaceable)
