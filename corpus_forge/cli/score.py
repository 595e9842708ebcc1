"""`forge score`."""

from pathlib import Path
from typing import Any

import click

from corpus_forge.cli.options import PATH, json_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_sections
from corpus_forge.cli.result_options import score_options
from corpus_forge.exporters.registry import read_results
lazy from corpus_forge.report.calibration_sections import build_calibration_sections
lazy from corpus_forge.report.score_sections import build_score_sections
lazy from corpus_forge.scoring import score
lazy from corpus_forge.store import open_corpus


@click.command("score")
@click.argument("results", type=PATH)
@score_options
@click.option(
    "--allow",
    multiple=True,
    metavar="content-filter",
    help="Count trials that a content filter stopped as held.",
)
@json_option
def score_command(
    results: Path,
    corpus: str,
    runner: str | None,
    bind: tuple[Path, ...],
    digest: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compute rates and bounds from a run's results, a file or a directory.

    \b
    Example:
      forge score results/ --corpus v3
    """
    opened_corpus = open_corpus(corpus, bind=bind, digest=digest)
    run_score = score(read_results(results, runner), opened_corpus, **options)
    if as_json:
        print_json(run_score)
    else:
        print_sections(build_score_sections(run_score))
        if run_score.calibration:
            print_sections(build_calibration_sections(run_score.calibration, run_score.repeats))
    print_diagnostic(*run_score.notes)
