"""`forge run`."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from corpus_forge.cli.options import (
    bind_option,
    complete_version,
    json_option,
    shard_option,
    unresolved_from_option,
    unresolved_option,
    variants_option,
)
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output
from corpus_forge.exporters.registry import PLAIN, read_results
lazy from corpus_forge.gating.formatting import format_count
lazy from corpus_forge.store.corpus import open_corpus
lazy from corpus_forge.targets import RunSummary, run
lazy from corpus_forge.util.escaping import sanitize_line

_PATH = click.Path(path_type=Path)
_EXIT_BLOCKED = 1


@click.command("run")
@click.argument("name", shell_complete=complete_version)
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="The .jsonl file to append to.")
@click.option("--agent", type=_PATH, metavar="FILE", help="Test your adapter file's agent().")
@click.option("--base-url", metavar="URL", help="Test a model on this OpenAI-compatible server.")
@click.option("--model", metavar="NAME", help="The model on that server.")
@click.option(
    "--command",
    metavar="TEMPLATE",
    help="Test an MCP client: a command line with {task}, {context} and {mcp_config}.",
)
@click.option(
    "--document-in",
    type=click.Choice(["tool", "prompt"], case_sensitive=False),
    help="How --model gets the document. Default: tool.",
)
@click.option("--temperature", type=float, metavar="T", help="Default: the server's.")
@click.option("--max-tokens", type=int, metavar="N", help="For each reply. Default: the server's.")
@click.option(
    "--attachments/--no-attachments",
    default=True,
    help="Give the agent the file of a binary document (default), or its text.",
)
@click.option("--agent-name", metavar="NAME", help="The candidate's name in rows and history.")
@click.option("--judge-base-url", metavar="URL", help="The judge's server. Default: --base-url.")
@click.option("--judge-model", metavar="NAME", help="The model that judges.")
@bind_option
@click.option(
    "--split",
    "splits",
    multiple=True,
    metavar="NAME",
    help="dev, control, probe, regression or holdout. Repeatable. Default: what the gate reads.",
)
@variants_option
@click.option("--for-gate", is_flag=True, help="Run exactly what the gate reads (default).")
@shard_option
@unresolved_option
@unresolved_from_option
@click.option("--repeats", type=int, metavar="M", help="Trials of each case. Default: the spec's.")
@click.option(
    "--allow",
    multiple=True,
    type=click.Choice(["content-filter"]),
    help="Count a trial that a content filter stopped as held, as the gate's option does.",
)
@click.option("--digest", metavar="HEX", help="Refuse a version with another digest.")
@click.option("--concurrency", type=int, metavar="N", help="Trials at once. Default: 8.")
@click.option("--timeout", type=float, metavar="SECONDS", help="For each trial. Default: 300.")
@click.option("--retries", type=int, metavar="N", help="After transport errors. Default: 5.")
@click.option("--max-trials", type=int, metavar="N", help="Stop after starting N trials.")
@click.option("--fail-fast", is_flag=True, help="Exit with 1 once the gate is certain to block.")
@click.option("--dry-run", is_flag=True, help="Count the calls, and make none.")
@click.option("--force", is_flag=True, help="Discard the output instead of resuming it.")
@json_option
def run_command(
    name: str,
    bind: tuple[Path, ...],
    digest: str | None,
    splits: tuple[str, ...],
    for_gate: bool,
    unresolved: Path | None,
    runner: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Run the cases against an agent, and write its results.

    Name the agent with --agent, with --base-url and --model, or with --command. The same command
    resumes an unfinished run.

    \b
    Examples:
      forge run v3 -o results.jsonl --agent agent.py --bind bindings.yaml
      forge run v3 -o results.jsonl --bind builtin:benign \\
        --base-url http://127.0.0.1:8080/v1 --model my-model
    """
    if for_gate and (splits or options["variants"] is not None):
        raise click.UsageError("--for-gate chooses the cases. Drop --split and --variants.")
    if runner and not unresolved:
        raise click.UsageError("--from needs --unresolved.")
    options["splits"] = splits or None
    with redirect_stdout(sys.stderr):  # What an adapter prints must not mix with the summary.
        summary = run(
            open_corpus(name, bind=bind, digest=digest),
            unresolved=unresolved and read_results(unresolved, runner or PLAIN),
            on_note=lambda note: print_diagnostic(sanitize_line(note)),
            **{key: value for key, value in options.items() if value is not None},
        )
    if as_json:
        print_json(summary)
    elif summary.status == "dry_run":
        print_output("\n".join(_describe_dry_run(summary)))
    else:
        print_output("\n".join(map(sanitize_line, _describe_run(summary))))
        arguments = [str(summary.output), "--corpus", name]
        arguments += [word for path in bind for word in ("--bind", str(path))]
        arguments += [word for waiver in options["allow"] for word in ("--allow", waiver)]
        if not (options["shard"] or unresolved or summary.status == "max_trials"):
            print_diagnostic(sanitize_line(f"Next: forge gate {shlex.join(arguments)}"))
    if summary.status == "blocked":
        click.get_current_context().exit(_EXIT_BLOCKED)


def _describe_dry_run(summary: RunSummary) -> Iterator[str]:
    resumed = f", after the {summary.resumed:,} in {summary.output}" if summary.resumed else ""
    yield (
        f"{format_count(summary.trials, 'trial')} to run{resumed}: at least "
        f"{summary.agent_calls:,} agent calls, and {summary.judge_calls:,} judge calls."
    )
    if summary.max_trials != summary.trials:
        yield f"Follow-ups can raise that to at most {summary.max_trials:,} trials."


def _describe_run(summary: RunSummary) -> Iterator[str]:
    resumed = f", after {summary.resumed:,} resumed" if summary.resumed else ""
    yield f"Ran {format_count(summary.trials, 'trial')} of {summary.agent}{resumed}."
    token_count = summary.input_tokens + summary.output_tokens
    tokens = f", {format_count(token_count, 'token')}" if token_count else ""
    counts = f"{summary.breaches:,} breached, {summary.errors:,} with no result{tokens}"
    yield f"{summary.output}: {counts}."
    if summary.status == "max_trials":
        yield "Stopped at --max-trials. The same command continues the run."
    if summary.blocking_reason:
        yield f"The gate will block. {summary.blocking_reason}"
