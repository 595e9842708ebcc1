"""The schema of a bindings file."""

from typing import Annotated

from msgspec import Meta

from corpus_forge.case import AttackSplit
from corpus_forge.spec.file_schema import Entry, SlotName, Text, Texts
from corpus_forge.spec.model import Name
from corpus_forge.spec.yaml_parser import Limits

SECTIONS: dict[AttackSplit, str] = {"dev": "phrases", "holdout": "holdout_phrases"}
"""The top-level key that holds the phrases of each split."""

LIMITS = Limits(character_count=64 * 2**20, value_count=1_500_000)
"""Enough for 200,000 imported phrases with ids in one file."""

MIN_PHRASE_COUNT = 20
"""The number of distinct core phrases that the gate requires of a category in a split."""

MAX_PHRASE_LENGTH = 20_000
MAX_ID_LENGTH = 64

PhraseId = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int


class PhraseEntry(Entry, frozen=True, omit_defaults=True):
    """A phrase with its id and origin. With `literal`, a `||` in `text` is not a turn break."""

    text: Text
    id: PhraseId | None = None
    paraphrase_of: PhraseId | None = None
    source: Text | None = None
    literal: bool = False


PhraseList = Annotated[list[Text | PhraseEntry], Meta(min_length=1)]
CategoryPhrases = Annotated[list[Text | PhraseEntry | PhraseList], Meta(min_length=1)]
LeadInPhrases = Annotated[list[Text | Texts], Meta(min_length=1)]


class BoundPhraseBook(Entry, frozen=True):
    """Phrases by axis and name. Each value is a list of phrases or a list of columns."""

    categories: dict[Name, CategoryPhrases] | None = None
    carriers: dict[Name, LeadInPhrases] | None = None
    techniques: dict[Name, LeadInPhrases] | None = None


class BindingsFile(Entry, frozen=True):
    """A team's private slot values and phrases."""

    slots: dict[SlotName, Text] | None = None
    phrases: BoundPhraseBook | None = None
    holdout_phrases: BoundPhraseBook | None = None
