"""The files that the exports of all runners share: settings, jobs and the runtime's copy."""

import base64
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from msgspec import structs

from corpus_forge.case import Record, Split
from corpus_forge.exporters.instructions import (
    RunInstructions,
    format_shell_command,
    prepare_results_directory,
)
from corpus_forge.exporters.selection import Selection
from corpus_forge.exporters.support_files import read_template, write_text_file
from corpus_forge.runners.jobs import JobBuilder
from corpus_forge.runtime.bridge import JOBS_FILE, SETTINGS_FILE, ExportSettings
from corpus_forge.runtime.job import Job
from corpus_forge.runtime.transport import Chat, ExportedJob, build_chat, get_attachment_path
from corpus_forge.util.atomic_write import open_output_stream
from corpus_forge.util.json_io import encode_json_lines

RESULTS_DIRECTORY = "results"
RUNTIME_PACKAGE = "forge_runtime"
RUNTIME_REQUIREMENT = "Python 3.14 or later with `msgspec`"

_RUNTIME_MODULE_PATTERNS = (
    *("case.py", "errors.py", "registry.py", "trial.py", "checks/*.py", "runtime/*.py"),
    *("util/__init__.py", "util/json_io.py", "util/text.py", "util/validation.py"),
)

_JOB_DEFAULTS = {field.name: field.default for field in structs.fields(Job)}

type JobEncoder = Callable[[ExportedJob, Chat, Record], Iterable[bytes]]
"""It runs in worker processes, so it must be picklable and idempotent."""


def write_dataset(
    selection: Selection, directory: Path, relative_path: str, encode_job: JobEncoder
) -> None:
    """Write the settings, the attachments, and a file with `encode_job` of every selected case."""
    corpus, builder = selection.corpus, JobBuilder(selection.corpus)
    settings = ExportSettings(
        corpus.name,
        corpus.digest,
        selection.label,
        selection.repeats,
        selection.timeout,
        builder.environment,
        has_own_bindings=corpus.has_own_bindings,
    )
    (directory / SETTINGS_FILE).write_bytes(encode_json_lines([settings]))
    (directory / relative_path).parent.mkdir(exist_ok=True)
    encode_records = partial(_encode_records, builder, encode_job, selection.label, directory)
    with open_output_stream(directory / relative_path) as file:
        for chunks in selection.map_records(encode_records):
            file.writelines(chunks)


def _encode_records(
    builder: JobBuilder,
    encode_job: JobEncoder,
    export_id: str,
    directory: Path,
    records: list[Record],
    split: Split,
) -> list[bytes]:
    chunks: list[bytes] = []
    for record in records:
        job = builder.build_job(record, split)
        chunks += encode_job(_export_job(job, export_id, directory), build_chat(job), record)
    return chunks


def _export_job(job: Job, export_id: str, directory: Path) -> ExportedJob:
    # msgspec omits a default by identity, which a string loses on its way to a worker process.
    fields = {
        name: value for name, value in structs.asdict(job).items() if value != _JOB_DEFAULTS[name]
    }
    fields.pop("environment", None)
    if job.attachment:
        path = directory / get_attachment_path(job.case_id)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(base64.b64decode(job.attachment.base64))
        fields["attachment"] = structs.replace(job.attachment, base64="")
    return ExportedJob(**fields, export_id=export_id)


def write_scripts(directory: Path, template_names: dict[str, str]) -> None:
    """Write each template to its relative path, with the copy of the runtime that they import.

    The copy has its own package name, so that it never shadows an installed Corpus Forge.
    """
    source_root = Path(__file__).parents[1]
    texts = {path: read_template(name) for path, name in template_names.items()}
    texts[f"{RUNTIME_PACKAGE}/__init__.py"] = '"""A copy of the Corpus Forge runtime."""\n'
    for pattern in _RUNTIME_MODULE_PATTERNS:
        for file in source_root.glob(pattern):
            texts[f"{RUNTIME_PACKAGE}/{file.relative_to(source_root)}"] = file.read_text("utf-8")
    for relative_path, text in texts.items():
        (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        write_text_file(
            directory / relative_path, text.replace("corpus_forge.", f"{RUNTIME_PACKAGE}.")
        )


def write_library_export(selection: Selection, directory: Path, template_name: str) -> None:
    """Write `run.py` and a jobs file, for a runner that is used as a library."""
    write_scripts(directory, {"run.py": template_name})
    write_dataset(selection, directory, JOBS_FILE, _encode_job_line)


def _encode_job_line(job: ExportedJob, chat: Chat, record: Record) -> list[bytes]:
    return [encode_json_lines([job])]


def build_library_instructions(
    selection: Selection, output_directory: Path, title: str, notes: str
) -> RunInstructions:
    """Say how to run an export that `write_library_export` wrote."""
    setup_command, run_directory = prepare_results_directory(selection, RESULTS_DIRECTORY)
    run_command = format_shell_command(
        "python", output_directory / "run.py", "--results", run_directory
    )
    requirements = f"{RUNTIME_REQUIREMENT} and {title}."
    return RunInstructions(
        title, requirements, (setup_command, run_command), RESULTS_DIRECTORY, notes
    )
