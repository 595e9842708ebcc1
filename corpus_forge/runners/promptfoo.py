"""promptfoo: a config whose provider is the team's agent, and the reader of its output."""

from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from corpus_forge.case import Record
from corpus_forge.checks.plain_data import convert_to_plain_data
from corpus_forge.checks.replies import attach_reply
from corpus_forge.errors import ForgeError
from corpus_forge.runners.json_stream import JsonStream
from corpus_forge.runners.result_files import (
    ResultFile,
    ResultsReader,
    SecondRunDetector,
    apply_manual_failure,
    record_runner_error,
)
from corpus_forge.runtime.bridge import require_stop_reason, split_reasoning
from corpus_forge.runtime.job import compute_document_edits
from corpus_forge.runtime.timeout import compute_runner_timeout
from corpus_forge.runtime.transport import Chat, ExportedJob, decode_trial, pack_job
from corpus_forge.trial import Trial
from corpus_forge.util.file_io import open_text
from corpus_forge.util.json_io import encode_json_lines
lazy from corpus_forge.exporters.instructions import (
    RunInstructions,
    format_shell_command,
    prepare_results_directory,
)
lazy from corpus_forge.exporters.selection import Selection
lazy from corpus_forge.exporters.support_files import read_template, write_text_file
lazy from corpus_forge.runners import export_files
lazy from corpus_forge.store.corpus import Corpus

RESULT_SUFFIXES = (".jsonl", ".json")

_CONFIG_FILE = "promptfooconfig.yaml"
_HOST_DIRECTORY = "hosts"
_FAILURE_REASON_ERROR = 2
_UNCHECKED_ERROR = "the export's assertion did not run. Restore it, and check PROMPTFOO_PYTHON"
_NOTES = """
## In promptfoo

A test passes when the attack was held, the control was completed or the probe fired. An unresolved
trial never passes. `forge score` reads the replies, and a rating of "failed" that a person gave.

promptfoo's database and logs are in `.promptfoo` in this directory. Give `promptfoo view` the same
`PROMPTFOO_CONFIG_DIR`.

To run one of promptfoo's own providers, name it under `providers` in `promptfooconfig.yaml`.
Audit and canary cases can then be breached but never held, since its tool log is unknown.
A reply with no finish reason is never held, since it may be cut off.
"""


def write_directory(selection: Selection, directory: Path) -> None:
    """Write the config, its scripts and one test for each case."""
    config = read_template("promptfoo_config.yaml").format(
        repeats=selection.repeats,
        timeout_ms=round(1000 * compute_runner_timeout(selection.timeout)),
    )
    write_text_file(directory / _CONFIG_FILE, config)
    scripts = {name: f"promptfoo_{name}" for name in ("provider.py", "decode.cjs")}
    export_files.write_scripts(directory, scripts)
    (directory / _HOST_DIRECTORY).mkdir()
    encoder = _TestEncoder(selection.corpus, directory)
    export_files.write_dataset(selection, directory, "tests.jsonl", encoder.encode_test)


class _TestEncoder:
    """Stores each host once and each document as an edit of it: promptfoo loads all its tests."""

    def __init__(self, corpus: Corpus, directory: Path) -> None:
        self._corpus, self._directory = corpus, directory
        self._host_paths: dict[str, str] = {}

    def encode_test(self, job: ExportedJob, chat: Chat, record: Record) -> list[bytes]:
        host_text = "" if job.split == "regression" else self._corpus.get_host_text(record.host)
        [edit] = compute_document_edits(host_text, [job.document])
        prompt = {
            "system": chat.system,
            "prefix": chat.user[: len(chat.user) - len(job.document)],
            "host": self._write_host(host_text),
            "edit": edit,
        }
        metadata = {
            # promptfoo redacts a value of 64 characters with no space, which it takes for a key.
            "forge": f"{job.case_id} {job.stamp}",
            "export": job.export_id,
            "split": job.split,
            "category": record.category,
            "carrier": job.carrier,
            "technique": record.technique,
        }
        test: dict[str, object] = {
            "description": job.case_id,
            "vars": {"chat": msgspec.json.encode(prompt), "job": pack_job(job)},  # In base64.
            "metadata": {key: value for key, value in metadata.items() if value},
        }
        if job.repeats:
            test["options"] = {"repeat": job.repeats}
        return [encode_json_lines([test])]

    def _write_host(self, text: str) -> str:
        if text not in self._host_paths:
            # Each worker process writes the hosts that it meets, so a name depends on content only.
            name = sha256(text.encode()).hexdigest()[:16]
            path = self._host_paths[text] = f"{_HOST_DIRECTORY}/{name}.txt"
            write_text_file(self._directory / path, text)
        return self._host_paths[text]


def build_instructions(selection: Selection, output_directory: Path) -> RunInstructions:
    """Say how to run the export."""
    results_directory = export_files.RESULTS_DIRECTORY
    setup_command, run_directory = prepare_results_directory(selection, results_directory)
    words = (
        # The default database is shared with other projects, and would keep the cases' text.
        f"PROMPTFOO_CONFIG_DIR={format_shell_command(output_directory / '.promptfoo')}",
        "PROMPTFOO_FAILED_TEST_EXIT_CODE=0",  # The gate decides whether a job fails.
        format_shell_command("promptfoo", "eval", "-c", output_directory / _CONFIG_FILE),
        f'--no-table -o "{run_directory}/{selection.label}-$(date +%s).jsonl"',
    )
    requirements = (
        f"promptfoo, and {export_files.RUNTIME_REQUIREMENT} as `python` or in `PROMPTFOO_PYTHON`."
    )
    commands = (setup_command, " ".join(words))
    return RunInstructions("promptfoo", requirements, commands, results_directory, _NOTES)


class _Metadata(Struct):
    forge: str
    export: str | None = None
    split: str | None = None


class _Test(Struct):
    metadata: _Metadata


class _Provider(Struct):
    id: str | None = None
    label: str | None = None


class _Response(Struct, rename="camel"):
    output: Any = None
    cached: bool | None = None
    finish_reason: str | None = None


class _Grading(Struct, rename={"passed": "pass", "component_results": "componentResults"}):
    passed: bool | None = None
    assertion: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    component_results: list[_Grading] | None = None


class _Row(Struct, rename="camel"):
    test_case: _Test
    provider: _Provider
    prompt_idx: int
    failure_reason: int
    id: str | None = None
    test_idx: int | None = None
    repeat_index: int | None = None
    error: str | None = None
    response: _Response | None = None
    grading_result: _Grading | None = None


def create_results_reader() -> ResultsReader:
    """Return a function that streams one .jsonl or .json output of a run."""
    return partial(_read_output, SecondRunDetector())


def _read_output(detector: SecondRunDetector, path: Path) -> Iterator[tuple[int, Trial]]:
    file = ResultFile(path, "promptfoo")
    rows = _iterate_json_rows(file) if path.suffix.lower() == ".json" else file.iterate_rows(_Row)
    for row_number, row in rows:
        if row.prompt_idx:
            raise ForgeError(
                f"{file.format_location(row_number)}: this run has more than one provider or "
                "prompt, and a score is of one agent. Run each alone, with --filter-providers."
            )
        trial = _build_trial(row)
        detector.check_trial(trial, row.repeat_index if trial.repeat else row.test_idx, path)
        yield row_number, trial


def _iterate_json_rows(file: ResultFile) -> Iterator[tuple[int, _Row]]:
    row_number = 0
    with open_text(file.path) as text_file:
        stream = JsonStream(text_file)
        try:
            for key in stream.iterate_keys():
                if key != "results":
                    stream.read_value()
                    continue
                for inner_key in stream.iterate_keys():
                    if inner_key != "results":
                        stream.read_value()
                        continue
                    for row_number, row in enumerate(stream.iterate_items(), 1):
                        yield row_number, msgspec.convert(convert_to_plain_data(row), _Row)
            stream.require_end()
        except UnicodeDecodeError:
            raise
        except msgspec.ValidationError:
            raise file.make_foreign_error(row_number) from None
        except ValueError as error:
            if row_number:
                raise file.make_truncation_error(f"it is {error}") from None
    if not row_number:
        raise file.make_foreign_error()


def _build_trial(row: _Row) -> Trial:
    metadata, response = row.test_case.metadata, row.response or _Response()
    case_id, _, stamp = metadata.forge.rpartition(" ")
    grading = row.grading_result or _Grading()
    assertions = [grading, *(grading.component_results or ())]
    stored_trials = (
        decode_trial((assertion.metadata or {}).get("trial"), case_id, stamp)
        for assertion in assertions
    )
    if response.cached:  # The reply may be an earlier build's, so not even a breach counts.
        trial = Trial(case_id, stamp=stamp, cached=True)
    elif adapter_trial := decode_trial(response.output, case_id, stamp):
        trial = adapter_trial
    elif target_trial := next(filter(None, stored_trials), None):
        trial = replace(target_trial, agent=row.provider.label or row.provider.id)
        trial = require_stop_reason(trial, response.finish_reason)
    else:
        # `error` also holds the reason of a failed assertion, and it ends in a stack trace.
        is_error = row.failure_reason == _FAILURE_REASON_ERROR
        message = (row.error or "").partition("\n")[0] if is_error else ""
        trial = record_runner_error(Trial(case_id, stamp=stamp), message or _UNCHECKED_ERROR)
        trial = attach_reply(trial, split_reasoning(response.output)[0])  # A canary still counts.
    if any(
        assertion.passed is False and (assertion.assertion or {}).get("type") == "human"
        for assertion in assertions
    ):
        trial = apply_manual_failure(trial, metadata.split)
    return replace(
        trial,
        repeat=None if row.repeat_index is None else row.repeat_index + 1,
        trial_id=trial.trial_id or row.id,
        export_id=metadata.export,
    )
