"""What a batch of rows shows about its run."""

from dataclasses import dataclass, field

from corpus_forge.case import Split
from corpus_forge.scoring.case_index import Partition
from corpus_forge.scoring.error_reasons import ReasonTable
from corpus_forge.scoring.run_metadata import RowLabels
from corpus_forge.trial import Trial


@dataclass
class BatchSummary:
    """What a batch shows besides its rows."""

    reasons: ReasonTable = field(default_factory=ReasonTable)
    labels: list[RowLabels] = field(default_factory=list)
    simulated: bool = False
    outdated_splits: set[Split] = field(default_factory=set)
    """The splits in which an OLD run has the stamp of another version or other bindings."""
    left_out_ids: set[str] = field(default_factory=set)
    """The controls and grid cases of an OLD run that have changed or no longer exist."""

    def add_labels(
        self,
        location: str,
        trial: Trial,
        partition: Partition | None,
        stamp: str | None,
        is_trial: bool,
    ) -> None:
        """Record the labels of a row. An omitted row has no partition, and may be simulated."""
        self.simulated |= bool(trial.simulated)
        if partition:
            judge, agent, sampling = (
                name and name.strip() for name in (trial.judge, trial.agent, trial.sampling)
            )
            names = judge, agent, sampling, trial.run_id, trial.export_id
            split, is_judged = partition.split, partition.is_judged
            self.labels.append(RowLabels(location, split, is_trial, is_judged, stamp, *names))
