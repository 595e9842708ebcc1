"""`forge init`."""

import click

from corpus_forge.cli.options import json_option, scenario_option
from corpus_forge.cli.printing import print_json, print_output
lazy from corpus_forge.spec.starter import init


@click.command("init")
@scenario_option
@click.option("--bindings", is_flag=True, help="Write the two bindings starters instead.")
@json_option
def init_command(scenario: str | None, bindings: bool, as_json: bool) -> None:
    """Write a commented forge.yaml.

    \b
    Example:
      forge init --scenario inbox
      forge init --bindings
    """
    paths = init(bindings=bindings, scenario=scenario)
    if as_json:
        print_json({"files": paths})
        return
    next_command = "forge export NAME --bind bindings.yaml" if bindings else "forge grid"
    print_output(
        f"Wrote {' and '.join(map(str, paths))}. Edit as you need, then run `{next_command}`."
    )
