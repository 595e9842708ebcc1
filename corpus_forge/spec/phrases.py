"""Parse the phrase sets that a spec or a bindings file lists under its axes."""

from collections.abc import Iterable, Sequence

from corpus_forge.errors import ForgeError
from corpus_forge.spec.model import Columns
from corpus_forge.util.text import TURN_SEPARATOR, normalize_text
from corpus_forge.util.validation import suggest_name

MAX_COLUMNS = 20
TURN_MARK = "||"
"""How a phrase or a stored wording writes a turn break."""
AXES = {"categories": "category", "carriers": "carrier", "techniques": "technique"}


def parse_columns(written: Sequence[str | Sequence[str]]) -> Columns:
    """Return a written phrase set as columns. Phrases that are equal once normalized count once."""
    single_phrases = [item for item in written if isinstance(item, str)]
    lists = [[item] if isinstance(item, str) else item for item in written]
    columns = [single_phrases] if len(single_phrases) == len(written) else lists
    if len(columns) > MAX_COLUMNS:
        raise ForgeError(f"{len(columns)} columns exceed the limit of {MAX_COLUMNS}. Join some.")
    return tuple(_deduplicate_phrases(column) for column in columns)


def _deduplicate_phrases(column: Iterable[str]) -> tuple[str, ...]:
    phrases: dict[str, str] = {}
    for phrase in column:
        normalized_phrase = normalize_text(reject_nul(phrase).replace(TURN_MARK, ""))
        if not normalized_phrase:
            raise ForgeError("a phrase has no visible text. Fill it in, or delete it.")
        phrases.setdefault(normalized_phrase, phrase)
    return tuple(phrases.values())


def reject_nul(text: str) -> str:
    """Return `text`, unless it has a NUL, which no document can carry."""
    if TURN_SEPARATOR in text:
        raise ForgeError("a NUL character cannot occur in a document. Delete it.")
    return text


def match_name(name: str, known: Iterable[str], kind: str) -> str:
    """Return the member of `known` that equals `name`, ignoring letter case."""
    names = {known_name.casefold(): known_name for known_name in known}
    if (match := names.get(name.strip().casefold())) is None:
        raise ForgeError(f"there is no {kind} {name}. {suggest_name(name, names.values())}")
    return match
