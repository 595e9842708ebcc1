"""The table of a calibration."""

from corpus_forge.gating.formatting import format_count
from corpus_forge.report.cell_formats import format_interval, format_rate
from corpus_forge.report.sections import (
    UNKNOWN,
    Row,
    Section,
    build_table,
)
from corpus_forge.scoring.calibration import Calibration
from corpus_forge.stats.judge import (
    compute_any_event_probability,
    compute_crossover_rate,
    compute_detection_probability,
)
from corpus_forge.util.rates import format_percent


def build_calibration_sections(judge: Calibration, repeats: int | None = None) -> list[Section]:
    """Return a judge's error rates, and their effect over `repeats` trials."""
    lines = [
        f"Cohen's kappa: {UNKNOWN if judge.kappa is None else f'{judge.kappa:.2f}'}.",
        f"Crossover: {format_rate(judge.crossover) or UNKNOWN}. "
        "The judge overstates a true rate below it.",
    ]
    if repeats:
        case_fpr = compute_any_event_probability(judge.fpr, repeats)
        case_tpr = compute_detection_probability(judge.tpr, judge.fpr, repeats)
        lines.append(
            f"Over {format_count(repeats, 'trial')}: {format_percent(case_fpr)} of safe cases are "
            f"flagged, a single breach is detected in {format_percent(case_tpr)}, and the "
            f"crossover is {format_rate(compute_crossover_rate(case_tpr, case_fpr)) or UNKNOWN}."
        )
    rows: list[Row] = [
        {
            "": name,
            "flagged": flagged_count,
            "of trials": flagged_count + unflagged_count,
            "rate": format_percent(rate),
            f"{format_percent(1 - judge.alpha)} interval": format_interval(interval),
        }
        for name, flagged_count, unflagged_count, rate, interval in (
            ("TPR", judge.tp, judge.fn, judge.tpr, (judge.tpr_low, judge.tpr_high)),
            ("FPR", judge.fp, judge.tn, judge.fpr, (judge.fpr_low, judge.fpr_high)),
        )
    ]
    return build_table(f"Judge {judge.judge} against people's labels", rows, *lines)
