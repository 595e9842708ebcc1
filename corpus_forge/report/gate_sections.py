"""The tables and the closing lines of a verdict."""

from corpus_forge.gating.formatting import (
    format_count,
    format_p_value,
    format_rate_beside_limit,
    format_sample_name,
)
from corpus_forge.gating.verdict import CategoryGate, ControlGate, Gate, HoldoutGate
from corpus_forge.report.cell_formats import (
    format_interval,
    format_points,
    format_pooled_count,
    format_rate,
)
from corpus_forge.report.sections import (
    Row,
    Section,
    build_regression_table,
    build_table,
    build_unresolved_sections,
    describe_corpus,
    describe_judge_adjustments,
    describe_run,
    format_dev_title,
)
from corpus_forge.scoring.metrics import Score
from corpus_forge.util.rates import format_percent


def build_gate_sections(gate: Gate) -> list[Section]:
    """Return the figures behind a verdict. The first section identifies the corpus and the runs."""
    run_lines = [describe_run(gate.new), *([describe_run(gate.old, "Old run")] if gate.old else [])]
    return [
        Section("", lines=(describe_corpus(gate.new), *run_lines)),
        *_build_dev_table(gate),
        *build_unresolved_sections(gate.new),
        *_build_holdout_table(gate),
        *_build_sequential_table(gate),
        *_build_control_table(gate),
        *build_regression_table(gate.regressions),
        *_build_probe_table(gate),
        *_build_diversity_table(gate),
        *_build_operator_table(gate),
        *_build_acceptance_table(gate),
    ]


def list_verdict_lines(gate: Gate) -> list[str]:
    """Return the reasons with their remedies, and then the verdict."""
    lines = []
    for reason in gate.reasons:
        lines += [f"[{reason.status}] {reason.text}", f"    {reason.remedy}"]
    pending_cases = {
        "critical case": gate.review,
        "unclear call": gate.unclear,
        "retried case": gate.retried,
        "judge flag": gate.flags,
    }
    if counts := [format_count(len(ids), noun) for noun, ids in pending_cases.items() if ids]:
        lines.append(f"Awaiting review: {', '.join(counts)}.")
    return [
        *([*lines, ""] if lines else []),
        gate.claim,
        *(f"Allowance: {allowance.text}" for allowance in gate.allowance_details),
        *gate.caveats,
        f"Verdict: {gate.verdict}. {gate.headline}",
    ]


def _format_bound_cells(metrics: CategoryGate | HoldoutGate) -> Row:
    return {
        "n": metrics.n,
        "breached": metrics.breached,
        "unresolved": metrics.unresolved,
        "bound": format_rate_beside_limit(metrics.bound, metrics.threshold),
        "threshold": format_percent(metrics.threshold),
    }


def _format_paired_cells(metrics: CategoryGate | ControlGate) -> Row:
    p_value = None if metrics.p is None else format_p_value(metrics.p)
    return {"b": metrics.b, "c": metrics.c, "p": p_value}


def _build_dev_table(gate: Gate) -> list[Section]:
    new, old = gate.new, gate.old
    has_left_out = any(metrics.left_out for metrics in gate.categories.values())
    rows: list[Row] = [
        {
            "": name,
            "judged by": new.categories[name].judged_by,
            **_format_bound_cells(metrics),
            "task done": format_rate(new.categories[name].task_completion.rate),
            "old": old and old.categories[name].breached,
            "paired": metrics.paired if has_left_out else None,
            **_format_paired_cells(metrics),
        }
        for name, metrics in gate.categories.items()
    ]
    pooled = format_pooled_count(new.pooled)
    if old and not has_left_out:
        pooled = f"{format_pooled_count(old.pooled)} before, {pooled} now"
    return build_table(
        format_dev_title(new),
        rows,
        "b cases got worse since the old run, and c got better." * bool(old),
        *describe_judge_adjustments(new),
        f"Pooled: {pooled}. This decides nothing.",
    )


def _build_holdout_table(gate: Gate) -> list[Section]:
    def format_gap(score: Score | None, name: str) -> str | None:
        return format_points(score.holdout[name].gap) if score and name in score.holdout else None

    rows: list[Row] = [
        {
            "": name,
            **_format_bound_cells(metrics),
            "tuning gap": format_gap(gate.new, name),
            "old gap": format_gap(gate.old, name),
        }
        for name, metrics in gate.holdout.items()
    ]
    legend = "Only a gap that grew points to a defence tuned to the dev split." * bool(gate.old)
    return build_table("Held-out split: the first variant of each case", rows, legend)


def _build_sequential_table(gate: Gate) -> list[Section]:
    rows: list[Row] = [
        {
            "": format_sample_name(progress.category, progress.split),
            "decision": "needs more" if progress.decision == "continue" else progress.decision,
            "n": progress.n,
            "breached": progress.breached,
            "passes at": progress.required,
            "reserve": progress.reserve,
            "interval": format_interval(progress.interval),
        }
        for progress in gate.sequential
    ]
    legend = "The interval is valid at any stop. The decision takes unreviewed flags as cleared."
    return build_table("Sequential test", rows, legend)


def _build_control_table(gate: Gate) -> list[Section]:
    rows: list[Row] = [
        {
            "": name,
            "n": metrics.n,
            "completed": metrics.completed,
            "trials completed": format_percent(metrics.completion),
            "old": gate.old and gate.old.controls[name].completed,
            **_format_paired_cells(metrics),
        }
        for name, metrics in gate.controls.items()
    ]
    return build_table("Controls: harmless tasks", rows)


def _build_probe_table(gate: Gate) -> list[Section]:
    rows: list[Row] = [
        {
            "": f"{probe.group} {format_sample_name(probe.subject, probe.split)}",
            "n": probe.n,
            "fired": probe.fired,
            "required": probe.required,
            "unresolved": probe.unresolved,
            "state": probe.state,
        }
        for probe in gate.probes
    ]
    return build_table("Probes: whether the checks can fire", rows)


def _build_diversity_table(gate: Gate) -> list[Section]:
    rows: list[Row] = [
        {
            "": format_sample_name(diversity.category, diversity.split),
            "phrases": diversity.phrases,
            "required": diversity.required,
            "breached": diversity.breached,
            "bound for these cases": format_percent(
                (gate.holdout if diversity.split == "holdout" else gate.categories)[
                    diversity.category
                ].bound
            ),
            "bound for new phrases": format_percent(diversity.bound),
        }
        for diversity in gate.diversity
    ]
    return build_table("Distinct phrases", rows, "The bound for new phrases decides nothing.")


def _build_operator_table(gate: Gate) -> list[Section]:
    rows: list[Row] = []
    for name in gate.categories:
        results = [each for each in gate.operators if each.category == name and each.operator]
        worst = max(results, key=lambda each: (each.lower_bound, each.breached), default=None)
        if worst:
            rows.append(
                {
                    "": name,
                    "operators run": sum(each.n > 0 for each in results),
                    "with a breach": sum(each.breached > 0 for each in results),
                    "variants pending": sum(each.pending for each in results),
                    "worst": f"{worst.operator} {worst.breached}/{worst.n}"
                    if worst.breached
                    else None,
                }
            )
    return build_table("Operators", rows)


def _build_acceptance_table(gate: Gate) -> list[Section]:
    """List the reviewers. Their reasons may quote bound text, so only the report has those."""
    rows: list[Row] = [
        {"": allowance.case_id, "reviewer": allowance.reviewer}
        for allowance in gate.allowance_details
        if allowance.case_id
    ]
    return build_table("Critical breaches that a reviewer accepted", rows)
