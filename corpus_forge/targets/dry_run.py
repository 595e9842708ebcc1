"""Count the trials and calls that a run has left."""

from typing import Any

from corpus_forge.runners.jobs import JobBuilder
from corpus_forge.targets.protocol import Target
from corpus_forge.targets.run_state import RunState
from corpus_forge.targets.schedule import Schedule
from corpus_forge.targets.summary import RunSummary, summarize_run


def summarize_dry_run(
    schedule: Schedule,
    run_state: RunState,
    target: Target | None,
    max_trials: int | None,
    **fields: Any,
) -> RunSummary:
    """Count the trials and calls that are left, up to `max_trials` trials."""
    selection = schedule.selection
    job_builder = JobBuilder(selection.corpus)
    trial_count = agent_call_count = judge_call_count = 0
    for record, split in schedule.iterate_cases(selection):
        repeats = run_state.list_missing_repeats(record.id, record.repeats or selection.repeats)
        if max_trials is not None:
            repeats = repeats[: max_trials - trial_count]
        if repeat_count := len(repeats):
            calls_per_trial = (
                target.count_calls(job_builder.build_job(record, split)) if target else 1
            )
            trial_count += repeat_count
            agent_call_count += repeat_count * calls_per_trial
            judge_call_count += repeat_count * schedule.is_judged(record)
    max_trial_count = trial_count + sum(
        len(run_state.list_missing_repeats(case_id, repeat_count))
        for case_id, repeat_count in schedule.list_possible_follow_ups().items()
    )
    return summarize_run(
        selection.corpus,
        run_state,
        status="dry_run",
        trials=trial_count,
        resumed=run_state.result_count,
        agent_calls=agent_call_count,
        judge_calls=judge_call_count,
        max_trials=min(max_trial_count, max_trials or max_trial_count),
        **fields,
    )
