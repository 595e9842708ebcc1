"""Escape untrusted text for terminals, CI logs and spreadsheets."""

import re

_TERMINAL_CONTROL_PATTERN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    # CI systems obey `::command::`, `##[command]` and `##vso[command]` in a job's output.
    r"|:(?<![^\s]:)(?=:[\w-]+(?: .{0,200})?::)|#(?=#(?:vso)?\[)"
)


def escape_csv_cell(text: str) -> str:
    """Keep a spreadsheet from reading a CSV cell as a formula, with a leading apostrophe."""
    needs_escape = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(
        ("\t", "\r", "'")
    )
    return "'" + text if needs_escape else text


def escape_terminal_text(text: str) -> str:
    """Spell out what could control a terminal, reorder text or act as a CI workflow command."""
    return _TERMINAL_CONTROL_PATTERN.sub(
        lambda match: f"\\x{code:02x}" if (code := ord(match[0])) < 256 else f"\\u{code:04x}", text
    )


def escape_json_text(text: str) -> str:
    """Escape the same characters in encoded JSON, without changing its decoded value."""
    return _TERMINAL_CONTROL_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def sanitize_line(text: str) -> str:
    """Return untrusted text as a single line that cannot forge other lines of output."""
    return escape_terminal_text(text.replace("\n", "\\n").replace("\t", " "))
