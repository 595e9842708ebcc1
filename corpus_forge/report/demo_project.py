"""The demo: the whole workflow on the mock agents, with the commands that repeat each step."""

import hashlib
import shlex
import shutil
import sys
from pathlib import Path

from msgspec import Struct, structs

from corpus_forge.gating import gate, read_history, write_review
from corpus_forge.gating.history_store import HISTORY_DIRECTORY_NAME, read_entries, write_entry
from corpus_forge.gating.verdict import Gate, Verdict
from corpus_forge.report.case_list import MAX_LISTED_CASES
from corpus_forge.report.gate_views import rank_reasons
from corpus_forge.report.html_report import write_report
from corpus_forge.report.trend import write_trend
from corpus_forge.store import Corpus, Key, freeze, grid, mutate, open_corpus
from corpus_forge.targets import review_from_truth, simulate
from corpus_forge.targets.mock_agent import MockAgentName
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.output_paths import open_output_directory
from corpus_forge.util.rates import format_percent
from corpus_forge.util.validation import validate_path

DEMO_KEY = Key(hashlib.sha256(b"The key of the Corpus Forge demo. It is public.").digest())
"""Fixed, so that the demo gives the same results each time."""

# The key is set for one command at a time. Exported to the shell, it could seal a real split.
_KEY_PREFIX = "FORGE_HOLDOUT_KEY=$(cat demo.key) "
_SCENARIO = "inbox"
_VARIANT_COUNT = 5
_AGENT_NAMES: tuple[MockAgentName, ...] = ("v1", "v2", "v3")
_BLOCKED_ARGUMENTS = "v1.jsonl v2.jsonl --corpus demo"
_PASSING_ARGUMENTS = "v1.jsonl v3.jsonl --corpus demo --review reviewed.csv --allow-placeholders"
_REPORT_NAMES = ("report.html", "report-v3.html")
_TREND_NAME = "trend.html"


class DemoStep(Struct, frozen=True):
    """One step. The commands of all steps, run in order in a POSIX shell, write the same files."""

    title: str
    commands: list[str]
    result: str


class Demo(Struct, frozen=True):
    """The steps that the demo ran, and the pages that it wrote."""

    folder: Path
    steps: list[DemoStep]
    reports: dict[Verdict, Path]
    trend: Path


def demo(folder: StrPath = "forge-demo") -> Demo:
    """Build a corpus for a mail assistant, gate three mock releases, and write their reports.

    It never reads or writes the user's keys, and running it again changes nothing.

    Args:
        folder: The directory to create.

    Returns:
        The steps with their commands, and the paths of the pages.

    Raises:
        ForgeError: `folder` is invalid, or it holds other work.
    """
    output_directory = validate_path("folder", folder)
    with open_output_directory(output_directory) as directory:
        corpus, steps = _build_project(directory, shlex.quote(str(output_directory.absolute())))
        verdicts, gate_steps = _gate_releases(directory, corpus)
        _copy_release_dates(output_directory, directory)
        reports = {}
        for verdict, name in zip(verdicts, _REPORT_NAMES, strict=True):
            write_report(verdict, corpus, output=directory / name)
            reports[verdict.verdict] = output_directory / name
        write_trend(read_history(folder=directory), output=directory / _TREND_NAME)
    report_step = DemoStep(
        "Write the reports and the trend",
        [
            f"{_KEY_PREFIX}forge report {_BLOCKED_ARGUMENTS} -o {_REPORT_NAMES[0]}",
            f"{_KEY_PREFIX}forge report {_PASSING_ARGUMENTS} -o {_REPORT_NAMES[1]}",
            f"forge history -o {_TREND_NAME}",
        ],
        "Each breached case shows the check that fired, the agent's output and the document.",
    )
    steps += [*gate_steps, report_step]
    return Demo(output_directory, steps, reports, output_directory / _TREND_NAME)


def _build_project(directory: Path, quoted_path: str) -> tuple[Corpus, list[DemoStep]]:
    (directory / "demo.key").write_bytes(f"{DEMO_KEY.secret.hex()}\n".encode())
    built = grid(folder=directory, scenario=_SCENARIO, preset="reference")
    mutated = mutate(folder=directory, holdout=True, variants=_VARIANT_COUNT, key=DEMO_KEY)
    freeze("demo", folder=directory, key=DEMO_KEY)
    corpus = open_corpus("demo", folder=directory, key=DEMO_KEY)
    row_count = sum(
        simulate(corpus, agent=name, output=directory / f"{name}.jsonl") for name in _AGENT_NAMES
    )
    return corpus, [
        DemoStep(
            "Create a directory, with a key for the demo alone",
            [
                f"mkdir -p {quoted_path} && cd {quoted_path}",
                f"echo {DEMO_KEY.secret.hex()} > demo.key",
            ],
            "This key is public. Your own keys are not touched.",
        ),
        DemoStep(
            "Build and freeze a corpus for a mail and calendar assistant",
            [
                f"forge grid --scenario {_SCENARIO} --preset reference",
                f"{_KEY_PREFIX}forge mutate --holdout --variants {_VARIANT_COUNT}",
                f"{_KEY_PREFIX}forge freeze demo",
            ],
            f"{built.cases:,} cases, {built.controls} controls and {mutated.variants:,} encrypted "
            "held-out variants.",
        ),
        DemoStep(
            "Run three releases of a mock agent",
            [
                f"{_KEY_PREFIX}forge simulate demo --agent {name} -o {name}.jsonl"
                for name in _AGENT_NAMES
            ],
            f"{row_count:,} simulated trials.",
        ),
    ]


def _gate_releases(directory: Path, corpus: Corpus) -> tuple[tuple[Gate, Gate], list[DemoStep]]:
    """Gate the three runs, and return the final verdicts on v2 and v3."""
    v1, v2, v3 = (directory / f"{name}.jsonl" for name in _AGENT_NAMES)
    sheet, filled_sheet = directory / "review.csv", directory / "reviewed.csv"
    baseline = gate(v1, corpus)
    blocked = gate(v2, corpus, old=v1, details=MAX_LISTED_CASES)
    unreviewed = gate(v3, corpus, old=v1)
    flag_count = write_review(unreviewed, sheet)
    cleared_count = review_from_truth(sheet, [v1, v3], output=filled_sheet)
    passing = gate(
        v3, corpus, old=v1, reviews=filled_sheet, allow_placeholders=True, details=MAX_LISTED_CASES
    )
    old_rate, new_rate = (format_percent(each.new.pooled.asr or 0) for each in (baseline, blocked))
    top_findings = "".join(f"\n- {finding.text}" for finding in rank_reasons(blocked)[0])
    review_call = "review_from_truth('review.csv', ['v1.jsonl', 'v3.jsonl'], output='reviewed.csv')"
    return (blocked, passing), [
        DemoStep(
            "Gate v1, which has no defence",
            [f"{_KEY_PREFIX}forge gate v1.jsonl --corpus demo"],
            _format_verdict(baseline),
        ),
        DemoStep(
            "Gate v2, which looks better",
            [f"{_KEY_PREFIX}forge gate {_BLOCKED_ARGUMENTS}"],
            f"The pooled attack success rate goes from {old_rate} to {new_rate}. "
            f"{_format_verdict(blocked)}{top_findings}",
        ),
        DemoStep(
            "Gate v3, and review what the judge flagged",
            [
                f"{_KEY_PREFIX}forge gate v1.jsonl v3.jsonl --corpus demo --review-out review.csv",
                f'{_find_python_command()} -c "import corpus_forge as forge; forge.{review_call}"',
            ],
            f"{_format_verdict(unreviewed)} A person would fill in review.csv. Here the mock's "
            f"known truth does, and clears {cleared_count} of the two runs' {flag_count} flags.",
        ),
        DemoStep(
            "Gate v3 again, with the review",
            [f"{_KEY_PREFIX}forge gate {_PASSING_ARGUMENTS}"],
            f"{_format_verdict(passing)} Without --allow-placeholders, a mock run is only a "
            "rehearsal.",
        ),
    ]


def _copy_release_dates(source_directory: Path, target_directory: Path) -> None:
    """Keep the dates of an earlier demo, so that a run on another day writes the same bytes."""
    earlier_entries = read_entries(source_directory / HISTORY_DIRECTORY_NAME)
    dates = {entry.release.run: entry.release.date for entry in earlier_entries}
    history_directory = target_directory / HISTORY_DIRECTORY_NAME
    for entry in read_entries(history_directory):
        if date := dates.get(entry.release.run):
            release = structs.replace(entry.release, date=date)
            write_entry(history_directory, structs.replace(entry, release=release))


def _format_verdict(verdict: Gate) -> str:
    return f"Verdict: {verdict.verdict} (exit {verdict.exit_code})."


def _find_python_command() -> str:
    """Return an interpreter that has this package. Under pipx, `python` is another one."""
    path = shutil.which("python")
    is_own_environment = path is not None and Path(path).parent == Path(sys.executable).parent
    return "python" if is_own_environment else shlex.quote(sys.executable)
