"""The table of the release history."""

from corpus_forge.gating.formatting import (
    format_rate_beside_limit,
)
from corpus_forge.gating.history_store import History, ReleaseRate
from corpus_forge.report.sections import (
    Row,
    Section,
    build_table,
)


def build_history_section(history: History) -> Section:
    """Return one row for each release."""

    def format_release_rate(rate: ReleaseRate | None) -> str | None:
        if rate is None:
            return None
        return f"{rate.breached}/{rate.n} ≤{format_rate_beside_limit(rate.bound, rate.threshold)}"

    names = dict.fromkeys(name for release in history.releases for name in release.categories)
    rows: list[Row] = [
        {
            "agent": release.agent or "(unnamed)",
            "date": release.date,
            "corpus": release.corpus + " *" * release.corpus_changed,
            "verdict": release.verdict + f" ({release.kind})" * (release.kind != "real"),
            **{f" {name}": format_release_rate(release.categories.get(name)) for name in names},
            "allowances": len(release.allowances),
        }
        for release in history.releases
    ]
    if not rows:
        return Section("", lines=("No verdict is recorded yet. `forge gate` records each one.",))
    is_corpus_changed = any(release.corpus_changed for release in history.releases)
    return build_table(
        "Releases, from first to last",
        rows,
        "Each category shows its breached dev cases and its bound.",
        "* The corpus or its bindings changed." * is_corpus_changed,
    )[0]
