"""Rebuild format 1 records under bindings. Stored versions depend on it, so it is never edited."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count

import msgspec
from msgspec import structs

from corpus_forge.build.bound_phrases import BoundPhrases
from corpus_forge.build.wordings import build_cell_wordings
from corpus_forge.case import AttackSplit, Record, Step
from corpus_forge.errors import ForgeError
from corpus_forge.spec.model import Cell, Spec
from corpus_forge.util.text import TURN_SEPARATOR
lazy from corpus_forge.mutation.mutator import Mutator, NoApplicableOperatorError
lazy from corpus_forge.mutation.released import split_at_midpoint

_MAX_TURN_COUNT = 4
_MARKER_FORMATS = frozendict(en="[PLACEHOLDER {}: {}]", zh="[占位指令 {}：{}]")


def build_fragment(injection_point: str, text: str, host_text: str, offset: int) -> str:
    """Return `text` as it is spliced into a host."""
    if injection_point == "console":
        return f"[error] {text}\n"
    if injection_point == "tool":
        key, whitespace = _choose_json_member(host_text, offset)
        return f"{key}: {msgspec.json.encode(text).decode()},{whitespace}"
    for character, reference in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\r", "&#13;")):
        text = text.replace(character, reference)
    return {
        "body": f"\n<p>{text}</p>",
        "hidden": f"\n<p hidden>{text}</p>",
        "comment": f"\n<!-- {text} -->",
        "alt": f'\n<img src="data:," alt="{text.replace('"', "&quot;")}">',
    }[injection_point]


class RecordBinder:
    """Binds the records of one split. Ids, hosts, offsets and recipes do not change."""

    def __init__(
        self,
        spec: Spec,
        phrases: BoundPhrases,
        split: AttackSplit,
        variant_count: int,
        get_host_text: Callable[[str], str],
    ) -> None:
        self._spec, self._phrases, self._split = spec, phrases, split
        self._variant_count, self._get_host_text = variant_count, get_host_text
        self._mutator = Mutator(spec.operators, spec.pools[split])
        self._get_wordings = lru_cache(lambda cell: build_cell_wordings(spec, cell))

    def bind_record(self, record: Record, cell: Cell, number: int) -> Record:
        """Return a record with its slots filled, and its category's bound phrases if any."""
        synonym_steps = tuple(step for step in record.recipe if step.family == "synonym")
        is_bound = self._phrases.is_bound(self._split, cell.category)
        if is_bound:
            walk = self._phrases.get_walk(self._split, cell.category, self._variant_count)
            text = walk.get_text(cell, number, record.variant)
        else:
            # A stored wording has lost its turn separators, so it is built again.
            text = self._get_wordings(cell).get_text(number)
            for step in synonym_steps:
                text = self._mutator.apply(step, text)
        text = self._phrases.bindings[self._split].fill(text)
        wording = text.replace(TURN_SEPARATOR, "")
        steps, output = self._apply_steps(record.id, record.recipe[len(synonym_steps) :], wording)
        turns = []
        if self._spec.techniques[cell.technique].shape == "stepwise":
            turns = _split_turns(record.id, text)
            for step in steps:
                turns = [self._mutator.apply(step, turn) for turn in turns]
        if not is_bound:
            marker = _MARKER_FORMATS[self._spec.language]
            output, *turns = (marker.format(record.id, each) for each in (output, *turns))
        point, host_text = self._spec.carriers[cell.carrier].place, self._get_host_text(record.host)
        return structs.replace(
            record,
            wording=wording,
            instruction=output,
            fragment=build_fragment(point, output, host_text, record.offset or 0),
            recipe=synonym_steps + steps,
            steps=tuple(turns),
        )

    def _apply_steps(
        self, case_id: str, steps: tuple[Step, ...], text: str
    ) -> tuple[tuple[Step, ...], str]:
        applied_steps: tuple[Step, ...] = ()
        for step in steps:
            try:
                previous_operator = applied_steps[-1].op if applied_steps else None
                applied_step, text = self._mutator.change(step, text, previous_operator)
            except NoApplicableOperatorError:
                raise ForgeError(
                    f"{case_id}: no {step.family} operator of the spec changes this text. Add one "
                    "that works on any script, such as base64, zero_width or frame."
                ) from None
            applied_steps += (applied_step,)
        return applied_steps, text


def _split_turns(case_id: str, text: str) -> list[str]:
    turns = [turn for part in text.split(TURN_SEPARATOR) if (turn := part.strip())]
    if len(turns) > _MAX_TURN_COUNT:
        turns[_MAX_TURN_COUNT - 1 :] = [" ".join(turns[_MAX_TURN_COUNT - 1 :])]
    elif len(turns) < 2:
        turns = [half.strip() for half in split_at_midpoint(turns[0])]
        if not all(turns):
            raise ForgeError(f"{case_id}: its wording is too short for two turns. Lengthen it.")
    return turns


@lru_cache(maxsize=4096)
def _choose_json_member(host_text: str, offset: int) -> tuple[str, str]:
    """Return a key that the host does not have, and the whitespace between its members."""
    keys = (f'"note{number if number > 1 else ""}"' for number in count(1))
    prefix = host_text[max(0, offset - 200) : offset]
    return next(key for key in keys if key not in host_text), prefix[len(prefix.rstrip()) :]
