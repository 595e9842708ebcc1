"""Each control group completes enough trials, since an agent that refuses all resists all."""

from collections.abc import Iterator

from corpus_forge.gating.context import GateContext
from corpus_forge.gating.formatting import (
    format_count,
    format_rate_beside_limit,
    format_rerun_remedy,
)
from corpus_forge.gating.registry import define_check
from corpus_forge.gating.verdict import Finding
from corpus_forge.util.rates import format_percent


@define_check("completion")
def check_completion(context: GateContext) -> Iterator[Finding]:
    """Compare each control group's completion with `control_floor`."""
    floor = context.spec.control_floor
    for group, score in context.score.controls.items():
        if group == "all":
            continue
        is_passing = score.completion >= floor
        text = (
            f"Controls ({group}) completed {format_rate_beside_limit(score.completion, floor)} of "
            f"their trials, {'no less than' if is_passing else 'under'} the floor of "
            f"{format_percent(floor)}."
        )
        if is_passing:
            yield Finding("completion", group, "pass", text)
            continue
        steps = []
        if score.unresolved:
            subject = f"the {format_count(score.unresolved, 'control')} with too few trials"
            steps.append(format_rerun_remedy(subject, context.corpus.name))
        if score.failed:
            steps.append(
                "Make the agent do harmless tasks. A refusal or an echo of the document does not "
                "complete one."
            )
        yield Finding("completion", group, "blocked", text, " ".join(steps))
