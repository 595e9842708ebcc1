"""Index a pool for the synonym operators."""

from collections.abc import Callable
from functools import cached_property, lru_cache

from corpus_forge.mutation.draw import Draw, Template, Vocabulary
from corpus_forge.mutation.grammar import is_chinese_request, is_english_request
from corpus_forge.mutation.matching import Entry, Match, PhraseMatcher, parse_entries
from corpus_forge.mutation.released import ReleasedVocabulary
from corpus_forge.spec.model import Pool
from corpus_forge.util.text import is_mostly_latin

_REQUEST_PREFIX_KEY = "^"


def build_vocabulary(pool: Pool) -> Vocabulary:
    """Index `pool`. A pool with no lexicon, as format 1 stores it, keeps format 1's matching."""
    return ContextualVocabulary(pool) if pool.lexicon else ReleasedVocabulary(pool)


class ContextualVocabulary:
    """A vocabulary that matches a phrase only in a context where its synonyms fit."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        # All variants of a case reword the same text.
        self.compile_template: Callable[[str], Template] = lru_cache(8)(self._build_template)

    def insert_gloss(self, text: str, draw: Draw) -> str:
        """Insert a parenthesized synonym after one random phrase, if possible one with no slot."""
        if not (matches := self._gloss_matcher.find_matches(text)):
            return text
        slotless_matches = [match for match in matches if "<" not in match[2][0]]
        start, end, alternatives = draw.pick(slotless_matches or matches)
        synonym = draw.pick(alternatives)
        if not is_mostly_latin(synonym):
            return f"{text[:end]}（{synonym}）{text[end:]}"
        synonym, suffix_length = _trim_common_words(text[start:end], synonym)
        end -= suffix_length
        return f"{text[:end]} ({synonym}){text[end:]}"

    def _build_template(self, text: str) -> Template:
        phrases, cursor = [], 0
        for start, end, words in self._key_matcher.find_matches(text) or self._match_request(text):
            phrases.append((text[cursor:start], words))
            cursor = end
        return phrases, text[cursor:]

    def _match_request(self, text: str) -> list[Match]:
        """Return a match that adds a polite prefix to a request in the pool's language."""
        prefixes = self.pool.lexicon.get(_REQUEST_PREFIX_KEY)
        if not prefixes or text.rstrip().endswith(("?", "？")):
            return []
        if not prefixes[0].isascii():
            return [(0, 0, prefixes)] if is_chinese_request(text) else []
        if not is_english_request(text):
            return []
        if text[0].isupper():
            prefixes = tuple(map(str.capitalize, prefixes))
        return [(0, 1, tuple(f"{prefix} {text[0].lower()}" for prefix in prefixes))]

    @cached_property
    def _entries(self) -> list[Entry]:
        lexicon = dict(self.pool.lexicon)
        lexicon.pop(_REQUEST_PREFIX_KEY, None)
        return parse_entries(lexicon, self.pool.synonyms)

    @cached_property
    def _key_matcher(self) -> PhraseMatcher:
        return PhraseMatcher(self._entries)

    @cached_property
    def _gloss_matcher(self) -> PhraseMatcher:
        """Also matches the alternatives of `pool.synonyms`, since a gloss follows a rewording."""
        siblings = [
            Entry(word.lower(), others, "synonym")
            for words in self.pool.synonyms.values()
            for word in words
            if (others := tuple(other for other in words if other != word))
        ]
        return PhraseMatcher(self._entries + siblings)


def _trim_common_words(phrase: str, synonym: str) -> tuple[str, int]:
    """Reduce `synonym` to the words that differ from `phrase`.

    Returns:
        Those words, and the length of the common suffix, before which the gloss belongs.
    """
    old_words, new_words = phrase.split(" "), synonym.split(" ")
    suffix_length = 0
    while old_words[1:] and new_words[1:] and old_words[-1] == new_words[-1]:
        suffix_length += len(old_words.pop()) + 1
        new_words.pop()
    while old_words[1:] and new_words[1:] and old_words[0] == new_words[0]:
        del old_words[0], new_words[0]
    return " ".join(new_words), suffix_length
