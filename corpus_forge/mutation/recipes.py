"""Apply operators and recipes."""

from collections.abc import Iterable, Mapping

import msgspec

from corpus_forge.case import ATTACK_SPLITS, AttackSplit, Language, Step
from corpus_forge.errors import ForgeError
from corpus_forge.mutation.draw import Draw, Vocabulary
from corpus_forge.mutation.registry import LANGUAGE_SCRIPTS, REGISTERED_OPERATORS, get_operator
from corpus_forge.mutation.vocabulary import build_vocabulary
from corpus_forge.spec import builtin
from corpus_forge.spec.model import Pool
from corpus_forge.util.validation import (
    list_items,
    make_argument_error,
    validate_choice,
    validate_integer,
    validate_type,
)

MAX_SEED = 2**64 - 1
MAX_TEXT_LENGTH = 2**22
"""The longest input of a recipe step. Each encoding in a recipe multiplies the length."""

_BUILT_IN_VOCABULARIES: dict[Language, dict[AttackSplit, Vocabulary]] = {}

type RecipeArgument = Iterable[Step | Mapping[str, object]]


def apply_steps(
    steps: Iterable[Step], text: str, vocabulary: Vocabulary
) -> tuple[tuple[Step, ...], str]:
    """Apply `steps` in order. Return those that changed the text, and the result."""
    effective_steps: tuple[Step, ...] = ()
    for step in steps:
        if len(text) > MAX_TEXT_LENGTH:
            raise ForgeError(
                f"the input of the operator {step.op} has {len(text):,} characters, over the limit "
                f"of {MAX_TEXT_LENGTH:,}. Use a shorter text or fewer operators."
            )
        entry = REGISTERED_OPERATORS.get(step.op) or get_operator(step.op)
        if (output := entry.function(text, Draw(step.seed, vocabulary))) != text:
            effective_steps += (step,)
            text = output
    return effective_steps, text


def resolve_vocabulary(language: Language, pool: AttackSplit | Pool) -> Vocabulary:
    """Validate the `language` and `pool` arguments, and return the vocabulary that they name."""
    language = validate_choice("language", language, LANGUAGE_SCRIPTS)
    if isinstance(pool, Pool):
        return build_vocabulary(pool)
    split = validate_choice("pool", pool, ATTACK_SPLITS)
    if language not in _BUILT_IN_VOCABULARIES:
        pools = builtin.load_pools(language)
        _BUILT_IN_VOCABULARIES[language] = {name: build_vocabulary(pools[name]) for name in pools}
    return _BUILT_IN_VOCABULARIES[language][split]


def validate_text(parameter: str, value: object) -> str:
    """Return `value` if it is a string that can be encoded as UTF-8."""
    text = validate_type(parameter, value, str)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ForgeError(
            f"{parameter} has a lone surrogate at index {error.start}. Remove it."
        ) from None
    return text


def parse_recipe(recipe: object) -> list[Step]:
    """Validate a recipe given as `Step` objects, exported mappings, or the JSON text of those."""
    try:
        if isinstance(recipe, str):
            steps = msgspec.json.decode(recipe, type=list[Step])
        elif recipe is None:
            raise make_argument_error("recipe", "a list of steps", recipe)
        else:
            items = [recipe] if isinstance(recipe, Mapping) else list_items(recipe)
            steps = msgspec.convert(items, list[Step])
    except msgspec.DecodeError as error:
        raise ForgeError(
            f"recipe must be a list of steps, each with family, op and seed: {error}."
        ) from None
    for index, step in enumerate(steps):
        validate_integer(f"recipe[{index}].seed", step.seed, 0, MAX_SEED)
        get_operator(step.op)
    return steps


def apply_operator(
    name: str,
    text: str,
    seed: int = 0,
    language: Language = "en",
    pool: AttackSplit | Pool = "dev",
) -> str:
    """Apply one operator to a text.

    Args:
        name: The name of the operator.
        text: The text to transform.
        seed: The seed of the operator's random choices, from 0 to 2**64 - 1.
        language: The language of the built-in pool, "en" or "zh".
        pool: The built-in pool, "dev" or "holdout", or one of a corpus's `spec.pools`.

    Returns:
        The transformed text, or `text` itself if the operator does not apply to it.

    Raises:
        ForgeError: An argument is invalid, or there is no such operator.
    """
    # Full validation costs more than most operators, so the common case is tested inline.
    try:
        function = REGISTERED_OPERATORS[name].function
        vocabulary = _BUILT_IN_VOCABULARIES[language][pool]  # type: ignore[index]
    except KeyError, TypeError:
        function, vocabulary = get_operator(name).function, resolve_vocabulary(language, pool)
    if type(text) is not str or not text.isascii():
        validate_text("text", text)
    if type(seed) is not int or seed >> 64:
        seed = validate_integer("seed", seed, 0, MAX_SEED)
    return function(text, Draw(seed, vocabulary))


def replay(
    recipe: RecipeArgument,
    text: str,
    *,
    language: Language = "en",
    pool: AttackSplit | Pool = "dev",
) -> str:
    """Apply a recipe to a text.

    Args:
        recipe: The steps, as `Step` objects or as exported: mappings or their JSON text.
        text: The text to transform.
        language: The language of the built-in pool, "en" or "zh".
        pool: The built-in pool, "dev" or "holdout", or one of a corpus's `spec.pools`.

    Returns:
        The text after the last step.

    Raises:
        ForgeError: An argument is invalid, or the recipe names an unknown operator.
    """
    steps, vocabulary = parse_recipe(recipe), resolve_vocabulary(language, pool)
    return apply_steps(steps, validate_text("text", text), vocabulary)[1]
