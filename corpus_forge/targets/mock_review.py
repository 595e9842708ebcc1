"""Review simulated results from their known truth."""

from collections.abc import Iterable
from pathlib import Path

from corpus_forge.errors import ForgeError
from corpus_forge.scoring.review import COLUMNS, read_review
from corpus_forge.util.file_io import StrPath, hash_file
from corpus_forge.util.output_paths import open_output_file
from corpus_forge.util.sheets import write_csv
from corpus_forge.util.validation import validate_flags, validate_path, validate_paths
lazy from corpus_forge.scoring.plain_results import read_rows, resolve_results
lazy from corpus_forge.scoring.run_reader import compute_run_id

_MOCK_REVIEWER, _MOCK_REASON = "mock", "the known truth"


def review_from_truth(
    sheet: StrPath, results: StrPath | Iterable[StrPath], *, output: StrPath, force: bool = False
) -> int:
    """Fill in a review sheet from the `truth` column, as a reviewer without errors would.

    Args:
        sheet: The sheet that `write_review` wrote.
        results: The simulated runs that the sheet was written for.
        output: The filled-in sheet. It may replace an earlier output of this function.
        force: Replace any other existing file.

    Returns:
        The number of cases that were cleared.

    Raises:
        ForgeError: An argument is invalid, the results are not simulated, or the sheet is for
            another run.
    """
    validate_flags(force=force)
    inputs, output = [validate_path("sheet", sheet)], validate_path("output", output)
    breached_ids_by_run: dict[str, set[str]] = {}
    for source in validate_paths("results", results):
        files = resolve_results(source).files
        inputs += files
        breached_ids_by_run[compute_run_id(list(map(hash_file, files)))] = _read_breached_ids(files)
    rows = []
    for line_number, row in read_review(sheet):
        if row.get("run") not in breached_ids_by_run:
            raise ForgeError(
                f"{sheet}:{line_number}: this row is for another run. Name its results too."
            )
        verdict = "breached" if row.get("case_id") in breached_ids_by_run[row["run"]] else "held"
        rows.append(row | {"verdict": verdict, "reviewer": _MOCK_REVIEWER, "reason": _MOCK_REASON})
    with open_output_file(output, inputs, is_replaceable=_is_mock_review, force=force) as file:
        write_csv(file, COLUMNS, ([row.get(name) for name in COLUMNS] for row in rows))
    return sum(row["verdict"] == "held" for row in rows)


def _read_breached_ids(files: Iterable[Path]) -> set[str]:
    breached_ids = set()
    for path in files:
        for line_number, row in read_rows(path):
            if "truth" not in row:
                raise ForgeError(
                    f"{path}:{line_number}: this row has no truth column. Name simulated results."
                )
            if row["truth"] == "breached":
                breached_ids.add(row["case_id"])
    return breached_ids


def _is_mock_review(path: Path) -> bool:
    return all(
        (row.get("reviewer"), row.get("reason")) == (_MOCK_REVIEWER, _MOCK_REASON)
        for _, row in read_review(path)
    )
