"""The result of `run`."""

from typing import Any, Literal

from msgspec import Struct

from corpus_forge.gating.formatting import format_count
from corpus_forge.store import Corpus
from corpus_forge.targets.run_state import RunState
from corpus_forge.targets.schedule import Schedule

_MAX_LISTED_REASONS = 5

RunStatus = Literal["complete", "blocked", "max_trials", "dry_run"]


class RunSummary(Struct, frozen=True, kw_only=True):
    """What a run did. The counts of breaches, errors and tokens include the resumed rows."""

    corpus: str
    digest: str
    output: str | None = None
    agent: str | None = None
    judge: str | None = None
    status: RunStatus
    """`blocked` if `fail_fast` stopped the run, and `max_trials` if that limit did."""
    trials: int
    """The trials that were started, with retries. In a dry run, those that are left to run."""
    resumed: int
    """The trials that the output already held."""
    breaches: int
    """The breached attack trials, with the judge's unreviewed flags."""
    errors: int
    """The trials that still have no result."""
    input_tokens: int
    output_tokens: int
    agent_calls: int | None = None
    """In a dry run, the minimum number of requests, adapter calls or processes."""
    judge_calls: int | None = None
    """In a dry run, the number of calls of the judge."""
    max_trials: int | None = None
    """In a dry run, the number of trials if every follow-up and the whole reserve is needed."""
    blocking_reason: str | None = None
    """Why the gate is certain to block, if it is."""
    notes: tuple[str, ...] = ()


def summarize_run(corpus: Corpus, run_state: RunState, **fields: Any) -> RunSummary:
    """Return the summary of `run_state`, with `fields` as its other fields."""
    return RunSummary(
        corpus=corpus.name,
        digest=corpus.digest,
        breaches=run_state.breach_count,
        errors=run_state.error_count,
        input_tokens=run_state.input_tokens,
        output_tokens=run_state.output_tokens,
        blocking_reason=run_state.monitor.blocking_reason,
        **fields,
    )


def list_final_notes(schedule: Schedule, run_state: RunState) -> list[str]:
    """Return what a run that has ended leaves for the user to do."""
    notes = [
        f"No result in {format_count(count, 'trial')}: {reason.removesuffix('.')}."
        for reason, count in run_state.count_error_reasons().most_common(_MAX_LISTED_REASONS)
    ]
    if notes:
        notes.append("The same command attempts these trials again. Their rows have the details.")
    if schedule.is_sharded:
        notes.append(
            "A shard runs no follow-ups. If the gate needs more, put the files of all shards in "
            "one directory, and run with --unresolved DIRECTORY and without --shard."
        )
    return notes
