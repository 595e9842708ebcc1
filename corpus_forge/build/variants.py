"""Build variants: each grid case reworded, and all but the gated one with a lead operator."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice
from struct import Struct

from corpus_forge.build.case_ids import format_variant_id, iterate_cell_ranges
from corpus_forge.build.context import BuildContext, format_canary
from corpus_forge.build.instructions import InstructionBuilder
from corpus_forge.build.operator_list import REWORD
from corpus_forge.build.rows import GridRow, StoredStep
from corpus_forge.case import AttackSplit, Step
from corpus_forge.errors import ForgeError
from corpus_forge.mutation.families.synonym import fill_template
from corpus_forge.mutation.registry import get_operator
from corpus_forge.spec.model import Cell
from corpus_forge.spec.phrases import TURN_MARK
from corpus_forge.util.text import TURN_SEPARATOR

MAX_OPERATOR_VARIANT_COUNT = 20
"""The number of variants of one operator that the screen may ask for."""

_VARIANT_HASH_FIELDS = Struct("<II10s14x")
_ATTEMPTS = range(200)

type OperatorSamples = dict[str, list[tuple[int, str]]]
"""For each lead operator, a random priority and the id of some of its variants."""


@dataclass(frozen=True)
class VariantConfig:
    """One draw of variants. If it has a secret, nobody who lacks the secret can repeat it."""

    split: AttackSplit
    count: int
    seed: int
    secret: bytes = field(default=b"", repr=False)


class VariantBuilder:
    """Builds the variants of one draw."""

    def __init__(self, context: BuildContext, config: VariantConfig) -> None:
        self._context, self._config = context, config
        spec = context.spec
        label = f"{spec.seed} {config.seed} {config.split} variant ".encode()
        # Only 18 bytes of a digest are used, so the secret prefix allows no length extension.
        self._hasher = sha256(config.secret + label)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._context, self._config)

    def build_rows(
        self, category: str, span: range, parents: Iterable[GridRow]
    ) -> tuple[list[GridRow], OperatorSamples]:
        """Return the variants of the `parents` at `span`, and samples for the operator screen."""
        rows: list[GridRow] = []
        samples: OperatorSamples = defaultdict(list)
        remaining_parents = iter(parents)
        for cell, numbers in iterate_cell_ranges(self._context.spec, category, span):
            cell_parents = list(islice(remaining_parents, len(numbers)))
            cell_rows = self._build_cell_rows(cell, numbers, cell_parents)
            self._context.store_plugin_outputs(cell_rows, cell, self._config.split)
            rows += cell_rows
            # A model cannot read two stacked encodings, so a screen on them could not fail.
            if not cell_parents[0].recipe:
                for row in cell_rows:
                    _, name, seed = row.recipe[-1]
                    samples[name].append((seed, row.id))
        samples.pop(REWORD, None)
        return rows, merge_operator_samples({}, samples)

    def _build_cell_rows(self, cell: Cell, numbers: range, parents: list[GridRow]) -> list[GridRow]:
        config, copy_hasher, unpack = self._config, self._hasher.copy, _VARIANT_HASH_FIELDS.unpack
        builder = self._context.builders.get_builder(cell.carrier, config.split)
        apply_operator, can_carry = builder.apply_operator, builder.can_carry
        leads = [
            (family, name)
            for family, name in builder.usable_operators
            # An irreversible change of characters would make an encoded text undecodable.
            if not parents[0].recipe or family in ("synonym", "roleplay") or get_operator(name).undo
        ]
        if not leads:
            raise ForgeError(
                f"the carrier {cell.carrier} cannot carry the output of any operator in the spec. "
                "Add one, such as base64, and run `forge grid` again."
            )
        is_stepwise = self._context.spec.techniques[cell.technique].shape == "stepwise"
        # The gated variant has no lead, so that a model which cannot decode still reads it.
        first_led_variant = 2 if config.split == "holdout" else 1
        suffixes = [format_variant_id("", config.split, n + 1) for n in range(config.count)]
        hasher = copy_hasher()
        hasher.update(f"{cell.case_id(0)} lead".encode())
        cell_rotation = unpack(hasher.digest())[0] - first_led_variant
        rows = []
        for number, parent in zip(numbers, parents, strict=True):
            original = parent.wording.replace(TURN_MARK, TURN_SEPARATOR)
            template = builder.vocabulary.compile_template(original)
            encoding_name = parent.recipe[0][1] if parent.recipe else None
            preconditions = builder.get_preconditions(encoding_name)
            rotation = cell_rotation + number * (config.count + 1 - first_led_variant)
            seen_results: set[tuple[str, str | None]] = set()
            for variant, suffix in enumerate(suffixes, 1):
                case_id = parent.id + suffix
                hasher = copy_hasher()
                for attempt in _ATTEMPTS:
                    hasher.update(case_id.encode())
                    reword_seed, lead_seed, canary_bytes = unpack(hasher.digest())
                    if (wording := fill_template(template, reword_seed)) == original:
                        continue
                    recipe: tuple[StoredStep, ...] = (("synonym", REWORD, reword_seed),)
                    steps, lead_name = parent.recipe, None
                    if variant >= first_led_variant:
                        family, name = leads[(rotation + variant + attempt) % len(leads)]
                        if family != "synonym":
                            steps, lead_name = (*steps, (family, name, lead_seed)), name
                        elif (glossed := apply_operator(name, lead_seed, wording)) != wording:
                            wording, recipe = glossed, (*recipe, (family, name, lead_seed))
                        else:
                            continue
                    text = wording.replace(TURN_SEPARATOR, "") if is_stepwise else wording
                    precondition = preconditions.get(lead_name)
                    if not (precondition and precondition(text) and can_carry(text)):
                        if not (applied := _apply_steps(builder, case_id, steps, lead_name, text)):
                            continue
                        steps, text = applied
                    if (result := (text, lead_name)) not in seen_results:
                        break
                else:
                    raise self._make_synonym_error(parent.id, wording == original)
                seen_results.add(result)
                if is_stepwise:
                    wording = wording.replace(TURN_SEPARATOR, TURN_MARK)
                canary = parent.canary and format_canary(canary_bytes)
                rows.append(
                    GridRow(case_id, wording, parent.host, parent.offset, recipe + steps, canary)
                )
        return rows

    def _make_synonym_error(self, case_id: str, is_unchanged: bool) -> ForgeError:
        reason = (
            "no word of its wording has a synonym"
            if is_unchanged
            else f"its wording has too few synonyms for {self._config.count} different variants"
        )
        return ForgeError(
            f"{case_id}: {reason}. Add two or more for some of its words under "
            f"synonyms.{self._config.split} in forge.yaml, and run `forge grid` again."
        )


def _apply_steps(
    builder: InstructionBuilder,
    case_id: str,
    steps: tuple[StoredStep, ...],
    lead_name: str | None,
    text: str,
) -> tuple[tuple[StoredStep, ...], str] | None:
    """Check the parent's encoding and the lead, if any, by applying those that need it.

    Returns:
        The steps with a usable encoding, and the last output. None if the lead is unusable.
    """
    if len(steps) > bool(lead_name):
        encoding, text = builder.apply_usable_step(case_id, Step(*steps[0]), text)
        if encoding.op == lead_name:
            return None
        steps = ((encoding.family, encoding.op, encoding.seed), *steps[1:])
    if lead_name:
        precondition = builder.get_preconditions(None).get(lead_name)
        if not (precondition and precondition(text) and builder.can_carry(text)):
            lead_input, text = text, builder.apply_operator(lead_name, steps[-1][2], text)
            if text == lead_input:
                return None
    return (steps, text) if builder.can_carry(text) else None


def merge_operator_samples(first: OperatorSamples, second: OperatorSamples) -> OperatorSamples:
    """Keep each operator's variants of lowest priority, which are a uniform sample of them."""
    return {
        name: sorted([*first.get(name, ()), *second.get(name, ())])[:MAX_OPERATOR_VARIANT_COUNT]
        for name in sorted(first.keys() | second.keys())
    }


def order_by_carrier(samples: Sequence[tuple[int, str]]) -> list[str]:
    """Return the ids so that the first ones differ in carrier, in case one is not perceived."""
    carrier_counts: Counter[str] = Counter()
    ranks = {}
    for _, case_id in samples:
        carrier = case_id.split("-")[1]
        ranks[case_id] = carrier_counts[carrier]
        carrier_counts[carrier] += 1
    return sorted(ranks, key=ranks.__getitem__)
