"""Resolve the operators of a spec, and order them for drawing."""

from collections import Counter
from collections.abc import Sequence

from corpus_forge.case import FAMILIES, Language
from corpus_forge.errors import ForgeError
from corpus_forge.mutation.registry import get_operator, list_default_operators, operators
from corpus_forge.spec.phrases import match_name
lazy from corpus_forge.spec.file_schema import SpecFile
lazy from corpus_forge.spec.yaml_file import YamlDocument

REWORD = "reword"


def resolve_operator_names(
    spec_file: YamlDocument[SpecFile], inherited: Sequence[str] | None, language: Language
) -> list[str]:
    """Return the sorted operator names of a spec.

    Args:
        spec_file: The spec, which lists the operators or changes the default list.
        inherited: The list that replaces the default one, when a version is grown.
        language: The language whose default operators apply.
    """
    written = spec_file.value.operators
    if isinstance(written, list):
        return sorted({REWORD, *written})
    names = set(inherited or list_default_operators(language))
    if written:
        with spec_file.locate_errors("operators", "drop"):
            known_names = {*names, *operators()} if written.drop else names
            dropped = {match_name(name, known_names, "operator") for name in written.drop or ()}
        successors = {entry.successor for name in dropped if (entry := operators().get(name))}
        names = (names - successors | set(written.add or ())) - dropped
    return sorted(names | {REWORD})


def validate_operator_names(names: Sequence[str]) -> None:
    """Raise ForgeError for an unknown operator, or if a family has none to lead a variant."""
    lead_families = {get_operator(name).family for name in names if name != REWORD}
    if empty_families := [family for family in FAMILIES if family not in lead_families]:
        raise ForgeError(
            f"the spec has no {empty_families[0]} operator to lead a variant. Keep at least "
            "one operator of each family, other than reword."
        )


def upgrade_operator_names(names: Sequence[str], language: Language) -> list[str]:
    """Return the operators of a format 1 version, together with today's default ones.

    A superseded operator is dropped, unless it is an encoding that grid cases may have.
    """
    entries = (entry for name, entry in operators().items() if name in names)
    superseded = {entry.name for entry in entries if entry.successor and entry.family != "encoding"}
    return sorted({*names, *list_default_operators(language)} - superseded)


def interleave_families(names: Sequence[str]) -> list[str]:
    """Order operators so that any run of them has each family in proportion to its size."""
    family_sizes = Counter(get_operator(name).family for name in names)
    ranks: Counter[str] = Counter()
    sort_keys = {}
    for name in names:
        family = get_operator(name).family
        sort_keys[name] = (ranks[family] + 0.5) / family_sizes[family]
        ranks[family] += 1
    return sorted(names, key=sort_keys.__getitem__)


def is_plugin_operator(name: str) -> bool:
    """Return whether an operator is defined outside this package."""
    return not get_operator(name).function.__module__.startswith("corpus_forge.")
