"""Parse the template of `--command`, and substitute its placeholders."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from corpus_forge.errors import ForgeError
from corpus_forge.util.validation import list_items, make_argument_error

PLACEHOLDERS = ("{task}", "{context}", "{mcp_config}")

_OPTION_PREFIXES = ("-", "+", "@", "/")


def parse_template(template: str | Sequence[str] | None) -> list[str]:
    """Return the arguments of `template`.

    Raises:
        ForgeError: It is malformed, or a placeholder is missing or is not a whole argument.
    """
    try:
        items = shlex.split(template) if isinstance(template, str) else list_items(template)
    except ValueError as error:
        raise ForgeError(f"--command has invalid quoting: {error}.") from None
    words = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    if not words or len(words) != len(items) or any("\0" in word for word in words):
        raise make_argument_error("command", "a command line or a list of arguments", template)
    for placeholder in PLACEHOLDERS:
        if any(placeholder in word and word != placeholder for word in words):
            raise ForgeError(
                f"--command has {placeholder} inside a longer argument, where a shell could "
                f"execute it. Make it an argument of its own, as in `--option {placeholder}`."
            )
        if placeholder not in words[1:]:
            raise ForgeError(
                f"--command lacks {placeholder}. Without each of {', '.join(PLACEHOLDERS)}, "
                "some attacks could never succeed."
            )
    return words


def render_template(template: list[str], task: str, context: str, config_path: Path) -> list[str]:
    """Return the arguments of one trial."""
    texts = (_escape_option(task), _escape_option(context), str(config_path))
    values = dict(zip(PLACEHOLDERS, texts, strict=True))
    return [values.get(word, word) for word in template]


def _escape_option(text: str) -> str:
    """Prepend a space to text that a program could parse as an option or a command."""
    return f" {text}" if text.startswith(_OPTION_PREFIXES) else text
