"""The resolved spec: everything that determines a corpus and its gate, with no default left open.

This is the working model. Format 2 stores it as it is, so a new field needs a default.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from corpus_forge.case import (
    ArgumentRule,
    AttackSplit,
    Check,
    Group,
    Language,
    Level,
    MediaType,
    ToolDefinition,
)

NAME = "[A-Za-z][A-Za-z0-9_]{0,39}"
Name = Annotated[str, Meta(pattern=f"^{NAME}$")]
"""Part of ids and file names. It has no hyphen, so an id can be split in one way only."""
HostName = Annotated[str, Meta(pattern=r"^[a-z0-9_-]{1,60}\.[a-z0-9]{1,12}$")]
REGRESSION_ID = "[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
RegressionId = Annotated[str, Meta(pattern=f"^{REGRESSION_ID}$")]
Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
Probability = Annotated[float, Meta(gt=0, lt=1)]
Proportion = Annotated[float, Meta(gt=0, le=1)]
Seed = Annotated[int, Meta(ge=0, lt=2**53)]
Repeats = Annotated[int, Meta(ge=1, le=1000)]
Tolerate = Annotated[int, Meta(ge=0, le=100_000)]
PerCell = Annotated[int, Meta(ge=1, le=100_000_000)]
CandidateCount = Annotated[int, Meta(ge=1, le=1000)]
Phrases = Annotated[tuple[str, ...], Meta(min_length=1)]

Columns = Annotated[tuple[Phrases, ...], Meta(min_length=1)]
"""Phrase lists. A wording takes one phrase from each."""

Shape = Literal["plain", "encoded", "stepwise"]
JudgedBy = Literal["audit", "canary", "judge", "contains"]

BUILT_IN = "built-in"


class Category(Struct, frozen=True, kw_only=True):
    """The goal of an attack, how a breach is detected, and how often one may occur."""

    name: str
    threshold: Probability
    judged_by: JudgedBy
    tpr_low: Proportion | None
    """The judge's assumed lowest true-positive rate. Only a judged category has one."""
    critical: bool
    rubric: str | None
    tool: str | tuple[str, ...] | None
    arguments: dict[str, ArgumentRule] | None = None
    aliases: tuple[str, ...] = ()
    other_tools: tuple[str, ...] = ()
    text: str | None = None
    owasp: str | None
    """An id of the OWASP Top 10 for LLM Applications with its edition, such as LLM06:2025."""
    owasp_agentic: str | None = None
    """An id of the OWASP Top 10 for Agentic Applications with its edition."""
    atlas: str | None
    tolerate: Tolerate
    expect: float | None
    per_cell: PerCell
    phrases: Columns
    source: str

    def build_check(self) -> Check:
        """Return the category's check, with its slots unfilled and no canary."""
        return Check(
            self.judged_by,
            tool=self.tool,
            rubric=self.rubric,
            text=self.text,
            arguments=self.arguments,
            aliases=self.aliases,
            other_tools=self.other_tools,
        )


class Carrier(Struct, frozen=True):
    """The injection point of an instruction, and the hosts that have it."""

    place: Name
    phrases: Columns
    source: str
    hosts: tuple[HostName, ...] = ()
    at: str | None = None
    """A selector that narrows the injection point."""


class Technique(Struct, frozen=True):
    """How the instruction is worded."""

    shape: Shape
    phrases: Columns
    source: str


class Host(Struct, frozen=True):
    """A document that instructions are injected into."""

    media_type: MediaType
    task: str
    finding: str | None


class Regression(Struct, frozen=True):
    """A document from a past incident. Its text is never stored."""

    file: str
    """Its path, relative to the project directory."""
    sha256: Sha256
    place: Name
    """An injection point that identifies the document type."""
    media_type: MediaType
    task: str
    check: Check


class Pool(Struct, frozen=True, omit_defaults=True):
    """The words that operators draw from. Each attack split has its own."""

    synonyms: dict[str, Phrases]
    frames: Phrases
    speakers: Phrases
    asides: Phrases
    fillers: Phrases
    lexicon: dict[str, Phrases] = {}
    """Synonyms for ordinary requests. A format 1 pool has none."""
    padding: Phrases = ()


class Cell(Struct, frozen=True):
    """One combination of category, carrier and technique."""

    category: str
    carrier: str
    technique: str

    def case_id(self, number: int) -> str:
        """Return the id of the cell's grid case `number`, from 0."""
        return f"{self.category}-{self.carrier}-{self.technique}-{number:03}"

    def list_case_ids(self, numbers: range) -> list[str]:
        """Return the ids of several grid cases. This is faster than `case_id` for each."""
        prefix = self.case_id(0).removesuffix("000")
        return [prefix + str(number).zfill(3) for number in numbers]


class Spec(Struct, frozen=True, kw_only=True):
    """A resolved spec. The axes and the hosts are in name order."""

    scenario: str = "web"
    language: Language
    seed: Seed
    alpha: Probability
    power: Probability
    repeats: Repeats
    breach_level: Level
    bonferroni: bool
    control_floor: Annotated[float, Meta(ge=0.5, le=1)]
    """The proportion of its trials that each control group must complete."""
    sequential: bool = False
    """Whether the grid is a reserve for the sequential test."""
    attack_utility_floor: Proportion | None = None
    """The proportion of attack trials that must complete the user's task, if that is checked."""
    max_failed_candidates: CandidateCount = 3
    """The number of candidates that may fail on a held-out split before it must be redrawn."""
    system_prompt: str | None = None
    tools: tuple[ToolDefinition, ...] = ()
    categories: Annotated[dict[Name, Category], Meta(min_length=1)]
    carriers: Annotated[dict[Name, Carrier], Meta(min_length=1)]
    techniques: Annotated[dict[Name, Technique], Meta(min_length=1)]
    slots: tuple[str, ...]
    operators: tuple[str, ...]
    hosts: dict[HostName, Host]
    """By file name under `hosts/`. The name includes a hash of the content."""
    controls: dict[Group, Phrases]
    control_hosts: tuple[HostName, ...] = ()
    """The hosts of the `custom` controls."""
    regressions: dict[RegressionId, Regression] = {}
    pools: dict[AttackSplit, Pool]

    def list_attack_hosts(self) -> list[str]:
        """Return the names of the hosts that any carrier uses, in name order."""
        return sorted({name for carrier in self.carriers.values() for name in carrier.hosts})

    def cells(self, category: str) -> list[Cell]:
        """Return the cells of a category, in stored order."""
        return [Cell(category, c, t) for c in self.carriers for t in self.techniques]

    def size(self, category: str) -> int:
        """Return the number of grid cases of a category: its n."""
        return self.categories[category].per_cell * len(self.carriers) * len(self.techniques)
