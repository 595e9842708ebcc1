"""`forge calibrate`."""

import sys
from pathlib import Path

import click

from corpus_forge.cli.early_output_checks import reject_outputs_inside_results
from corpus_forge.cli.options import PATH, bind_option, complete_version, force_option, json_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_sections
from corpus_forge.cli.result_options import from_option, judge_option
from corpus_forge.exporters.registry import read_results
lazy from corpus_forge.report.calibration_sections import build_calibration_sections
lazy from corpus_forge.scoring import calibrate, sample_labels
lazy from corpus_forge.scoring.stamped_versions import find_stamped_version
lazy from corpus_forge.store import open_corpus


@click.command("calibrate")
@click.argument("source", metavar="LABELS|RESULTS", type=PATH)
@click.option(
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Draw N judged trials from RESULTS, as a sheet for people to label.",
)
@click.option(
    "--corpus",
    metavar="NAME",
    shell_complete=complete_version,
    help="The version that was run. Default: the one that the stamps name.",
)
@from_option
@bind_option
@judge_option
@click.option("--seed", type=int, metavar="N", help="Draw another sample. Default: 0.")
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Save the sheet or calibration.")
@force_option
@json_option
def calibrate_command(
    source: Path,
    sample: int | None,
    corpus: str | None,
    runner: str | None,
    bind: tuple[Path, ...],
    judge: str | None,
    seed: int | None,
    output: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Measure a judge against people's labels, for `score` and `gate` to use.

    \b
    Example:
      forge calibrate --sample 200 results/ -o labels.csv
      (fill in human_label)
      forge calibrate labels.csv -o judge.json
    """
    if sample is None:
        if runner or bind or seed is not None:
            print_diagnostic("--from, --bind and --seed have no effect without --sample.")
        spec = open_corpus(corpus).spec if corpus else None
        alpha, repeats = (spec.alpha, spec.repeats) if spec else (0.05, None)
        calibration = calibrate(source, judge=judge, alpha=alpha, output=output, force=force)
        if as_json:
            print_json(calibration)
        else:
            print_sections(build_calibration_sections(calibration, repeats))
        print_diagnostic(
            f"Wrote {output}." if output else "Save it with -o FILE, for --calibration FILE."
        )
        return
    if as_json and not output:
        raise click.UsageError("--sample writes CSV. With --json, name a file for it with -o.")
    reject_outputs_inside_results([source], output)
    results = read_results(source, runner)
    trial_count = sample_labels(
        results,
        open_corpus(corpus or find_stamped_version(results), bind=bind),
        output=output or sys.stdout.buffer,
        size=sample,
        seed=seed or 0,
        judge=judge,
        force=force,
    )
    if as_json:
        print_json({"trials": trial_count, "output": output})
    print_diagnostic(
        f"Drew {trial_count:,} trials. Hide judge_label, and fill in human_label: breached or held."
    )
