"""What the rows of a run state about the run itself: its corpus, judge and agent."""

from dataclasses import dataclass, field
from typing import NamedTuple

from corpus_forge.case import Split
from corpus_forge.errors import ForgeError
from corpus_forge.store import Corpus
from corpus_forge.util.escaping import sanitize_line
from corpus_forge.util.table_io import format_redacted_value

BASELINE_REMEDY = "Rerun the old agent as the new one was run, or gate NEW alone."
_MAX_NAME_COUNT = 5
_MAX_NAME_LENGTH = 200


class RowLabels(NamedTuple):
    """The fields that many rows share, and the first row that has this combination."""

    location: str
    split: Split
    is_trial: bool
    """False for an error row, which needs neither a stamp nor a judge."""
    is_judged: bool
    stamp: str | None
    judge: str | None
    agent: str | None
    sampling: str | None
    run_id: str | None
    export_id: str | None


@dataclass
class RunMetadata:
    """Collected from every row, so that a run is only as trustworthy as its weakest row."""

    is_baseline: bool
    default_judge: str | None
    """The `--judge` value, for rows that name no judge."""
    judge: str | None = None
    stamps: dict[Split, str] = field(default_factory=dict)
    agents: list[str] = field(default_factory=list)
    samplings: list[str] = field(default_factory=list)
    simulated: bool = False
    first_unstamped_location: str | None = None
    first_unjudged_location: str | None = None
    """The first trial of a judged category that names no judge."""
    _executions: dict[str, RowLabels] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.judge = self.default_judge = (self.default_judge or "").strip() or None

    def add_labels(self, labels: RowLabels) -> None:
        """Record the labels of a row.

        Raises:
            ForgeError: The run has two judges, or two executions of one export.
        """
        for names, name in ((self.agents, labels.agent), (self.samplings, labels.sampling)):
            if name and name not in names and len(names) < _MAX_NAME_COUNT:
                names.append(name)
        if labels.export_id and labels.run_id:
            self._check_execution(labels.export_id, labels)
        if labels.stamp:
            self.stamps[labels.split] = labels.stamp
        elif labels.is_trial:
            self.first_unstamped_location = self.first_unstamped_location or labels.location
        if labels.is_trial and labels.is_judged:
            self._check_judge(labels)

    def _check_execution(self, export_id: str, labels: RowLabels) -> None:
        first = self._executions.setdefault(export_id, labels)
        if first.run_id != labels.run_id:
            raise ForgeError(
                f"{labels.location} and {first.location} are from two separate runs of the same "
                "export, which may have tested different builds. Keep each run in its own "
                "directory. To complete a run, use `forge export --unresolved`."
            )

    def _check_judge(self, labels: RowLabels) -> None:
        if not labels.judge:
            if not self.default_judge:
                self.first_unjudged_location = self.first_unjudged_location or labels.location
        elif self.judge and labels.judge != self.judge:
            source = "--judge says" if self.default_judge else "earlier rows say"
            raise ForgeError(
                f"{labels.location}: the judge is {labels.judge!r:.200}, but {source} "
                f"{self.judge!r:.200}. One judge must judge a whole run: judge these trials again."
            )
        else:
            self.judge = labels.judge


def join_untrusted_names(*names: str | None) -> str | None:
    """Join names from users' rows into one terminal-safe line, or return None if there is none."""
    return ", ".join(sanitize_line(name[:_MAX_NAME_LENGTH]) for name in names if name) or None


def describe_stamp_mismatch(stamp: str, split: Split, corpus: Corpus) -> str:
    """Return why a row's split stamp is not that of `split` in `corpus`, and the fix."""
    expected_stamp, name = corpus.stamp(split), corpus.name
    digest, _, bindings_digest = stamp.partition(".")
    if digest != expected_stamp.partition(".")[0]:
        cause = f"These results are from another corpus. Name it, or rerun on {name}."
    elif not bindings_digest:
        cause = "The run used no bindings. Leave out --bind, or rerun on a bound export."
    else:
        bindings = "other bindings" if "." in expected_stamp else "bindings"
        cause = f"The run used {bindings}. Give the --bind files of its export."
    return (
        f"the stamp is {format_redacted_value(stamp)}, but the {split} split of {name} has "
        f"{expected_stamp!r}. {cause}"
    )
