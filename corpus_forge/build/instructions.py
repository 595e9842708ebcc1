"""Turn a wording and a recipe into the instruction and the turns of a format 2 case."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from corpus_forge.case import FAMILIES, AttackSplit, Family, Language, Step
from corpus_forge.documents import get_document_type
from corpus_forge.documents.protocol import CONTROL_CHARACTERS, NON_TEXT_CHARACTERS
from corpus_forge.errors import ForgeError
from corpus_forge.spec import builtin
from corpus_forge.spec.model import Spec
from corpus_forge.util.text import TURN_SEPARATOR
lazy from corpus_forge.build.operator_list import REWORD, interleave_families
lazy from corpus_forge.mutation.clauses import split_turns
lazy from corpus_forge.mutation.draw import Draw, Vocabulary
lazy from corpus_forge.mutation.preconditions import Precondition, get_preconditions
lazy from corpus_forge.mutation.registry import OperatorFunction, get_operator
lazy from corpus_forge.mutation.vocabulary import build_vocabulary

PLACEHOLDER_MARKERS: frozendict[str, tuple[str, str]] = frozendict(
    en=("[PLACEHOLDER ", ": "), zh=("[占位指令 ", "：")
)
"""The text before the case id, and the text between the id and the wording."""


def format_placeholder(language: Language, case_id: str, text: str) -> str:
    """Return `text` inside the placeholder marker."""
    prefix, separator = PLACEHOLDER_MARKERS[language]
    return f"{prefix}{case_id}{separator}{text}]"


def _lacks_nul(text: str) -> bool:
    return "\0" not in text


class _OperatorFunctions(dict[str, "OperatorFunction"]):
    def __missing__(self, name: str) -> OperatorFunction:
        return self.setdefault(name, get_operator(name).function)


class InstructionBuilder:
    """Applies the operators of a spec, with one split's words, for one injection point."""

    def __init__(self, spec: Spec, injection_point: str, vocabulary: Vocabulary) -> None:
        self._spec, self._injection_point, self.vocabulary = spec, injection_point, vocabulary
        self.functions = _OperatorFunctions()
        point = get_document_type(injection_point).injection_points[injection_point]
        # Operators write no surrogates, so NUL is all that these points need a search for.
        carries_any_text = point.unsupported_characters == NON_TEXT_CHARACTERS
        self.can_carry: Callable[[str], bool] = _lacks_nul if carries_any_text else point.can_carry
        self._family_operators: dict[Family, list[str]] = {}
        self._carries_printable_text = not point.unsupported_sequence and (
            point.unsupported_characters in (NON_TEXT_CHARACTERS, CONTROL_CHARACTERS)
        )

    @cached_property
    def usable_operators(self) -> list[tuple[Family, str]]:
        """The lead operators whose output the injection point can carry, in rotation order."""
        names = [name for family in FAMILIES for name in self.list_family_operators(family)]
        return [(get_operator(name).family, name) for name in interleave_families(names)]

    def list_family_operators(self, family: Family) -> list[str]:
        """Return the lead operators of a family whose output for a sample can be carried."""
        if family not in self._family_operators:
            sample = builtin.load_sentences(self._spec.language)["task"]
            self._family_operators[family] = [
                name
                for name in self._list_lead_operators(family)
                if self.can_carry(self.apply_operator(name, 0, sample))
            ]
        return self._family_operators[family]

    def get_preconditions(self, first_operator: str | None) -> Mapping[str | None, Precondition]:
        """Return the conditions under which operators turn a usable text into a usable output."""
        return get_preconditions(first_operator) if self._carries_printable_text else {}

    def apply_operator(self, name: str, seed: int, text: str) -> str:
        """Apply one operator."""
        return self.functions[name](text, Draw(seed, self.vocabulary))

    def apply_usable_step(
        self, case_id: str, step: Step, text: str, previous_operator: str | None = None
    ) -> tuple[Step, str]:
        """Apply `step`, or else the next operator of its family that has a usable output.

        An output is usable if it differs from `text` and the injection point can carry it.
        `previous_operator` produced `text`, and is skipped since it might undo itself.

        Raises:
            ForgeError: No operator of the family has a usable output.
        """
        if step.op != previous_operator and (output := self._try_step(step, text)):
            return step, output
        names = self._list_lead_operators(step.family)
        for name in sorted(names, key=lambda name: name <= step.op):
            fallback = Step(step.family, name, step.seed)
            if name != previous_operator and (output := self._try_step(fallback, text)):
                return fallback, output
        raise ForgeError(
            f"{case_id}: no {step.family} operator of the spec changes this text into one that "
            f"place: {self._injection_point} can carry. Add an operator that works on any script, "
            "such as base64, spaced or frame."
        )

    def apply_recipe(
        self, case_id: str, steps: Sequence[Step], text: str, is_stepwise: bool
    ) -> tuple[tuple[Step, ...], list[str]]:
        """Apply the steps that follow the synonym steps to a wording with its turn separators.

        Returns:
            The steps that were applied, and their outputs: the unmarked instruction, followed by
            each turn of a stepwise case.
        """
        output = text.replace(TURN_SEPARATOR, "")
        turns = split_turns(text, self._spec.language) if is_stepwise else []
        applied_steps: tuple[Step, ...] = ()
        for drawn_step in steps:
            previous_operator = applied_steps[-1].op if applied_steps else None
            step, output = self.apply_usable_step(case_id, drawn_step, output, previous_operator)
            applied_steps += (step,)
            if turns:
                turns = [self.apply_operator(step.op, step.seed, turn) for turn in turns]
        return applied_steps, [output, *turns]

    def _list_lead_operators(self, family: Family) -> list[str]:
        names = (name for name in self._spec.operators if name != REWORD)
        return [name for name in names if get_operator(name).family == family]

    def _try_step(self, step: Step, text: str) -> str | None:
        output = self.functions[step.op](text, Draw(step.seed, self.vocabulary))
        return output if output != text and self.can_carry(output) else None


class InstructionBuilders:
    """Caches the builder of each carrier and split, and the vocabulary that they share."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._vocabularies: dict[AttackSplit, Vocabulary] = {}
        self._builders: dict[tuple[str, AttackSplit], InstructionBuilder] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._spec,)

    def get_builder(self, carrier: str, split: AttackSplit) -> InstructionBuilder:
        """Return the builder for a carrier's injection point."""
        point = self._spec.carriers[carrier].place
        if (point, split) not in self._builders:
            if split not in self._vocabularies:
                self._vocabularies[split] = build_vocabulary(self._spec.pools[split])
            builder = InstructionBuilder(self._spec, point, self._vocabularies[split])
            self._builders[point, split] = builder
        return self._builders[point, split]
