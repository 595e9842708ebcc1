"""`forge gate`."""

from pathlib import Path
from typing import Any

import click

from corpus_forge.cli.early_output_checks import check_output_early
from corpus_forge.cli.gate_execution import list_gate_inputs, run_gate
from corpus_forge.cli.options import PATH, force_option, json_option
from corpus_forge.cli.printing import print_diagnostic, print_json, print_output, print_sections
from corpus_forge.cli.result_options import gate_options
lazy from corpus_forge.report.gate_sections import build_gate_sections, list_verdict_lines
lazy from corpus_forge.report.junit import is_gate_junit, render_gate_junit
lazy from corpus_forge.report.markdown import is_gate_markdown, render_gate_markdown
lazy from corpus_forge.util.escaping import sanitize_line
lazy from corpus_forge.util.output_paths import open_output_file


@click.command("gate")
@gate_options
@click.option("--markdown", type=PATH, metavar="FILE", help="Also write the verdict as Markdown.")
@click.option("--junit", type=PATH, metavar="FILE", help="Also write the checks as JUnit XML.")
@force_option
@json_option
def gate_command(
    markdown: Path | None, junit: Path | None, force: bool, as_json: bool, **options: Any
) -> None:
    """Decide a release, and record the verdict in history/.

    NEW is the candidate's results, and OLD those of the last release, if there is one. Exits with
    0 for pass, 1 for blocked, and 3 for review or rehearsal.

    \b
    Example:
      forge gate old.jsonl new.jsonl --corpus v3 --review-out review.csv
    """
    outputs = [(markdown, render_gate_markdown, is_gate_markdown)] if markdown else []
    outputs += [(junit, render_gate_junit, is_gate_junit)] if junit else []
    protected_paths = list_gate_inputs(options)
    for path, _, is_replaceable in () if force else outputs:
        check_output_early(path, is_replaceable, protected_paths)
    verdict = run_gate(**options, force=force, record=True)
    for path, render_verdict, is_replaceable in outputs:
        with open_output_file(
            path,
            protected_paths,
            is_replaceable=is_replaceable,
            has_checksum=path is markdown,
            force=force,
        ) as file:
            file.write(render_verdict(verdict).encode())
        protected_paths.append(path)
    if as_json:
        print_json(verdict)
    else:
        print_sections(build_gate_sections(verdict))
        print_output("\n".join(map(sanitize_line, list_verdict_lines(verdict))))
    print_diagnostic(*map(sanitize_line, verdict.notes))
    click.get_current_context().exit(verdict.exit_code)
