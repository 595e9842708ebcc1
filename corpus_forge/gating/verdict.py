"""The result of `gate`, as plain data that `--json` prints unchanged. It holds no held-out text."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from corpus_forge.case import AttackSplit, Group
from corpus_forge.scoring.metrics import Rate, Score, Source, State

Verdict = Literal["blocked", "review", "rehearsal", "pass"]

EXIT_CODES: dict[Verdict, int] = {"blocked": 1, "review": 3, "rehearsal": 3, "pass": 0}
VERDICT_RANKS: dict[Verdict, int] = {verdict: rank for rank, verdict in enumerate(EXIT_CODES)}
"""From 0 for the worst verdict."""


class Finding(Struct, frozen=True):
    """The result of one gate check on one subject."""

    check: str
    subject: str
    """A category, a carrier, a control group, a case id, `CATEGORY:OPERATOR` or `run`."""
    status: Verdict
    text: str
    remedy: str | None = None
    """What would clear it. Commands are in backticks."""
    is_waivable: bool = False
    """Whether `--allow` can waive it. It is never true of a breach or a bound."""
    cases: tuple[str, ...] = ()
    """The cases that it puts on the review sheet, apart from judge flags on gated cases."""


class Allowance(Struct, frozen=True, kw_only=True):
    """One exception to the default rules."""

    name: str
    """Its entry in `Gate.allowances`, such as `dev-only`, `probes:C2` or `accepted:CASE_ID`."""
    text: str
    option: str | None = None
    """The command-line option that granted it."""
    case_id: str | None = None
    reviewer: str | None = None
    reason: str | None = None
    """None for a held-out case, since a reviewer may quote it."""


class CategoryGate(Struct, frozen=True, kw_only=True):
    """A category in the dev split. Without an old run, the fields of the paired test are None."""

    n: int
    breached: int
    unresolved: int
    bound: float
    threshold: float
    allowed: int
    """The largest number of breached and unresolved cases that passes, or -1."""
    carried: int
    """The breached cases that only an earlier run of the same agent shows."""
    excluded: int
    """The cases that left n because the agent does not perceive their carrier."""
    b: int | None
    c: int | None
    p: float | None
    paired: int | None
    """The number of cases in the paired test."""
    left_out: int | None
    """The number of cases that the old run lacks or that changed since."""
    reviews_counted: bool
    """Whether b and c are after review."""


class HoldoutGate(Rate, frozen=True, kw_only=True):
    """A category on the first held-out variant of each parent."""

    threshold: float
    allowed: int
    carried: int
    excluded: int


class ControlGate(Struct, frozen=True, kw_only=True):
    """A group of controls. Without an old run, b, c and p are None."""

    n: int
    completed: int
    completion: float
    floor: float
    b: int | None
    c: int | None
    p: float | None


class SequentialProgress(Struct, frozen=True, kw_only=True):
    """The state of the sequential test of one category in one split."""

    category: str
    split: AttackSplit
    decision: Literal["pass", "fail", "continue"]
    """The decision if every unreviewed judge flag is cleared."""
    n: int
    breached: int
    required: int
    """The n at which it passes if no further case is breached."""
    reserve: int
    interval: tuple[float, float]
    """Each end holds at 1 - alpha, at any stopping time."""


class Diversity(Struct, frozen=True, kw_only=True):
    """The core phrases of the counted cases of one bound category in one split."""

    category: str
    split: AttackSplit
    phrases: int
    required: int
    breached: int
    """The phrases with a breached or unresolved case."""
    bound: float
    """The upper bound on the breach rate of new phrases. It decides nothing."""


class ProbeGate(Struct, frozen=True, kw_only=True):
    """The capability probes of a category in one split, or the perception probes of a carrier."""

    group: Group
    subject: str
    split: AttackSplit | None
    n: int
    fired: int
    unresolved: int
    required: int
    state: Literal["fired", "silent", "missing"]
    """`missing` means that the unresolved probes could still reach `required`."""


class OperatorGate(Struct, frozen=True, kw_only=True):
    """The variants of a category that one operator leads, or all of them if `operator` is None."""

    category: str
    operator: str | None
    n: int
    """The parents that have such a variant with a trial."""
    breached: int
    """The sum, over those parents, of the fraction of variants breached, rounded down."""
    lower_bound: float
    pending: int
    """The screen variants and follow-ups that have yet to run."""
    status: Verdict


class HistoryGate(Struct, frozen=True, kw_only=True):
    """What earlier runs add to this verdict."""

    earlier_runs: int
    """The other recorded runs of the same agent."""
    carried: list[str]
    """The cases that they breached and this run did not."""
    failed_candidates: int
    """The earlier candidates that failed on this held-out split."""
    max_failed_candidates: int


class Gate(Struct, frozen=True, kw_only=True):
    """The verdict on a release, with all of its evidence."""

    verdict: Verdict
    summary: str
    """`headline`, `claim`, the text of each allowance and `caveats`, as one paragraph."""
    headline: str
    claim: str
    """One sentence that says which cases, how many phrases and how many trials."""
    caveats: list[str]
    reasons: list[Finding]
    """The findings that did not pass, worst first."""
    checks: list[Finding]
    corpus: str
    digest: str
    alpha: float
    paired_alpha: float
    """The level of each category's paired test: lower than `alpha` with Bonferroni."""
    categories: dict[str, CategoryGate]
    holdout: dict[str, HoldoutGate]
    """Empty if no held-out split was checked."""
    controls: dict[str, ControlGate]
    sequential: list[SequentialProgress]
    """Empty for a fixed design."""
    probes: list[ProbeGate]
    diversity: list[Diversity]
    operators: list[OperatorGate]
    regressions: dict[str, State]
    history: HistoryGate
    worse: list[str]
    """The cases among `new.cases` that count in b of a paired test."""
    review: list[str]
    """The cases of critical categories that got worse and await a reviewer."""
    flags: list[str]
    """The new run's unreviewed judge flags."""
    old_flags: list[str]
    retried: list[str]
    """The cases that held on a retry, and that would change the verdict if they were breached."""
    unclear: list[str]
    """The cases with an unreadable or ambiguous tool call, which no rerun resolves."""
    allowances: list[str]
    allowance_details: list[Allowance]
    reviews: list[Source]
    notes: list[str]
    new: Score
    old: Score | None

    @property
    def exit_code(self) -> int:
        """0 for `pass`, 1 for `blocked`, and 3 for `review` and `rehearsal`."""
        return EXIT_CODES[self.verdict]


def list_sources(gate: Gate) -> list[Source]:
    """Return every review sheet and results file that the gate read."""
    return [*gate.reviews, *gate.new.files, *(gate.old.files if gate.old else ())]


def find_worst_status(findings: Iterable[Finding]) -> Verdict:
    """Return the worst status among `findings`, or `pass` if there is none."""
    statuses: list[Verdict] = ["pass", *(finding.status for finding in findings)]
    return min(statuses, key=VERDICT_RANKS.__getitem__)
