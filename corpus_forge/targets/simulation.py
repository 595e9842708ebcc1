"""Write the results of a mock agent."""

import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, get_args

from msgspec import json, structs

from corpus_forge.case import SPLITS, Split
from corpus_forge.store import Corpus, resolve_corpus
from corpus_forge.store.selection import CaseSelection, SelectionPart
from corpus_forge.targets.mock_agent import MockAgent, MockAgentName, MockRow
from corpus_forge.util.file_io import StrPath
from corpus_forge.util.json_io import encode_json_lines
from corpus_forge.util.process_pool import map_in_processes
from corpus_forge.util.sheets import open_table_output, write_csv
from corpus_forge.util.validation import (
    validate_choice,
    validate_choices,
    validate_flags,
    validate_integer,
    validate_path,
)

_MAX_JOB_ROW_COUNT = 65_536
_CSV_HEADER = f"{','.join(MockRow.__struct_fields__)}\r\n".encode()
_MOCK_LINE_PATTERN = re.compile(rb'"agent":"mock-v\d","simulated":true,|,mock-v\d,True,')


@dataclass(frozen=True)
class _Simulation:
    selection: CaseSelection
    agent: MockAgent
    repeats: int
    is_csv: bool


def simulate(
    corpus: Corpus | str,
    *,
    output: StrPath | BinaryIO,
    agent: MockAgentName = "v1",
    repeats: int | None = None,
    splits: Split | Iterable[Split] | None = None,
    seed: int = 0,
    force: bool = False,
    workers: int | None = None,
) -> int:
    """Write a mock agent's plain results. Each row also has `truth` and `true_rate`.

    Args:
        corpus: The corpus to run, or the name of a version.
        output: A binary stream or a path. A path that ends in `.csv` gets CSV, and any other output
            JSON Lines. It may replace earlier simulated results.
        agent: The mock agent.
        repeats: The trials of each case. The default is the spec's. A probe always has one.
        splits: The splits to run, with all of their variants. The default is every split.
        seed: Selects the random outcomes.
        force: Replace any other existing file.
        workers: The number of processes. The default is one for each CPU on a large corpus.

    Returns:
        The number of rows.

    Raises:
        ForgeError: An argument is invalid, or writing `output` would destroy other content.
        HoldoutKeyError: The held-out split is selected, and its key is missing.
    """
    validate_flags(force=force)
    corpus, agent = resolve_corpus(corpus), validate_choice("agent", agent, get_args(MockAgentName))
    if not hasattr(output, "write"):
        output = validate_path("output", output)
    selected_splits = validate_choices("splits", splits, SPLITS) or corpus.splits
    selection = corpus.select_cases(selected_splits, whole_reserve=True)
    if "holdout" in selected_splits:
        _ = corpus.key  # A missing key must fail before anything is written.
    simulation = _Simulation(
        selection,
        MockAgent(corpus, agent, validate_integer("seed", seed, -(2**63))),
        corpus.spec.repeats if repeats is None else validate_integer("repeats", repeats, 1, 1000),
        is_csv=isinstance(output, os.PathLike) and str(output).lower().endswith(".csv"),
    )
    job_size = max(1, _MAX_JOB_ROW_COUNT // simulation.repeats)
    jobs = [
        (part, range(start, min(start + job_size, part.record_count)))
        for part in selection.parts
        for start in range(0, part.record_count, job_size)
    ]
    sizes = [len(indexes) for _, indexes in jobs]
    with (
        open_table_output(
            output, corpus.bound_files, is_replaceable=_is_simulated_output, force=force
        ) as file,
        map_in_processes(_encode_rows, simulation, jobs, sizes, "Simulating", workers) as chunks,
    ):
        if simulation.is_csv:
            file.write(_CSV_HEADER)
        for chunk in chunks:
            file.write(chunk)
    return selection.count_trials(simulation.repeats)


def _encode_rows(simulation: _Simulation, job: tuple[SelectionPart, range]) -> bytes:
    part, indexes = job
    records = simulation.selection.read_part(part)[indexes.start : indexes.stop]
    rows = list(simulation.agent.generate_rows(records, part.split, simulation.repeats))
    if not simulation.is_csv:
        return encode_json_lines(rows)
    write_csv(buffer := io.BytesIO(), MockRow.__struct_fields__, map(_convert_to_cells, rows))
    return buffer.getvalue().removeprefix(_CSV_HEADER)


def _convert_to_cells(row: MockRow) -> tuple[object, ...]:
    *cells, tool_calls = structs.astuple(row)
    return *cells, None if tool_calls is None else json.encode(tool_calls).decode()


def _is_simulated_output(path: Path) -> bool:
    with path.open("rb") as file:
        lines = iter(lambda: file.readline(4096), b"")
        first_line = next(lines)
        return (first_line == _CSV_HEADER or bool(_MOCK_LINE_PATTERN.search(first_line))) and all(
            map(_MOCK_LINE_PATTERN.search, lines)
        )
