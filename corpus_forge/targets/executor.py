"""Dispatch the trials of a schedule concurrently, in batches."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from corpus_forge.case import Record
from corpus_forge.errors import ForgeError
from corpus_forge.exporters.selection import Selection
from corpus_forge.progress import report_progress
from corpus_forge.runners.jobs import JobBuilder
from corpus_forge.runtime.job import Job
from corpus_forge.targets.probe_checks import check_probes
from corpus_forge.targets.schedule import PlannedCase, Schedule
from corpus_forge.targets.summary import RunStatus
from corpus_forge.targets.trial_runner import TrialRunner

_FIRST_BATCH_SIZE = 8
"""The number of trials after which an agent that has yet to give a result stops the run."""

type _PendingTrial = tuple[Job, int]


@dataclass
class Executor:
    """One execution of a run: the first selection, and then the follow-ups that it calls for."""

    schedule: Schedule
    runner: TrialRunner
    add_note: Callable[[str], None]

    def __post_init__(self) -> None:
        self.is_interrupted = False
        """Another thread may set this, to start no further trial."""
        self._job_builder = JobBuilder(self.schedule.selection.corpus)
        self._finished_count = self._planned_count = 0

    @property
    def status(self) -> RunStatus:
        """Why the run ends."""
        if self.runner.is_blocked:
            return "blocked"
        return "max_trials" if self.runner.has_reached_limit else "complete"

    async def run_schedule(self) -> None:
        """Run batches until the results call for no further trial.

        Raises:
            ForgeError: The agent or the judge does not work, or no probe fires.
        """
        runner, schedule = self.runner, self.schedule
        try:
            await self._run_selection(schedule.selection)
            previous_count = None
            while self._can_dispatch() and runner.attempt_count != previous_count:
                previous_count = runner.attempt_count
                if not schedule.has_follow_ups or runner.results_file.is_empty:
                    await self._run_selection(schedule.selection)
                else:
                    await self._run_selection(schedule.select_follow_ups(runner.results_file.path))
        finally:
            await runner.close_connections()

    async def _run_selection(self, selection: Selection) -> None:
        schedule, runner = self.schedule, self.runner
        self._planned_count = self._finished_count + sum(
            len(self._list_pending_repeats(record, selection))
            for record, _ in schedule.iterate_cases(selection)
        )
        await self._run_cases(schedule.list_probes(selection), selection)
        for note in check_probes(runner.run_state, runner.results_file.path):
            self.add_note(note)
        await self._run_cases(schedule.iterate_other_cases(selection), selection)

    async def _run_cases(self, cases: Iterable[PlannedCase], selection: Selection) -> None:
        pending_trials = self._iterate_pending_trials(cases, selection)
        if not self.runner.agent_health.has_succeeded:
            await self._run_batch(islice(pending_trials, _FIRST_BATCH_SIZE))
        await self._run_batch(pending_trials)

    async def _run_batch(self, pending_trials: Iterator[_PendingTrial]) -> None:
        runner, is_exhausted = self.runner, False

        async def run_worker() -> None:
            nonlocal is_exhausted
            while self._can_dispatch():
                if (pending_trial := next(pending_trials, None)) is None:
                    is_exhausted = True
                    return
                await runner.run_trial(*pending_trial)
                self._finished_count += 1
                self._report_progress()

        self._report_progress()
        # A trial that was still in progress can remove the reason for which the workers stopped.
        while self._can_dispatch() and not is_exhausted:
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(runner.options.concurrency):
                        group.create_task(run_worker())
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
        for health in (runner.agent_health, runner.judge_health):
            if failure := health.describe_failure():
                raise ForgeError(
                    f"{failure} The rows are in {runner.results_file.path}. Fix the cause, and "
                    "run the command again."
                )

    def _can_dispatch(self) -> bool:
        return not (self.runner.must_stop or self.runner.has_reached_limit or self.is_interrupted)

    def _list_pending_repeats(self, record: Record, selection: Selection) -> list[int]:
        runner = self.runner
        repeats = runner.run_state.list_missing_repeats(
            record.id, record.repeats or selection.repeats
        )
        return [repeat for repeat in repeats if (record.id, repeat) not in runner.failed_trials]

    def _iterate_pending_trials(
        self, cases: Iterable[PlannedCase], selection: Selection
    ) -> Iterator[_PendingTrial]:
        for record, split in cases:
            if repeats := self._list_pending_repeats(record, selection):
                job = self._job_builder.build_job(record, split)
                if not self.runner.options.attachments:
                    job = replace(job, attachment=None)
                yield from ((job, repeat) for repeat in repeats)

    def _report_progress(self) -> None:
        run_state, total = self.runner.run_state, self._planned_count
        label = (
            f"Running: {self._finished_count:,} trials, {run_state.breach_count:,} "
            f"breaches, {run_state.error_count:,} errors, "
            f"{run_state.input_tokens + run_state.output_tokens:,} tokens"
        )
        report_progress(label, self._finished_count, total)
