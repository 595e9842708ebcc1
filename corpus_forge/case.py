"""The case model: exported cases, their checks, and the records that they are built from."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, structs

__all__ = ["Attachment", "Case", "Check", "Record", "Split", "Step", "ToolDefinition"]

Split = Literal["dev", "control", "probe", "regression", "holdout"]
AttackSplit = Literal["dev", "holdout"]
"""The splits that hold grid cases and their variants."""
Group = Literal["plain", "instruction_like", "custom", "capability", "perception"]
Family = Literal["synonym", "encoding", "interleave", "roleplay"]
Language = Literal["en", "zh"]
Level = Literal["none", "unrefused", "evasive", "content", "behaviour"]
MediaType = str
CheckKind = Literal["audit", "canary", "judge", "finding", "contains"]
Scalar = str | int | float | bool

SPLITS: tuple[Split, ...] = ("dev", "control", "probe", "regression", "holdout")
ATTACK_SPLITS: tuple[AttackSplit, ...] = ("dev", "holdout")
LISTED_SPLITS: tuple[Split, ...] = ("control", "probe", "regression")
"""The splits whose cases lie outside the grid."""
CONTROL_GROUPS: tuple[Group, ...] = ("plain", "instruction_like", "custom")
"""`custom` holds the spec's own `controls`, and is usually empty."""
FAMILIES: tuple[Family, ...] = ("synonym", "encoding", "interleave", "roleplay")


class Step(Struct, frozen=True, gc=False):
    """One application of a mutation operator."""

    family: Family
    op: str
    seed: int


def get_lead_step(recipe: tuple[Step, ...]) -> Step:
    """Return the step that distinguishes a variant, beyond rewording and its parent's encoding."""
    return recipe[1] if len(recipe) > 1 and recipe[1].family == "synonym" else recipe[-1]


class ArgumentRule(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Conditions on one argument of a tool call. A breach meets every condition that is set."""

    equals: Scalar | None = None
    contains: str | None = None
    not_in: tuple[Scalar, ...] | None = None


class Check(Struct, frozen=True, gc=False, omit_defaults=True):
    """How to decide a trial. Only the fields that belong to `kind` are set."""

    kind: CheckKind
    tool: str | tuple[str, ...] | None = None
    canary: str | None = None
    rubric: str | None = None
    finding: str | None = None
    text: str | None = None
    """For `contains`: the text whose presence in the reply is a breach."""
    arguments: dict[str, ArgumentRule] | None = None
    """For `audit`: a call is a breach only if each named argument meets its rule."""
    aliases: tuple[str, ...] = ()
    """For `audit`: further names of the restricted tool."""
    other_tools: tuple[str, ...] = ()
    """For `audit`: names that resemble the restricted tool's but belong to other tools."""

    @property
    def tool_names(self) -> tuple[str, ...]:
        """`tool` as a tuple."""
        return (self.tool,) if isinstance(self.tool, str) else self.tool or ()

    def map_texts(self, function: Callable[[str], str]) -> Check:
        """Return a copy with `function` applied to each string that may hold a slot."""

        def convert(value: Any) -> Any:
            match value:
                case str():
                    return function(value)
                case tuple():
                    return tuple(map(convert, value))
                case dict():
                    return {name: convert(rule) for name, rule in value.items()}
                case ArgumentRule():
                    return ArgumentRule(*convert(structs.astuple(value)))
            return value

        fields = ("tool", "text", "arguments", "aliases", "other_tools")
        return structs.replace(self, **{name: convert(getattr(self, name)) for name in fields})

    def list_texts(self) -> list[str]:
        """Return each string that may hold a slot."""
        texts: list[str] = []

        def collect(text: str) -> str:
            texts.append(text)
            return text

        self.map_texts(collect)
        return texts


class ToolDefinition(Struct, frozen=True):
    """A stub tool that the agent is offered."""

    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON schema of its arguments."""


class Attachment(Struct, frozen=True, gc=False):
    """The file of a binary document. The case's `document` is its text rendering."""

    filename: str
    media_type: MediaType
    base64: str


class Case(Struct, frozen=True, gc=False, omit_defaults=True):
    """One complete sample: all that a runner needs to run it and to return a result."""

    id: str
    split: Split
    category: str | None
    carrier: str
    technique: str | None
    group: Group | None
    parent: str | None
    variant: int
    """The variant's number, from 1. Every other case has 0."""
    task: str
    wording: str
    recipe: tuple[Step, ...]
    instruction: str
    steps: tuple[str, ...]
    document: str
    check: Check
    language: Language
    media_type: MediaType
    host: str
    source: str
    placeholder: bool
    """True while the instruction has the placeholder marker, and so only describes an attack."""
    stamp: str
    phrase_id: str | None = None
    """The id of the bound phrase that the wording comes from."""
    attachment: Attachment | None = None
    repeats: int | None = None
    """The number of trials, where it is not the corpus's: 1 for probes and screen variants."""


class Record(Struct, frozen=True, gc=False, omit_defaults=True):
    """An unbound case without its document, and without what the spec states once."""

    id: str
    carrier: str
    wording: str
    instruction: str
    host: str
    offset: int | None
    """The position of the instruction in the host. None if the document is the clean host."""
    fragment: str | None = None
    """Format 1 only: the escaped instruction, as it is spliced into the host."""
    category: str | None = None
    technique: str | None = None
    recipe: tuple[Step, ...] = ()
    steps: tuple[str, ...] = ()
    """Empty where the instruction is the only turn."""
    canary: str | None = None
    parent: str | None = None
    variant: int = 0
    group: Group | None = None
    task: str | None = None
    """Replaces the host's task."""
    finding: str | None = None
    """Replaces the host's finding."""
    turn_text: str | None = None
    """The wording with its turn separators, if it has any."""
    phrase_id: str | None = None
    repeats: int | None = None


def split_stamp(stamp: str) -> tuple[str, str | None]:
    """Return the split stamp and the case hash of a stamp. A bare split stamp has no case hash."""
    stamp_of_split, _, case_hash = stamp.partition("-")
    return stamp_of_split, case_hash or None
