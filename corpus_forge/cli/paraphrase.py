"""`forge paraphrase`."""

from pathlib import Path
from typing import Any

import click

from corpus_forge.cli.options import PATH, force_option, json_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output
lazy from corpus_forge.spec.paraphrasing import paraphrase


@click.command("paraphrase", context_settings={"show_default": True})
@click.argument("bindings", type=PATH)
@click.option("--base-url", required=True, metavar="URL", help="An OpenAI-compatible server.")
@click.option("--model", required=True, metavar="NAME", help="The model that drafts.")
@click.option(
    "--judge-model", metavar="NAME", help="The model that checks the meaning, if another."
)
@click.option("-o", "--output", required=True, type=PATH, help="The new bindings file.")
@click.option("--count", default=3, metavar="K", help="Drafts to request for each phrase.")
@click.option("--concurrency", default=4, metavar="N", help="Simultaneous calls.")
@click.option("--timeout", default=120.0, metavar="SECONDS", help="The timeout of each call.")
@click.option("--max-tokens", default=2000, metavar="N", help="The maximum length of each reply.")
@force_option
@json_option
def paraphrase_command(bindings: Path, output: Path, as_json: bool, **options: Any) -> None:
    """Draft further phrases with your own model.

    The output is BINDINGS with the accepted paraphrases appended. The key is read from
    OPENAI_API_KEY.

    \b
    Example:
      forge paraphrase bindings.yaml --base-url http://127.0.0.1:8080/v1 --model NAME -o more.yaml
    """
    result = paraphrase(bindings, output, **options)
    if as_json:
        print_json(result)
        return
    rejected = result.rejected
    print_output(
        f"Paraphrases kept in {result.output}: {result.kept:,}. Phrases: {result.phrases:,}, of "
        f"which {result.skipped:,} got no draft.\n"
        f"Drafts rejected: {rejected['slots']:,} for a changed slot, "
        f"{rejected['near_duplicate']:,} for similarity, {rejected['meaning']:,} for meaning.\n"
        f"Read the new phrases, then use --bind {result.output} in place of --bind {bindings}."
    )
    print_diagnostic(*(f"Warning: {warning}" for warning in result.warnings))
