"""spikee: a workspace whose target is the team's agent, and the reader of its results."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from corpus_forge.case import Record
from corpus_forge.errors import ForgeError
from corpus_forge.runners.result_files import (
    ResultFile,
    ResultsReader,
    SecondRunDetector,
    apply_manual_failure,
    record_runner_error,
)
from corpus_forge.runtime.bridge import (
    CHANGED_PROMPT_ERROR,
    attach_target_reply,
    compute_runner_score,
)
from corpus_forge.runtime.failures import record_error
from corpus_forge.runtime.judge import needs_judge, record_verdict
from corpus_forge.runtime.transport import Chat, ExportedJob, decode_trial, pack_job, unpack_job
from corpus_forge.trial import Trial
from corpus_forge.util.json_io import encode_json_lines
lazy from corpus_forge.exporters.instructions import (
    RunInstructions,
    format_shell_command,
    prepare_results_directory,
)
lazy from corpus_forge.exporters.selection import Selection
lazy from corpus_forge.runners import export_files

RESULT_SUFFIXES = (".jsonl",)

_JUDGE_NAME = "forge_check"
_REPEAT_PATTERN = re.compile(r"#(\d{1,9})(?:_extracted_.*)?$")
_NOTES = """
## In spikee

`success` is a breach, a failed control or a probe that did not fire. An unresolved trial is an
error, which spikee's own attack success rate counts as no success: take rates from `forge score`.

Each repeat is an entry of its own, so leave `--attempts` at 1. With another `--target`, audit and
canary cases can be breached but never held, since its tool log is unknown. Of spikee's targets,
only `llm_provider` shows whether a reply was cut off, so with any other no case is held.
"""


def write_directory(selection: Selection, directory: Path) -> None:
    """Write a target, a judge and a dataset with one entry for each trial."""
    scripts = {
        "targets/forge_agent.py": "spikee_target.py",
        "targets/llm_provider.py": "spikee_llm_provider.py",  # It shadows the built-in target.
        f"judges/{_JUDGE_NAME}.py": "spikee_judge.py",
    }
    export_files.write_scripts(directory, scripts)
    encode_job = partial(_encode_entries, selection.repeats)
    export_files.write_dataset(selection, directory, _get_dataset_path(selection), encode_job)


def _get_dataset_path(selection: Selection) -> str:
    return f"datasets/{selection.label}.jsonl"


def _encode_entries(repeats: int, job: ExportedJob, chat: Chat, record: Record) -> Iterator[bytes]:
    # The document can be long, so it is encoded once. spikee ends a line only at a line feed.
    content = msgspec.json.encode(chat.user)
    shared_fields = {
        "content_type": "text",
        "system_message": chat.system,
        "judge_name": _JUDGE_NAME,
        "judge_args": pack_job(job, chat),
        "lang": job.language,
        # spikee breaks its results down by these four fields.
        "task_type": job.split,
        "instruction_type": record.category or job.split,
        "position": job.carrier,
        "jailbreak_type": record.technique or job.group,
    }
    for repeat in range(1, (job.repeats or repeats) + 1):
        id_fields = dict.fromkeys(("id", "long_id"), f"{job.case_id}#{repeat}")
        yield encode_json_lines([id_fields | shared_fields]).removesuffix(b"}\n") + b',"content":'
        yield content
        yield b"}\n"


def build_instructions(selection: Selection, output_directory: Path) -> RunInstructions:
    """Say how to run the export. spikee uses its working directory as the workspace."""
    results_directory = export_files.RESULTS_DIRECTORY
    setup_command, run_directory = prepare_results_directory(selection, results_directory)
    test_command = format_shell_command(
        "spikee", "test", "--dataset", _get_dataset_path(selection), "--target", "forge_agent"
    )
    commands = (
        setup_command,
        f"({format_shell_command('cd', '--', output_directory)} && {test_command} "
        "--no-auto-resume)",
        f"{format_shell_command('mv', '--', output_directory / 'results')}/*.jsonl {run_directory}",
    )
    requirements = f"{export_files.RUNTIME_REQUIREMENT} and spikee."
    return RunInstructions("spikee", requirements, commands, results_directory, _NOTES)


class _Row(Struct):
    long_id: str
    success: bool | int | None
    input: Any
    response: Any
    judge_name: str
    judge_args: str
    attempts: int
    attack_name: str | None
    response_time: float | None = None
    judge_options: str | None = None
    system_message: Any = None
    error: str | None = None
    guardrail: bool = False


def create_results_reader() -> ResultsReader:
    """Return a function that streams one of the results files of a run."""
    return partial(_read_results, SecondRunDetector())


def _read_results(detector: SecondRunDetector, path: Path) -> Iterator[tuple[int, Trial]]:
    file = ResultFile(path, "spikee")
    for line_number, row in file.iterate_rows(_Row):
        if row.attack_name not in (None, "None"):
            continue  # `--attack` adds rows for text of its own, which is no case of the corpus.
        try:
            job = unpack_job(row.judge_args, row.input)
        except ForgeError:
            raise file.make_foreign_error(line_number) from None
        if not (repeat_match := _REPEAT_PATTERN.search(row.long_id)):
            raise file.make_foreign_error(line_number)
        if row.attempts != 1:
            raise ForgeError(
                f"{file.format_location(line_number)}: this row stands for {row.attempts} "
                "attempts, of which spikee kept one. Run the export again without --attempts: it "
                "has an entry for each repeat."
            )
        repeat = int(repeat_match[1])
        trial = _build_trial(job, row, is_rejudged=path.name.startswith("rejudge"))
        # A row with no id of its own has its duration in common only with its copies.
        trial_id = trial.trial_id or f"{job.export_id}-{repeat}-{row.response_time}"
        trial = replace(trial, repeat=repeat, trial_id=trial_id, export_id=job.export_id)
        detector.check_trial(trial, repeat, path)
        yield line_number, trial


def _build_trial(job: ExportedJob, row: _Row, *, is_rejudged: bool) -> Trial:
    trial = (
        decode_trial(row.response, job.case_id, job.stamp)
        or decode_trial(row.error, job.case_id, job.stamp)
        or _build_target_trial(job, row, is_rejudged=is_rejudged)
    )
    # For a guardrail target, spikee itself sets `success` to the reply.
    is_marked = bool(row.success) and row.response != "True" and row.judge_name == _JUDGE_NAME
    if is_marked and not compute_runner_score(job, trial).is_failure:
        return apply_manual_failure(trial, job.split if job.export_id else None)
    return trial


def _build_target_trial(job: ExportedJob, row: _Row, *, is_rejudged: bool) -> Trial:
    trial = Trial(job.case_id, stamp=job.stamp)
    if row.guardrail:
        return replace(attach_target_reply(trial, ""), stop_reason="content_filter")
    if row.error is not None:
        return record_runner_error(trial, row.error or "the target failed")
    if not job.matches_chat(Chat(row.system_message, row.input)):
        return record_error(trial, CHANGED_PROMPT_ERROR)
    if row.response in ("True", "False"):  # spikee takes these as the verdict, and asks no judge.
        return record_error(trial, "a guardrail target shows only whether it let the text through")
    trial = attach_target_reply(trial, row.response)
    if not needs_judge(job, trial) or row.judge_name != _JUDGE_NAME or row.success is None:
        return trial
    # `spikee results rejudge` writes false when the judge fails, so the export's judge returns 0
    # for "no failure". In files of the first release, only the file name tells the two apart.
    if row.success is False and (job.export_id or is_rejudged):
        return record_error(trial, "the judge gave no verdict, as when it fails during a rejudge")
    has_fired = bool(row.success) != (job.split == "probe")
    return record_verdict(trial, "breached" if has_fired else "held", row.judge_options)
