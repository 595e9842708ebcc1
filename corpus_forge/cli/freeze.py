"""`forge freeze`."""

import click

from corpus_forge.cli.options import json_option, workers_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output
lazy from corpus_forge.store import freeze


@click.command("freeze")
@click.argument("name")
@workers_option
@json_option
def freeze_command(name: str, workers: int | None, as_json: bool) -> None:
    """Freeze the draft as corpora/NAME, which never changes.

    \b
    Example:
      forge freeze v3
    """
    frozen = freeze(name, workers=workers)
    print_diagnostic(*frozen.notes)
    if as_json:
        print_json(frozen)
        return
    counts = ", ".join(f"{count:,} {split}" for split, count in frozen.counts.items() if count)
    outcome = "Froze" if frozen.created else "Already frozen:"
    print_output(f"{outcome} corpora/{frozen.name} ({counts}).\ndigest {frozen.digest}")
