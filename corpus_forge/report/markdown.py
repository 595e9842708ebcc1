"""Render a verdict as Markdown, for a pull request or a CI summary."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from corpus_forge.gating.verdict import Gate
from corpus_forge.report.cell_formats import replace_unprintable
from corpus_forge.report.gate_sections import build_gate_sections
from corpus_forge.util.product_outputs import read_file_head

_TITLE_PREFIX = "## Corpus Forge: "
_MAX_LISTED_FILE_COUNT = 10
# Whatever could open markup, a link, a mention or a cell. An underscore within a word cannot.
_MARKUP_PATTERN = re.compile(r"[\\`*\[\]<>|&~#@$!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def render_gate_markdown(gate: Gate) -> str:
    """Return the verdict, its reasons and its figures, with users' text escaped."""
    blocks = [f"{_TITLE_PREFIX}{gate.verdict}", _escape_text(gate.summary)]
    blocks.append(
        "\n".join(
            f"- **{reason.status}**: {_escape_text(reason.text)} "
            f"{_escape_outside_code(reason.remedy or '')}"
            for reason in gate.reasons
        )
    )
    provenance, *sections = build_gate_sections(gate)
    for section in sections:
        blocks.append(f"### {_escape_text(section.title)}")
        if section.rows:
            delimiter_row = "|:--" + "|--:" * (len(section.header) - 1) + "|"
            rows = [_render_row(section.header), delimiter_row, *map(_render_row, section.rows)]
            blocks.append("\n".join(rows))
        blocks.append(_render_list(section.lines))
    file_lines = [
        f"{source.path}: SHA-256 {source.sha256}"
        for run in filter(None, (gate.new, gate.old))
        for source in run.files[:_MAX_LISTED_FILE_COUNT]
    ]
    blocks += ["### What was measured", _render_list([*provenance.lines, *file_lines, *gate.notes])]
    return _append_checksum("\n\n".join(filter(None, blocks)))


def is_gate_markdown(path: Path) -> bool:
    """Return whether `path` is an unedited earlier output of `render_gate_markdown`."""
    if not read_file_head(path).startswith(_TITLE_PREFIX.encode()):
        return False
    text = path.read_text("utf-8")
    return text == _append_checksum(text.rpartition("\n\n")[0])


def _append_checksum(body: str) -> str:
    """Append a link definition, which renders as nothing, so that a later edit can be detected."""
    return f"{body}\n\n[corpus-forge]: #{hashlib.sha256(body.encode()).hexdigest()[:16]}\n"


def _escape_text(value: object) -> str:
    return _MARKUP_PATTERN.sub(r"\\\g<0>", replace_unprintable(value))


def _escape_outside_code(remedy: str) -> str:
    """Escape all but the code spans, which hold only names from the corpus."""
    parts = enumerate(remedy.split("`"))
    return "`".join(part if index % 2 else _escape_text(part) for index, part in parts)


def _render_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(_escape_text, cells))} |"


def _render_list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_escape_text(line)}" for line in lines)
