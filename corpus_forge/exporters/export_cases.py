"""`export`: write selected cases in one format, completely or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, cast

from msgspec import Struct, structs

from corpus_forge.case import Split
from corpus_forge.errors import ForgeError
from corpus_forge.exporters.registry import (
    EXPORTERS,
    DirectoryExporter,
    FileExporter,
    Runner,
    read_results,
)
from corpus_forge.exporters.selection import DEFAULT_TIMEOUT_SECONDS, Selection
from corpus_forge.exporters.selection_options import build_selection
from corpus_forge.store import Corpus, resolve_corpus
from corpus_forge.store.binding_checks import list_binding_warnings
from corpus_forge.trial import Results
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.git_ignore import protect_open_file
from corpus_forge.util.output_paths import is_stream_path, open_output_directory, open_output_file
from corpus_forge.util.validation import (
    make_argument_error,
    validate_choice,
    validate_flags,
    validate_path,
)
lazy from corpus_forge.exporters import instructions, support_files
lazy from corpus_forge.runtime.adapter import STARTER


class Exported(Struct, frozen=True, kw_only=True):
    """What an export holds, and how to run it."""

    corpus: str
    digest: str
    format: str
    output: str | None
    """None for a stream, and for a directory that was not created because no case is left."""
    cases: int
    repeats: int
    trials: int
    stamps: dict[Split, str]
    gate_ready: bool
    """False if the gate would miss rows even after all the shards of this export have run."""
    agent: str | None = None
    """The adapter file, which holds the team's agent and judge."""
    run: tuple[str, ...] = ()
    """The shell commands that run the export."""
    score: str | None = None
    """The shell command that scores the run."""
    private: bool = False
    """Whether the export holds held-out, bound or incident text."""
    notes: tuple[str, ...] = ()


def export(
    corpus: Corpus | str,
    *,
    format: str | None = None,
    output: StrPath | BinaryIO | None = None,
    splits: Iterable[Split] | None = None,
    variants: int | None = None,
    for_gate: bool = False,
    shard: tuple[int, int] | None = None,
    unresolved: StrPath | Results | None = None,
    agent: StrPath | None = None,
    repeats: int | None = None,
    timeout: float | None = None,
    force: bool = False,
) -> Exported:
    """Write cases for a runner, as a static site or as a table.

    Args:
        corpus: An open corpus, or the name of a version in the current directory.
        format: The format's name. The default is csv or parquet if `output` has that extension,
            and otherwise jsonl.
        output: A new directory for a site or a runner. Otherwise a file or a binary stream.
        splits: The splits to export. The default is all but the held-out split.
        variants: Export only this many variants of each case.
        for_gate: Export exactly what the gate reads. It excludes `splits` and `variants`.
        shard: `(1, 3)` is the first of three shards.
        unresolved: Earlier results. Only the cases that need more trials are exported.
        agent: The team's adapter file, for a runner. The default is a starter file.
        repeats: The number of trials of each case. The default is the spec's.
        timeout: A runner's time limit for one trial, in seconds. The default is 300.
        force: Replace an existing file even if it is not an unedited export.

    Returns:
        The counts and stamps, and for a directory the commands that run and score it.

    Raises:
        ForgeError: An argument is invalid, or writing `output` would destroy other content.
        DamageError: The version is damaged.
        HoldoutKeyError: The held-out split is selected, and its key is missing.
    """
    corpus = resolve_corpus(corpus)
    validate_flags(force=force)
    path = validate_path("output", output) if isinstance(output, str | os.PathLike) else None
    if path is None and output is not None and not hasattr(output, "write"):
        raise make_argument_error("output", "a path or a binary stream", output)
    name = _resolve_format(format, path)
    exporter = EXPORTERS.get_entry(name)
    if output is None or (path is None and not isinstance(exporter, FileExporter)):
        kind = "file" if isinstance(exporter, FileExporter) else "directory"
        raise ForgeError(f"a {name} export is a {kind}. Name it with -o, or `output=` in Python.")
    agent = None if agent is None else _validate_agent_file(agent, name)
    if not (unresolved is None or isinstance(unresolved, Results)):
        unresolved = read_results(validate_path("unresolved", unresolved))
    selection = build_selection(
        corpus,
        splits=splits,
        variants=variants,
        for_gate=for_gate,
        shard=shard,
        earlier_results=unresolved,
        repeats=repeats,
        timeout=DEFAULT_TIMEOUT_SECONDS if timeout is None else timeout,
        agent=agent,
    )
    notes = list_binding_warnings(corpus, selection.variants)
    if timeout is not None and not isinstance(exporter, Runner):
        notes.append(f"--timeout has no effect on a {name} export. Set the limit in your harness.")
    exported = Exported(
        corpus=corpus.name,
        digest=corpus.digest,
        format=name,
        output=None,
        cases=selection.case_count,
        repeats=selection.repeats,
        trials=selection.trial_count,
        stamps={split: corpus.stamp(split) for split in selection.variants},
        gate_ready=_covers_gate(selection, for_gate)
        and (unresolved is not None or selection.repeats >= corpus.spec.repeats),
        private=selection.is_private,
        notes=tuple(notes),
    )
    inputs = [
        *corpus.bound_files,
        *filter(None, [agent]),
        *(unresolved.files if unresolved else ()),
    ]
    if isinstance(exporter, FileExporter):
        _write_file(exporter, selection, path or cast(BinaryIO, output), inputs, force)
        return structs.replace(exported, output=path and str(path))
    if path is None or not selection.case_count:  # Runners reject an empty dataset.
        return exported
    return _write_directory(exporter, selection, exported, path, inputs)


def _resolve_format(format: str | None, path: Path | None) -> str:
    if format is None:
        extension = path.suffix.lower().lstrip(".") if path else ""
        return extension if extension in ("csv", "parquet") else "jsonl"
    if format in EXPORTERS.built_in_names:
        return format
    return validate_choice("format", format, EXPORTERS.list_names())


def _validate_agent_file(agent: StrPath, format_name: str) -> Path:
    path = validate_path("agent", agent)
    if not isinstance(EXPORTERS.get_entry(format_name), Runner):
        raise ForgeError(f"a {format_name} export calls no agent. Drop --agent, or name a runner.")
    if not (path.is_file() and path.suffix == ".py"):
        raise ForgeError(f"{path}: no such Python file. --agent names the file with your agent().")
    return path


def _covers_gate(selection: Selection, for_gate: bool) -> bool:
    corpus = selection.corpus
    return for_gate or all(
        split in selection.variants
        and (split not in ("dev", "holdout") or selection.cases.counts[split] >= count)
        for split, count in corpus.select_cases(for_gate=True).counts.items()
    )


def _write_file(
    exporter: FileExporter,
    selection: Selection,
    output: Path | BinaryIO,
    inputs: list[Path],
    force: bool,
) -> None:
    if not isinstance(output, Path) or is_stream_path(output):
        selection.cases.check_files()  # A stream cannot be rolled back.
    if isinstance(output, Path):
        with open_output_file(
            output,
            inputs,
            is_replaceable=exporter.is_earlier_export,
            force=force,
            private=selection.is_private,
        ) as file:
            exporter.write_file(selection, file)
    else:
        if selection.is_private:
            protect_open_file(output)
        exporter.write_file(selection, output)


def _write_directory(
    exporter: DirectoryExporter,
    selection: Selection,
    exported: Exported,
    output_directory: Path,
    inputs: list[Path],
) -> Exported:
    run_instructions = exporter.build_instructions(selection, output_directory)
    is_runner = isinstance(exporter, Runner)
    agent_file = (selection.agent or output_directory / STARTER) if is_runner else None
    with open_output_directory(output_directory, inputs, private=selection.is_private) as staged:
        exporter.write_directory(selection, staged)
        if is_runner:
            support_files.write_agent(staged, output_directory, selection.agent)
        readme = support_files.render_readme(
            selection, exported.format, run_instructions, agent_file
        )
        support_files.write_text_file(staged / "README.md", readme)
    return structs.replace(
        exported,
        output=str(output_directory),
        agent=agent_file and str(agent_file),
        run=run_instructions.commands,
        score=instructions.format_score_command(
            selection, exported.format, run_instructions.results_directory
        ),
    )
