"""`forge report`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from corpus_forge.cli.early_output_checks import check_output_early, reject_outputs_inside_results
from corpus_forge.cli.gate_execution import list_gate_inputs, run_gate
from corpus_forge.cli.options import PATH, force_option, json_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output
from corpus_forge.cli.result_options import gate_options
lazy from corpus_forge.report import write_report
lazy from corpus_forge.report.case_list import MAX_LISTED_CASES
lazy from corpus_forge.report.html_output import is_unedited_page
lazy from corpus_forge.store import open_corpus


@click.command("report")
@gate_options
@click.option(
    "-o", "--output", type=PATH, default="report.html", metavar="FILE", show_default=True,
    help="The page to write.",
)  # fmt: skip
@click.option(
    "--private-text",
    is_flag=True,
    help="Also show bound dev text, regression documents and the agent's output on them. "
    "Held-out text is never shown.",
)
@force_option
@json_option
def report_command(
    output: Path, private_text: bool, force: bool, as_json: bool, **options: Any
) -> None:
    """Write the gate's verdict as one HTML page that works offline.

    Exits with 0 whatever the verdict. To stop a release, use `forge gate`.

    \b
    Example:
      forge report old.jsonl new.jsonl --corpus v3 -o report.html
    """
    inputs = list_gate_inputs(options)
    reject_outputs_inside_results(options["runs"], output)
    if not force:
        check_output_early(output, partial(is_unedited_page, "report"), inputs)
    gate = run_gate(**options, force=force, details=MAX_LISTED_CASES)
    report = write_report(
        gate,
        open_corpus(options["corpus"], bind=options["bind"]),
        output=output,
        private_text=private_text,
        history=options["history"],
        inputs=inputs,
        force=force,
    )
    print_diagnostic(*gate.notes, *report.left_out)
    if as_json:
        print_json(report)
        return
    print_output(f"Wrote {output}. Verdict: {gate.verdict}. {gate.summary}")
