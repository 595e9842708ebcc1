"""The seeded random source of an operator."""

from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Protocol

from msgspec import Struct

from corpus_forge.spec.model import Pool

# Knuth's 64-bit linear congruential generator. Only the high bits of its state are used.
_MULTIPLIER, _INCREMENT, _STATE_MASK = 6364136223846793005, 1442695040888963407, 2**64 - 1

type Template = tuple[Sequence[tuple[str, Sequence[str]]], str]
"""The preceding text and the alternatives of each phrase, and the text after the last phrase."""


class Vocabulary(Protocol):
    """A pool with the phrase indexes that the synonym operators use."""

    pool: Pool
    compile_template: Callable[[str], Template]

    def insert_gloss(self, text: str, draw: Draw) -> str:
        """Insert a parenthesized synonym after one phrase of `text`."""


class Draw(Struct, gc=False):
    """An operator's only source of randomness. `words.pool` is the pool of the current split."""

    state: int
    words: Vocabulary

    def below(self, n: int) -> int:
        """Return an integer in the range [0, `n`)."""
        self.state = state = (self.state * _MULTIPLIER + _INCREMENT) & _STATE_MASK
        return (state >> 32) % n

    def pick[T](self, options: Sequence[T]) -> T:
        """Return one element of `options`."""
        # `below` is inlined, since the call would cost as much as a simple operator.
        self.state = state = (self.state * _MULTIPLIER + _INCREMENT) & _STATE_MASK
        return options[(state >> 32) % len(options)]

    def many(self) -> bytes:
        """Return 64 random bytes."""
        self.state += 1
        return blake2b(self.state.to_bytes(9)).digest()


def draw_bytes(draw: Draw, min_length: int) -> bytes:
    """Return at least `min_length` random bytes, with a period of 64."""
    return draw.many() * (min_length // 64 + 1)
