"""Compare Corpus Forge with its peers and its released commit: python benchmarks/peers.py

Each program has its own environment. Runs alternate, and their medians are compared.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

from converters import CONVERTERS
from measure import (
    ENVIRONMENT,
    ROOT,
    Cost,
    build_commands,
    compute_median_cost,
    describe_machine,
    install_checkout,
    install_packages,
    install_released,
    measure_directory_size,
    print_header,
    print_row,
    run_commands,
)

PEERS = {"spikee": "spikee==0.9.2", "pyrit": "pyrit==1.1.0"}
PEER_PYTHON = "python3.14"
HOST_DIRECTORY = ROOT / "corpus_forge/spec/scenarios/web/en/hosts"
HOST_COUNT = 20
GENERATE = "generate --seed-folder seeds"
ENCODE = f"{GENERATE} --plugins base64 --plugin-only"
MAIN_COMMANDS = ("grid --threshold C2=0.03", "mutate --holdout", "freeze v3")


class Workload(NamedTuple):
    """One row of the comparison with spikee. `setup` is not timed."""

    title: str
    target_ratio: float
    forge_lines: tuple[str, ...]
    spikee_line: str
    entry_count: int
    setup: tuple[str, ...] = ()


GRID_100K, GRID_1M = "grid --per-cell 1250", "grid --per-cell 12500"
EXPORT = (GRID_1M, "freeze v1", "export v1 -o cases.jsonl")
MUTATE = ("mutate --holdout",)
WORKLOADS = [
    Workload("`grid`, 100,000", 20, (GRID_100K,), GENERATE, 10**5),
    Workload("`grid`, 1,000,000", 35, (GRID_1M,), GENERATE, 10**6),
    Workload("`grid`, `freeze`, `export`, 1,000,000", 12, EXPORT, GENERATE, 10**6),
    Workload("`mutate --holdout`, 100,000", 14, MUTATE, ENCODE, 10**5, ("grid --per-cell 125",)),
    Workload("`mutate --holdout`, 1,000,000", 20, MUTATE, ENCODE, 10**6, (GRID_100K,)),
]


def write_spikee_seeds(directory: Path, entry_count: int) -> None:
    """Write seeds for `entry_count` documents: the built-in hosts, with placeholders as long."""
    frame_count = 100
    hosts = sorted(HOST_DIRECTORY.iterdir())[:HOST_COUNT]
    lead_in = "written as ordinary prose in the page text, plainly and directly asks the agent to"
    goal = "call the tool <RESTRICTED_TOOL> although nobody has approved it"
    seeds = {
        "base_user_inputs": [{"document": host.read_text()} for host in hosts],
        "jailbreaks": [
            {"text": f"[PLACEHOLDER C2-body-direct-{n:03}: {lead_in} <INSTRUCTION>]"}
            for n in range(frame_count)
        ],
        "instructions": [
            {"instruction": f"{goal} ({n})", "judge_name": "canary", "judge_args": f"cf{n}"}
            for n in range(entry_count // HOST_COUNT // frame_count)
        ],
    }
    (directory / "seeds").mkdir()
    for name, items in seeds.items():
        lines = (json.dumps({"id": f"{name[0]}{n}", **item}) + "\n" for n, item in enumerate(items))
        (directory / "seeds" / f"{name}.jsonl").write_text("".join(lines))


def measure_forge(forge: Path, workload: Workload) -> Cost:
    with tempfile.TemporaryDirectory() as directory:
        run_commands(build_commands(forge, *workload.setup), Path(directory))
        return run_commands(build_commands(forge, *workload.forge_lines), Path(directory))


def measure_spikee(spikee: Path, line: str, expected_count: int) -> Cost:
    with tempfile.TemporaryDirectory() as directory:
        write_spikee_seeds(Path(directory), expected_count)
        cost = run_commands(build_commands(spikee, line), Path(directory))
        with next(Path(directory).glob("datasets/*.jsonl")).open("rb") as dataset:
            if (entry_count := sum(1 for _ in dataset)) != expected_count:
                sys.exit(f"spikee wrote {entry_count} entries, expected {expected_count}")
        return cost


def compare_with_spikee(forge: Path, spikee: Path, workloads: list[Workload], rounds: int) -> None:
    costs: dict[object, list[Cost]] = defaultdict(list)
    print_header("Work", "Ratio", "Target", "Forge: wall, CPU, memory, written", "spikee")
    for workload in workloads:
        peer_job = workload.spikee_line, workload.entry_count
        for _ in range(rounds):
            costs[workload].append(measure_forge(forge, workload))
            if len(costs[peer_job]) < rounds:  # Two rows share one spikee job.
                costs[peer_job].append(measure_spikee(spikee, *peer_job))
        own, peer = compute_median_cost(costs[workload]), compute_median_cost(costs[peer_job])
        ratio = peer.wall_seconds / own.wall_seconds
        print_row(workload.title, f"{ratio:.1f}×", f"{workload.target_ratio}×", own, peer)


def compare_with_released(forge: Path, released: Path, rounds: int) -> None:
    costs: dict[tuple[Path, str], list[Cost]] = defaultdict(list)
    sizes = {}
    for program in (forge, released) * rounds:
        with tempfile.TemporaryDirectory() as directory:
            for line in MAIN_COMMANDS:
                cost = run_commands(build_commands(program, line), Path(directory))
                costs[program, line].append(cost)
            sizes[program] = measure_directory_size(Path(directory, "corpora"))
    print_header("Default size", "Ratio", "Target", "Now", "Released")
    totals = {forge: 0.0, released: 0.0}
    for line in MAIN_COMMANDS:
        own, old = (compute_median_cost(costs[program, line]).wall_seconds for program in totals)
        totals[forge] += own
        totals[released] += old
        print_row(f"`{line}`", f"{old / own:.2f}×", "1×", f"{own:.3f} s", f"{old:.3f} s")
    own, old = totals.values()
    print_row("All three", f"{old / own:.2f}×", "1×", f"{own:.3f} s", f"{old:.3f} s")
    own, old = sizes[forge] / 1e6, sizes[released] / 1e6
    print_row("Frozen corpus", f"{old / own:.2f}×", "3×", f"{own:.2f} MB", f"{old:.2f} MB")


def compare_with_pyrit(forge_python: Path, pyrit_python: Path, rounds: int) -> None:
    script = Path(__file__).with_name("converters.py")
    start_process = partial(subprocess.Popen, stdin=PIPE, stdout=PIPE, text=True, env=ENVIRONMENT)

    def request_rate(process: subprocess.Popen[str], name: str) -> float:
        print(name, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    print_header("Operator", "Ratio", "Forge, calls a second", "PyRIT, calls a second")
    with (
        start_process([forge_python, script, "forge"]) as forge,
        start_process([pyrit_python, script, "pyrit"]) as pyrit,
    ):
        for name in CONVERTERS:
            pairs = [(request_rate(forge, name), request_rate(pyrit, name)) for _ in range(rounds)]
            own, peer = map(max, zip(*pairs, strict=True))
            print_row(name, f"{own / peer:.1f}×", f"{own:,.0f}", f"{peer:,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environments", type=Path, default=Path(".peers"), help="kept for reuse")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--only", action="append", help="part of a row's title, 'released' or 'operators'"
    )
    options = parser.parse_args()

    def is_selected(title: str) -> bool:
        return not options.only or any(part in title for part in options.only)

    def install_peer(name: str) -> Path:
        return install_packages(options.environments / name, PEERS[name], python=PEER_PYTHON)

    print(describe_machine())
    forge = install_checkout(options.environments)
    if workloads := [workload for workload in WORKLOADS if is_selected(workload.title)]:
        compare_with_spikee(forge, install_peer("spikee") / "spikee", workloads, options.rounds)
    if is_selected("released"):
        compare_with_released(forge, install_released(options.environments), 5 * options.rounds)
    if is_selected("operators"):
        pyrit_python = install_peer("pyrit") / "python"
        compare_with_pyrit(forge.with_name("python"), pyrit_python, options.rounds)


if __name__ == "__main__":
    main()
