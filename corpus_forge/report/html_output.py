"""Render a self-contained HTML page, and write it without destroying other work."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache, partial
from hashlib import sha256
from importlib.resources import files
from pathlib import Path, PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from corpus_forge.gating.formatting import (
    format_count,
    format_p_value,
    format_rate_beside_limit,
    format_sample_name,
)
from corpus_forge.report import charts
from corpus_forge.report.cell_formats import format_interval, format_rate
from corpus_forge.stats.judge import compute_any_event_probability
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.output_paths import open_output_file
from corpus_forge.util.product_outputs import read_file_head

MAX_CATEGORY_COUNT = 30

_GENERATOR_TAG = b'<meta name="generator" content="Corpus Forge">'
_STYLE_SHEETS = ("page.css", "charts.css", "report.css")


def render_page(page_name: str, scripts: Iterable[str] = (), **variables: object) -> str:
    """Render the template `page_name`, with the style sheets and the assets `scripts` inlined."""
    template = _create_environment().get_template(f"{page_name}.html")
    return template.render(
        style=_read_assets(_STYLE_SHEETS), script=_read_assets(scripts), **variables
    )


def write_page(
    page_name: str,
    html: str,
    output: StrPath,
    *,
    inputs: Iterable[StrPath] = (),
    force: bool,
    private: bool = False,
) -> None:
    """Write `html` with a trailing checksum, by which a later call recognizes it as unedited."""
    content = html.replace("\r\n", "\n").encode(errors="replace") + b"\n"
    is_replaceable = partial(is_unedited_page, page_name)
    with open_output_file(
        output,
        inputs,
        is_replaceable=is_replaceable,
        has_checksum=True,
        force=force,
        private=private,
    ) as file:
        file.write(content + _format_checksum(page_name, content))


def is_unedited_page(page_name: str, path: Path) -> bool:
    """Return whether `path` is as `write_page` wrote it for `page_name`, line endings aside."""
    if _GENERATOR_TAG not in read_file_head(path):
        return False
    content, separator, rest = path.read_bytes().replace(b"\r\n", b"\n").rpartition(b"<!--")
    return separator + rest == _format_checksum(page_name, content)


def _format_checksum(page_name: str, content: bytes) -> bytes:
    return (
        f"<!-- {page_name} sha256:{sha256(content.replace(b'\r', b'')).hexdigest()} -->\n".encode()
    )


def _read_assets(names: Iterable[str]) -> Markup:
    directory = files(__package__) / "assets"
    return Markup("\n".join((directory / name).read_text(encoding="utf-8") for name in names))


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "charts": charts,
        "compute_any_event_probability": compute_any_event_probability,
        "format_sample_name": format_sample_name,
    }
    environment.filters |= {
        "percent": lambda rate: format_rate(rate) or "unknown",
        "percent_beside": format_rate_beside_limit,
        "interval": lambda interval: format_interval(interval, "–") or "unknown",
        "points": lambda difference: f"{difference * 100:+z.1f}".replace("-", "−"),
        "number": "{:,}".format,
        "plural": format_count,
        "p_value": format_p_value,
        # Reports are shared, and a full path may name a person or a machine.
        "file_name": lambda path: PurePath(path).name,
        "csp_hash": lambda text: b64encode(sha256(text.encode()).digest()).decode(),
    }
    return environment
