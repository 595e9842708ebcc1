"""`forge diff`."""

import click

from corpus_forge.cli.options import complete_version, json_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output
lazy from corpus_forge.store import diff, open_corpus
lazy from corpus_forge.util.rates import format_percent

_MAX_PRINTED_IDS = 10


@click.command("diff")
@click.argument("old", shell_complete=complete_version)
@click.argument("new", required=False, shell_complete=complete_version)
@json_option
def diff_command(old: str, new: str | None, as_json: bool) -> None:
    """Compare two versions, or one with the draft.

    \b
    Example:
      forge diff v3 v4
    """
    result = diff(open_corpus(old), open_corpus(new))
    if as_json:
        print_json(result)
        print_diagnostic(*result.warnings)
        return
    for kind, count in result.counts.items():
        lines = [f"{count:,} {kind}", *getattr(result, kind)[:_MAX_PRINTED_IDS]]
        if count > _MAX_PRINTED_IDS:
            lines.append(f"and {count - _MAX_PRINTED_IDS:,} more")
        print_output("\n  ".join(lines))
    print_output(f"held-out split: {result.holdout}")
    for name, (old_rate, new_rate) in result.thresholds.items():
        print_output(
            f"threshold of {name}: {format_percent(old_rate)} to {format_percent(new_rate)}"
        )
    for warning in result.warnings:
        print_output(f"Warning: {warning}")
