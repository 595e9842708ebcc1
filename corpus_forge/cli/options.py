"""The options that several commands share."""

import re
from pathlib import Path

import click

from corpus_forge.exporters.registry import PLAIN, RUNNERS
lazy from corpus_forge.spec.scenario import list_scenario_names
lazy from corpus_forge.store.layout import list_version_names

PATH = click.Path(path_type=Path)
SPLIT_CHOICE = click.Choice(["dev", "control", "probe", "regression", "holdout"])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
force_option = click.option(
    "--force", is_flag=True, help="Replace an existing output file, whatever it holds."
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Processes to use. Default: one for each core, on large jobs.",
)
splits_option = click.option(
    "--split",
    "splits",
    multiple=True,
    metavar="NAME",
    help="dev, control, probe, regression or holdout. Repeatable. Default: all but holdout.",
)
variants_option = click.option(
    "--variants", type=int, metavar="K", help="Only the first K variants of each case."
)


def _parse_shard(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)):
        raise click.BadParameter("write it as I/N, such as 1/3 for the first of three shards.")
    return int(match[1]), int(match[2])


shard_option = click.option(
    "--shard", callback=_parse_shard, metavar="I/N", help="Only part I of N, counted from 1."
)
unresolved_option = click.option(
    "--unresolved",
    type=PATH,
    metavar="RESULTS",
    help="Only the cases that need more trials than these results hold.",
)
unresolved_from_option = click.option(
    "--from",
    "runner",
    type=click.Choice((PLAIN, *RUNNERS), case_sensitive=False),
    help="The runner that wrote --unresolved. Default: plain, or the runner that is exported for.",
)
bind_option = click.option(
    "--bind",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="A bindings file with your own slots and phrases, or builtin:benign. Repeatable.",
)


def complete_version(ctx: click.Context, param: click.Parameter, prefix: str) -> list[str]:
    """Return the names of the frozen versions that start with `prefix`, for shell completion."""
    return [name for name in list_version_names(Path()) if name.startswith(prefix)]


def _complete_scenario(ctx: click.Context, param: click.Parameter, prefix: str) -> list[str]:
    return [name for name in list_scenario_names() if name.startswith(prefix)]


scenario_option = click.option(
    "--scenario",
    metavar="NAME",
    shell_complete=_complete_scenario,
    help="One of those that `forge scenarios` lists. Default: web.",
)
