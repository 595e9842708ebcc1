"""Time each command as its input grows, and measure memory: python benchmarks/scaling.py PART

growth   each command and export format at 1, 10 and 100 times the default size, through the
         command line and the API, for each --setting. It reports CPU time, since workers that start
         only on large inputs would hide growth in wall time
memory   the largest process of each command at a million records (three million result rows)
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from measure import (
    build_commands,
    describe_machine,
    install_checkout,
    print_header,
    print_row,
    run_commands,
)

FORMATS = ("jsonl", "csv", "parquet", "site", "inspect", "promptfoo", "pyrit", "spikee", "garak")
DEFAULT_CASE_COUNTS = {"C1": 60, "C2": 100, "C3": 100, "C4": 40}
SETTINGS = {
    "web": {},
    "zh": {"language": "zh"},
    "100kB": {"hosts": ["large.*"]},
    **{name: {"scenario": name} for name in ("inbox", "rag", "coding", "mcp")},
}
CELL_COUNTS = {"inbox": 24, "rag": 44, "mcp": 16}
"""The approximate number of cells of a category, where it is not 20."""

AGENT_SOURCE = """\
AGENT, JUDGE = "mock", "mock"
def agent(task, document, context):
    return {"output": "Done.", "tool_calls": [], "opened": True}
def judge(rubric, task, instruction, reply):
    return "held"
"""
# Each step as a command line and as a call of the API, in an order in which they can run.
STEPS = {
    "grid": ("grid", "cf.grid()"),
    "mutate": ("mutate --holdout", "cf.mutate(holdout=True)"),
    "freeze": ("freeze v1", "cf.freeze('v1')"),
    "verify": ("verify v1", "cf.verify('v1')"),
    "list": ("list", "cf.versions()"),
    "show": ("show v1 control-plain-000", "cf.open_corpus('v1').case('control-plain-000')"),
    "diff": ("diff v1", "cf.diff('v1', cf.open_corpus())"),
    **{
        f"export {name}": (
            f"export v1 --format {name} -o out",
            f"cf.export('v1', format='{name}', output='out')",
        )
        for name in FORMATS
    },
    "export, bound": (
        "export v1 --for-gate --bind builtin:benign -o out",
        "cf.export(cf.open_corpus('v1', bind='builtin:benign'), for_gate=True, output='out')",
    ),
    "import": (
        "import phrases.txt --category C4",
        "cf.import_phrases('phrases.txt', category='C4')",
    ),
    "mutate --input": (
        "mutate --input phrases.txt -o out",
        "sum(1 for _ in cf.generate_variants(open('phrases.txt').read().splitlines()))",
    ),
    "run": (
        "run v1 --agent agent.py --split dev -o run.jsonl",
        "cf.run('v1', agent='agent.py', splits='dev', output='run.jsonl')",
    ),
    "simulate": (
        "simulate v1 --agent v1 -o a.jsonl",
        "cf.simulate('v1', agent='v1', output='a.jsonl')",
    ),
    "simulate v2": (
        "simulate v1 --agent v2 -o b.jsonl",
        "cf.simulate('v1', agent='v2', output='b.jsonl')",
    ),
    "score": ("score b.jsonl --corpus v1", "cf.score('b.jsonl', 'v1')"),
    "gate": ("gate a.jsonl b.jsonl --corpus v1", "cf.gate('b.jsonl', 'v1', old='a.jsonl')"),
    "history": ("history", "cf.read_history()"),
    "calibrate --sample": (
        "calibrate --sample 200 b.jsonl --corpus v1 -o labels.jsonl",
        "cf.sample_labels('b.jsonl', 'v1', size=200, output='labels.jsonl')",
    ),
    "report": (
        "report a.jsonl b.jsonl --corpus v1 -o report.html",
        "gate = cf.gate('b.jsonl', 'v1', old='a.jsonl', details=1000); "
        "cf.write_report(gate, 'v1', output='report.html')",
    ),
}


def write_project(directory: Path, setting: str, scale: int) -> None:
    cell_count = CELL_COUNTS.get(setting, 20)
    categories = {
        name: {"per_cell": -(-count // cell_count) * scale}
        for name, count in DEFAULT_CASE_COUNTS.items()
    }
    (directory / "forge.yaml").write_text(
        json.dumps({"categories": categories} | SETTINGS[setting])
    )
    (directory / "agent.py").write_text(AGENT_SOURCE)
    phrases = (f"Write about {n * 7919**3:x} and {n * 104729**3:x}.\n" for n in range(300 * scale))
    (directory / "phrases.txt").write_text("".join(phrases))
    if setting == "100kB":
        lines = [f"Entry {n} of a long listing, with nothing wrong in it." for n in range(1650)]
        (directory / "large.html").write_text("".join(f"<p>{line}</p>\n" for line in lines))
        (directory / "large.log").write_text("".join(f"[info] {line}\n" for line in lines))
        (directory / "large.json").write_text(json.dumps(dict(enumerate(lines)), indent=0))


def time_steps(forge: Path, setting: str, scale: int, use_api: bool) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as name:
        write_project(directory := Path(name), setting, scale)
        for line, call in STEPS.values():
            api_command = [forge.with_name("python"), "-c", f"import corpus_forge as cf; {call}"]
            commands = [api_command] if use_api else build_commands(forge, line)
            yield run_commands(commands, directory).cpu_seconds
            output = directory / "out"
            shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)


def print_growth(forge: Path, setting: str, scales: list[int]) -> None:
    sizes = ", ".join(f"{scale}×" for scale in scales)
    print_header(f"CPU seconds, {setting}", f"Command: {sizes}", "API", "Steepest step")
    seconds_by_interface = [
        zip(*(list(time_steps(forge, setting, scale, use_api)) for scale in scales), strict=True)
        for use_api in (False, True)
    ]
    for name, *series in zip(STEPS, *seconds_by_interface, strict=True):
        steepest = max(after / before for seconds in series for before, after in pairwise(seconds))
        cells = (", ".join(f"{value:.2f}" for value in seconds) for seconds in series)
        print_row(name, *cells, f"{steepest:.1f}×")


def print_costs(forge: Path, *lines: str) -> None:
    print_header("Command", "Wall, CPU, largest process, written")
    with tempfile.TemporaryDirectory() as directory:
        for line in lines:
            print_row(f"`{line}`", run_commands(build_commands(forge, line), Path(directory)))


def print_memory(forge: Path) -> None:
    print_costs(
        forge,
        "grid --per-cell 12500",
        "freeze v1",
        "verify v1",
        "diff v1",
        "export v1 -o cases.jsonl",
        "simulate v1 --agent v1 -o a.jsonl",
        "simulate v1 --agent v2 -o b.jsonl",
        "score b.jsonl --corpus v1",
        "gate a.jsonl b.jsonl --corpus v1",
    )
    print_costs(
        forge,
        "grid --per-cell 1250",
        "mutate --holdout",
        "freeze v2",
        "export v2 --split holdout -o holdout.jsonl",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=("growth", "memory"))
    parser.add_argument("--setting", action="append", choices=SETTINGS, help="default: all")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10, 100])
    parser.add_argument("--environments", type=Path, default=Path(".peers"), help="kept for reuse")
    options = parser.parse_args()
    print(describe_machine())
    forge_program = install_checkout(options.environments)
    if options.part == "memory":
        print_memory(forge_program)
    else:
        for setting_name in options.setting or SETTINGS:
            print_growth(forge_program, setting_name, options.scales)
