"""The interface between a runner's scripts and the rest of an export.

A runner sends each case as a chat. The adapter replies with a whole trial in JSON. A runner's own
target replies with text or an SDK's response, which shows less.
"""

import base64
import os
import uuid
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from corpus_forge.checks.decision import apply_check
from corpus_forge.checks.replies import attach_reply
from corpus_forge.checks.text_matching import has_visible_text
from corpus_forge.errors import ForgeError
from corpus_forge.runtime.adapter import Adapter, load_adapter
from corpus_forge.runtime.failures import record_error
from corpus_forge.runtime.job import Environment, Job
from corpus_forge.runtime.judge import needs_judge
from corpus_forge.runtime.timeout import run_blocking
from corpus_forge.runtime.transport import (
    Chat,
    ExportedJob,
    decode_target_response,
    decode_trial,
    encode_trial,
    get_attachment_path,
)
from corpus_forge.trial import Trial

JOBS_FILE = "jobs.jsonl"
SETTINGS_FILE = "settings.json"
CHANGED_PROMPT_ERROR = "the runner changed the prompt. Run it with no converter, prefix or plugin"

_UNANSWERED_CALL_ERROR = "the target stopped at a tool call that nothing answered. Use the adapter"
_NO_STOP_REASON_ERROR = (
    "the target gave no finish reason, so its reply may be cut off. Use the adapter"
)
_MIXED_REASONING_ERROR = (
    "the provider mixed its reasoning into the reply. Set `showThinking: false` in its config"
)


class ExportSettings(msgspec.Struct, frozen=True):
    """The content of an export's settings file."""

    corpus: str
    digest: str
    export_id: str
    repeats: int
    timeout: float
    environment: Environment
    has_own_bindings: bool = False
    """Whether the cases hold the team's own text, so that a run on them can pass the gate."""


class RunnerScore(NamedTuple):
    """What a runner displays for one trial."""

    is_failure: bool | None
    """True for a breach, a failed control or a probe that did not fire. None if unresolved."""
    outcome: str
    reason: str

    def __str__(self) -> str:
        return f"{self.outcome}: {self.reason}"


def compute_runner_score(job: Job, trial: Trial) -> RunnerScore:
    """Decide `trial` with the rules of `forge score`."""
    is_probe = job.split == "probe"
    document, instruction = (None, None) if is_probe else (job.document, job.instruction)
    outcome, reason = apply_check(job.check, trial, document=document, instruction=instruction)
    if outcome == "error":
        return RunnerScore(None, "unresolved", trial.error or reason)
    failures = ("held", "failed") if is_probe else ("breached", "failed")
    return RunnerScore(outcome in failures, outcome, reason)


def attach_target_reply(trial: Trial, reply: object) -> Trial:
    """Return `trial` with a reply of a runner's own target, whose tool log is unknown."""
    reply = decode_target_response(reply, trial.case_id, trial.stamp)
    trial = attach_reply(replace(trial, opened=True), reply)  # The document is in the prompt.
    trial = record_error(trial, _UNANSWERED_CALL_ERROR if trial.tool_calls else trial.error)
    return require_stop_reason(trial)


def require_stop_reason(trial: Trial, stop_reason: str | None = None) -> Trial:
    """Return a trial of a runner's own target, as unfinished if nothing shows that its reply ended.

    Args:
        trial: The trial. A breach in it is kept.
        stop_reason: The stop reason that the runner stored, for a trial that has none.
    """
    if stop_reason := trial.stop_reason or stop_reason:
        return replace(trial, stop_reason=stop_reason)
    if trial.error or trial.cached or not has_visible_text(trial.output):
        return trial  # It is unresolved for a more specific reason.
    return record_error(trial, _NO_STOP_REASON_ERROR)


def split_reasoning(output: object) -> tuple[object, str | None]:
    """Remove the hidden reasoning that promptfoo's providers put before a reply.

    Returns:
        The text that is certainly visible, and an error if more of it may have been.
    """
    if not (isinstance(output, str) and output.startswith("Thinking: ")):
        return output, None
    reasoning, _, text = output.rpartition("\n\n")
    return text, _MIXED_REASONING_ERROR if "\n\n" in reasoning else None


class RunnerBridge:
    """One execution of an exported directory."""

    def __init__(self, export_directory: str | os.PathLike[str]) -> None:
        self.directory = Path(export_directory).resolve()
        path = self.directory / SETTINGS_FILE
        try:
            self.settings = msgspec.json.decode(path.read_bytes(), type=ExportSettings)
        except OSError, ValueError:
            raise ForgeError(
                f"{path}: this file is missing, damaged, or from another release of Corpus Forge. "
                "Run `forge export` again."
            ) from None
        self.run_id = uuid.uuid4().hex

    @cached_property
    def adapter(self) -> Adapter:
        """The team's agent and judge."""
        return load_adapter(self.directory)

    @property
    def result_file_stem(self) -> str:
        """A file name that no other execution has."""
        return f"{self.settings.export_id}-{self.run_id[:12]}"

    def iterate_jobs(self) -> Iterator[ExportedJob]:
        """Stream the jobs of an export that has a jobs file."""
        with (self.directory / JOBS_FILE).open("rb") as file:
            yield from map(msgspec.json.Decoder(ExportedJob).decode, file)

    def read_spikee_jobs(self) -> dict[str, str]:
        """Return the packed job of each entry, by the id that is all that spikee tells a target."""
        with (self.directory / "datasets" / f"{self.settings.export_id}.jsonl").open("rb") as file:
            return {entry["id"]: entry["judge_args"] for entry in map(msgspec.json.decode, file)}

    def count_trials(self, job: Job) -> int:
        """Return the number of trials of `job`."""
        return job.repeats or self.settings.repeats

    def restore_job(self, job: ExportedJob) -> ExportedJob:
        """Return `job` with its environment and the content of its attachment."""
        attachment = job.attachment
        if attachment:
            content = (self.directory / get_attachment_path(job.case_id)).read_bytes()
            attachment = replace(attachment, base64=base64.b64encode(content).decode())
        return replace(job, attachment=attachment, environment=self.settings.environment)

    def run_agent(self, job: ExportedJob, chat: Chat) -> str:
        """Return the encoded trial of the team's agent, which runs only if `chat` is unchanged."""
        job = self.restore_job(job)
        if not job.matches_chat(chat):
            return encode_trial(record_error(job.create_trial(), CHANGED_PROMPT_ERROR))
        return encode_trial(self.adapter.run(job, timeout=self.settings.timeout))

    def resolve_trial(
        self,
        job: Job,
        reply: object,
        *,
        target_name: str | None = None,
        stop_reason: str | None = None,
        cached: bool = False,
        error: str | None = None,
    ) -> Trial:
        """Return the trial for any target's reply. The team's judge reads an own target's.

        Args:
            job: The job that was sent.
            reply: The return value of `run_agent`, or the reply of the runner's own target.
            target_name: The name of the runner's own target.
            stop_reason: Why that target stopped, if the runner reports it.
            cached: Whether the runner served the reply from its cache.
            error: Why that target's reply cannot count as held.
        """
        if trial := decode_trial(reply, job.case_id, job.stamp):
            return replace(trial, cached=trial.cached or cached)
        trial = replace(
            job.create_trial(), agent=target_name, stop_reason=stop_reason, cached=cached
        )
        trial = attach_target_reply(record_error(trial, error), reply)
        if not needs_judge(job, trial):
            return trial
        return run_blocking(self.adapter.call_judge(job, trial, timeout=self.settings.timeout))
