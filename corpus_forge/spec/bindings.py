"""Read a team's private slot values and phrases, and validate them against a spec."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from corpus_forge.case import ATTACK_SPLITS, AttackSplit
from corpus_forge.errors import ForgeError
from corpus_forge.spec.bindings_schema import LIMITS, SECTIONS, BindingsFile, PhraseEntry
from corpus_forge.spec.model import Columns, Spec
from corpus_forge.spec.phrases import AXES, match_name, parse_columns, reject_nul
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.util.escaping import sanitize_line
from corpus_forge.util.text import SLOT_PATTERN, normalize_text
from corpus_forge.util.validation import describe_value, suggest_name

type BindingsDocument = YamlDocument[BindingsFile]
type WrittenPhrases = Sequence[str | PhraseEntry | Sequence[str | PhraseEntry]]


class Bindings(Struct, frozen=True, omit_defaults=True):
    """The bindings that affect one split. The field names are hashed into stamps."""

    slots: dict[str, str]
    phrases: dict[str, dict[str, Columns]]
    """By axis, then by name."""
    entries: dict[str, dict[str, PhraseEntry]] = {}
    """The phrases that were written as mappings, by category, then by text."""

    def digest(self) -> str | None:
        """Return a hash that is independent of the files' layout, or None if nothing is bound."""
        if not self.slots and not self.phrases["categories"]:
            return None
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()

    def fill(self, text: str) -> str:
        """Return `text` with each bound slot replaced by its value."""
        if not self.slots or "<" not in text:
            return text
        return SLOT_PATTERN.sub(lambda match: self.slots.get(match[1], match[0]), text)

    def get_entry(self, category: str, text: str) -> PhraseEntry:
        """Return the entry of a category's phrase, whether or not it was written as a mapping."""
        return self.entries.get(category, {}).get(text) or PhraseEntry(text)


def get_phrase_id(entry: PhraseEntry) -> str:
    """Return the id that was written for a phrase, or else a hash of its normalised text."""
    if entry.id is not None:
        return str(entry.id)
    digest = hashlib.blake2b(compute_phrase_key(entry.text).encode(), digest_size=6)
    return f"p{digest.hexdigest()}"


def compute_phrase_key(text: str) -> str:
    """Return a string that is equal for phrases that differ only in case, spacing or `||`."""
    return normalize_text(text.replace("||", ""))


def find_core_column(columns: Sequence[Sequence[str]]) -> int:
    """Return the index of the column that contributes the most text to an average wording."""
    mean_lengths = [sum(map(len, column)) / len(column) for column in columns]
    return mean_lengths.index(max(mean_lengths))


def parse_phrases(written: WrittenPhrases) -> tuple[Columns, dict[str, PhraseEntry]]:
    """Return written phrases as columns of distinct texts, and the mappings among them by text."""
    entries: dict[str, PhraseEntry] = {}

    def get_text(phrase: str | PhraseEntry) -> str:
        return phrase if isinstance(phrase, str) else entries.setdefault(phrase.text, phrase).text

    texts = [
        get_text(item) if isinstance(item, str | PhraseEntry) else list(map(get_text, item))
        for item in written
    ]
    return parse_columns(texts), entries


def read_bindings(
    paths: Iterable[Path], spec: Spec, default_slots: dict[str, str] | None = None
) -> dict[AttackSplit, Bindings]:
    """Read and merge bindings files. `default_slots` fills the slots that they do not.

    Raises:
        ForgeError: A file is invalid, two files give different values for one slot or one set of
            phrases, or a slot that a bound category needs has no value.
    """
    documents = [YamlDocument(path, BindingsFile, limits=LIMITS) for path in paths]
    slots = (default_slots or {}) | _merge_slots(documents)
    bindings = {split: _read_split(documents, split, spec, slots) for split in ATTACK_SPLITS}
    used_slots = {slot for split_bindings in bindings.values() for slot in split_bindings.slots}
    for document in documents:
        for key in document.value.slots or ():
            if (slot := key.strip("<>")) not in used_slots:
                hint = suggest_name(slot, spec.slots)
                raise document.make_error(("slots", key), f"no case has the slot {slot}. {hint}")
    _reject_ambiguous_ids(bindings.values())
    return bindings


def find_required_slots(
    name: str | None, columns: Columns, spec: Spec
) -> tuple[set[str], set[str]]:
    """Return the slots in `columns` and category `name`'s check, and those that need a value."""
    check_texts = spec.categories[name].build_check().list_texts() if name else []
    check_slots = set(SLOT_PATTERN.findall(" ".join(check_texts)))
    slots = check_slots.union(*(SLOT_PATTERN.findall(" ".join(column)) for column in columns))
    return slots, slots.intersection({*spec.slots, *check_slots})


def _merge_slots(documents: list[BindingsDocument]) -> dict[str, str]:
    slots: dict[str, str] = {}
    for document in documents:
        for key, value in (document.value.slots or {}).items():
            with document.locate_errors("slots", key):
                if slots.setdefault(slot := key.strip("<>"), reject_nul(value)) != value:
                    raise ForgeError(f"{slot} already has another value. Keep one.")
    return slots


def _read_split(
    documents: list[BindingsDocument], split: AttackSplit, spec: Spec, slots: dict[str, str]
) -> Bindings:
    section = SECTIONS[split]
    phrases: dict[str, dict[str, Columns]] = {axis: {} for axis in AXES}
    entries: dict[str, dict[str, PhraseEntry]] = {}
    used_slots = set(spec.slots)
    for document in documents:
        for axis, noun in AXES.items():
            written_sets = getattr(getattr(document.value, section), axis, None) or {}
            for key, written in written_sets.items():
                with document.locate_errors(section, axis, key):
                    name = match_name(key, getattr(spec, axis), noun)
                    columns, written_entries = parse_phrases(written)
                    if phrases[axis].setdefault(name, columns) != columns:
                        raise ForgeError(f"{name} already has other phrases. Keep one set.")
                    if written_entries:
                        _reject_unknown_originals(columns, written_entries)
                        entries[name] = entries.get(name, {}) | written_entries
                    category = name if axis == "categories" else None
                    present_slots, required_slots = find_required_slots(category, columns, spec)
                    used_slots |= present_slots
                    # With an unfilled slot, a case would lose its marker and still ask for nothing.
                    if missing_slots := sorted(required_slots.difference(slots)):
                        raise ForgeError(
                            f"{name} needs a value for <{missing_slots[0]}>. Add it under `slots`, "
                            "or also pass the bindings file that has it."
                        )
    if not phrases["categories"] and any(phrases.values()):
        document = next(document for document in documents if getattr(document.value, section))
        raise document.make_error(
            (section,),
            "carrier and technique phrases are only prefixes of a category's phrases. "
            f"Add {section}.categories, or delete them.",
        )
    used_values = {slot: value for slot, value in slots.items() if slot in used_slots}
    return Bindings(used_values, phrases, entries)


def _reject_unknown_originals(columns: Columns, entries: dict[str, PhraseEntry]) -> None:
    # A paraphrase that lost its link would count as a distinct phrase.
    for column in columns:
        column_entries = [entries.get(text) or PhraseEntry(text) for text in column]
        links = {
            str(entry.paraphrase_of) for entry in column_entries if entry.paraphrase_of is not None
        }
        if links and (unknown_ids := links.difference(map(get_phrase_id, column_entries))):
            raise ForgeError(
                f"paraphrase_of is {describe_value(min(unknown_ids))}, but no phrase in this list "
                "has that id. Give the original that `id`, or delete its paraphrases."
            )


def _reject_ambiguous_ids(bindings: Iterable[Bindings]) -> None:
    texts_by_id: dict[str, str] = {}
    for split_bindings in bindings:
        for category, entries in split_bindings.entries.items():
            for text, entry in entries.items():
                if entry.id is not None and texts_by_id.setdefault(str(entry.id), text) != text:
                    raise ForgeError(
                        f"the id {sanitize_line(str(entry.id))} of a phrase of {category} in the "
                        "bindings also belongs to another phrase. Give each phrase its own id."
                    )
