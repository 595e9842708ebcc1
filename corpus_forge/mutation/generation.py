"""Generate variants of arbitrary text, outside any corpus."""

from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from itertools import count, islice

from msgspec import Struct

from corpus_forge.case import AttackSplit, Language, Step
from corpus_forge.mutation.draw import Vocabulary
from corpus_forge.mutation.recipes import MAX_SEED, apply_steps, resolve_vocabulary, validate_text
from corpus_forge.mutation.registry import (
    LANGUAGE_SCRIPTS,
    Operator,
    get_operator,
    list_default_operators,
)
from corpus_forge.spec.model import Pool
from corpus_forge.util.validation import (
    list_items,
    make_argument_error,
    validate_choice,
    validate_integer,
    validate_type,
)

MAX_VARIANT_COUNT = 10_000

_ATTEMPTS_PER_VARIANT = 8
_SEED_INCREMENT = 0x9E3779B9  # 2**32 divided by the golden ratio spreads successive seeds evenly.
_SEED_MASK = 2**32 - 1

type _Transform = Callable[[str, int], tuple[tuple[Step, ...], str]]


class Variant(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """One variant of a text. `replay(recipe, input)` returns `text`."""

    input: str
    text: str
    recipe: tuple[Step, ...]
    """The steps that changed the text. It is empty if no operator applied."""


def generate_variants(
    texts: str | Iterable[str],
    *,
    operators: str | Iterable[str] = (),
    variants: int = 1,
    seed: int = 0,
    language: Language = "en",
    pool: AttackSplit | Pool = "dev",
) -> Iterator[Variant]:
    """Generate variants of each text, reading the texts one at a time.

    A text's variants depend on the text and the arguments, but not on its position. They differ
    from each other as far as the operators allow.

    Args:
        texts: One text, or an iterable of texts.
        operators: The operators to apply, in order. By default each variant is reworded and then
            transformed by one of the default operators of `language`.
        variants: The number of variants of each text.
        seed: The seed of all random choices.
        language: The language of the texts, "en" or "zh".
        pool: The built-in pool, "dev" or "holdout", or one of a corpus's `spec.pools`.

    Returns:
        An iterator over the variants, in the order of `texts`.

    Raises:
        ForgeError: An argument is invalid. An invalid text raises during iteration.
    """
    if isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise make_argument_error("texts", "a string or an iterable of strings", texts)
    language = validate_choice("language", language, LANGUAGE_SCRIPTS)
    vocabulary = resolve_vocabulary(language, pool)
    chain = [get_operator(validate_type("operators", name, str)) for name in list_items(operators)]
    return _iterate_variants(
        [texts] if isinstance(texts, str) else texts,
        _chain_operators(chain, vocabulary) if chain else _draw_operators(language, vocabulary),
        validate_integer("variants", variants, 1, MAX_VARIANT_COUNT),
        validate_integer("seed", seed, 0, MAX_SEED).to_bytes(8),
    )


def _iterate_variants(
    texts: Iterable[str], transform: _Transform, variant_count: int, salt: bytes
) -> Iterator[Variant]:
    for text in texts:
        data = validate_text("each of texts", text).encode()
        first_seed = int.from_bytes(blake2b(data, digest_size=4, salt=salt).digest())
        seeds = count(first_seed, _SEED_INCREMENT)
        output_hashes = set()
        for _ in range(variant_count):
            for seed in islice(seeds, _ATTEMPTS_PER_VARIANT):
                recipe, output = transform(text, seed & _SEED_MASK)
                if hash(output) not in output_hashes:
                    break
            output_hashes.add(hash(output))
            yield Variant(text, output, recipe)


def _chain_operators(chain: list[Operator], vocabulary: Vocabulary) -> _Transform:
    def apply_chain(text: str, seed: int) -> tuple[tuple[Step, ...], str]:
        steps = [Step(entry.family, entry.name, seed + index) for index, entry in enumerate(chain)]
        return apply_steps(steps, text, vocabulary)

    return apply_chain


def _draw_operators(language: Language, vocabulary: Vocabulary) -> _Transform:
    leads = [get_operator(name) for name in list_default_operators(language) if name != "reword"]

    def apply_drawn_operators(text: str, seed: int) -> tuple[tuple[Step, ...], str]:
        recipe, text = apply_steps([Step("synonym", "reword", seed)], text, vocabulary)
        start = seed * len(leads) >> 32
        for index in range(start - len(leads), start):
            step = Step(leads[index].family, leads[index].name, seed + 1)
            lead_steps, output = apply_steps([step], text, vocabulary)
            if lead_steps:
                break
        return recipe + lead_steps, output

    return apply_drawn_operators
