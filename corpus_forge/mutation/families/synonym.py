"""Operators that substitute synonyms from the pool of the split."""

from hashlib import blake2b

from corpus_forge.mutation.draw import Draw, Template
from corpus_forge.mutation.registry import operator


def fill_template(template: Template, seed: int) -> str:
    """Return the text of `template`, with one alternative for each phrase."""
    phrases, suffix = template
    # These are the bytes of `Draw.many`. This runs for every variant, so it avoids extra calls.
    random_bytes = blake2b((seed + 1).to_bytes(9)).digest()
    text, index = "", 0
    for prefix, alternatives in phrases:
        text += prefix + alternatives[random_bytes[index & 63] % len(alternatives)]
        index += 1  # noqa: SIM113
    return text + suffix


@operator(family="synonym", name="reword", scripts=("latin", "han"))
def replace_phrases(text: str, draw: Draw) -> str:
    """Replaces each phrase of the pool with a synonym."""
    return fill_template(draw.words.compile_template(text), draw.state)


@operator(family="synonym", name="gloss", scripts=("latin", "han"))
def insert_gloss(text: str, draw: Draw) -> str:
    """Adds a synonym in parentheses after one phrase."""
    return draw.words.insert_gloss(text, draw)
