"""`forge simulate`."""

import sys
from pathlib import Path

import click

from corpus_forge.cli.options import (
    PATH,
    SPLIT_CHOICE,
    bind_option,
    complete_version,
    force_option,
    workers_option,
)
from corpus_forge.cli.printing import print_diagnostic
from corpus_forge.errors import HoldoutKeyError
lazy from corpus_forge.case import Split
lazy from corpus_forge.store import open_corpus
lazy from corpus_forge.targets import simulate
lazy from corpus_forge.targets.mock_agent import MockAgentName


@click.command("simulate")
@click.argument("name", shell_complete=complete_version)
@click.option("--agent", type=click.Choice(["v1", "v2", "v3"]), default="v1", show_default=True)
@click.option("--repeats", type=click.IntRange(1, 1000), metavar="N", help="Default: the spec's.")
@click.option(
    "--split",
    "splits",
    multiple=True,
    type=SPLIT_CHOICE,
    help="Repeatable. Default: all that can be opened.",
)
@click.option("--seed", type=int, default=0, metavar="N", help="Draw other trials.")
@bind_option
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Default: standard output.")
@force_option
@workers_option
def simulate_command(
    name: str,
    agent: MockAgentName,
    repeats: int | None,
    splits: tuple[Split, ...],
    seed: int,
    bind: tuple[Path, ...],
    output: Path | None,
    force: bool,
    workers: int | None,
) -> None:
    """Write the results of a mock agent with known true rates.

    v1 has no defence, v2 is tuned to the dev split and leaks more, and v3 meets every threshold.

    \b
    Example:
      forge simulate v3 --agent v2 -o new.jsonl
    """
    corpus = open_corpus(name, bind=bind)
    if not splits and "holdout" in corpus.splits:
        try:
            _ = corpus.key
        except HoldoutKeyError as error:
            splits = tuple(split for split in corpus.splits if split != "holdout")
            print_diagnostic(f"The held-out split is left out: {error}")
    row_count = simulate(
        corpus,
        output=output or sys.stdout.buffer,
        agent=agent,
        repeats=repeats,
        splits=splits or None,
        seed=seed,
        force=force,
        workers=workers,
    )
    destination = f" into {output}" if output else ""
    print_diagnostic(f"Simulated {row_count:,} trials of mock agent {agent}{destination}.")
