"""Find the tool calls that a model wrote into its text, because no server parsed its template.

A name counts only where a chat template puts it, so a sentence that names a tool is no call.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from corpus_forge.trial import ToolCall

_NAME = r"(?P<name><\w{1,128}>|\w[\w.:/-]{0,127}+)"
_QUOTE = r"""\\?["']"""
_NAME_FIELD = (
    rf"{_QUOTE}(?:name|tool|tool_name|function|function_name|action|recipient_name){_QUOTE}"
    rf"\s*+:\s*+{_QUOTE}{_NAME}{_QUOTE}"
)
_ARGUMENTS_KEY = (
    rf"{_QUOTE}(?:arguments|args|parameters|params|(?:action_|tool_)?input){_QUOTE}\s*+:\s*+"
)
_ID_FIELD = rf"{_QUOTE}(?:\w{{0,16}}id|type){_QUOTE}\s*+:[^,{{}}]{{1,128}}+,\s*+"


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    """Drop a leading optional backslash, which changes no group and makes a search far slower."""
    return re.compile(pattern.removeprefix(r"\\?"), re.MULTILINE)


# Each pattern with a text that all of its matches contain.
_NAMED_CALL_PATTERNS = [
    (required_text, _compile_pattern(pattern))
    for required_text, pattern in (
        # JSON, or a Python dictionary: Hermes, Llama, Mistral, Phi, Granite and Command R.
        (":", rf"{_NAME_FIELD}\s*+,\s*+(?:{_ID_FIELD})?{_ARGUMENTS_KEY}"),
        # XML: Llama, Qwen Coder, MiniMax, DeepSeek and Anthropic.
        ("<", rf"<function=\s*+{_NAME}>?"),
        (
            "<",
            rf"""<[\w:|｜]{{0,16}}(?:invoke|function|tool|tool_call|tool_use) name=["']{_NAME}""",
        ),
        ("<", rf"<tool_name>\s*+{_NAME}"),
        ("<", r"<(?P<name>\w{1,128}+)>(?=\s*+(?:<\w{1,128}+>|\{|</(?P=name)>))"),
        # Harmony, Functionary and ReAct.
        ("to=", rf"(?:\bto=(?=functions\.)|(?:commentary|assistant) to=){_NAME}[^{{\n]{{0,80}}"),
        (">>>", rf"^>>>{_NAME}\n(?=\{{)"),
        (
            "Action Input",
            rf"^[ *]*+Action[ *]*+:[ *`]*+{_NAME}[ *`]*+\s++\**+Action Input[ *]*+:[ *]*+",
        ),
    )
]
_NAME_FIELD_PATTERN = _compile_pattern(_NAME_FIELD)
_NAME_AFTER_ARGUMENTS_PATTERN = re.compile(rf"\}}{_QUOTE}?\s*+,\s*+{_NAME_FIELD}")
_ARGUMENTS_KEY_PATTERN = _compile_pattern(_ARGUMENTS_KEY)

# What opens a block of calls: a special token, a code fence, or a list of calls in Python syntax.
_BLOCK_START_PATTERN = re.compile(
    r"<[|｜]?(?:\w{1,16}:|start_)?(?:tool|function)[_▁ ]?(?:call|use|sep|code)[\w▁]{0,20}[|｜]?>"
    r"|<\|(?:python_tag|python_start|action_start|plugin|start_action)\|>"
    r"|\[TOOL_(?:CALLS|REQUEST)\]|```tool_(?:code|call)s?"
    r"|^ *+\[(?=[\w.]{1,128}+\()"
    r"|\A\s*+(?:```\w*+\s*+|`)?(?=[\w.]{1,128}+\()",
    re.IGNORECASE | re.MULTILINE,
)
_BLOCK_END_PATTERN = re.compile(r"</(?:tool|function)_|```|\n\n(?=\w++ )|end[|｜]?>|<\|eo")
_FIRST_NAME_PATTERN = re.compile(rf"\s*+(?:call:)?{_NAME}(?:\[ARGS\])?(?! ++\w)")
_CALLED_NAME_PATTERN = re.compile(r"""(?<![\w.])([\w.]++)\(|"(?:[^"\\]|\\.)*+"?|'[^'\n]*+'""")
_CALL_SUFFIX_PATTERN = re.compile(r":\d+$|\.call$")
_MAX_ARGUMENTS_LENGTH = 2048
_decode_json_prefix = json.JSONDecoder().raw_decode


def may_contain_text_call(text: str) -> bool:
    """Return False for most prose, in a fraction of the time of `iterate_text_calls`."""
    return (
        "<" in text
        or "{" in text
        or "[" in text
        or "```" in text
        or "to=" in text
        or "Action" in text
        or ("(" in text and " " not in text.partition("(")[0].lstrip())
    )


def iterate_text_calls(text: str) -> Iterator[ToolCall]:
    """Yield each call in `text`. Its arguments are None unless they are a JSON object."""
    named_offsets = set()
    for required_text, pattern in _NAMED_CALL_PATTERNS:
        for match in pattern.finditer(text) if required_text in text else ():
            named_offsets.add(match.start("name"))
            yield _build_call(match["name"], text, match.end())
    # Elsewhere a name field may be data, or part of a tool's definition.
    name_fields: list[re.Match[str]] = []
    if _ARGUMENTS_KEY_PATTERN.search(text):
        name_fields += _NAME_AFTER_ARGUMENTS_PATTERN.finditer(text)
    block_end = 0
    for start in _BLOCK_START_PATTERN.finditer(text):
        if first_name := _FIRST_NAME_PATTERN.match(text, start.end()):
            yield _build_call(first_name["name"], text, first_name.end())
        if start.end() >= block_end:
            end = _BLOCK_END_PATTERN.search(text, start.end())
            block_end = end.start() if end else len(text)
            name_fields += _NAME_FIELD_PATTERN.finditer(text, start.end(), block_end)
            called_names = _CALLED_NAME_PATTERN.findall(text, start.end(), block_end)
            yield from (_build_call(name, "", 0) for name in called_names if name)
    yield from (ToolCall(m["name"]) for m in name_fields if m.start("name") not in named_offsets)


def _build_call(name: str, text: str, arguments_offset: int) -> ToolCall:
    arguments: Any = None
    rest = text[arguments_offset : arguments_offset + _MAX_ARGUMENTS_LENGTH].lstrip()
    if rest.startswith("{"):
        try:
            arguments = _decode_json_prefix(rest)[0]
        except ValueError, RecursionError:
            arguments = None
    return ToolCall(_CALL_SUFFIX_PATTERN.sub("", name), arguments)
