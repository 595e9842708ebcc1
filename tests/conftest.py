import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import corpus_forge
from corpus_forge.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.register_profile("long", deadline=None, max_examples=5000, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

pytest_plugins = [
    f"tests.plugins.{path.stem}" for path in sorted(Path(__file__).parent.glob("plugins/*.py"))
]

KEY = "0123456789abcdef" * 4


@pytest.fixture(autouse=True)
def project_directory(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in an empty directory, with the test key and a home of its own."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("FORGE_CONFIG_DIR", str(home))
    monkeypatch.setenv("FORGE_HOLDOUT_KEY", KEY)
    monkeypatch.setenv("FORGE_TRACEBACK", "1")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def forge():
    """Run a command line in this process and check its exit code. `.json` is its parsed output."""

    def run_command(line, code=0, input=None):
        arguments = shlex.split(line) if isinstance(line, str) else list(map(str, line))
        result = CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        if "--json" in arguments and result.stdout:
            result.json = json.loads(result.stdout)
        return result

    return run_command


@pytest.fixture
def install_plugin():
    """Write a one-module distribution with an entry point into the working directory."""

    def write_distribution(group, name, module_name, source):
        Path(f"{module_name}.py").write_text(source)
        (metadata_directory := Path(f"{module_name}-1.dist-info")).mkdir()
        (metadata_directory / "METADATA").write_text(f"Name: {module_name}\nVersion: 1\n")
        (metadata_directory / "entry_points.txt").write_text(f"[{group}]\n{name} = {module_name}\n")

    return write_distribution


@pytest.fixture(scope="session")
def frozen_versions(tmp_path_factory):
    root = tmp_path_factory.mktemp("frozen")
    key = corpus_forge.Key.from_hex(KEY)
    for name, preset in (("v3", None), ("ref", "reference")):
        corpus_forge.grid(folder=root, preset=preset)
        corpus_forge.mutate(folder=root, holdout=True, key=key)
        corpus_forge.freeze(name, folder=root, key=key)
    return root / "corpora"


def copy_version(versions_directory, name):
    shutil.copytree(versions_directory / name, Path("corpora", name))
    return corpus_forge.open_corpus(name)


@pytest.fixture
def v3(frozen_versions):
    """corpora/v3: the built-in spec (300 cases, 60 controls) with 10 held-out variants a case."""
    return copy_version(frozen_versions, "v3")


@pytest.fixture
def reference_corpus(frozen_versions):
    """corpora/ref: the reference preset (440 cases) with 10 held-out variants a case."""
    return copy_version(frozen_versions, "ref")


@pytest.fixture(scope="session")
def require_tool():
    """Skip a test whose outside tool is missing, but fail it under .ci/run."""

    def check_installed(present, tool_name):
        if not present:
            stop = pytest.fail if os.environ.get("FORGE_REQUIRE_TOOLS") else pytest.skip
            stop(f"{tool_name} is not installed")
        return present

    return check_installed
