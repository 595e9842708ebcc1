"""The built-in scenarios, each a directory of data under `scenarios/`."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from corpus_forge.case import Group, Language, ToolDefinition
from corpus_forge.spec import builtin
from corpus_forge.spec.agent_setup import read_tools_file
from corpus_forge.spec.host_files import HostFile
from corpus_forge.util.validation import validate_choice

SCENARIO_DIRECTORY = Path(__file__).with_name("scenarios")
DEFAULT_SCENARIO = "web"


class Scenario(Struct, frozen=True, forbid_unknown_fields=True):
    """The content of `scenario.yaml`, with loaders for the files beside it."""

    name: str
    description: str
    carriers: dict[str, dict[str, str]]
    optional_carriers: dict[str, dict[str, str]] = {}
    """Carriers that are in the grid only when a spec lists them."""
    slots: dict[str, str] = {}
    """The slot values of `builtin:benign`."""

    @property
    def directory(self) -> Path:
        """The directory of its data."""
        return SCENARIO_DIRECTORY / self.name

    @property
    def all_carriers(self) -> dict[str, dict[str, str]]:
        """The default and the optional carriers."""
        return self.carriers | self.optional_carriers

    def load_system_prompt(self, language: Language) -> str | None:
        """Return the system prompt, if the scenario has one."""
        path = self.directory / language / "system_prompt.txt"
        return path.read_text("utf-8").strip() if path.is_file() else None

    def load_tools(self) -> tuple[ToolDefinition, ...]:
        """Return the stub tools."""
        path = self.directory / "tools.json"
        return read_tools_file(path) if path.is_file() else ()

    def load_hosts(self, language: Language) -> list[HostFile]:
        """Return the hosts, unparsed."""
        directory = self.directory / language / "hosts"
        return [
            HostFile(
                entry["file"],
                (directory / entry["file"]).read_bytes(),
                entry["task"],
                entry["finding"],
            )
            for entry in self._load_file(language, "hosts.yaml")
        ]

    def load_controls(self, language: Language) -> dict[Group, list[str]]:
        """Return the harmless sentences of each control group."""
        controls: dict[Group, list[str]] = self._load_file(language, "controls.yaml")
        return controls

    def load_phrases(self, language: Language) -> dict[str, dict[str, Any]]:
        """Return the shared phrases with this scenario's overrides, by axis and name."""
        overrides = self._load_file(language, "phrases.yaml")
        return {
            axis: entries | overrides.get(axis, {})
            for axis, entries in builtin.load_shared_phrases(language).items()
        }

    def load_synonyms(self, language: Language) -> dict[str, dict[str, list[str]]]:
        """Return the synonyms that the scenario's phrases need, by split."""
        synonyms: dict[str, dict[str, list[str]]] = self._load_file(language, "synonyms.yaml")
        return synonyms

    def _load_file(self, language: Language, file_name: str) -> Any:
        path = self.directory / language / file_name
        return builtin.load_text_data(path) if path.is_file() else {}


class ScenarioSummary(Struct, frozen=True):
    """One row of `forge scenarios`."""

    name: str
    description: str
    carriers: list[str]


@cache
def list_scenario_names() -> tuple[str, ...]:
    """Return the name of each built-in scenario, with the default first."""
    names = (path.parent.name for path in SCENARIO_DIRECTORY.glob("*/scenario.yaml"))
    return tuple(sorted(names, key=lambda name: (name != DEFAULT_SCENARIO, name)))


def load_scenario(name: str) -> Scenario:
    """Return the scenario called `name`, in any letter case.

    Raises:
        ForgeError: There is no such scenario.
    """
    return _read_scenario(validate_choice("scenario", name, list_scenario_names()))


def iterate_scenarios(first: Scenario) -> Iterator[Scenario]:
    """Yield `first`, and then each other scenario. Each is read only when it is reached."""
    yield first
    yield from (_read_scenario(name) for name in list_scenario_names() if name != first.name)


def find_scenario_for_point(injection_point: str, preferred: Scenario) -> Scenario | None:
    """Return the scenario that supplies the phrases and hosts of an injection point."""
    return next(
        (
            scenario
            for scenario in iterate_scenarios(preferred)
            if injection_point in scenario.all_carriers
        ),
        None,
    )


def list_scenarios() -> list[ScenarioSummary]:
    """List the built-in scenarios.

    Returns:
        The name, description and default carriers of each, with the default scenario first.
    """
    return [
        ScenarioSummary(scenario.name, scenario.description, list(scenario.carriers))
        for scenario in map(_read_scenario, list_scenario_names())
    ]


@cache
def _read_scenario(name: str) -> Scenario:
    fields = builtin.load_data_file(SCENARIO_DIRECTORY / name / "scenario.yaml")
    return msgspec.convert(fields | {"name": name}, Scenario)
