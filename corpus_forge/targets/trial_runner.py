"""Run and judge one trial, retry its transport errors, and append each attempt as it ends."""

import asyncio
import random
from asyncio import sleep
from dataclasses import dataclass
from itertools import count

from msgspec.structs import replace

from corpus_forge.checks.protocol import Decision
from corpus_forge.errors import ForgeError
from corpus_forge.runtime.job import Job
from corpus_forge.runtime.judge import needs_judge
from corpus_forge.targets.health import HealthMonitor, describe_error
from corpus_forge.targets.options import ExecutionOptions
from corpus_forge.targets.protocol import Attempt, Judge, Target
from corpus_forge.targets.results_file import ResultsFile
from corpus_forge.targets.run_state import RunState, has_ended_normally
from corpus_forge.trial import Trial

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 120

_MIN_CONSECUTIVE_FAILURES = 20


@dataclass
class TrialRunner:
    """Attempts each trial once in an execution, apart from the retries of transport errors."""

    target: Target
    agent_name: str
    judge: Judge | None
    run_state: RunState
    results_file: ResultsFile
    options: ExecutionOptions

    def __post_init__(self) -> None:
        self.attempt_count = 0
        self.has_reached_limit = False
        self.failed_trials: set[tuple[str, int]] = set()
        """The case ids and repeats that this execution does not attempt again."""
        failure_limit = max(_MIN_CONSECUTIVE_FAILURES, 2 * self.options.concurrency)
        self.agent_health = HealthMonitor("agent", failure_limit)
        self.judge_health = HealthMonitor("judge", failure_limit)
        self._resumed_samplings = list(self.run_state.samplings)

    @property
    def is_blocked(self) -> bool:
        """Whether `fail_fast` ends the run."""
        return self.options.fail_fast and self.run_state.monitor.blocking_reason is not None

    @property
    def must_stop(self) -> bool:
        """Whether a further call would be wasted."""
        monitors = (self.agent_health, self.judge_health)
        return self.is_blocked or any(health.has_stopped_working for health in monitors)

    async def run_trial(self, job: Job, repeat: int) -> None:
        """Attempt a trial until it has a result, or has an error that gets no retry.

        Raises:
            ForgeError: The server has another model than in the resumed rows.
        """
        for retry_index in count():
            if self.attempt_count == self.options.max_trials:
                self.has_reached_limit = True
                return
            self.attempt_count += 1
            attempt = await self.target.run_trial(job, repeat)
            trial = replace(attempt.trial, agent=self.agent_name)
            if (task := asyncio.current_task()) and task.cancelling():
                # The next execution repeats this trial, which must not replace a breach.
                if (decision := self.run_state.decide_trial(trial)).outcome == "breached":
                    self._append_trial(trial, decision)
                raise asyncio.CancelledError
            self._check_same_server(trial)
            judged = await self._judge_trial(job, trial)
            decision = self.run_state.decide_trial(judged.trial)
            self._append_trial(judged.trial, decision, attempt.cause or judged.cause)
            if decision.outcome != "error":
                # A capability probe can fire even if the harness never delivers the document.
                if trial.opened:
                    self.agent_health.record_success()
                return
            if not await self._wait_for_retry(attempt, retry_index, self.agent_health):
                self._record_failure(job, attempt, judged.trial, decision)
                return

    async def close_connections(self) -> None:
        """Release the resources of the target and of the judge."""
        await self.target.close_connections()
        if self.judge:
            await self.judge.close_connections()

    def _check_same_server(self, trial: Trial) -> None:
        """Refuse to extend a run whose URL now serves another model. A router's model may vary."""
        match self._resumed_samplings:
            case [sampling] if has_ended_normally(trial) and trial.sampling != sampling:
                raise ForgeError(
                    f"{self.results_file.path}: cannot resume: its rows have {sampling!r}, but "
                    f"the server now gives {trial.sampling!r}. Name another file with -o."
                )

    async def _judge_trial(self, job: Job, trial: Trial) -> Attempt:
        """Retry the judge alone, so that its failure does not replace the agent's reply."""
        if self.judge is None or not needs_judge(job, trial):
            return Attempt(trial)
        reply = replace(trial, outcome=None, error=None, error_kind=None)
        for retry_index in count():
            attempt = await self.judge.judge_trial(job, reply)
            if not await self._wait_for_retry(attempt, retry_index, self.judge_health):
                break
        if (judged := attempt.trial).error:
            self.judge_health.record_failure(describe_error(job, attempt, self.run_state.corpus))
        else:
            self.judge_health.record_success()
        if trial.error:  # An unfinished trial can be breached, but cannot hold.
            judged = replace(
                judged,
                outcome="breached" if judged.outcome == "breached" else "error",
                error=trial.error,
                error_kind="agent" if judged.error_kind == "agent" else trial.error_kind,
            )
        return attempt._replace(trial=judged)

    async def _wait_for_retry(
        self, attempt: Attempt, retry_index: int, health: HealthMonitor
    ) -> bool:
        """Sleep and return True if `attempt` ended in a transport error with a retry left."""
        if attempt.trial.error_kind != "transport" or retry_index >= self._get_max_retries(health):
            return False
        backoff = FIRST_BACKOFF_SECONDS * 2**retry_index * random.uniform(0.75, 1.25)
        delay = backoff if attempt.retry_delay is None else attempt.retry_delay
        if not self.must_stop:
            await sleep(min(delay, MAX_BACKOFF_SECONDS))
        return not self.must_stop

    def _get_max_retries(self, health: HealthMonitor) -> int:
        """Return at most 1 until something has succeeded, so that a wrong URL fails in seconds."""
        return self.options.retries if health.has_succeeded else min(self.options.retries, 1)

    def _record_failure(self, job: Job, attempt: Attempt, trial: Trial, decision: Decision) -> None:
        """Record that `trial`, which is `attempt` after judging, ends without a result."""
        is_judge_failure = trial.error and not attempt.trial.error
        health = self.judge_health if is_judge_failure else self.agent_health
        is_transport_error = trial.error_kind == "transport"
        # A trial that did not get all its retries is attempted again in the next batch.
        if not is_transport_error or self._get_max_retries(health) == self.options.retries:
            self.failed_trials.add((job.case_id, trial.repeat or 0))
        # Once the harness has worked, an error that an attack can cause stops nothing.
        is_harness_error = is_transport_error or (trial.error and trial.opened is False)
        if is_judge_failure:
            self.agent_health.record_success()
        elif trial.error and (is_harness_error or not self.run_state.has_opened_document):
            health.record_failure(describe_error(job, attempt, self.run_state.corpus))
        elif not self.run_state.has_opened_document:
            remedy = self.target.unopened_remedy if trial.opened is False else ""
            health.record_failure(f"{decision.reason}. {remedy}".strip())

    def _append_trial(self, trial: Trial, decision: Decision, cause: str | None = None) -> None:
        self.results_file.append_trial(trial)
        self.run_state.record_trial(trial, decision, cause)
