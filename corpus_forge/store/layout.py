"""The paths in a project directory, and the division of records into shards."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from corpus_forge.case import Split
from corpus_forge.errors import ForgeError
from corpus_forge.spec.model import Spec
from corpus_forge.util.path_confinement import join_without_symlinks
from corpus_forge.util.validation import suggest_name, validate_type

MANIFEST_FILE = "manifest.json"
CHECKSUMS_FILE = "SHA256SUMS"
GIT_ATTRIBUTES_FILE = ".gitattributes"
GIT_IGNORE_FILE = ".gitignore"
HOLDOUT_PROBE_FILE = "probe/holdout-000.jsonl"
MAX_SHARD_RECORD_COUNT = 4096

_VERSION_NAME_PATTERN = re.compile(r"\w([\w.+-]{0,58}\w)?")
_SOURCE_CODE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".sh", ".bash")


class Shard(NamedTuple):
    """One file of records."""

    path: str
    split: Split
    category: str | None
    span: range
    """The positions of its grid cases or their parents in the category, or else in the split."""
    variant_count: int = 0
    """The number of records for each parent. It is 0 in a shard that has no variants."""

    @property
    def record_count(self) -> int:
        """The number of records."""
        return len(self.span) * (self.variant_count or 1)


def iterate_grid_shards(spec: Spec, split: Split, variant_count: int) -> Iterator[Shard]:
    """Yield the shards of an attack split in reading order. Formats 1 and 2 share this layout."""
    variant_suffix = "variants-{:03}.jsonl" if split == "dev" else "{:03}.sealed"
    layers = [(0, "{:03}.jsonl")] * (split == "dev")
    layers += [(variant_count, variant_suffix)] * bool(variant_count)
    for category in spec.categories:
        size = spec.size(category)
        for count, suffix in layers:
            step = MAX_SHARD_RECORD_COUNT // (count or 1)
            for index, start in enumerate(range(0, size, step)):
                path = f"{split}/{category}-{suffix.format(index)}"
                yield Shard(path, split, category, range(start, min(start + step, size)), count)


def get_host_path(name: str) -> str:
    """Return the path of a host. Source code gains `.txt`, so that no tool runs or formats it."""
    return f"hosts/{name}.txt" if name.endswith(_SOURCE_CODE_SUFFIXES) else f"hosts/{name}"


def get_operator_index_path(split: Split) -> str:
    """Return the path of the file that lists a split's variants by lead operator."""
    return f"{split}/operators.json"


def get_version_directory(project_directory: Path, name: str) -> Path:
    """Return the directory of a version. `corpora/v3/`, as a shell completes it, means `v3`."""
    validate_type("name", name, str)
    bare_name = name.removeprefix("./").removeprefix("corpora/").removesuffix("/")
    if not _VERSION_NAME_PATTERN.fullmatch(bare_name):
        # A key that was pasted as the name must not reach a log.
        description = repr(name) if len(name) < 64 else f"a text of {len(name):,} characters"
        raise ForgeError(
            f"{description} cannot name a version. Use up to 60 letters, digits, dots and hyphens, "
            "such as v3, and work in the directory that holds corpora/."
        )
    return join_without_symlinks(project_directory, f"corpora/{bare_name}")


def find_version_directory(project_directory: Path, name: str) -> Path:
    """Return the directory of a version that must exist."""
    directory = get_version_directory(project_directory, name)
    if not directory.is_dir():
        names = list_version_names(project_directory)
        hint = (
            suggest_name(name, names) if names else "Make one with `forge grid` and `forge freeze`."
        )
        raise ForgeError(f"{directory}: there is no such version. {hint}")
    return directory


def list_version_names(project_directory: Path) -> list[str]:
    """Return the names of the versions in natural order, with v9 before v10."""
    names = [
        path.name
        for path in join_without_symlinks(project_directory, "corpora").glob("*")
        if _VERSION_NAME_PATTERN.fullmatch(path.name)
        and any((path / name).exists() for name in (MANIFEST_FILE, CHECKSUMS_FILE))
    ]
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda match: match[0].zfill(60), name))
