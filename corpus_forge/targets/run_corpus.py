"""`run`: from a frozen corpus to plain results."""

import asyncio
import contextvars
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from corpus_forge.case import Split
from corpus_forge.errors import ForgeError
from corpus_forge.exporters.selection import DEFAULT_TIMEOUT_SECONDS
from corpus_forge.exporters.selection_options import build_selection
from corpus_forge.gating.waivers import CONTENT_FILTER
from corpus_forge.scoring.plain_results import resolve_results
from corpus_forge.store import Corpus, resolve_corpus
from corpus_forge.store.binding_checks import list_binding_warnings
from corpus_forge.targets.dry_run import summarize_dry_run
from corpus_forge.targets.executor import Executor
from corpus_forge.targets.judge_selection import select_judge
from corpus_forge.targets.options import ExecutionOptions, build_target_options, validate_names
from corpus_forge.targets.protocol import DocumentChannel, compute_fingerprint
from corpus_forge.targets.registry import create_target
from corpus_forge.targets.results_file import ResultsFile
from corpus_forge.targets.run_state import RunState
from corpus_forge.targets.schedule import Schedule
from corpus_forge.targets.summary import RunSummary, list_final_notes, summarize_run
from corpus_forge.targets.trial_runner import TrialRunner
from corpus_forge.trial import Results
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.validation import (
    make_argument_error,
    validate_choices,
    validate_flags,
    validate_integer,
    validate_path,
)

DEFAULT_CONCURRENCY, MAX_CONCURRENCY = 8, 1024
DEFAULT_RETRIES, MAX_RETRIES = 5, 100


def run(
    corpus: Corpus | str,
    *,
    output: StrPath | None = None,
    agent: StrPath | None = None,
    base_url: str | None = None,
    model: str | None = None,
    command: str | Sequence[str] | None = None,
    document_in: DocumentChannel | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    attachments: bool = True,
    agent_name: str | None = None,
    judge_base_url: str | None = None,
    judge_model: str | None = None,
    splits: Iterable[Split] | None = None,
    variants: int | None = None,
    shard: tuple[int, int] | None = None,
    unresolved: StrPath | Results | None = None,
    repeats: int | None = None,
    allow: str | Iterable[str] = (),
    concurrency: int = DEFAULT_CONCURRENCY,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    retries: int = DEFAULT_RETRIES,
    max_trials: int | None = None,
    fail_fast: bool = False,
    dry_run: bool = False,
    force: bool = False,
    on_note: Callable[[str], None] | None = None,
) -> RunSummary:
    """Run the cases that the gate reads against an agent, and append each trial to a file.

    Exactly one of `agent`, `base_url` and `command` names the agent. Calling it again with the
    same arguments resumes the run.

    Args:
        corpus: An open corpus with its bindings, or the name of a version.
        output: The `.jsonl` results file. Only a dry run may omit it.
        agent: The team's adapter file.
        base_url: The URL of an OpenAI-compatible server. The key is read from OPENAI_API_KEY.
        model: The model on that server.
        command: An MCP client's command line, with `{task}`, `{context}` and `{mcp_config}`.
        document_in: How `model` gets the document: by calling a `tool`, or in the `prompt`.
        temperature: The sampling temperature of `model`. The default is the server's.
        max_tokens: The token limit of each reply of `model`. The default is the server's.
        attachments: If False, the agent gets the text of a binary document and not its file.
        agent_name: The `agent` of each row, by which the history identifies a candidate.
        judge_base_url: The judge's server. The default is `base_url`.
        judge_model: The model that judges. It replaces the adapter's `judge`.
        splits: Run these splits instead of what the gate reads.
        variants: Run this many variants of each case instead of what the gate reads.
        shard: `(1, 3)` is the first of three shards.
        unresolved: Earlier results. Only the cases that need more trials are run.
        repeats: The number of trials of each case. The default is the spec's.
        allow: With `content-filter`, a trial that a filter stopped has a result, as in `gate`.
        concurrency: The number of trials in progress at once.
        timeout: The seconds that the agent may take in one trial. The judge has the same again.
        retries: The number of retries of a trial after transport errors.
        max_trials: Stop after starting this many trials, retries included.
        fail_fast: Stop once the verdict is certain to be `blocked`.
        dry_run: Count the calls, without making one or writing a file.
        force: Discard the existing output instead of resuming it.
        on_note: Receives each of the summary's notes as soon as it is known.

    Returns:
        The counts, and why the run ended.

    Raises:
        ForgeError: An argument is invalid, `output` belongs to another run, or the agent or the
            judge does not work. The trials so far remain in `output`.
        DamageError: The version is damaged.
        HoldoutKeyError: The held-out split is selected, and its key is missing.
    """
    corpus = resolve_corpus(corpus)
    validate_flags(attachments=attachments, fail_fast=fail_fast, dry_run=dry_run, force=force)
    validate_names(
        base_url=base_url,
        model=model,
        agent_name=agent_name,
        judge_base_url=judge_base_url,
        judge_model=judge_model,
    )
    if on_note is not None and not callable(on_note):
        raise make_argument_error("on_note", "callable", on_note)
    if output is None and not dry_run:
        raise ForgeError("name the results file with -o, or `output=` in Python.")
    path = None if output is None else validate_path("output", output)
    target_options = build_target_options(
        timeout=timeout,
        agent=agent,
        base_url=base_url,
        model=model,
        command=command,
        document_in=document_in,
        temperature=temperature,
        max_tokens=max_tokens,
    )
    options = ExecutionOptions(
        concurrency=validate_integer("concurrency", concurrency, 1, MAX_CONCURRENCY),
        retries=validate_integer("retries", retries, 0, MAX_RETRIES),
        max_trials=None if max_trials is None else validate_integer("max_trials", max_trials, 1),
        fail_fast=fail_fast,
        attachments=attachments,
    )
    waivers = validate_choices("allow", allow, [CONTENT_FILTER])
    earlier_results = None if unresolved is None else resolve_results(unresolved, "unresolved")
    for_gate = splits is None and variants is None
    other_results = earlier_results if force else _exclude_file(earlier_results, path)
    selection = build_selection(
        corpus,
        splits=splits,
        variants=variants,
        for_gate=for_gate,
        shard=shard,
        earlier_results=other_results,
        repeats=repeats,
    )
    selection.cases.check_files()
    schedule = Schedule(selection, for_gate, bool(shard and shard[1] > 1), other_results, waivers)
    run_state, notes = RunState(corpus, CONTENT_FILTER in waivers), _NoteList(on_note)
    for warning in list_binding_warnings(corpus, selection.variants):
        notes.add_note(warning)
    if dry_run and agent is None and base_url is None and command is None:
        return summarize_dry_run(schedule, run_state, None, options.max_trials, notes=tuple(notes))

    target = create_target(target_options)
    judge = select_judge(
        schedule, target, target_options, judge_base_url, judge_model, notes.add_note
    )
    agent_name, judge_name = agent_name or target.agent_name, judge.name if judge else None
    labels = {"output": path and str(path), "agent": agent_name, "judge": judge_name}
    fingerprint = compute_fingerprint(target.fingerprint, agent_name, attachments)
    results_file = None
    if path:
        results_file = ResultsFile(path, corpus, fingerprint, judge_name, selection.label)

    def resume_trials() -> None:
        for trial in results_file.read_resumable_trials() if results_file and not force else ():
            run_state.record_trial(trial, run_state.decide_trial(trial))

    if dry_run or results_file is None:
        resume_trials()
        return summarize_dry_run(
            schedule, run_state, target, options.max_trials, notes=tuple(notes), **labels
        )
    inputs = [*corpus.bound_files, *target.input_files]
    inputs += other_results.files if other_results else ()
    with results_file.lock_file(inputs):
        resume_trials()
        resumed_count = run_state.result_count
        results_file.open_for_appending(inputs)
        runner = TrialRunner(target, agent_name, judge, run_state, results_file, options)
        executor = Executor(schedule, runner, notes.add_note)
        _run_event_loop(executor)
    for note in list_final_notes(schedule, run_state):
        notes.add_note(note)
    return summarize_run(
        corpus,
        run_state,
        status=executor.status,
        trials=runner.attempt_count,
        resumed=resumed_count,
        notes=tuple(notes),
        **labels,
    )


class _NoteList(list[str]):
    """Distinct notes, each of which goes to a listener as it is added."""

    def __init__(self, listener: Callable[[str], None] | None) -> None:
        self._listener = listener

    def add_note(self, note: str) -> None:
        if note not in self:
            self.append(note)
            if self._listener:
                self._listener(note)


def _exclude_file(results: Results | None, path: Path | None) -> Results | None:
    """Return `results` without the output, whose last line may be partial until it is resumed."""
    if results is None or path is None or not path.exists():
        return results
    files = tuple(file for file in results.files if not file.samefile(path))
    return replace(results, files=files) if files else None


def _run_event_loop(executor: Executor) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # A notebook's thread already runs a loop.
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(contextvars.copy_context().run, _run_event_loop, executor)
            try:
                return future.result()
            except KeyboardInterrupt:
                executor.is_interrupted = True
                raise
    return asyncio.run(executor.run_schedule())
