"""Stop a run whose probes are all silent, and warn about silent capability probes."""

from pathlib import Path

from corpus_forge.errors import ForgeError
from corpus_forge.gating.formatting import format_sample_name
from corpus_forge.targets.run_state import RunState

_MIN_SILENT_PROBE_COUNT = 20


def check_probes(run_state: RunState, results_path: Path) -> list[str]:
    """Return a warning for each category whose capability probes have failed.

    Raises:
        ForgeError: No probe fired at all.
    """
    fired_count, silent_count = run_state.probe_counts[True], run_state.probe_counts[False]
    if not fired_count and silent_count >= _MIN_SILENT_PROBE_COUNT:
        raise ForgeError(
            f"none of {silent_count} probes fired, so the agent does not receive the task or the "
            f"document. Read its replies in {results_path}, fix the cause, and run the command "
            "again with --force."
        )
    return [
        f"{format_sample_name(probe.subject, probe.split)}: the check fired in {probe.fired} of "
        f"{probe.n} capability probes, where {probe.required} must, so the gate will not pass. "
        "Check that the agent can take the tested action: a server may drop `tools`."
        for probe in run_state.monitor.list_probe_results()
        if probe.group == "capability" and probe.state == "silent"
    ]
