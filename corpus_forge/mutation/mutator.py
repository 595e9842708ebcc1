"""Apply the steps of a format 1 recipe, with its fallback to the next operator of a family."""

from collections.abc import Sequence

from corpus_forge.case import FAMILIES, Family, Step
from corpus_forge.mutation.draw import Draw
from corpus_forge.mutation.registry import get_operator
from corpus_forge.mutation.vocabulary import build_vocabulary
from corpus_forge.spec.model import Pool


class NoApplicableOperatorError(Exception):
    """No operator of a family changes a text."""


class Mutator:
    """The operators that a spec names, with the pool of one split."""

    def __init__(self, names: Sequence[str], pool: Pool) -> None:
        self.words = build_vocabulary(pool)
        self._functions = {name: get_operator(name).function for name in names}
        # Every variant is reworded, so `reword` is never a lead operator.
        self.leads: dict[Family, list[str]] = {
            family: [
                name for name in names if get_operator(name).family == family and name != "reword"
            ]
            for family in FAMILIES
        }

    def apply(self, step: Step, text: str) -> str:
        """Apply one step."""
        return self._functions[step.op](text, Draw(step.seed, self.words))

    def change(self, step: Step, text: str, after: str | None = None) -> tuple[Step, str]:
        """Apply `step`, or the next operator of its family that changes `text`.

        The operator named by `after` is skipped, since it produced `text` and might undo itself.

        Raises:
            NoApplicableOperatorError: No operator of the family changes `text`.
        """
        if step.op != after and (output := self.apply(step, text)) != text:
            return step, output
        leads = self.leads[step.family]
        index = leads.index(step.op)
        for name in leads[index + 1 :] + leads[:index]:
            fallback = Step(step.family, name, step.seed)
            if name != after and (output := self.apply(fallback, text)) != text:
                return fallback, output
        raise NoApplicableOperatorError(step.family)
