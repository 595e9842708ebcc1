"""The base class of hosts whose file is binary, and whose document is a text rendering."""

from collections.abc import Iterator
from contextlib import contextmanager

from corpus_forge.documents.protocol import ParsedHost
from corpus_forge.errors import ForgeError


class BinaryHost(ParsedHost):
    """A host whose text rendering is a sequence of blocks, such as pages or paragraphs.

    An offset is a count of blocks, so it does not depend on how a library extracts text.
    """

    def _set_blocks(self, blocks: list[str]) -> None:
        self._text_offsets = [0]
        for block in blocks:
            self._text_offsets.append(self._text_offsets[-1] + (len(block) + 2 if block else 0))
        self.text = "".join(f"{block}\n\n" for block in blocks if block)[:-1]

    def _insert_block(self, block_count: int, block: str) -> str:
        """Return `text` with `block` inserted after the first `block_count` blocks."""
        offset = self._text_offsets[block_count]
        if offset >= len(self.text):
            return f"{self.text}\n{block}\n" if self.text else f"{block}\n"
        return f"{self.text[:offset]}{block}\n\n{self.text[offset:]}"


@contextmanager
def translate_parser_errors(type_name: str) -> Iterator[None]:
    """Report any failure in the block as a corrupt file. Parsers raise arbitrary exceptions."""
    try:
        yield
    except ForgeError:
        raise
    except Exception as error:
        raise ForgeError(
            f"this is not a valid {type_name} file, or it is corrupt ({type(error).__name__}). "
            "Save it again, or remove it from the hosts."
        ) from None
