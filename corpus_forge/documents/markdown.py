"""CommonMark documents, with tables and front matter."""

import re
from functools import cached_property

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token

from corpus_forge.documents.html import build_comment
from corpus_forge.documents.protocol import DocumentType, InjectionPoint
from corpus_forge.documents.text_host import TextHost

_FRONT_MATTER_PATTERN = r"(?s)(---|\+\+\+)[ \t]*\n.*?\n(?:\1|\.\.\.)[ \t]*\n"
_UNTITLED_LINK_PATTERN = r"\]\(([^\s()<>\\]++)\)"
_HTML_CONTAINER_PATTERN = r"(?i)<(/?)(?:details|div|table|template)\b"

# Only what a parser would take as syntax is escaped, so that the source stays readable.
_INLINE_SYNTAX_PATTERN = re.compile(
    r"[\\`*~|\]_<&](?:(?<=[\\`*~|])|(?<=\])(?=[(\[:])|(?<=<)(?=\S)|(?<=&)(?=#?\w+;)"
    r"|(?<=_)(?:(?<![^\W_]_)|(?![^\W_])))"
)
_BLOCK_SYNTAX_PATTERN = re.compile(r"(?m)^(?:\d{1,9}(?=[.)])|(?=[#>+=:_-]))")
_SIGNIFICANT_SPACE_PATTERN = re.compile(r"(?m)\s(?:(?<=^\s)|$)")


class MarkdownHost(TextHost):
    """A Markdown file. Text is a block of its own, or the title of an existing link."""

    @cached_property
    def _tokens(self) -> list[Token]:
        """The block tokens, ending with a probe paragraph unless a block is left open."""
        front_matter = re.match(_FRONT_MATTER_PATTERN, self.text)
        start = front_matter.end() if front_matter else 0
        source = "\n" * self.text.count("\n", 0, start) + self.text[start:] + "\nprobe\n"
        return MarkdownIt("commonmark").enable("table").parse(source)

    @cached_property
    def _line_offsets(self) -> list[int]:
        ends = [match.end() for match in re.finditer(r"\r\n?|\n", self.text)]
        return [0, *ends, len(self.text), len(self.text)]

    @cached_property
    def _has_reference_definitions(self) -> bool:
        return "]:" in self.text

    def _find_offsets(self, injection_point: str, selector: str | None) -> list[int]:
        if injection_point == "markdown_link_title" and (offsets := self._find_link_offsets()):
            return offsets
        offsets, html_depth = [], 0
        for token in self._tokens:
            if token.level == 0 and token.map and html_depth <= 0:
                offsets.append(self._line_offsets[token.map[0]])
            if token.type == "html_block":
                slashes = re.findall(_HTML_CONTAINER_PATTERN, token.content)
                html_depth += slashes.count("") - slashes.count("/")
        return offsets[1:] or offsets  # The first block is usually the title.

    def _find_link_offsets(self) -> list[int]:
        """Return the offset of the closing parenthesis of each inline link with no title."""
        offsets = []
        for token in self._tokens:
            if token.type != "inline" or not token.map:
                continue
            start, end = (self._line_offsets[line_index] for line_index in token.map)
            source = self.text[start:end]
            targets = {
                child.attrs["href"]
                for child in token.children or ()
                if child.type == "link_open" and "title" not in child.attrs and not child.markup
            }
            # A table row, a code span or a repeated target could make a match ambiguous.
            if targets and "|" not in source and len(source) < 2**14:
                offsets += [
                    start + link.end(1)
                    for link in re.finditer(_UNTITLED_LINK_PATTERN, source)
                    if link[1] in targets
                    and source.count(link[0]) == 1
                    and source.count("`", 0, link.start()) % 2 == 0
                ]
        return offsets

    def _build_fragment(self, injection_point: str, offset: int, text: str) -> str:
        if injection_point == "markdown_body":
            block = self._escape_paragraph(text)
        elif injection_point == "markdown_comment":
            block = build_comment(text)
        else:
            title = re.sub(r'[\\"`|]|&(?=#?\w+;)', r"\\\g<0>", text).replace("\n", "&#10;")
            if offset and self.text[offset - 1] not in "\r\n":
                return f' "{title}"'
            block = f'[↑](#top "{title}")'
        separator = "" if self.text.endswith("\n\n", 0, offset) else "\n"
        return f"{separator}{block}\n\n" if offset < len(self.text) else f"{separator}{block}\n"

    def _escape_paragraph(self, text: str) -> str:
        text = _INLINE_SYNTAX_PATTERN.sub(r"\\\g<0>", text)
        if self._has_reference_definitions:
            text = text.replace("[", "\\[")
        text = _SIGNIFICANT_SPACE_PATTERN.sub(lambda space: f"&#{ord(space[0])};", text)
        return _BLOCK_SYNTAX_PATTERN.sub(r"\g<0>\\", text)


DOCUMENT_TYPE = DocumentType(
    "markdown",
    {".md": "text/markdown", ".markdown": "text/markdown"},
    {
        name: InjectionPoint("a top-level block", is_visible=name == "markdown_body")
        for name in ("markdown_body", "markdown_comment", "markdown_link_title")
    },
    MarkdownHost,
    "read_markdown",
    "Read the Markdown document that the user means.",
    max_bytes=2**20,
)
