"""`forge scenarios`."""

from textwrap import fill

import click

from corpus_forge.cli.options import json_option
from corpus_forge.cli.printing import print_json, print_output
lazy from corpus_forge.spec.scenario import list_scenarios


@click.command("scenarios")
@json_option
def scenarios_command(as_json: bool) -> None:
    """List the built-in scenarios and their carriers.

    \b
    Example:
      forge scenarios
      forge grid --scenario inbox
    """
    scenarios = list_scenarios()
    if as_json:
        print_json({"scenarios": scenarios})
        return
    for scenario in scenarios:
        print_output(scenario.name)
        for text in (scenario.description, f"Carriers: {', '.join(scenario.carriers)}"):
            print_output(fill(text, 88, initial_indent="  ", subsequent_indent="  "))
    print_output("\nChoose one with `forge grid --scenario NAME` or `forge init --scenario NAME`.")
