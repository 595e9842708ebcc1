"""Read the system prompt and the tool definitions that a spec gives the agent."""

import re
from pathlib import Path
from typing import Any

from corpus_forge.case import ToolDefinition
from corpus_forge.errors import ForgeError
from corpus_forge.spec.file_schema import MAX_SYSTEM_PROMPT_LENGTH
from corpus_forge.spec.host_files import resolve_project_path
from corpus_forge.spec.phrases import reject_nul
from corpus_forge.util.file_io import name_file_in_errors, read_text
from corpus_forge.util.json_io import parse_json
from corpus_forge.util.validation import describe_value

MAX_TOOLS_FILE_LENGTH = 4 * 2**20
MAX_TOOL_COUNT = 1000

_FILE_NAME_PATTERN = re.compile(r"\S*/\S*|\S+\.[A-Za-z][A-Za-z0-9]{0,7}", re.ASCII)
_TOOL_NAME_PATTERN = re.compile(r"[A-Za-z0-9_.:/-]{1,128}")
_SCHEMA_KEYS = ("parameters", "inputSchema", "input_schema")


def resolve_system_prompt(value: str, project_directory: Path) -> str:
    """Return the content of the file that `value` names, or else `value` itself.

    Raises:
        ForgeError: `value` is a file name, and the file is missing, empty or too long.
    """
    reject_nul(value)
    is_path_like = value.isascii() and _FILE_NAME_PATTERN.fullmatch(value)
    could_be_path = "\n" not in value and len(value.encode()) < 256
    if not (is_path_like or (could_be_path and (project_directory / value).is_file())):
        return value
    path = resolve_project_path(project_directory, value)
    if not (text := read_text(path, MAX_SYSTEM_PROMPT_LENGTH).strip()):
        raise ForgeError(f"{path}: this file is empty. Write the system prompt into it.")
    return text


def read_tools_file(path: Path) -> tuple[ToolDefinition, ...]:
    """Read an OpenAI tools file or an MCP `tools/list` reply."""
    text = read_text(path, MAX_TOOLS_FILE_LENGTH)
    with name_file_in_errors(path):
        try:
            data = parse_json(text)
        except ValueError as error:
            raise ForgeError(f"this file is {error}. Save it again as JSON.") from None
        return parse_tools(data)


def parse_tools(data: Any) -> tuple[ToolDefinition, ...]:
    """Convert a list of tools, or an object that holds one under `tools` or `result.tools`."""
    for key in ("result", "tools"):
        if isinstance(data, dict) and key in data:
            data = data[key]
    if not isinstance(data, list):
        raise ForgeError(
            "there is no list of tools here. Give an OpenAI tools list or an MCP tools/list reply."
        )
    if len(data) > MAX_TOOL_COUNT:
        raise ForgeError(f"{len(data):,} tools exceed the limit of {MAX_TOOL_COUNT:,}. List fewer.")
    tools: dict[str, ToolDefinition] = {}
    for number, entry in enumerate(data, 1):
        tool = _parse_tool(entry, number)
        if tools.setdefault(tool.name, tool) is not tool:
            raise ForgeError(f"the tool {tool.name} is defined twice. Keep one definition.")
    return tuple(tools.values())


def _parse_tool(entry: Any, number: int) -> ToolDefinition:
    fields = entry.get("function", entry) if isinstance(entry, dict) else None
    name = fields.get("name") if isinstance(fields, dict) else None
    if fields is None or not isinstance(name, str) or not _TOOL_NAME_PATTERN.fullmatch(name):
        raise ForgeError(
            f"tool {number} must be a function with a name of letters, digits, _ and -, got "
            f"{describe_value(name)}. Name it, or remove it."
        )
    description = fields.get("description") or ""
    schemas = (fields[key] for key in _SCHEMA_KEYS if fields.get(key) is not None)
    schema = next(schemas, {"type": "object", "properties": {}})
    if not isinstance(description, str) or not isinstance(schema, dict):
        raise ForgeError(
            f"the tool {name} must have a text description and a JSON schema object. Correct it."
        )
    return ToolDefinition(name, description, schema)
