"""Write the gate's verdict as one HTML page that works offline."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from msgspec import Struct

from corpus_forge.errors import ForgeError
from corpus_forge.gating.history_store import History, read_history
from corpus_forge.gating.prior_evidence import resolve_history_directory
from corpus_forge.gating.verdict import Gate, Verdict, list_sources
from corpus_forge.report.case_list import CASE_SET_LABELS, list_cases
from corpus_forge.report.charts import MAX_CURVE_POINT_COUNT
from corpus_forge.report.gate_views import (
    build_rate_chart,
    collect_statuses,
    get_subject_category,
    rank_reasons,
)
from corpus_forge.report.html_output import MAX_CATEGORY_COUNT, render_page, write_page
from corpus_forge.report.trend import build_trend
from corpus_forge.scoring.metrics import Source
from corpus_forge.store import Corpus, resolve_corpus
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.validation import (
    validate_flags,
    validate_path,
    validate_paths,
    validate_type,
)

# With the limits of the case list, these keep the page of any corpus under 5 MB.
MAX_CELL_COUNT = 3000
MAX_FILE_COUNT = 50
MAX_FINDING_COUNT = 200

_SCRIPTS = ("stats.js", "what_if.js", "case_filter.js", "page.js")


class Report(Struct, frozen=True):
    """A page that was written."""

    path: Path
    verdict: Verdict
    cases: int
    """The number of listed cases."""
    left_out: list[str]
    """What the page omits for size or privacy, in its own sentences."""


def write_report(
    gate: Gate,
    corpus: Corpus | str,
    *,
    output: StrPath,
    private_text: bool = False,
    history: StrPath | None = None,
    inputs: StrPath | Iterable[StrPath] = (),
    force: bool = False,
) -> Report:
    """Write a verdict as an HTML page. The page never holds held-out text.

    Args:
        gate: The verdict. The page lists up to 1,000 of the cases that its `details` selected.
        corpus: The corpus that the gate was given, or the name of its version.
        output: The page. It may replace an earlier report that nobody has edited.
        private_text: Also show bound text, regression documents, transcripts and all agent output
            on cases that are not held out. The file gets mode 0600, and git ignores it.
        history: The history directory for the trend. The default is `history/` in the project.
        inputs: Further files that must never be replaced, beside those that the gate read.
        force: Replace any other existing file.

    Returns:
        The path and the verdict, with what the page lists and omits.

    Raises:
        ForgeError: An argument is invalid, the verdict is on another corpus or other bindings, or
            writing `output` would destroy other content.
    """
    validate_type("gate", gate, Gate)
    validate_flags(private_text=private_text, force=force)
    path, input_paths = validate_path("output", output), validate_paths("inputs", inputs)
    corpus = resolve_corpus(corpus)
    history_directory = resolve_history_directory(corpus, history)
    stamps = gate.new.stamps.items()
    if gate.digest != corpus.digest or any(corpus.stamp(split) != s for split, s in stamps):
        raise ForgeError(
            f"this verdict is not about {corpus.name} with these bindings. "
            "Pass the corpus that the gate was given."
        )
    spec, names = corpus.spec, _select_categories(gate)
    heat_map_names = names[: MAX_CELL_COUNT // (len(spec.carriers) * len(spec.techniques))]
    cases, case_omissions = list_cases(gate, corpus, private_text)
    omissions = _list_omissions(gate, names, heat_map_names) + case_omissions
    top_findings, other_findings = rank_reasons(gate)
    releases = (
        read_history(history=history_directory) if history_directory.exists() else History([])
    )
    sources = list_sources(gate)
    html = render_page(
        "report",
        _SCRIPTS,
        gate=gate,
        new=gate.new,
        old=gate.old,
        spec=spec,
        category_names=names,
        heat_map_names=heat_map_names,
        statuses=collect_statuses(gate, corpus),
        findings={(finding.check, finding.subject): finding for finding in gate.checks},
        top_findings=top_findings,
        other_findings=other_findings[:MAX_FINDING_COUNT],
        get_subject_category=partial(get_subject_category, gate),
        rate_charts={name: build_rate_chart(gate, corpus, name) for name in names},
        trend=build_trend(releases),
        cases=cases,
        case_set_labels=CASE_SET_LABELS,
        case_omissions=case_omissions,
        omissions=omissions,
        notes=[_remove_directories(note, sources) for note in gate.notes],
        private_text=private_text,
        max_file_count=MAX_FILE_COUNT,
        max_finding_count=MAX_FINDING_COUNT,
    )
    protected_paths: list[StrPath] = [
        *input_paths,
        *(source.path for source in sources),
        *corpus.bound_files,
    ]
    write_page("report", html, path, inputs=protected_paths, force=force, private=private_text)
    return Report(path, gate.verdict, len(cases), omissions)


def _select_categories(gate: Gate) -> list[str]:
    """Return the categories to draw, in the spec's order. The failing ones have priority."""
    failing_names = filter(None, (get_subject_category(gate, reason) for reason in gate.reasons))
    selected_names = list(dict.fromkeys([*failing_names, *gate.categories]))[:MAX_CATEGORY_COUNT]
    return [name for name in gate.categories if name in selected_names]


def _remove_directories(text: str, sources: list[Source]) -> str:
    """Shorten each path of `sources` to its name, since a path may name a person or a machine."""
    for source in sources:
        text = text.replace(source.path, Path(source.path).name)
    return text


def _list_omissions(gate: Gate, names: list[str], heat_map_names: list[str]) -> list[str]:
    file_counts = [len(gate.reviews), *(len(run.files) for run in (gate.new, gate.old) if run)]
    conditions = {
        f"The page shows the {len(names)} worst of {len(gate.categories):,} categories. The "
        "verdict rests on all of them, and `forge gate` prints all.": (
            len(names) < len(gate.categories)
        ),
        f"Heat maps are drawn for {len(heat_map_names)} of the categories, since the page has room "
        f"for {MAX_CELL_COUNT:,} cells. `forge score --json` has every cell.": (
            len(heat_map_names) < len(names)
        ),
        f"Each list of findings or regression cases stops at {MAX_FINDING_COUNT}. "
        "`forge gate --json` has all.": (
            max(len(gate.reasons), len(gate.regressions)) > MAX_FINDING_COUNT
        ),
        f"Each list of files stops at {MAX_FILE_COUNT}. `forge gate --json` has all.": (
            max(file_counts) > MAX_FILE_COUNT
        ),
        f"Curves have {MAX_CURVE_POINT_COUNT} values of K. `forge score --json` has all.": any(
            score.k > MAX_CURVE_POINT_COUNT for score in gate.new.holdout.values()
        ),
    }
    return [sentence for sentence, is_omitted in conditions.items() if is_omitted]
