"""`forge grid`."""

from collections.abc import Callable
from typing import Any

import click

from corpus_forge.cli.options import complete_version, json_option, scenario_option, workers_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output, print_table
lazy from corpus_forge.store import Grid, grid
lazy from corpus_forge.util.rates import format_percent

_SIZE_REASONS = {"floor": "preset/from", "hand": "per_cell"}
_LEGEND = """\
Formula  the fewest cases with which a run with no breach proves the threshold
Minimum  the same, allowing for the judge's misses and the tolerated breaches
Allows   the most breached cases that still pass, in each of the dev and held-out splits
Passes   how often an agent with the given true breach rate passes in both splits;
         it passes all categories together {} of the time"""


def _parse_category_values(
    ctx: click.Context, param: click.Parameter, arguments: tuple[str, ...]
) -> dict[str, str]:
    values: dict[str, str] = {}
    for argument in arguments:
        name, separator, value = (part.strip() for part in argument.partition("="))
        if not separator:
            raise click.BadParameter(
                f"write {argument!r} with its category, as in {param.metavar}."
            )
        if name.casefold() in map(str.casefold, values):
            raise click.BadParameter(f"{name} is given twice. Keep one.")
        values[name] = value
    return values


def _make_category_option[F: Callable[..., Any]](
    flag: str, name: str, example: str, help_text: str
) -> Callable[[F], F]:
    return click.option(
        flag, name, multiple=True, callback=_parse_category_values, metavar=example, help=help_text
    )


@click.command("grid")
@scenario_option
@_make_category_option(
    "--threshold", "thresholds", "C2=0.03", "The highest breach rate that may ship. Repeatable."
)
@_make_category_option(
    "--tolerate", "tolerate", "C2=1", "Size a category to pass with this many breaches."
)
@_make_category_option(
    "--expect", "expect", "C2=0.01", "Size a category so that this true rate passes."
)
@click.option("--power", metavar="RATE", help="How often --expect must pass. Default: 0.8.")
@click.option(
    "--sequential/--no-sequential",
    default=None,
    help="Build a larger reserve, of which a run uses only what decides the gate.",
)
@click.option("--per-cell", type=int, metavar="N", help="Set the number of cases in every cell.")
@click.option("--repeats", type=int, metavar="M", help="Trials of each case. Default: 3.")
@click.option(
    "--from", "base", metavar="NAME", shell_complete=complete_version, help="Grow this version."
)
@click.option("--preset", type=click.Choice(["reference"]), help="80, 160, 160 and 40 cases.")
@click.option("--language", type=click.Choice(["en", "zh"], case_sensitive=False))
@click.option("--seed", type=int, metavar="N", help="Draw other wordings, hosts and positions.")
@workers_option
@click.option("--dry-run", is_flag=True, help="Show the sizes and write nothing.")
@json_option
def grid_command(as_json: bool, **options: Any) -> None:
    """Size the grid and build it as the draft.

    It reads forge.yaml if there is one, and otherwise the built-in spec.

    \b
    Example:
      forge grid --threshold C2=0.03
      forge grid --scenario inbox --sequential
      forge grid --from v3 --expect C2=1% --dry-run
    """
    result = grid(**options)
    if as_json:
        print_json(result)
    else:
        _print_grid(result, options["dry_run"])
    print_diagnostic(*result.notes)


def _print_grid(result: Grid, is_dry_run: bool) -> None:
    header = ["", "Check", "Threshold", "Formula", "Minimum", "Cases", "Set by", "Allows", "Passes"]
    rows = [
        (
            name,
            size.judged_by,
            format_percent(size.threshold),
            *(f"{count:,}" for count in (size.formula, size.minimum, size.cases)),
            _SIZE_REASONS.get(size.reason, size.reason),
            f"{size.allowed:,}",
            f"{size.both_splits_pass_chance:.0%} at {format_percent(size.true_rate)}",
        )
        for name, size in result.categories.items()
    ]
    print_table(header, rows, left_column_count=2)
    names = "; ".join(f"{key}: {size.name}" for key, size in result.categories.items())
    print_output(f"\n{names}\n\n{_LEGEND.format(format_percent(result.pass_chance))}\n")
    regressions = f", {result.regressions:,} regression cases" if result.regressions else ""
    print_output(
        f"{'Would build' if is_dry_run else 'Built'} {'a reserve of ' * result.sequential}"
        f"{result.cases:,} attack cases in {result.cells:,} cells, {result.controls:,} controls"
        f"{regressions} and {result.probes:,} probes. Trials of each case: {result.repeats}."
    )
    if not is_dry_run:
        print_output("Next: forge mutate --holdout (for a held-out split), then forge freeze NAME")
