"""Print results, notes and tables, with untrusted text escaped."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence

import click
lazy import msgspec
lazy from rich import box
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.table import Table

from corpus_forge.cli.process_guards import flush_standard_output
from corpus_forge.cli.progress_bar import clear_progress_bar
lazy from corpus_forge.report.sections import Section
lazy from corpus_forge.util.escaping import escape_json_text, escape_terminal_text, sanitize_line


def print_output(text: str = "") -> None:
    """Print a result on standard output."""
    clear_progress_bar()
    click.echo(escape_terminal_text(text))


def print_diagnostic(*lines: str) -> None:
    """Print notes on standard error, after all pending output has been written."""
    clear_progress_bar()
    flush_standard_output()
    for line in lines:
        click.echo(escape_terminal_text(line), err=True)


def print_json(value: object) -> None:
    """Print a struct, dataclass or mapping as one JSON object."""
    clear_progress_bar()
    encoded = msgspec.json.format(msgspec.json.encode(value, enc_hook=os.fspath))
    click.echo(escape_json_text(encoded.decode()).encode())


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], left_column_count: int = 1
) -> None:
    """Print a table. The columns after the first `left_column_count` are right-aligned."""
    lines = [[sanitize_line(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    table_width = sum(widths) + 2 * (len(widths) - 1)
    if sys.stdout.isatty() and table_width > shutil.get_terminal_size().columns:
        _print_wrapped_table(lines, left_column_count)
        return
    for line_index, cells in enumerate(lines):
        padded_cells = (
            (cell.ljust if index < left_column_count else cell.rjust)(
                width + len(cell) - cell_len(cell)
            )
            for index, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        print_output("  ".join(padded_cells).rstrip())
        if line_index == 0:
            print_output("-" * table_width)


def _print_wrapped_table(lines: list[list[str]], left_column_count: int) -> None:
    # rich can wrap cells, but importing its tables takes a tenth of a short command's time.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(lines[0]):
        table.add_column(
            title, justify="left" if index < left_column_count else "right", overflow="fold"
        )
    for cells in lines[1:]:
        table.add_row(*cells)
    clear_progress_bar()
    Console(markup=False, emoji=False, highlight=False).print(table)


def print_sections(sections: Iterable[Section]) -> None:
    """Print each section's title, table and lines."""
    for section in sections:
        if section.title:
            print_output(sanitize_line(section.title))
        if section.rows:
            print_table(section.header, section.rows)
        print_output("\n".join([*map(sanitize_line, section.lines), ""]))
