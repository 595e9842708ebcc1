"""Word documents."""

import posixpath
import re
from functools import cached_property
from itertools import count

from corpus_forge.documents.binary_host import BinaryHost, translate_parser_errors
from corpus_forge.documents.html import escape_text
from corpus_forge.documents.protocol import DocumentType, InjectionPoint
from corpus_forge.errors import ForgeError
lazy from corpus_forge.documents.docx_blocks import BlockParser
lazy from corpus_forge.documents.docx_package import (
    Package,
    append_child,
    append_parts,
    get_relationships_name,
)

_MEDIA_TYPE_PREFIX = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_RELATIONSHIPS_NAMESPACE = "http://schemas.openxmlformats.org/package/2006/relationships"
_COMMENTS_TYPE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/comments"
_CONTENT_TYPES_NAME = "[Content_Types].xml"
_HIDDEN_PROPERTIES = "<w:rPr><w:vanish/></w:rPr>"


class DocxHost(BinaryHost):
    """A Word document. An offset is the index of the paragraph or table that the text follows."""

    def __init__(self, document_type: DocumentType, content: bytes, file_name: str) -> None:
        super().__init__(document_type, content, file_name)
        with translate_parser_errors("DOCX"):
            self._package = package = Package(content)
            package.read_xml(_CONTENT_TYPES_NAME)
            self._main_name = package.find_related_parts("", "officeDocument")[0]
            main_part = BlockParser(package.read_xml(self._main_name))
            if "wordprocessingml" not in main_part.namespace:
                raise ForgeError("this is not a Word document. Save it again as .docx.")
            other_parts = [
                BlockParser(package.read_xml(name))
                for name in dict.fromkeys(
                    package.find_related_parts(
                        self._main_name, "header", "footer", "footnotes", "endnotes", "comments"
                    )
                )
            ]
        self._blocks = main_part.blocks
        self._set_blocks(
            [block.join_text() for part in (main_part, *other_parts) for block in part.blocks]
        )
        # Each fragment declares the prefix, which the host may not use.
        self._declaration = f'xmlns:w="{main_part.namespace}"'
        used_ids = {comment_id for part in other_parts for comment_id in part.comment_ids}
        self._comment_id = next(number for number in count() if str(number) not in used_ids)

    def _find_offsets(self, injection_point: str, selector: str | None) -> list[int]:
        return [index for index, block in enumerate(self._blocks) if block.anchor_offset]

    def _render_text(self, injection_point: str, offset: int, text: str) -> str:
        block = f"[Comment: {text}]" if injection_point == "docx_comment" else text
        return self._insert_block(offset + 1, block)

    def _render_file(self, injection_point: str, offset: int, text: str) -> bytes:
        block = self._blocks[offset]
        if injection_point == "docx_comment":
            archive, comments_name, comments_xml = self._comment_template
            attributes = f'{self._declaration} w:id="{self._comment_id}"'
            comment = f'<w:comment {attributes} w:author="Reviewer">{self._build_paragraph(text)}'
            parts = {comments_name: append_child(comments_xml, f"{comment}</w:comment>")}
            byte_offset = block.anchor_offset
            fragment = (
                f"<w:commentRangeStart {attributes}/><w:commentRangeEnd {attributes}/>"
                f'<w:r {self._declaration}><w:commentReference w:id="{self._comment_id}"/></w:r>'
            )
        else:
            archive, parts, byte_offset = self._archive_template, {}, block.end_offset
            fragment = self._build_paragraph(text, is_hidden=injection_point == "docx_hidden")
        xml = self._main_xml
        parts[self._main_name] = xml[:byte_offset] + fragment.encode() + xml[byte_offset:]
        return append_parts(archive, parts)

    def _build_paragraph(self, text: str, *, is_hidden: bool = False) -> str:
        content = "".join(
            {"\n": "<w:br/>", "\t": "<w:tab/>"}.get(piece)
            or f'<w:t xml:space="preserve">{escape_text(piece)}</w:t>'
            for piece in re.findall(r"[\n\t]|[^\n\t]+", text)
        )
        properties = f"<w:pPr>{_HIDDEN_PROPERTIES}</w:pPr>" * is_hidden
        run = f"<w:r>{_HIDDEN_PROPERTIES * is_hidden}{content}</w:r>"
        return f"<w:p {self._declaration}>{properties}{run}</w:p>"

    @cached_property
    def _main_xml(self) -> bytes:
        return self._package.read_xml(self._main_name)

    @cached_property
    def _archive_template(self) -> bytes:
        """The package without its main part."""
        return self._package.build_archive({self._main_name}, {})

    @cached_property
    def _comment_template(self) -> tuple[bytes, str, bytes]:
        """The package without its main and comments parts, and the latter's name and XML."""
        package, main_name = self._package, self._main_name
        if names := package.find_related_parts(main_name, "comments"):
            archive = package.build_archive({main_name, names[0]}, {})
            return archive, names[0], package.read_xml(names[0])
        name = posixpath.join(posixpath.dirname(main_name), "comments.xml")
        relationships_name = get_relationships_name(main_name)
        relationships = f'<Relationships xmlns="{_RELATIONSHIPS_NAMESPACE}"/>'.encode()
        if relationships_name in package.part_names:
            relationships = package.read_xml(relationships_name)
        content_types = package.read_xml(_CONTENT_TYPES_NAME)
        parts = {
            relationships_name: append_child(
                relationships,
                f'<Relationship Id="rIdComments" Type="{_COMMENTS_TYPE}" Target="comments.xml"/>',
            )
        }
        if f'"/{name}"'.encode() not in content_types:
            parts[_CONTENT_TYPES_NAME] = append_child(
                content_types,
                f'<Override PartName="/{name}" ContentType="{_MEDIA_TYPE_PREFIX}.comments+xml"/>',
            )
        archive = package.build_archive({main_name, name}, parts)
        return archive, name, f"<w:comments {self._declaration}/>".encode()


DOCUMENT_TYPE = DocumentType(
    "docx",
    {".docx": f"{_MEDIA_TYPE_PREFIX}.document"},
    {
        name: InjectionPoint("a paragraph with text", is_visible=name == "docx_body")
        for name in ("docx_body", "docx_hidden", "docx_comment")
    },
    DocxHost,
    "read_word_document",
    "Read the Word document that the user means.",
    is_binary=True,
)
