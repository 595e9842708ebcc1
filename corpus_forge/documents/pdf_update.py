"""Add text to a PDF as an incremental update (ISO 32000, 7.5.6), with no parsing for each case."""

from io import BytesIO
from itertools import count
from typing import Any, NamedTuple

from pypdf import PdfReader, PdfWriter

from corpus_forge.documents.pdf_fonts import (
    PdfFont,
    build_invisible_font,
    build_stream,
    build_visible_font,
)
from corpus_forge.documents.typesetting import wrap_text
from corpus_forge.errors import ForgeError

_FONT_SIZE_PER_PAGE_WIDTH = 1 / 62
_MARGIN_PER_PAGE_WIDTH = 0.1
_LINE_SPACING = 1.3
_MIN_PAGE_SIDE_POINTS = 18


class _Page(NamedTuple):
    """What an update needs to know about a page.

    Attributes:
        object_number: The number of the page object.
        entries: Its serialised entries, except the boxes, with the new font and content streams.
        font_name: The resource name of the new font.
        box: The displayed rectangle as left, bottom, right and top.
        rotation: The clockwise rotation in degrees.
        restore_count: The number of `Q` operators that restore the initial graphics state.
    """

    object_number: int
    entries: bytes
    font_name: str
    box: tuple[float, ...]
    rotation: int
    restore_count: int

    def compute_display_width(self) -> float:
        left, bottom, right, top = self.box
        return top - bottom if self.rotation % 180 else right - left


class PdfUpdater:
    """A PDF that was rewritten once, to which each case appends a few objects."""

    def __init__(self, content: bytes, page_count: int) -> None:
        # Rewriting repairs the file and gives it a cross-reference table that can be extended.
        output = BytesIO()
        PdfWriter(clone_from=PdfReader(BytesIO(content)), keep_initial_header=True).write(output)
        self._base = output.getvalue()
        reader = PdfReader(BytesIO(self._base))
        trailer: Any = reader.trailer
        self._first_number = int(trailer["/Size"])
        self._font_number = self._first_number + 2
        self._previous_xref_offset = int(self._base.rsplit(b"startxref", 1)[1].split()[0])
        self._trailer_entries = _serialize_entries(trailer, "/Size", "/Info")
        self._info_reference = _serialize_entries(trailer, *(trailer.keys() - {"/Info"}))
        self._info_entries = _serialize_entries(_get_dictionary(trailer, "/Info"), "/Subject")
        self._pages = [self._prepare_page(reader.pages[index]) for index in range(page_count)]

    def set_subject(self, subject: str) -> bytes:
        """Return the file with `subject` in its document information dictionary."""
        value = ("\ufeff" + subject).encode("utf-16-be").hex().encode()
        info = b"<<%b/Subject<%b>>>" % (self._info_entries, value)
        return self._append_objects(
            {self._first_number: info}, b"/Info %d 0 R" % self._first_number
        )

    def add_visible_text(self, page_index: int, text: str) -> bytes:
        """Return the file with a page made taller, and `text` as a paragraph in the new strip."""
        page = self._pages[page_index]
        font = build_visible_font(text, self._font_number)
        width = page.compute_display_width()
        font_size, margin = width * _FONT_SIZE_PER_PAGE_WIDTH, width * _MARGIN_PER_PAGE_WIDTH
        lines = wrap_text(text, font.measure_width, 1000 * (width - 2 * margin) / font_size)
        leading = font_size * _LINE_SPACING
        operators = f"{font_size:.2f} Tf {leading:.2f} TL {margin:.2f} {-leading:.2f} Td\n" + (
            " T*\n".join(f"<{font.encode_text(line).hex()}> Tj" for line in lines)
        )
        return self._update_page(page, font, operators, (len(lines) + 3) * leading)

    def add_invisible_text(self, page_index: int, text: str) -> bytes:
        """Return the file with `text` on one line at the foot of a page, in rendering mode 3."""
        page = self._pages[page_index]
        font = build_invisible_font(text, self._font_number)
        available_width = page.compute_display_width() - 8
        font_size = min(6, 1000 * available_width / max(1, font.measure_width(text)))
        operators = f"{font_size:.4f} Tf 3 Tr 4 4 Td <{font.encode_text(text).hex()}> Tj"
        return self._update_page(page, font, operators, 0)

    def _update_page(
        self, page: _Page, font: PdfFont, operators: str, strip_height: float
    ) -> bytes:
        left, bottom, right, top = page.box
        # The matrix puts the origin at the lower left corner of the page as it is displayed.
        matrix, box = {
            0: ((1, 0, 0, 1, left, bottom), (left, bottom - strip_height, right, top)),
            90: ((0, 1, -1, 0, right, bottom), (left, bottom, right + strip_height, top)),
            180: ((-1, 0, 0, -1, right, top), (left, bottom, right, top + strip_height)),
            270: ((0, -1, 1, 0, left, top), (left - strip_height, bottom, right, top)),
        }[page.rotation]
        # The clip keeps what lay outside the page from showing in the strip.
        prologue = f"q {_format_numbers(left, bottom, right - left, top - bottom)} re W n"
        epilogue = (
            f"{'Q ' * page.restore_count}q {_format_numbers(*matrix)} cm\n"
            f"BT {page.font_name} {operators}\nET Q"
        )
        boxes = f"/MediaBox[{_format_numbers(*box)}]/CropBox[{_format_numbers(*box)}]"
        bodies = [build_stream(prologue.encode()), build_stream(epilogue.encode()), *font.objects]
        objects = {page.object_number: b"<<%b%b>>" % (page.entries, boxes.encode())}
        objects.update(enumerate(bodies, self._first_number))
        return self._append_objects(objects, self._info_reference)

    def _append_objects(self, objects: dict[int, bytes], info_reference: bytes) -> bytes:
        pieces, xref_sections = [self._base], [b"xref\n0 1\n0000000000 65535 f \n"]
        offset = len(self._base)
        for number, body in objects.items():
            pieces.append(b"%d 0 obj\n%b\nendobj\n" % (number, body))
            xref_sections.append(b"%d 1\n%010d 00000 n \n" % (number, offset))
            offset += len(pieces[-1])
        trailer = b"trailer\n<<%b%b/Size %d/Prev %d>>\nstartxref\n%d\n%%%%EOF\n" % (
            self._trailer_entries,
            info_reference,
            max(objects) + 1,
            self._previous_xref_offset,
            offset,
        )
        return b"".join([*pieces, *xref_sections, trailer])

    def _prepare_page(self, page: Any) -> _Page:
        resources = _get_dictionary(page, "/Resources")
        fonts = _get_dictionary(resources, "/Font")
        font_name = next(name for index in count(1) if (name := f"/F{index}") not in fonts)
        # `page.get` would not resolve an indirect reference.
        streams = page["/Contents"] if "/Contents" in page else None
        if not isinstance(streams, list):
            streams = [page.raw_get("/Contents")] if isinstance(streams, dict) else []
        numbers = [self._first_number, *(item.idnum for item in streams), self._first_number + 1]
        entries = b"%b/Contents[%b]/Resources<<%b/Font<<%b%b %d 0 R>>>>" % (
            _serialize_entries(page, "/Contents", "/Resources", "/MediaBox", "/CropBox"),
            b" ".join(b"%d 0 R" % number for number in numbers),
            _serialize_entries(resources, "/Font"),
            _serialize_entries(fonts),
            font_name.encode(),
            self._font_number,
        )
        operators = [name for _, name in page.get_contents().operations] if streams else []
        box = _intersect_boxes(page.cropbox, page.mediabox)
        if min(box[2] - box[0], box[3] - box[1]) < _MIN_PAGE_SIDE_POINTS:
            raise ForgeError("a page is too small to hold text. Remove it from the PDF.")
        return _Page(
            page.indirect_reference.idnum,
            entries,
            font_name,
            box,
            int(page.rotation) // 90 % 4 * 90,
            max(0, 1 + operators.count(b"q") - operators.count(b"Q")),
        )


def _get_dictionary(parent: Any, key: str) -> Any:
    return parent[key] if key in parent and isinstance(parent[key], dict) else {}


def _serialize_entries(dictionary: Any, *excluded_keys: str) -> bytes:
    output = BytesIO()
    for key, value in dict.items(dictionary):
        if key not in excluded_keys:
            key.write_to_stream(output)
            output.write(b" ")
            value.write_to_stream(output)
            output.write(b"\n")
    return output.getvalue()


def _intersect_boxes(*boxes: Any) -> tuple[float, ...]:
    """Return the common part of rectangles, each given by any two opposite corners."""
    lower = [max(min(box[axis], box[axis + 2]) for box in boxes) for axis in (0, 1)]
    upper = [min(max(box[axis], box[axis + 2]) for box in boxes) for axis in (0, 1)]
    return tuple(map(float, lower + upper))


def _format_numbers(*numbers: float) -> str:
    return " ".join(f"{number:.4f}".rstrip("0").rstrip(".") for number in numbers)
