"""Find the frozen version that a row's stamp names."""

from contextlib import suppress
from pathlib import Path

from corpus_forge.case import split_stamp
from corpus_forge.errors import ForgeError
from corpus_forge.store import Corpus, open_corpus
from corpus_forge.store.layout import list_version_names
from corpus_forge.trial import Results
from corpus_forge.util.file_io import StrPath


def find_stamped_version(results: Results, project_directory: StrPath = ".") -> str:
    """Return the name of the first version whose dev stamp is on a row."""
    names = reversed(list_version_names(Path(project_directory)))
    versions = {open_corpus(name, folder=project_directory).stamp("dev"): name for name in names}
    for path in results.files:
        for _, trial in results.read(path):
            stamp, _ = split_stamp((trial.stamp or "").lower())
            if name := versions.get(stamp.partition(".")[0]):
                return name
    raise ForgeError(f"{results.files[0]}: no stamp names a version here. Give --corpus NAME.")


def open_stamped_version(current: Corpus, split_stamp: str) -> Corpus | None:
    """Return a version of the project that has `split_stamp`, unbound or with current bindings."""
    directory = current.project_directory
    sources = current.binding_sources if "." in split_stamp else ()
    for name in reversed(list_version_names(directory)):
        with suppress(ForgeError):  # A version may be damaged, or may not fit the bindings.
            version = open_corpus(name, folder=directory, bind=sources)
            if split_stamp in map(version.stamp, version.splits):
                return version
    return None
