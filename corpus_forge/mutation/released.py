"""The phrase matching and text splitting of format 1. Stored versions depend on their output."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from corpus_forge.mutation.draw import Draw, Template
from corpus_forge.spec.model import Pool
from corpus_forge.util.text import SLOT_PATTERN

_BREAK_PATTERN = re.compile(r"[ ，、；。](?=\S)")
# A word of a space-separated script, a slot, or any one character, each with its leading space.
_TOKEN_PATTERN = re.compile(r" ?(?:[0-9A-Za-z_\xc0-\u06ff'-]+|<[A-Z][A-Z0-9_]*>|.)", re.DOTALL)
_END_OF_TOKENS = "end of tokens"


def split_at_midpoint(text: str) -> tuple[str, str]:
    """Split `text` near its midpoint: after a space or comma if possible, never inside a slot."""
    index = len(text) // 2
    if match := _BREAK_PATTERN.search(text, index) or _BREAK_PATTERN.search(text):
        index = match.end()
    else:
        for slot in SLOT_PATTERN.finditer(text):
            if slot.start() < index < slot.end():
                index = slot.start() or slot.end()
    return text[:index], text[index:]


class _TokenTrie:
    """Finds the longest known phrases from left to right, as whole words and outside slots."""

    def __init__(self, table: Mapping[str, Sequence[str]]) -> None:
        # At the last token of a phrase, the key "" holds its alternatives.
        self._root: dict[str, Any] = {}
        for phrase, alternatives in table.items():
            node = self._root
            for token in _TOKEN_PATTERN.findall(phrase):
                node = node.setdefault(token, {})
            node[""] = alternatives
        self._root |= {f" {token}": node for token, node in self._root.items()}

    def find_phrases(
        self, text: str, *, first_only: bool = False
    ) -> tuple[list[tuple[str, Sequence[str]]], str]:
        """Return (preceding text, alternatives) for each match, and the text after the last."""
        tokens = _TOKEN_PATTERN.findall(text)
        keys = [*map(str.lower, tokens), _END_OF_TOKENS]
        matches: list[tuple[str, Sequence[str]]] = []
        cursor = 0
        for start, node in enumerate(map(self._root.get, keys)):
            if node is None or start < cursor:
                continue
            index, end = start, 0
            while node is not None:
                index += 1
                if "" in node:
                    end, alternatives = index, node[""]
                node = node.get(keys[index])
            if end:
                prefix = "".join(tokens[cursor:start])
                matches.append((prefix + " " if tokens[start][0] == " " else prefix, alternatives))
                cursor = end
                if first_only:
                    break
        return matches, "".join(tokens[cursor:])


class ReleasedVocabulary:
    """The vocabulary of a pool with no lexicon. It matches phrases regardless of context."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.compile_template: Callable[[str], Template] = lru_cache(8)(self._build_template)

    def insert_gloss(self, text: str, draw: Draw) -> str:
        """Insert a parenthesized synonym after the first known phrase of a random clause."""
        comma = "，" if "，" in text else ","
        clauses = text.split(comma)
        first_index = draw.below(len(clauses))
        for index in range(first_index - len(clauses), first_index):
            matches, suffix = self._gloss_trie.find_phrases(clauses[index], first_only=True)
            if matches:
                word = draw.pick(matches[0][1])
                gloss = f" ({word})" if word.isascii() else f"（{word}）"
                clauses[index] = clauses[index].removesuffix(suffix) + gloss + suffix
                break
        return comma.join(clauses)

    def _build_template(self, text: str) -> Template:
        return self._key_trie.find_phrases(text)

    @cached_property
    def _key_trie(self) -> _TokenTrie:
        return _TokenTrie(self.pool.synonyms)

    @cached_property
    def _gloss_trie(self) -> _TokenTrie:
        siblings: dict[str, Sequence[str]] = {
            word.lower(): [other for other in words if other != word]
            for words in self.pool.synonyms.values()
            for word in words
            if len(set(words)) > 1
        }
        return _TokenTrie({**self.pool.synonyms, **siblings})
