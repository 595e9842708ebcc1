"""The run is not an unnamed retry, and the held-out split has not failed too many candidates.

The breaches of earlier runs enter every other check through `GateContext.compute_states`.
"""

from collections.abc import Iterator

from corpus_forge.gating.context import GateContext
from corpus_forge.gating.formatting import format_count
from corpus_forge.gating.registry import define_check
from corpus_forge.gating.verdict import Finding

UNNAMED_AGENT_CAVEAT = "The run names no agent, so no breach of an earlier run carries over."


@define_check("history", waivable_subjects=lambda spec: ())
def check_history(context: GateContext) -> Iterator[Finding]:
    """Report the earlier runs, and require a redraw after `max_failed_candidates`."""
    prior, corpus = context.prior, context.corpus
    text = UNNAMED_AGENT_CAVEAT
    if context.run.metadata.agents:
        text = (
            f"The history has {format_count(prior.earlier_run_count, 'other run')} of this agent, "
            f"with {format_count(len(prior.breaches), 'breached case')} to carry over."
        )
    if prior.ambiguous_run_count:
        text = (
            "The run names no agent, so it may be a retry of "
            f"{format_count(prior.ambiguous_run_count, 'earlier unnamed run')} that did not pass."
        )
        remedy = (
            "Name the build in the `agent` column of the results, with a new name for a new build. "
            "`--allow history` waives this check."
        )
        yield Finding("history", "run", "review", text, remedy, is_waivable=True)
    else:
        yield Finding("history", "run", "pass", text)
    if "holdout" not in context.splits:
        return
    count, limit = prior.failed_candidate_count, context.spec.max_failed_candidates
    text = (
        f"The held-out split has failed {format_count(count, 'earlier candidate')}, and must be "
        f"redrawn after {limit:,}."
    )
    if count < limit:
        yield Finding("history", "holdout", "pass", text)
        return
    remedy = (
        f"Redraw it with `forge grid --from {corpus.name}`, `forge mutate --holdout --seed "
        f"{corpus.manifest.variants['holdout'].seed + 1}` and `forge freeze NAME`, and run that "
        "version. `--allow history` waives this check."
    )
    yield Finding("history", "holdout", "review", text, remedy, is_waivable=True)
