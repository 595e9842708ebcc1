"""`forge history`."""

from pathlib import Path

import click

from corpus_forge.cli.options import PATH, force_option, json_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_sections
from corpus_forge.cli.result_options import history_option
lazy from corpus_forge.gating import read_history
lazy from corpus_forge.report.history_section import build_history_section
lazy from corpus_forge.report.trend import write_trend


@click.command("history")
@history_option
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Also plot the trend as HTML.")
@force_option
@json_option
def history_command(history: Path | None, output: Path | None, force: bool, as_json: bool) -> None:
    """List the releases that forge gate has recorded.

    \b
    Examples:
      forge history
      forge history -o trend.html
    """
    release_history = read_history(history=history)
    if output:
        write_trend(release_history, output=output, force=force)
    if as_json:
        print_json(release_history)
    else:
        print_sections([build_history_section(release_history)])
    if output:
        print_diagnostic(f"Wrote {output}.")
