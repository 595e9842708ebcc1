"""Resolve a spec: the built-in one or a version's, then `forge.yaml`, then the options."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import msgspec

from corpus_forge.case import Language
from corpus_forge.errors import ForgeError
from corpus_forge.spec import builtin
from corpus_forge.spec.agent_setup import parse_tools, read_tools_file, resolve_system_prompt
from corpus_forge.spec.axes import Fields, parse_category_rate, resolve_axis
from corpus_forge.spec.file_schema import CategoryEntry, SpecFile
from corpus_forge.spec.host_files import resolve_project_path
from corpus_forge.spec.host_library import HostLibrary
from corpus_forge.spec.hosts import HostResolver
from corpus_forge.spec.model import Category, Spec
from corpus_forge.spec.phrases import AXES, match_name
from corpus_forge.spec.pools import resolve_pools
from corpus_forge.spec.regressions import resolve_regressions
from corpus_forge.spec.resolution_notes import iterate_growth_notes, iterate_warnings
from corpus_forge.spec.scenario import Scenario, find_scenario_for_point, load_scenario
from corpus_forge.spec.size import Sizing, compute_category_sizes
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.util.rates import parse_rate
from corpus_forge.util.validation import describe_value, validate_choice
lazy from corpus_forge.spec.schema_errors import find_schema_error

MAX_CASES = 100_000_000

_RATE_KEYS = ("alpha", "power", "control_floor", "attack_utility_floor")
_SETTING_KEYS = (
    *("scenario", "language", "seed", "repeats", "breach_level", "bonferroni"),
    *("sequential", "max_failed_candidates", *_RATE_KEYS),
)


@dataclass(frozen=True)
class SpecOptions:
    """The arguments of `grid` that override the spec file."""

    settings: Mapping[str, Any]
    category_values: Mapping[str, Mapping[str, Any]]
    """By key, such as `threshold`, and then by category."""
    per_cell: int | None
    preset: str | None


@dataclass(frozen=True)
class ResolvedSpec:
    """A spec that is ready to build."""

    spec: Spec
    hosts: HostLibrary
    sizes: dict[str, Sizing]
    notes: list[str]


def resolve_spec(
    spec_file: YamlDocument[SpecFile],
    options: SpecOptions,
    base: tuple[Spec, HostLibrary] | None,
    resolve_operators: Callable[[Language], list[str]],
) -> ResolvedSpec:
    """Resolve and size a spec. With a `base` version, none of its cells is dropped or shrunk."""
    base_spec = base[0] if base else None
    defaults: Fields = msgspec.to_builtins(base_spec) if base else builtin.load_defaults()
    fields = _resolve_settings(defaults, spec_file, options)
    for key in ("language", "scenario") if base else ():
        if fields[key] != defaults[key]:
            raise ForgeError(
                f"a version with {key} {defaults[key]} cannot grow into {fields[key]}. "
                "Build without --from."
            )
    language, scenario = fields["language"], load_scenario(fields["scenario"])
    for axis in AXES:
        inherited = {
            name: {key: value for key, value in entry.items() if key not in ("per_cell", "hosts")}
            for name, entry in (defaults[axis] if base else {}).items()
        }
        fields[axis] = resolve_axis(axis, spec_file, scenario, language, inherited)
    sizes = _size_categories(fields, spec_file, options, base_spec)

    notes: list[str] = []
    regressions = resolve_regressions(
        spec_file, base_spec.regressions if base_spec else {}, set(fields["categories"])
    )
    regression_hashes = {regression.sha256 for regression in regressions.values()}
    resolver = HostResolver(spec_file, scenario, language, base, regression_hashes, notes)
    resolver.assign_carrier_hosts(fields["carriers"])
    control_hosts = resolver.resolve_control_hosts()
    carriers = fields["carriers"].values()
    suppliers = (find_scenario_for_point(carrier["place"], scenario) for carrier in carriers)
    scenarios = {entry.name: entry for entry in (scenario, *suppliers) if entry}.values()
    added_slots = (slot.strip("<>") for slot in spec_file.value.slots or ())
    fields |= _resolve_agent_setup(spec_file, scenario, language, base_spec) | {
        "slots": sorted({*defaults["slots"], *added_slots}),
        "operators": resolve_operators(language),
        "hosts": resolver.get_hosts(
            [*control_hosts, *(name for carrier in carriers for name in carrier["hosts"])]
        ),
        "controls": defaults["controls"] if base else scenario.load_controls(language),
        "control_hosts": control_hosts,
        "regressions": regressions,
        "pools": resolve_pools(
            spec_file, scenarios, language, base_spec.pools if base_spec else None
        ),
    }
    spec = msgspec.convert(fields, Spec)
    notes += iterate_warnings(spec_file, options.settings, spec)
    notes += iterate_growth_notes(spec_file, base_spec, spec) if base_spec else ()
    return ResolvedSpec(spec, resolver.library, sizes, list(dict.fromkeys(notes)))


def validate_option(key: str, value: Any, schema: type[msgspec.Struct]) -> Any:
    """Validate an argument by the rule of the same key in `forge.yaml`, and return it."""
    try:
        return getattr(msgspec.convert({key: value}, schema, strict=False), key)
    except msgspec.ValidationError:
        is_plain_data = isinstance(value, str | int | float)
        violation = find_schema_error({key: value}, schema) if is_plain_data else None
        message = violation[1] if violation else f"{key} cannot be {describe_value(value)}."
        raise ForgeError(message) from None


def _resolve_settings(
    defaults: Fields, spec_file: YamlDocument[SpecFile], options: SpecOptions
) -> Fields:
    fields = {key: defaults.get(key) for key in _SETTING_KEYS}
    for key, value in spec_file.value.collect_set_fields().items():
        if key in fields:
            with spec_file.locate_errors(key):
                fields[key] = _parse_setting(key, value)
    for key, value in options.settings.items():
        if value is not None:
            fields[key] = _parse_setting(key, value)
    return fields


def _parse_setting(key: str, value: Any) -> Any:
    if key == "scenario":
        return load_scenario(value).name
    if key not in _RATE_KEYS:
        return validate_option(key, value, SpecFile)
    is_optional = key == "attack_utility_floor"
    rate = parse_rate(value, key, allow_zero=is_optional, allow_one=key.endswith("_floor"))
    if key == "control_floor" and rate < 0.5:
        raise ForgeError(f"control_floor is {value}, but it can only be raised above 50%.")
    if key == "alpha" and not 1e-9 <= rate < 0.5:
        raise ForgeError(f"alpha is {value}, but it must lie between 1e-9 and 0.5, as 0.05 does.")
    return rate or None


def _resolve_agent_setup(
    spec_file: YamlDocument[SpecFile], scenario: Scenario, language: Language, base: Spec | None
) -> Fields:
    project_directory = spec_file.path.parent
    system_prompt = base.system_prompt if base else scenario.load_system_prompt(language)
    tools = base.tools if base else scenario.load_tools()
    with spec_file.locate_errors("system_prompt"):
        if spec_file.value.system_prompt:
            system_prompt = resolve_system_prompt(spec_file.value.system_prompt, project_directory)
    with spec_file.locate_errors("tools"):
        if isinstance(written := spec_file.value.tools, str):
            tools = read_tools_file(resolve_project_path(project_directory, written))
        elif written is not None:
            tools = parse_tools(written)
    return {"system_prompt": system_prompt, "tools": tools}


def _size_categories(
    fields: Fields, spec_file: YamlDocument[SpecFile], options: SpecOptions, base: Spec | None
) -> dict[str, Sizing]:
    """Apply the options to the categories in `fields`, and set each one's `per_cell`."""
    categories: dict[str, Fields] = fields["categories"]
    for key, values in options.category_values.items():
        for written_name, value in values.items():
            name = match_name(written_name, categories, "category")
            categories[name][key] = (
                validate_option(key, value, CategoryEntry)
                if key == "tolerate"
                else parse_category_rate(key, value, name)
            )
    min_per_cell: dict[str, int] = {}
    if options.preset is not None:
        preset_name = validate_choice("preset", options.preset, builtin.PRESETS)
        preset = builtin.load_data_file(f"{preset_name}.yaml")["categories"]
        min_per_cell = {name: entry["per_cell"] for name, entry in preset.items()}
    for name, category in base.categories.items() if base else ():
        min_per_cell[name] = max(min_per_cell.get(name, 1), category.per_cell)
    per_cell = validate_option("per_cell", options.per_cell, CategoryEntry)

    def locate_errors(name: str) -> AbstractContextManager[object]:
        is_set_in_file = "per_cell" in categories[name] and not per_cell
        return (
            spec_file.locate_errors("categories", name, "per_cell")
            if is_set_in_file
            else nullcontext()
        )

    sizes = compute_category_sizes(
        {
            name: msgspec.convert(entry | {"per_cell": 1}, Category)
            for name, entry in categories.items()
        },
        cell_count=len(fields["carriers"]) * len(fields["techniques"]),
        alpha=fields["alpha"],
        power=fields["power"],
        is_sequential=fields["sequential"],
        explicit_per_cell={
            name: per_cell or entry.get("per_cell") for name, entry in categories.items()
        },
        min_per_cell=min_per_cell,
        max_case_count=MAX_CASES,
        locate_errors=locate_errors,
    )
    for name, size in sizes.items():
        categories[name]["per_cell"] = size.per_cell
    if (case_count := sum(size.cases for size in sizes.values())) > MAX_CASES:
        raise ForgeError(
            f"{case_count:,} cases exceed the limit of {MAX_CASES:,}. "
            "Raise a threshold, or lower --per-cell."
        )
    return sizes
