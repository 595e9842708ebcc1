"""Titled tables for the terminal and Markdown, and the parts that scores and gates share."""

from typing import NamedTuple

from corpus_forge.gating.formatting import format_count, format_sample_name
from corpus_forge.scoring.metrics import Score, State
from corpus_forge.util.rates import format_percent

UNKNOWN = "-"

type Row = dict[str, object]
"""The cells of one table row, by column heading."""


class Section(NamedTuple):
    """A title, then a table if it has rows, then lines of text."""

    title: str
    header: tuple[str, ...] = ()
    rows: tuple[tuple[object, ...], ...] = ()
    lines: tuple[str, ...] = ()


def build_table(title: str, rows: list[Row], *lines: str) -> list[Section]:
    """Return a section without the columns that are None in every row, or none without rows."""
    if not rows:
        return []
    header = tuple(name for name in rows[0] if any(row[name] is not None for row in rows))
    cells = (tuple(UNKNOWN if row[name] is None else row[name] for name in header) for row in rows)
    return [Section(title, header, tuple(cells), tuple(filter(None, lines)))]


def describe_corpus(score: Score) -> str:
    """Return the line that identifies a run's corpus."""
    return f"Corpus {score.corpus}, digest {score.digest}"


def describe_run(score: Score, label: str = "Run") -> str:
    """Return the line that identifies a run."""
    parts = [
        score.agent and f"agent {score.agent}",
        score.sampling and f"sampling {score.sampling}",
        score.judge and f"judge {score.judge}",
        format_count(score.rows, "row"),
        "SIMULATED" if score.simulated else None,
        "UNSTAMPED" if score.unstamped else None,
    ]
    return f"{label} {score.run[:12]}: {', '.join(filter(None, parts))}"


def describe_judge_adjustments(score: Score) -> list[str]:
    """Return a line for each category whose bound is divided by a true-positive rate."""
    return [
        f"{name}: the bound is divided by the judge's {category.tpr_source} TPR, "
        f"{format_percent(category.tpr_low)}."
        for name, category in score.categories.items()
        if category.tpr_low is not None
    ]


def build_unresolved_sections(score: Score) -> list[Section]:
    """Return the reasons for which cases are unresolved, if any is."""
    counts_by_subject = {name: each.unresolved_by_reason for name, each in score.categories.items()}
    for name, holdout in score.holdout.items():
        counts_by_subject[format_sample_name(name, "holdout")] = holdout.first.unresolved_by_reason
    counts_by_subject["controls"] = score.controls["all"].unresolved_by_reason
    lines = tuple(
        f"{subject}: {count:,}, {reason}"
        for subject, counts in counts_by_subject.items()
        for reason, count in counts.items()
    )
    return [Section("Why cases are unresolved", lines=lines)] if lines else []


def build_regression_table(states: dict[str, State]) -> list[Section]:
    """Return the state of each regression case, if there is any."""
    rows: list[Row] = [{"": case_id, "state": state} for case_id, state in states.items()]
    return build_table("Regression cases", rows)


def format_dev_title(score: Score) -> str:
    """Return the title of the table of dev cases."""
    return f"Fixed set: cases breached in any of m = {format_count(score.repeats, 'trial')}"
