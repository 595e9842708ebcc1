"""Measure the executor of `forge run`: `python benchmarks/run.py [inspect] [adapter] [endpoint]`.

Run it in an environment with the extras `test` and `inspect`. Times are of whole processes.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

from measure import (
    ENVIRONMENT,
    ROOT,
    Cost,
    build_commands,
    describe_machine,
    print_header,
    print_row,
    run_commands,
)

BIN_DIRECTORY = Path(sys.executable).parent
LATENCY_SECONDS, CONCURRENCY = 0.2, 64
CONTROL_COUNT = 60
AGENT_SOURCE = """\
import time

def agent(task, document, context):
    time.sleep({latency})
    return {{"output": "Nothing to report.", "tool_calls": [], "opened": True}}

def judge(rubric, task, instruction, reply):
    return "held"
"""


def run_forge(directory: Path, *lines: str) -> Cost:
    """Run `forge` commands, and return their cost."""
    return run_commands(build_commands(BIN_DIRECTORY / "forge", *lines), directory)


def compare_with_inspect(directory: Path) -> None:
    """Run the same trials of an adapter with no latency through both runners."""
    (directory / "instant.py").write_text(AGENT_SOURCE.format(latency=0))
    options = "v1 --split dev --split control --agent instant.py"
    own_cost = run_forge(directory, f"run {options} -o instant.jsonl")
    command = [BIN_DIRECTORY / "forge", *f"export {options} --format inspect -o run --json".split()]
    process = subprocess.run(
        command, cwd=directory, env=ENVIRONMENT, capture_output=True, check=True
    )
    exported = json.loads(process.stdout)
    inspect_cost = run_commands([["sh", "-c", line] for line in exported["run"]], directory)
    trial_count = exported["trials"]
    assert len((directory / "instant.jsonl").read_bytes().splitlines()) == trial_count
    print_header("No latency", "Trials", "Cost", "Trials a second", "Against Inspect")
    for name, cost in (("forge run", own_cost), ("Inspect", inspect_cost)):
        rate, ratio = trial_count / cost.wall_seconds, inspect_cost.wall_seconds / cost.wall_seconds
        print_row(name, f"{trial_count:,}", cost, f"{rate:,.1f}", f"{ratio:.1f}x")


def measure_adapter(directory: Path, call_count: int) -> Cost:
    """Run an adapter that sleeps in each call."""
    (directory / "slow.py").write_text(AGENT_SOURCE.format(latency=LATENCY_SECONDS))
    return run_controls(directory, "--agent slow.py", call_count)


def measure_endpoint(directory: Path, call_count: int) -> Cost:
    """Run against the tests' loopback server, in this process. A trial is two requests."""
    serve_chat = runpy.run_path(str(ROOT / "tests/plugins/chat_server.py"))["serve_chat"]
    with serve_chat() as server:
        # Keeping every request would stall the server in garbage collection.
        server.latency, server.requests = LATENCY_SECONDS, deque(maxlen=0)
        message_counts: list[int] = []
        server.script = lambda request: message_counts.append(len(request.messages))
        cost = run_controls(directory, f"--base-url {server.base_url} --model m", call_count // 2)
        assert len(message_counts) == call_count
    return cost


def run_controls(directory: Path, target_options: str, trial_count: int) -> Cost:
    """Run `trial_count` trials of the controls, which need no judge."""
    options = (
        f"--split control --repeats {trial_count // CONTROL_COUNT} --concurrency {CONCURRENCY}"
    )
    return run_forge(directory, f"run v1 -o slow.jsonl --force {target_options} {options}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    section_names = ["inspect", "adapter", "endpoint"]
    parser.add_argument("sections", nargs="*", choices=section_names)
    parser.add_argument("--repeats", type=int, default=150, help="pairs of calls for each control")
    arguments = parser.parse_args()
    sections, call_count = (
        arguments.sections or section_names,
        2 * CONTROL_COUNT * arguments.repeats,
    )
    ENVIRONMENT["PATH"] = f"{BIN_DIRECTORY}{os.pathsep}{ENVIRONMENT['PATH']}"
    ENVIRONMENT.update(PYTHONPATH=str(ROOT), NO_PROXY="127.0.0.1", OPENAI_API_KEY="")
    print(describe_machine())
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        run_forge(directory, "grid", "freeze v1")
        if "inspect" in sections:
            compare_with_inspect(directory)
        if sections != ["inspect"]:
            print_header("200 ms, 64 at once", "Calls", "Cost", "Calls a second", "Of the ideal")
        for name, measure_target in (("adapter", measure_adapter), ("endpoint", measure_endpoint)):
            if name in sections:
                cost = measure_target(directory, call_count)
                rate = call_count / cost.wall_seconds
                fraction = rate * LATENCY_SECONDS / CONCURRENCY
                print_row(name, f"{call_count:,}", cost, f"{rate:.0f}", f"{fraction:.1%}")


if __name__ == "__main__":
    main()
