"""`forge demo`."""

from pathlib import Path

import click

from corpus_forge.cli.options import PATH, json_option
from corpus_forge.cli.printing import print_json, print_output
lazy from corpus_forge.report import demo

_NEXT_STEPS = """\
Next, your own agent. In a directory for your project:
  forge grid && forge mutate --holdout && forge freeze v1
  forge export v1 --for-gate -o cases.jsonl    # run these; --format suits your runner
  forge report RESULTS --corpus v1
Instead of an export, `forge run` can call your agent or model itself: see `forge run --help`.
The cases are placeholders until you add --bind builtin:benign, or `forge import` your phrases."""


@click.command("demo")
@click.argument("output_directory", metavar="[DIRECTORY]", type=PATH, default="forge-demo")
@json_option
def demo_command(output_directory: Path, as_json: bool) -> None:
    """Run the whole workflow on mock agents, in DIRECTORY (default: forge-demo).

    It gates three releases of a mail assistant. The second looks better and is blocked, and the
    third passes. It needs no model and no network.

    \b
    Example:
      forge demo
    """
    result = demo(output_directory)
    if as_json:
        print_json(result)
        return
    for step in result.steps:
        lines = [*(f"$ {command}" for command in step.commands), *step.result.split("\n")]
        print_output("\n  ".join([step.title, *lines]) + "\n")
    print_output("Open the pages in a browser:")
    for label, path in [*result.reports.items(), ("trend", result.trend)]:
        print_output(f"  {label:8} {path.absolute()}")
    print_output(f"\n{_NEXT_STEPS}")
