"""Run the gate on parsed options, for `forge gate` and `forge report`."""

from pathlib import Path
from typing import Any

import click

from corpus_forge.cli.early_output_checks import check_output_early, reject_outputs_inside_results
from corpus_forge.cli.printing import print_diagnostic
from corpus_forge.exporters.registry import read_results
lazy from corpus_forge.gating import Gate, gate, write_review
lazy from corpus_forge.gating.formatting import format_count
lazy from corpus_forge.gating.review_sheet import is_blank_review_sheet
lazy from corpus_forge.store import open_corpus


def list_gate_inputs(options: dict[str, Any]) -> list[Path]:
    """Return the files that a gate with `options` reads or writes, which no output may replace."""
    paths = [*options["runs"], *options["bind"], *options["reviews"]]
    return paths + [options[name] for name in ("calibration", "review_out") if options[name]]


def run_gate(
    *,
    runs: tuple[Path, ...],
    corpus: str,
    runner: str | None,
    old_runner: str | None,
    bind: tuple[Path, ...],
    digest: str | None,
    review_out: Path | None,
    force: bool = False,
    record: bool = False,
    **options: Any,
) -> Gate:
    """Run the gate on what `gate_options` parsed, and write the review sheet if one is named.

    The history is always read, and written only with `record`. Other keywords go to `gate`.
    """
    if len(runs) > 2:
        raise click.UsageError("Give NEW, or OLD and NEW. Put a run's shards in one directory.")
    if old_runner and len(runs) == 1:
        raise click.UsageError("--old-from needs two runs. Give OLD and NEW, or use --from.")
    reject_outputs_inside_results(runs, review_out, options["history"])
    if review_out and not force:
        check_output_early(review_out, is_blank_review_sheet, [*runs, *bind, *options["reviews"]])
    opened_corpus = open_corpus(corpus, bind=bind, digest=digest)
    old = read_results(runs[0], old_runner or runner) if len(runs) == 2 else None
    verdict = gate(read_results(runs[-1], runner), opened_corpus, old=old, record=record, **options)
    if review_out:
        inputs = [*bind, *filter(None, [options["calibration"]])]
        row_count = write_review(verdict, review_out, inputs, force=force)
        print_diagnostic(f"Wrote {review_out}, with {format_count(row_count, 'case')} to review.")
    return verdict
