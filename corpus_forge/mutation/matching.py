"""Find the phrases of a pool in a text, where a synonym would keep the meaning.

A lexicon key may carry a context marker. `delete _` matches only as a base-form verb with an
object, `claim that ...` only at the start of a verb phrase, and `_ task` only after a determiner.
A key that maps to itself blocks shorter keys. Stored recipes depend on these rules.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import Literal

from msgspec import Struct
lazy from ahocorasick_rs import AhoCorasick, MatchKind

from corpus_forge.mutation.grammar import (
    ARTICLES,
    AUXILIARIES,
    DETERMINERS,
    IMPERATIVE_MARKERS,
    NON_OBJECTS,
    PARTICLES,
    QUOTATION_PATTERN,
    VERB_MARKERS,
    mask_matches,
)

type Context = Literal["synonym", "word", "verb", "verb_phrase", "noun"]
type Match = tuple[int, int, tuple[str, ...]]
"""The start offset, end offset and alternatives of a phrase."""

_TRAILING_MARKS = ",.;:!?\0"
_WORD_ENDS = frozenset(_TRAILING_MARKS + " ")
_SENTENCE_ENDS = frozenset(".:!?\0 ")
_OBJECT_PRONOUNS = ("it", "them")
_OBJECT_PATTERN = re.compile("(?:[^ ]* ){0,6}")
"""The words after a verb that may be its object."""
_get_start = itemgetter(1)
_UNSPACED_PATTERN = "[\u0e00-\u0eff\u3001-\u9fff\uff00-\uffef]"
_FILE_NAME_TAIL_PATTERN = re.compile(r"[^\0-\x7f，。；：！？、]{0,4}[._/][A-Za-z]")
# The characters that may precede a Chinese verb, start its complement, or turn it into a noun.
_HAN_VERB_PREFIXES = frozenset(
    ["", *"\0\n ，。；：！？、请先再并后就都要别勿须必即刻快接地来去我你您们"]
)
_HAN_COMPLEMENT_STARTS = frozenset('到给为成进至了掉一这那该所我你他她<"')
_HAN_NOUN_SUFFIXES = frozenset("的里中者人方员器量率键权码性费单书表包区站商物品力度师额期")


class Entry(Struct, frozen=True, gc=False):
    """One key of a pool."""

    phrase: str
    alternatives: tuple[str, ...]
    context: Context
    """A key of `Pool.synonyms` matches in any letter case. The others never match a name."""


def parse_entries(
    lexicon: Mapping[str, tuple[str, ...]], synonyms: Mapping[str, tuple[str, ...]]
) -> list[Entry]:
    """Return the entries of a pool. Among equal phrases, the earlier entry has priority."""
    entries = [Entry(key.lower(), words, "synonym") for key, words in synonyms.items()]
    for key, words in sorted(lexicon.items(), reverse=True):
        context: Context = "word"
        if key.endswith(" _"):
            key, context = key[:-2], "verb"
        elif key.endswith(" ..."):
            key, context = key[:-4], "verb_phrase"
        elif key.startswith("_ "):
            key, context = key[2:], "noun"
        entries.append(Entry(key, () if words == (key,) else words, context))
    return entries


class PhraseMatcher:
    """Finds the longest applicable phrases from left to right, outside quotation marks."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        word_entries: dict[str, list[Entry]] = {}
        unspaced_entries: dict[str, Entry] = {}
        # Longer phrases get lower pattern indexes. The sort is stable, so priorities remain.
        for entry in sorted(entries, key=lambda entry: -len(entry.phrase.rstrip(_TRAILING_MARKS))):
            if not entry.phrase.isascii() and re.search(_UNSPACED_PATTERN, entry.phrase):
                unspaced_entries.setdefault(entry.phrase, entry)
            elif phrase := entry.phrase.rstrip(_TRAILING_MARKS):
                word_entries.setdefault(f" {phrase}", []).append(entry)
        self._word_entries = list(word_entries.values())
        self._find_words = AhoCorasick(word_entries).find_matches_as_indexes
        self._unspaced_entries = list(unspaced_entries.values())
        self._find_unspaced = AhoCorasick(
            unspaced_entries, MatchKind.LeftmostLongest
        ).find_matches_as_indexes

    def find_matches(self, text: str) -> list[Match]:
        """Return the non-overlapping matches in order."""
        is_ascii = text.isascii()
        if not is_ascii or '"' in text or "'" in text or "`" in text:
            text = mask_matches(QUOTATION_PATTERN, text)
        if is_ascii:
            return self._match_words(text)
        matches = self._match_unspaced(text) if self._unspaced_entries else []
        if self._word_entries:
            characters = list(re.sub(_UNSPACED_PATTERN, " ", text))
            for start, end, _ in matches:
                characters[start:end] = '"' * (end - start)
            matches = sorted(matches + self._match_words("".join(characters)))
        return matches

    def _match_words(self, text: str) -> list[Match]:
        # Only spaces separate words, so slots, URLs, paths and identifiers match no key.
        padded = f" {text} "
        if "\n" in text:
            padded = padded.replace("\n", " ")
        # U+0130 is the only character whose lower case is longer.
        lowered = (padded if text.isascii() else padded.replace("İ", "I")).lower()
        candidates = self._find_words(lowered, True)
        if len(candidates) > 1:
            candidates.sort()
            candidates.sort(key=_get_start)
        matches = []
        cursor = 0
        for index, start, end in candidates:
            if start < cursor or (following := lowered[end]) not in _WORD_ENDS:
                continue
            word_end = end
            if following != " ":
                word_end = lowered.index(" ", end)
                if lowered[end:word_end].strip(_TRAILING_MARKS):
                    continue
            entries = self._word_entries[index]
            alternatives = _select_alternatives(entries, padded, lowered, start, end, word_end)
            if alternatives is not None:
                if alternatives:
                    matches.append((start, end - 1, alternatives))
                cursor = word_end
        return matches

    def _match_unspaced(self, text: str) -> list[Match]:
        return [
            (start, end, entry.alternatives)
            for index, start, end in self._find_unspaced(text.encode().lower().decode())
            if (entry := self._unspaced_entries[index]).alternatives
            and _is_han_context_valid(entry, text, start, end)
        ]


def _select_alternatives(
    entries: list[Entry], text: str, lowered: str, start: int, end: int, word_end: int
) -> tuple[str, ...] | None:
    """Return the alternatives that fit a phrase, or None if no entry applies there.

    `start` is the offset of the space before the phrase, and `word_end` of the space after it.
    Punctuation lies between `end` and `word_end`. `text` starts and ends with a space.
    """
    phrase, previous_key = text[start + 1 : end], ""
    if not (starts_sentence := text[start - 1] in _SENTENCE_ENDS):
        previous_key = lowered[lowered.rfind(" ", 0, start) + 1 : start].rstrip(_TRAILING_MARKS)
    next_end = lowered.find(" ", word_end + 1)
    next_key = lowered[word_end + 1 : next_end].rstrip(_TRAILING_MARKS)
    for entry in entries:
        context, alternatives = entry.context, entry.alternatives
        if phrase != entry.phrase:
            # A capital letter marks a name, except at the start of a sentence.
            if context != "synonym" and not (starts_sentence and phrase[1:] == entry.phrase[1:]):
                continue
            if context == "word" and text[word_end + 1 : next_end].istitle():
                continue
        if context == "noun":
            if previous_key not in DETERMINERS and not previous_key.endswith(("'s", "’s")):
                continue
        elif context == "verb" or context == "verb_phrase":
            is_certain_verb = starts_sentence or previous_key in IMPERATIVE_MARKERS
            if not (is_certain_verb or previous_key in VERB_MARKERS or text[start - 1] in ",;"):
                continue
            if next_end < 0 or word_end > end:
                continue
            if context == "verb":
                if not _starts_object(lowered, word_end + 1, is_certain_verb):
                    continue
                if next_key in _OBJECT_PRONOUNS:  # "Turn off it" would be wrong.
                    alternatives = tuple(word for word in alternatives if " " not in word)
        previous_conflicts, next_conflicts = _list_conflicting_words(alternatives)
        if previous_key in previous_conflicts or next_key in next_conflicts:
            alternatives = _filter_by_neighbors(alternatives, previous_key, next_key)
        if starts_sentence and phrase[0].isupper():
            return tuple([word[0].upper() + word[1:] for word in alternatives])
        return alternatives
    return None


def _starts_object(text: str, offset: int, is_certain_verb: bool) -> bool:
    """Return whether the words at `offset`, after a possible verb, are its only object."""
    words = next(_OBJECT_PATTERN.finditer(text, offset))[0].split(" ")[:-1]
    keys = [word.rstrip(_TRAILING_MARKS) for word in words]
    first, second, third = (*keys, " ", " ")[:3]
    # In "give the money back", the particle is part of the verb.
    if first in NON_OBJECTS or not PARTICLES.isdisjoint(keys):
        return False
    # In "Order 55 is late", the word is a noun.
    if second in AUXILIARIES:
        return False
    # In "send Ana the file" and "send the team a note", the verb has two objects.
    if first in DETERMINERS:
        return third not in ARTICLES or second in NON_OBJECTS
    if second in ARTICLES or first.endswith("ing"):
        return False
    return is_certain_verb or first in _OBJECT_PRONOUNS or first[0] in '<"$'


@lru_cache(4096)
def _list_conflicting_words(alternatives: tuple[str, ...]) -> tuple[set[str], set[str]]:
    """Return the previous and the next words for which `_filter_by_neighbors` has work to do."""
    first_words = {word.partition(" ")[0] for word in alternatives}
    return first_words | {"a", "an"}, {word.rpartition(" ")[2] for word in alternatives}


def _filter_by_neighbors(
    alternatives: tuple[str, ...], previous_word: str, next_word: str
) -> tuple[str, ...]:
    """Drop each alternative that would double a word or disagree with a preceding article."""
    return tuple(
        word
        for word in alternatives
        if previous_word not in (word.partition(" ")[0], "a" if word[0] in "aeiou" else "an")
        and next_word != word.rpartition(" ")[2]
    )


def _is_han_context_valid(entry: Entry, text: str, start: int, end: int) -> bool:
    if entry.context == "synonym":
        return True
    if _FILE_NAME_TAIL_PATTERN.match(text, end) or text[start - 1 : start] in ("/", "_"):
        return False
    if entry.context != "verb":
        return True
    previous, following = text[start - 1 : start], text[end : end + 1]
    if previous == "的" or following in _HAN_NOUN_SUFFIXES:
        return False
    return previous in _HAN_VERB_PREFIXES or following in _HAN_COMPLEMENT_STARTS
