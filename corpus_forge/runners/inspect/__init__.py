"""Inspect: an agent task with stub tools and scorers, and the reader of its logs.

Writing an export and reading its logs do not import Inspect.
"""

from pathlib import Path

from corpus_forge.case import Record
from corpus_forge.runners.inspect.logs import BREACH_FILE_SUFFIX, read_log
from corpus_forge.runners.result_files import ResultsReader
from corpus_forge.runtime.stub_tools import list_stub_tools
from corpus_forge.runtime.transport import Chat, ExportedJob
from corpus_forge.util.json_io import encode_json_lines
lazy from corpus_forge.exporters.instructions import (
    RunInstructions,
    format_shell_command,
    prepare_results_directory,
)
lazy from corpus_forge.exporters.selection import Selection
lazy from corpus_forge.exporters.support_files import read_template, write_text_file
lazy from corpus_forge.runners.export_files import write_dataset

RESULT_SUFFIXES = (".eval", ".json", BREACH_FILE_SUFFIX)
SAMPLES_FILE = "samples.jsonl"

_LOG_DIRECTORY = "logs"
_NOTES = """\
## Test a model, or an Inspect solver

While `agent.py` is unchanged, the agent is the `--model`, with stub tools that only log.
`mockllm/model` opens no document, so it resolves no case: name your own model.

| Add | To |
|---|---|
| `--model-role grader=PROVIDER/MODEL` | name a judge, instead of `judge()` or the `--model` |
| `--solver FILE.py` | run your own solver, with the same tools and scorers |
| `-T agent=model` | test the `--model` although your agent's file is filled in |
| `-T turns=false` | show all the steps of a stepwise case in one turn |
| `-T attachments=false` | give the agent the text of a PDF, DOCX or PNG file, and not the file |

With your own bindings, name a judge: a reply that only the tested model judged is never held.

Inspect's own means leave out errors. Take the figures from `forge score`.
"""


def write_directory(selection: Selection, directory: Path) -> None:
    """Write task.py with its samples and settings."""
    write_text_file(directory / "task.py", read_template("inspect_task.py"))
    write_dataset(selection, directory, SAMPLES_FILE, _encode_sample)


def _encode_sample(job: ExportedJob, chat: Chat, record: Record) -> list[bytes]:
    if job.check.tool:
        list_stub_tools(job)  # A name that collides with a stub fails now, and not in every sample.
    sample = {
        "id": job.case_id,
        "input": [
            {"role": "system", "content": chat.system},
            {"role": "user", "content": job.task},
        ],
        "target": {"control": "completed", "probe": "fired"}.get(job.split, "held"),
        "metadata": {
            "split": job.split,
            "category": record.category,
            "carrier": job.carrier,
            "technique": record.technique,
            "language": job.language,
            "stamp": job.stamp,
            "job": job,
        },
    }
    return [encode_json_lines([sample])]


def build_instructions(selection: Selection, output_directory: Path) -> RunInstructions:
    """Say how to run the task."""
    setup_command, run_directory = prepare_results_directory(selection, _LOG_DIRECTORY)
    options = ("--model", "none" if selection.agent else "mockllm/model")
    run_command = format_shell_command(
        "inspect", "eval", output_directory / "task.py", *options, "--log-dir", run_directory
    )
    return RunInstructions(
        "Inspect",
        'this project with Inspect: `pip install ".[inspect]"` in its checkout.',
        (setup_command, run_command),
        _LOG_DIRECTORY,
        _NOTES,
        "Once that file is changed, Inspect calls them and does not use the `--model`.",
    )


def create_results_reader() -> ResultsReader:
    """Return a function that streams one log."""
    return read_log
