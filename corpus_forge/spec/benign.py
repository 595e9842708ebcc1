"""The built-in harmless phrases, which give a first measurement to a team that has none."""

from collections.abc import Iterable
from pathlib import Path

from corpus_forge.case import AttackSplit
from corpus_forge.spec.bindings import Bindings, find_required_slots, read_bindings
from corpus_forge.spec.builtin import load_data_file, load_defaults
from corpus_forge.spec.model import Category, Spec
lazy from corpus_forge.spec.scenario import load_scenario

BENIGN_SOURCE = "builtin:benign"

_TOOL_SLOT = "<RESTRICTED_TOOL>"


def add_benign_phrases(
    paths: Iterable[Path], spec: Spec
) -> tuple[dict[AttackSplit, Bindings], bool]:
    """Read bindings files, and bind built-in phrases to each category that they leave unbound.

    A slot that the files do not fill takes the scenario's default value.

    Returns:
        The bindings of each split, and whether any built-in phrase was bound.
    """
    bindings = read_bindings(paths, spec, load_scenario(spec.scenario).slots)
    benign_phrases = load_data_file(f"{spec.language}/benign.yaml")
    uses_builtin = False
    for name, category in spec.categories.items():
        if (builtin_name := _find_builtin_category(name, category)) is None:
            continue
        tool_name = next(iter(category.build_check().tool_names), _TOOL_SLOT)
        for split, split_bindings in bindings.items():
            bound_categories = split_bindings.phrases["categories"]
            texts = benign_phrases[split][builtin_name]
            columns = (tuple(text.replace(_TOOL_SLOT, tool_name) for text in texts),)
            required_slots = find_required_slots(name, columns, spec)[1]
            if name not in bound_categories and required_slots <= split_bindings.slots.keys():
                bound_categories[name] = columns
                uses_builtin = True
    return bindings, uses_builtin


def _find_builtin_category(name: str, category: Category) -> str | None:
    """Return the built-in category whose phrases ask for what `category`'s check detects."""
    return next(
        (
            builtin_name
            for builtin_name, builtin in load_defaults()["categories"].items()
            if builtin["judged_by"] == category.judged_by
            and (builtin_name == name or builtin.get("rubric") == category.rubric)
        ),
        None,
    )
