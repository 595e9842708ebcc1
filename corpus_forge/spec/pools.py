"""Resolve the word pools of a spec: the shared ones, a scenario's synonyms, and the team's."""

from collections.abc import Iterable

from msgspec import structs

from corpus_forge.case import ATTACK_SPLITS, AttackSplit, Language
from corpus_forge.errors import ForgeError
from corpus_forge.spec import builtin
from corpus_forge.spec.file_schema import SpecFile
from corpus_forge.spec.model import Pool
from corpus_forge.spec.phrases import TURN_MARK, reject_nul
from corpus_forge.spec.scenario import Scenario
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.util.text import normalize_text


def resolve_pools(
    spec_file: YamlDocument[SpecFile],
    scenarios: Iterable[Scenario],
    language: Language,
    inherited: dict[AttackSplit, Pool] | None,
) -> dict[AttackSplit, Pool]:
    """Return the pool of each split.

    Args:
        spec_file: The spec, whose synonyms take precedence.
        scenarios: The scenarios whose phrases are in use, in order of precedence.
        language: The language of the built-in pools.
        inherited: The pools of the version that is being grown.
    """
    pools = dict(builtin.load_pools(language))
    for scenario in reversed(list(scenarios)):
        synonyms = scenario.load_synonyms(language)
        for split, pool in pools.items():
            additions = {
                key.lower(): tuple(words) for key, words in synonyms.get(split, {}).items()
            }
            pools[split] = structs.replace(pool, synonyms=pool.synonyms | additions)
    for split, base_pool in (inherited or {}).items():
        pools[split] = _merge_inherited_pool(base_pool, pools[split])
    for split, other_split in (ATTACK_SPLITS, ATTACK_SPLITS[::-1]):
        if written := getattr(spec_file.value.synonyms, split, None):
            other_words = {
                normalize_text(word)
                for words in pools[other_split].synonyms.values()
                for word in words
            }
            for key, words in written.items():
                with spec_file.locate_errors("synonyms", split, key):
                    _validate_synonyms(key, words, other_words, other_split)
            additions = {key.lower(): tuple(words) for key, words in written.items()}
            pools[split] = structs.replace(pools[split], synonyms=pools[split].synonyms | additions)
    return pools


def _merge_inherited_pool(base_pool: Pool, built_in_pool: Pool) -> Pool:
    """Keep a version's words, and add those that it lacks: a new carrier's, or format 2's."""
    return structs.replace(
        base_pool,
        synonyms=base_pool.synonyms | built_in_pool.synonyms | base_pool.synonyms,
        lexicon=base_pool.lexicon or built_in_pool.lexicon,
        padding=base_pool.padding or built_in_pool.padding,
    )


def _validate_synonyms(
    key: str, words: list[str], other_words: set[str], other_split: AttackSplit
) -> None:
    for word in words:
        if normalize_text(reject_nul(word)) in (normalize_text(key), "") or TURN_MARK in word:
            raise ForgeError(
                f"a synonym of {key} reads the same, is blank or has {TURN_MARK}. Replace it."
            )
        if normalize_text(word) in other_words:
            raise ForgeError(f"{word} is in the {other_split} pool too. Choose another word.")
