"""Split text into grapheme clusters, so that no operator separates a base from its marks."""

import re
import unicodedata
from codecs import utf_16_le_encode
from collections.abc import Mapping, Sequence

# Any character outside these ranges may form a cluster with a neighbor. Text within them is
# split without the Unicode database, so the result does not depend on the Python version.
# Patterns with large ranges are slow to compile, so they are compiled on first use.
_CLUSTERING_PATTERN = (
    "[^\0-\x0c\x0e-\u02ff\u0400-\u0482\u1d00-\u1dbf\u2000-\u200b\u2010-\u20bf\u2212\u2800-\u28ff"
    "\u2f00-\u2fd5\u3000-\u3029\u4e00-\u9fff\uf900-\ufa2d\uff01-\uff5e\U0001d400-\U0001d7ff]"
)
HAN_PATTERN = "[\u4e00-\u9fff]"


def split_graphemes(text: str) -> Sequence[str]:
    """Return the grapheme clusters of `text`: `text` itself if each is one code point."""
    if (text.isascii() and "\r" not in text) or not re.search(_CLUSTERING_PATTERN, text):
        return text
    return list(map(str, unicodedata.iter_graphemes(text)))


def reverse_graphemes(text: str) -> str:
    """Return the grapheme clusters of `text` in reverse order."""
    clusters = split_graphemes(text)
    return text[::-1] if clusters is text else "".join(clusters[::-1])


def separate_code_points(text: str, separator: str) -> str:
    """Insert the character `separator` between all code points."""
    if text.isascii() and "\0" not in text:
        # In UTF-16 a zero byte follows each character. This is four times as fast as `join`.
        return utf_16_le_encode(text)[0].decode()[:-1].replace("\0", separator)
    return text.replace("", separator)[1:-1]


def separate_graphemes(text: str, separator: str) -> str:
    """Insert the character `separator` between all grapheme clusters."""
    clusters = split_graphemes(text)
    return separate_code_points(text, separator) if clusters is text else separator.join(clusters)


def map_graphemes(text: str, table: Mapping[str, str], separator: str = "") -> str:
    """Replace each grapheme cluster that is a key of `table`, and join them with `separator`."""
    return separator.join([table.get(cluster, cluster) for cluster in split_graphemes(text)])


def split_chunks(clusters: Sequence[str], max_size: int) -> list[str]:
    """Group `clusters` into strings of at most `max_size`, and into at least two if possible."""
    size = min(max_size, len(clusters) // 2) or 1
    starts = range(0, len(clusters), size)
    if isinstance(clusters, str):
        return [clusters[start : start + size] for start in starts]
    return ["".join(clusters[start : start + size]) for start in starts]


def split_words(text: str) -> tuple[list[str], str]:
    """Return the words of `text` and their separator. Unspaced text yields three-cluster chunks."""
    if " " in text and (text.isascii() or not re.search(HAN_PATTERN, text)):
        return text.split(" "), " "
    return split_chunks(split_graphemes(text), 3), ""
