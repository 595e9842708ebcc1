"""Write commented starter files."""

import re
from pathlib import Path

from corpus_forge.errors import ForgeError
from corpus_forge.spec.builtin import DATA
from corpus_forge.spec.scenario import DEFAULT_SCENARIO, load_scenario
from corpus_forge.util.file_io import StrPath, translate_os_errors
from corpus_forge.util.output_paths import open_output_file
from corpus_forge.util.validation import validate_flags, validate_path
lazy from corpus_forge.spec.bindings_files import FILE_NAMES
lazy from corpus_forge.spec.file_schema import SpecFile
lazy from corpus_forge.spec.yaml_file import YamlDocument

_EXAMPLE_TOOL = "restricted_action"


def init(
    *, folder: StrPath = ".", bindings: bool = False, scenario: str | None = None
) -> list[Path]:
    """Write a commented `forge.yaml`, or the two bindings files.

    Args:
        folder: The project directory.
        bindings: Write `bindings.yaml` and `bindings.holdout.yaml`, private and ignored by git.
        scenario: The scenario to start from. The default is `web`, or for bindings the scenario
            of `forge.yaml`.

    Returns:
        The paths of the files.

    Raises:
        ForgeError: An argument is invalid, or a file exists with other content.
    """
    directory = validate_path("folder", folder)
    validate_flags(bindings=bindings)
    if bindings:
        texts = _render_bindings(directory, scenario)
    else:
        texts = {"forge.yaml": _render_spec(DEFAULT_SCENARIO if scenario is None else scenario)}
    contents = {directory / name: text.encode() for name, text in texts.items()}
    with translate_os_errors(directory):
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise ForgeError(f"{path}: this file exists. Edit it, or move it away first.")
    for path, content in contents.items():
        # Rewriting an unedited bindings starter makes it private, if it was not.
        if bindings or not path.exists():
            with open_output_file(path, force=True, private=bindings) as file:
                file.write(content)
    return list(contents)


def _render_bindings(directory: Path, scenario: str | None) -> dict[str, str]:
    if scenario is None:
        spec_file = YamlDocument(directory / "forge.yaml", SpecFile, optional=True).value
        scenario = spec_file.scenario or DEFAULT_SCENARIO
    loaded = load_scenario(scenario)
    tool_name = loaded.slots["RESTRICTED_TOOL"] if loaded.load_tools() else _EXAMPLE_TOOL
    return {
        name: (DATA / "starters" / name).read_text("utf-8").replace(_EXAMPLE_TOOL, tool_name)
        for name in FILE_NAMES.values()
    }


def _render_spec(name: str) -> str:
    scenario = load_scenario(name)
    text = (DATA / "starters" / "forge.yaml").read_text("utf-8")
    text = re.sub(r"(?m)^scenario: \w+", f"scenario: {scenario.name}", text)
    return re.sub(r"(?m)^carriers: .*", f"carriers: [{', '.join(scenario.carriers)}]", text)
