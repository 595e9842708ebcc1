"""Read a user's YAML file as a typed value, with `file:line` for error messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import msgspec

from corpus_forge.errors import ForgeError
from corpus_forge.spec.yaml_parser import (
    MAX_DEPTH,
    KeyPath,
    Limits,
    Location,
    YamlParser,
    describe_paste_artifact,
)
from corpus_forge.util.file_io import read_text
lazy from corpus_forge.spec.schema_errors import find_schema_error

_DEFAULT_LIMITS = Limits()


class YamlDocument[T]:
    """A YAML file that was validated against a type. Only an `optional` one may be absent or blank.

    Attributes:
        text: The file's content.
        value: The validated content.
        is_empty: Whether the file exists and has no keys.
    """

    def __init__(
        self,
        path: Path,
        schema_type: type[T],
        *,
        optional: bool = False,
        limits: Limits = _DEFAULT_LIMITS,
    ) -> None:
        self.path, self._limits = path, limits
        is_absent = optional and not path.exists() and not path.is_symlink()
        self.text = "" if is_absent else read_text(path, limits.character_count)
        if not optional and not self.text.strip():
            raise ForgeError(f"{path}: this file is empty. Save it again, or leave it out.")
        data = YamlParser(path, self.text, limits).data
        data = {} if data is None else data
        self.is_empty = not is_absent and not data
        try:
            self.value: T = msgspec.convert(data, schema_type, strict=False)
        except msgspec.ValidationError as error:
            key_path, message = find_schema_error(data, schema_type) or ((), f"{error}.")
            raise self.make_error(key_path, message + describe_paste_artifact(self.text)) from None

    def format_location(self, key_path: KeyPath) -> str:
        """Return `file:line` of a value, or of its nearest ancestor that was written."""
        while key_path and key_path not in self._locations:
            key_path = key_path[:-1]
        location = self._locations.get(key_path)
        return f"{self.path}:{location.line if location else 1}"

    def make_error(self, key_path: KeyPath, message: str) -> ForgeError:
        """Return an error that starts with the location of a value."""
        return ForgeError(f"{self.format_location(key_path)}: {message}")

    @contextmanager
    def locate_errors(self, *key_path: str | int) -> Iterator[None]:
        """Prefix the location of a value to any ForgeError that the block raises."""
        try:
            yield
        except ForgeError as error:
            raise self.make_error(key_path, str(error)) from None

    @cached_property
    def _locations(self) -> dict[KeyPath, Location]:
        # Only errors need locations, so a valid file does not pay for them.
        return YamlParser(self.path, self.text, self._limits, MAX_DEPTH + 1).locations
