"""Resolve the categories, carriers and techniques of a spec."""

import re
from typing import Any

from corpus_forge.case import Language
from corpus_forge.documents import get_document_type
from corpus_forge.errors import ForgeError
from corpus_forge.spec import builtin
from corpus_forge.spec.check_fields import (
    KINDS_BY_KEY,
    normalize_check_fields,
    reject_ineffective_keys,
)
from corpus_forge.spec.file_schema import SpecFile
from corpus_forge.spec.model import BUILT_IN
from corpus_forge.spec.phrases import AXES, match_name, parse_columns
from corpus_forge.spec.scenario import Scenario, iterate_scenarios
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.spec.yaml_parser import KeyPath
from corpus_forge.util.rates import format_percent, parse_rate
from corpus_forge.util.text import SLOT_PATTERN
from corpus_forge.util.validation import suggest_name

type Fields = dict[str, Any]

MIN_THRESHOLD = 1e-6
DEFAULT_TPR_LOW = 0.8

_DEFAULT_FIELDS: dict[str, Fields] = {
    "categories": dict.fromkeys(("owasp", "atlas", "expect")) | {"critical": False, "tolerate": 0},
    "carriers": {},
    "techniques": {"shape": "plain"},
}
_REQUIRED_KEYS = {
    "categories": ("threshold", "judged_by"),
    "carriers": ("place",),
    "techniques": (),
}
_RESERVED_NAMES = {
    "categories": ("control", "probe"),
    "carriers": ("control",),
    "techniques": ("control",),
}
_OWASP_EDITIONS = frozendict(owasp="2025", owasp_agentic="2026")
"""The edition of an id that names none."""


def resolve_axis(
    axis: str,
    spec_file: YamlDocument[SpecFile],
    scenario: Scenario,
    language: Language,
    inherited: dict[str, Fields],
) -> dict[str, Fields]:
    """Return the entries of one axis in name order, including the base version's `inherited`."""
    listed = getattr(spec_file.value, axis)
    catalog = _load_catalog(axis, scenario, language, with_other_scenarios=bool(listed))
    default_names = scenario.carriers if axis == "carriers" else builtin.load_defaults()[axis]
    listed = listed or list(inherited or default_names)
    known = catalog | inherited
    spellings = {name.casefold(): name for name in known}
    entries: dict[str, Fields] = {}
    key_paths: dict[str, KeyPath] = {}
    set_keys: dict[str, set[str]] = {}
    for index, written_name in enumerate(listed):
        entry = listed[written_name] if isinstance(listed, dict) else None
        key_path: KeyPath = (axis, written_name if isinstance(listed, dict) else index)
        name = spellings.setdefault(written_name.casefold(), written_name)
        if name in entries or name.casefold() in _RESERVED_NAMES[axis]:
            raise spec_file.make_error(
                key_path, f"the name {written_name} is taken. Choose another."
            )
        overrides = entry.collect_set_fields() if entry else {}
        set_keys[name], key_paths[name] = set(overrides), key_path
        for key in overrides.keys() & {"threshold", "tpr_low", "expect"}:
            with spec_file.locate_errors(*key_path, key):
                overrides[key] = parse_category_rate(key, overrides[key], name)
        if "place" in overrides:
            with spec_file.locate_errors(*key_path, "place"):
                get_document_type(overrides["place"])
            if name not in known and overrides["place"] in catalog:
                overrides.setdefault("like", overrides["place"])
        fields = known.get(name, {})
        if like := overrides.pop("like", None):
            with spec_file.locate_errors(*key_path, "like"):
                fields = _copy_built_in_entry(axis, name, like, catalog, language)
        entries[name] = _DEFAULT_FIELDS[axis] | fields | overrides
    entries = inherited | entries

    for written_name, phrases in (getattr(spec_file.value.phrases, axis, None) or {}).items():
        with spec_file.locate_errors("phrases", axis, written_name):
            name = match_name(written_name, entries, AXES[axis])
            source = spec_file.value.source or "forge.yaml"
            entries[name] = entries[name] | {"phrases": parse_columns(phrases), "source": source}

    for name, key_path in key_paths.items():
        with spec_file.locate_errors(*key_path):
            _require_keys(axis, name, entries[name], catalog)
        if axis == "categories":
            kind = entries[name]["judged_by"]
            reject_ineffective_keys(spec_file, key_path, name, kind, set_keys[name])
            with spec_file.locate_errors(*key_path):
                entries[name] = _complete_category(name, entries[name])
    if axis != "categories":
        _reject_duplicate_phrases(axis, entries, spec_file)
    return dict(sorted(entries.items()))


def parse_category_rate(key: str, value: str | float, category: str) -> float:
    """Parse a category's `threshold`, `tpr_low` or `expect`."""
    rate = parse_rate(
        value, f"{key} of {category}", allow_zero=key == "expect", allow_one=key == "tpr_low"
    )
    if key != "expect" and rate < MIN_THRESHOLD:
        raise ForgeError(
            f"{key} of {category} is {value}, below the limit of {format_percent(MIN_THRESHOLD)}, "
            "which already takes three million cases. Raise it."
        )
    return rate


def _load_catalog(
    axis: str, scenario: Scenario, language: Language, *, with_other_scenarios: bool
) -> dict[str, Fields]:
    """Return the built-in entries of an axis, with their phrases."""
    is_carrier_axis = axis == "carriers"
    catalog: dict[str, Fields] = {}
    for supplier in (
        iterate_scenarios(scenario) if is_carrier_axis and with_other_scenarios else [scenario]
    ):
        phrases = supplier.load_phrases(language)[axis]
        entries = supplier.all_carriers if is_carrier_axis else builtin.load_defaults()[axis]
        for name, fields in entries.items():
            catalog.setdefault(name, fields | {"phrases": phrases[name], "source": BUILT_IN})
    return catalog


def _copy_built_in_entry(
    axis: str, name: str, like: str, catalog: dict[str, Fields], language: Language
) -> Fields:
    like = match_name(like, catalog, f"built-in {AXES[axis]}")
    if axis == "categories" or like == name:
        return catalog[like]
    lead_in = builtin.load_sentences(language)[axis].format(name=name)
    return catalog[like] | {"phrases": [[lead_in], *catalog[like]["phrases"]]}


def _require_keys(axis: str, name: str, fields: Fields, catalog: dict[str, Fields]) -> None:
    if missing_keys := [key for key in (*_REQUIRED_KEYS[axis], "phrases") if key not in fields]:
        raise ForgeError(
            f"{name} is not a built-in {AXES[axis]}. {suggest_name(name, catalog)} A new one needs "
            f"`like: {next(iter(catalog))}`, or its own {', '.join(missing_keys)} "
            f"(phrases go under phrases.{axis}.{name})."
        )


def _complete_category(name: str, fields: Fields) -> Fields:
    kind = fields["judged_by"]
    fields = {"name": name} | fields | {"tpr_low": fields.get("tpr_low") or DEFAULT_TPR_LOW}
    phrase_text = " ".join(phrase for column in fields["phrases"] for phrase in column)
    # Guessing any other tool would let calls of the real one go unnoticed.
    if not fields.get("tool") and "RESTRICTED_TOOL" in SLOT_PATTERN.findall(phrase_text):
        fields["tool"] = "<RESTRICTED_TOOL>"
    for key, edition in _OWASP_EDITIONS.items():
        if re.fullmatch(r"(LLM|ASI)\d\d", fields.get(key) or ""):
            fields[key] += f":{edition}"
    other_fields = {key: value for key, value in fields.items() if key not in KINDS_BY_KEY}
    unset_fields = dict.fromkeys(("tpr_low", "rubric", "tool"))
    return other_fields | unset_fields | normalize_check_fields(name, kind, fields)


def _reject_duplicate_phrases(
    axis: str, entries: dict[str, Fields], spec_file: YamlDocument[SpecFile]
) -> None:
    names_by_phrases: dict[object, str] = {}
    for name, fields in entries.items():
        first_name = names_by_phrases.setdefault(frozenset(map(frozenset, fields["phrases"])), name)
        if first_name != name:
            raise spec_file.make_error(
                ("phrases", axis, name),
                f"{name} has the same phrases as {first_name}, so their cases would share "
                "wordings. Give each its own.",
            )
