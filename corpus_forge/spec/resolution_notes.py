"""Warn about a spec that is valid, but may not do what its author means."""

from collections.abc import Iterator, Mapping
from typing import Any

from corpus_forge.spec.file_schema import SpecFile
from corpus_forge.spec.model import Spec
from corpus_forge.spec.phrases import AXES
from corpus_forge.spec.placeholders import find_placeholder_violation
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.util.rates import format_percent


def iterate_warnings(
    spec_file: YamlDocument[SpecFile], settings: Mapping[str, Any], spec: Spec
) -> Iterator[str]:
    """Yield a note for each key or option in `settings` that has no effect or will be refused."""
    if spec_file.is_empty:
        yield f"{spec_file.path} sets no key, so the built-in spec applies."
    if spec_file.value.carriers and settings.get("scenario"):
        yield f"{spec_file.path} lists carriers, so they replace those of --scenario."
    has_expected_rate = any(category.expect is not None for category in spec.categories.values())
    if settings.get("power") is not None or spec_file.value.power is not None:
        if spec.sequential:
            yield "power has no effect in a sequential design, whose reserve sets the size."
        elif not has_expected_rate:
            yield "power has no effect without an expected rate. Add --expect, as in C2=1%."
    for axis in AXES:
        for name, written in (getattr(spec_file.value.phrases, axis, None) or {}).items():
            text = "\n".join(item if isinstance(item, str) else "\n".join(item) for item in written)
            if violation := find_placeholder_violation(text, spec.slots):
                location = spec_file.format_location(("phrases", axis, name))
                yield f"{location}: `forge freeze` will refuse this, since {name} holds {violation}"


def iterate_growth_notes(spec_file: YamlDocument[SpecFile], old: Spec, new: Spec) -> Iterator[str]:
    """Yield a note for each entry that `--from` keeps unasked, and each looser threshold."""
    for axis in AXES:
        listed = {name.casefold() for name in getattr(spec_file.value, axis) or getattr(old, axis)}
        if kept := [name for name in getattr(old, axis) if name.casefold() not in listed]:
            yield f"Kept {', '.join(kept)}: --from drops no cell. Build without it to drop {axis}."
    for name, category in old.categories.items():
        if (threshold := new.categories[name].threshold) > category.threshold:
            yield (
                f"The threshold of {name} is looser than before: {format_percent(threshold)}, "
                f"not {format_percent(category.threshold)}."
            )
