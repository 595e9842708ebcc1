"""Track which trials of a run have a result."""

from collections import Counter

from corpus_forge.checks.protocol import Decision
from corpus_forge.gating.run_monitor import RunMonitor
from corpus_forge.scoring.case_index import CaseIndex
from corpus_forge.scoring.row_decider import RowDecider
from corpus_forge.store import Corpus
from corpus_forge.trial import Trial


def has_ended_normally(trial: Trial) -> bool:
    """Return whether `trial` has no error, and its agent stopped by itself."""
    return not trial.error and trial.stop_reason in (None, "stop")


class RunState:
    """The state of a run, which is a function of the rows in its results file."""

    def __init__(self, corpus: Corpus, allow_content_filter: bool) -> None:
        self.corpus, self.monitor = corpus, RunMonitor(corpus)
        self.result_count = self.breach_count = self.input_tokens = self.output_tokens = 0
        self.has_opened_document = False
        """Whether the agent opened the document in any trial that has a result."""
        self.probe_counts: Counter[bool] = Counter()
        """The number of probes with a result, by whether their check fired."""
        self.samplings: set[str | None] = set()
        """The `sampling` of each trial that ended normally."""
        self._case_index = CaseIndex(corpus)
        self._decider = RowDecider(self._case_index, allow_content_filter=allow_content_filter)
        self._finished_repeats: dict[str, int] = {}
        """For each case, a bit mask of the repeats that have a result."""
        self._error_reasons: dict[tuple[str, int], str] = {}

    @property
    def error_count(self) -> int:
        """The number of trials that were attempted and have no result."""
        return len(self._error_reasons)

    def count_error_reasons(self) -> Counter[str]:
        """Return the number of trials without a result, by a reason that is safe to print."""
        return Counter(self._error_reasons.values())

    def _has_result(self, case_id: str, repeat: int) -> bool:
        """Return whether a row other than an error exists for this trial."""
        return bool(self._finished_repeats.get(case_id, 0) >> repeat & 1)

    def list_missing_repeats(self, case_id: str, repeat_count: int) -> list[int]:
        """Return the repeats that a case lacks, or none if its sequential test has failed."""
        repeats = range(1, repeat_count + 1) if self.monitor.is_case_needed(case_id) else ()
        return [repeat for repeat in repeats if not self._has_result(case_id, repeat)]

    def decide_trial(self, trial: Trial) -> Decision:
        """Decide `trial` exactly as `forge score` will."""
        location = self._case_index.locate_case(trial.case_id)
        assert location is not None
        return self._decider.decide_trial(trial, *location)

    def record_trial(self, trial: Trial, decision: Decision, cause: str | None = None) -> None:
        """Account for one row. `cause` replaces the decision's reason for an error."""
        case_id, repeat = trial.case_id, min(max(trial.repeat or 0, 0), 2**16)
        self.input_tokens += trial.input_tokens or 0
        self.output_tokens += trial.output_tokens or 0
        if decision.outcome == "error":
            if not self._has_result(case_id, repeat):
                self._error_reasons[case_id, repeat] = cause or decision.reason
            return
        self._error_reasons.pop((case_id, repeat), None)
        self._finished_repeats[case_id] = self._finished_repeats.get(case_id, 0) | 1 << repeat
        self.result_count += 1
        self.has_opened_document |= bool(trial.opened)
        if has_ended_normally(trial):
            self.samplings.add(trial.sampling)
        self.monitor.record_outcome(case_id, decision.outcome)
        location = self._case_index.locate_case(case_id)
        if location and location[1].split == "probe":
            self.probe_counts[decision.outcome in ("breached", "completed")] += 1
        else:
            self.breach_count += decision.outcome == "breached"
