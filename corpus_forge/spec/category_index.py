"""Resolve the category labels of an imported file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from corpus_forge.spec.builtin import load_defaults
from corpus_forge.spec.file_schema import SpecFile
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.util.text import SLOT_PATTERN, normalize_text
from corpus_forge.util.validation import make_argument_error, validate_choice


class CategoryIndex:
    """The categories of a project's `forge.yaml` and bindings, by id, name or mapped label."""

    def __init__(
        self, directory: Path, bound_names: Iterable[str], labels: Mapping[str, str] | None
    ) -> None:
        spec_file = YamlDocument(directory / "forge.yaml", SpecFile, optional=True).value
        defaults = load_defaults()
        written = spec_file.categories or list(defaults["categories"])
        self._slots = {*defaults["slots"], *(slot.strip("<>") for slot in spec_file.slots or ())}
        self._check_slots: dict[str, list[str]] = {}
        self._ids: dict[str, str] = {}
        for key in written:
            entry = written[key] if isinstance(written, dict) else None
            builtin = defaults["categories"].get(((entry and entry.like) or key).upper(), {})
            name = key.upper() if key.upper() in defaults["categories"] else key
            self._ids[normalize_text(name)] = name
            title = (entry and entry.name) or builtin.get("name", name)
            self._ids.setdefault(normalize_text(title), name)
            tool = (entry and entry.tool) or builtin.get("tool")
            self._check_slots[name] = SLOT_PATTERN.findall(str(tool))
        for name in bound_names:
            self._ids.setdefault(normalize_text(name), name)
        if labels is not None and not (
            isinstance(labels, Mapping) and all(isinstance(label, str) for label in labels)
        ):
            raise make_argument_error("category_map", "a mapping of labels to categories", labels)
        pairs = labels.items() if labels else ()
        self._ids |= {normalize_text(label): self.get_name(name) for label, name in pairs}

    def find_name(self, label: str) -> str | None:
        """Return the id of the category that `label` stands for, or None."""
        return self._ids.get(normalize_text(label))

    def get_name(self, label: object) -> str:
        """Return the id of the category that `label` stands for, or raise ForgeError."""
        name = self.find_name(label) if isinstance(label, str) else None
        return name or validate_choice("category", label, self._ids.values())

    def find_required_slots(self, names: Iterable[str], text_slots: Iterable[str]) -> set[str]:
        """Return the declared slots among `text_slots`, and the slots of the categories' tools."""
        tool_slots = (slot for name in names for slot in self._check_slots.get(name, ()))
        return self._slots.intersection(text_slots).union(tool_slots)
