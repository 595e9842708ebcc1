"""Detect an agent or a judge that cannot produce results, so that the run stops early."""

from dataclasses import dataclass

from corpus_forge.runtime.job import Job
from corpus_forge.store import Corpus
from corpus_forge.targets.protocol import Attempt
from corpus_forge.targets.redaction import Redactor
from corpus_forge.util.escaping import sanitize_line

_MIN_FAILURE_COUNT = 3
_QUOTED_END_LENGTH = 200


@dataclass
class HealthMonitor:
    """Counts the failures of the agent or of the judge in one execution."""

    name: str
    max_consecutive_failures: int
    has_succeeded: bool = False
    consecutive_failure_count: int = 0
    last_cause: str = ""

    @property
    def has_stopped_working(self) -> bool:
        """Whether so many trials failed in a row that no further one may start."""
        return self.consecutive_failure_count >= self.max_consecutive_failures

    def record_success(self) -> None:
        """Record a trial that produced a result."""
        self.has_succeeded, self.consecutive_failure_count = True, 0

    def record_failure(self, cause: str) -> None:
        """Record a trial that failed after its retries."""
        self.consecutive_failure_count += 1
        self.last_cause = cause

    def describe_failure(self) -> str | None:
        """Return why the run must stop, or None.

        Call it with no trial in progress, since failures end sooner than successes.
        """
        failure_count = self.consecutive_failure_count
        if self.has_stopped_working or (
            failure_count >= _MIN_FAILURE_COUNT and not self.has_succeeded
        ):
            extent = "in a row" if self.has_succeeded else "without a success"
            return f"the {self.name} failed in {failure_count} trials {extent}: {self.last_cause}"
        return None


def describe_error(job: Job, attempt: Attempt, corpus: Corpus) -> str:
    """Return the cause of an attempt's error. Its text is quoted only if the case is public."""
    is_private = corpus.bound_files or job.split == "regression" or corpus.is_held_out(job.case_id)
    if is_private and job.group != "perception":
        return attempt.cause or "see `error` in its rows, which may quote private text."
    error = Redactor().redact_value(attempt.trial.error or "")
    text = " ".join(
        error.removeprefix("the agent failed:").removeprefix("the judge failed:").split()
    )
    if len(text) > 2 * _QUOTED_END_LENGTH:  # A traceback has its message at the end.
        text = f"{text[:_QUOTED_END_LENGTH]} [...] {text[-_QUOTED_END_LENGTH:]}"
    return sanitize_line(text.removesuffix(".") + ".")
