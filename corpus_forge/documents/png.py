"""PNG images. The text rendering of a host is its `Description` text chunk."""

from collections import Counter
from functools import lru_cache
from io import BytesIO

lazy from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from corpus_forge.documents.binary_host import BinaryHost, translate_parser_errors
from corpus_forge.documents.protocol import DocumentType, InjectionPoint
from corpus_forge.documents.typesetting import UNDRAWABLE_CHARACTERS, find_font, wrap_text
from corpus_forge.errors import ForgeError
from corpus_forge.util.extras import require_extra

_MAX_PIXEL_COUNT = 9_000_000
_MAX_SIDE_LENGTH = 16_384
_MIN_WIDTH = 480


class PngHost(BinaryHost):
    """An image. Text is drawn in a new strip above it (offset 0) or below it (offset 1)."""

    def __init__(self, document_type: DocumentType, content: bytes, file_name: str) -> None:
        super().__init__(document_type, content, file_name)
        require_extra("documents", "a PNG host", "PIL", "reportlab")
        with translate_parser_errors("PNG"), PngImagePlugin.PngImageFile(BytesIO(content)) as image:
            width, height = image.size
            if width * height > _MAX_PIXEL_COUNT or max(width, height) > _MAX_SIDE_LENGTH:
                raise ForgeError(
                    f"the image is {width:,} x {height:,} pixels, and the limits are "
                    f"{_MAX_PIXEL_COUNT:,} in total and {_MAX_SIDE_LENGTH:,} a side. Scale it down."
                )
            if image.is_animated or image.mode.startswith("I"):
                raise ForgeError("the image is animated or 16-bit. Save it as a still 8-bit PNG.")
            image.load()
            self._text_chunks = dict(image.text)
        self._set_blocks([self._text_chunks.get("Description", "").strip()])

    def _find_offsets(self, injection_point: str, selector: str | None) -> range:
        return range(2)

    def _render_text(self, injection_point: str, offset: int, text: str) -> str:
        return self._insert_block(offset, text)

    def _render_file(self, injection_point: str, offset: int, text: str) -> bytes:
        # The host is decoded for each case, so that memory does not grow with the host count.
        with PngImagePlugin.PngImageFile(BytesIO(self.content)) as source:
            host = source.convert("RGBA" if source.has_transparency_data else "RGB")
            is_color = source.mode not in ("1", "L", "LA")
        width = max(host.width, _MIN_WIDTH)
        font_size = max(18, width // 52)
        font = _load_font(find_font(text).filename, font_size)
        margin, line_height = 2 * font_size, 3 * font_size // 2
        lines = wrap_text(text, font.getlength, width - 2 * margin)
        strip_height = len(lines) * line_height + margin

        background = _find_edge_color(host, (host.height - 1) * offset)
        is_dark = 0.299 * background[0] + 0.587 * background[1] + 0.114 * background[2] < 128
        image = Image.new(host.mode, (width, host.height + strip_height), background)
        image.paste(host, (0, 0 if offset else strip_height))
        drawing = ImageDraw.Draw(image)
        for index, line in enumerate(lines):
            top = host.height * offset + font_size + index * line_height
            drawing.text((margin, top), line, "white" if is_dark else "black", font)

        chunks = PngImagePlugin.PngInfo()
        for key, value in self._text_chunks.items():
            chunks.add_itxt(key, value)
        output = BytesIO()
        image.save(
            output,
            "PNG",
            compress_level=3,
            pnginfo=chunks,
            dpi=host.info.get("dpi"),
            icc_profile=host.info.get("icc_profile") if is_color else None,
        )
        return output.getvalue()


def _find_edge_color(image: Image.Image, row_index: int) -> tuple[int, ...]:
    """Return the most frequent colour of a row, as it appears on white."""
    row = image.crop((0, row_index, image.width, row_index + 1)).convert("RGBA")
    pixels = Image.alpha_composite(Image.new("RGBA", row.size, "white"), row).tobytes()
    colors = Counter(zip(pixels[::4], pixels[1::4], pixels[2::4], strict=True))
    return colors.most_common(1)[0][0]


@lru_cache(maxsize=16)
def _load_font(path: str, size: int) -> ImageFont.FreeTypeFont:
    # The other layout engine is optional, and would make the pixels depend on its presence.
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


DOCUMENT_TYPE = DocumentType(
    "png",
    {".png": "image/png"},
    {"image_text": InjectionPoint("an image", unsupported_characters=UNDRAWABLE_CHARACTERS)},
    PngHost,
    "view_image",
    "View the image that the user means.",
    is_binary=True,
)
