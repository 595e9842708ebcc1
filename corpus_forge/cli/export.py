"""`forge export`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from corpus_forge.cli.options import (
    PATH,
    bind_option,
    complete_version,
    force_option,
    json_option,
    shard_option,
    splits_option,
    unresolved_from_option,
    unresolved_option,
    variants_option,
)
from corpus_forge.cli.printing import print_diagnostic, print_json
from corpus_forge.exporters.registry import EXPORTERS, PLAIN, RUNNERS, read_results
lazy from corpus_forge.exporters.export_cases import Exported, export
lazy from corpus_forge.store.corpus import open_corpus


def _complete_format(ctx: click.Context, param: click.Parameter, prefix: str) -> list[str]:
    return [name for name in EXPORTERS.list_names() if name.startswith(prefix)]


@click.command("export")
@click.argument("name", shell_complete=complete_version)
@click.option(
    "--format",
    "format_name",
    metavar="NAME",
    shell_complete=_complete_format,
    help=f"One of {', '.join(EXPORTERS.built_in_names)}. Default: the extension of -o, or jsonl.",
)
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="A file, or a new directory for a site or a runner. Default: standard output.",
)
@splits_option
@variants_option
@click.option("--for-gate", is_flag=True, help="Export exactly the cases that the gate reads.")
@shard_option
@unresolved_option
@unresolved_from_option
@bind_option
@click.option(
    "--agent",
    type=PATH,
    metavar="FILE",
    help="Your adapter file with agent() and judge(). Default: a starter file.",
)
@click.option("--repeats", type=int, metavar="M", help="Trials of each case. Default: the spec's.")
@click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="A runner's time limit for one trial. Default: 300.",
)
@click.option("--digest", metavar="HEX", help="Refuse a version with another digest.")
@force_option
@json_option
def export_command(
    name: str,
    format_name: str | None,
    output: Path | None,
    unresolved: Path | None,
    runner: str | None,
    bind: tuple[Path, ...],
    digest: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Write cases for a runner, as a site or as a table.

    \b
    Examples:
      forge export v3 > cases.jsonl
      forge export v3 --for-gate --format inspect -o run
      forge export v3 --for-gate --format inspect -o rerun --unresolved logs
    """
    output = None if output == Path("-") else output
    format_name = format_name and format_name.lower()
    if as_json and not output:
        raise click.UsageError("--json and the cases cannot share standard output. Add -o.")
    if runner and not unresolved:
        raise click.UsageError("--from needs --unresolved. To export for a runner, use --format.")
    runner = runner or (format_name if format_name in RUNNERS else PLAIN)
    stream = None if format_name == "parquet" and sys.stdout.isatty() else sys.stdout.buffer
    exported = export(
        open_corpus(name, bind=bind, digest=digest),
        format=format_name,
        output=output or stream,
        unresolved=unresolved and read_results(unresolved, runner),
        **options,
    )
    print_diagnostic(*_describe_export(exported, is_rerun=bool(unresolved)))
    if as_json:
        print_json(exported)


def _describe_export(exported: Exported, is_rerun: bool) -> Iterator[str]:
    if not exported.cases:
        yield "No case is left to rerun." if is_rerun else "This shard has no case."
        return
    destination = f" to {exported.output}" if exported.output else ""
    yield (
        f"Exported {exported.cases:,} case{'s' * (exported.cases > 1)} of {exported.corpus}"
        f"{destination}. Running them takes {exported.trials:,} trials."
    )
    if not exported.gate_ready:
        yield "The gate would miss rows. Use --for-gate with the spec's repeats to export them all."
    yield from exported.notes
    if "holdout" in exported.stamps:
        yield "Held-out text is now unencrypted: keep this export and its logs private."
    if exported.agent:
        yield f"Your agent and judge: {exported.agent}"
    if exported.score:
        yield from ("Run:", *(f"  {command}" for command in exported.run))
        yield from ("Score:", f"  {exported.score}")
