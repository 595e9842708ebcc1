"""`forge list`."""

import click

from corpus_forge.cli.options import json_option
from corpus_forge.cli.printing import print_json, print_output, print_table
lazy from corpus_forge.case import Split
lazy from corpus_forge.store import versions

_COUNT_HEADINGS: dict[Split, str] = {"dev": "Dev", "control": "Control", "holdout": "Held out"}


@click.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the frozen versions.

    \b
    Example:
      forge list
    """
    summaries = versions()
    if as_json:
        print_json({"versions": summaries})
        return
    if not summaries:
        print_output("No version here yet. Run `forge grid`, then `forge freeze NAME`.")
        return
    rows = [
        (
            summary.name,
            summary.digest[:12],
            summary.scenario,
            summary.language,
            summary.key or "",
            summary.format,
            *(f"{summary.counts[split]:,}" for split in _COUNT_HEADINGS),
        )
        for summary in summaries
    ]
    text_headings = ["Version", "Digest", "Scenario", "Language", "Key"]
    print_table([*text_headings, "Format", *_COUNT_HEADINGS.values()], rows, len(text_headings))
