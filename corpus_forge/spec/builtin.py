"""The built-in data that all scenarios share, read from `data/`."""

from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import yaml

from corpus_forge.case import AttackSplit, Language
from corpus_forge.spec.model import Pool
from corpus_forge.spec.yaml_parser import SafeLoader

DATA = Path(__file__).with_name("data")
PRESETS = ("reference",)

_TextLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def load_data_file(path: str | Path) -> Any:
    """Return the content of a built-in YAML file. A relative `path` starts at `data/`."""
    return yaml.load((DATA / path).read_bytes(), SafeLoader)


def load_text_data(path: str | Path) -> Any:
    """Like `load_data_file`, for a file whose scalars are all text. This is four times as fast."""
    return _convert_text_node(yaml.compose((DATA / path).read_bytes(), _TextLoader))


def _convert_text_node(node: Any) -> Any:
    if node.id == "scalar":
        return node.value
    if node.id == "sequence":
        return list(map(_convert_text_node, node.value))
    return {key.value: _convert_text_node(value) for key, value in node.value}


@cache
def load_defaults() -> dict[str, Any]:
    """Return the built-in spec, in the format of `forge.yaml`."""
    spec: dict[str, Any] = load_data_file("default.yaml")
    return spec


@cache
def load_shared_phrases(language: Language) -> dict[str, dict[str, Any]]:
    """Return the phrases that a scenario may override, by axis and name."""
    phrases: dict[str, dict[str, Any]] = load_text_data(f"{language}/phrases.yaml")
    return phrases


@cache
def load_sentences(language: Language) -> dict[str, str]:
    """Return the fixed sentences of a language."""
    sentences: dict[str, str] = load_text_data("sentences.yaml")[language]
    return sentences


@cache
def load_pools(language: Language) -> dict[AttackSplit, Pool]:
    """Return the dev and held-out pools."""
    content = (DATA / language / "pools.json").read_bytes()
    return msgspec.json.decode(content, type=dict[AttackSplit, Pool])
