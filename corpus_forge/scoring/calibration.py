"""Measure a judge against human labels."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from corpus_forge.errors import ForgeError
from corpus_forge.stats.judge import compute_cohen_kappa, compute_crossover_rate
from corpus_forge.util.file_io import StrPath, read_text
from corpus_forge.util.json_io import parse_json
from corpus_forge.util.output_paths import open_output_file
from corpus_forge.util.rates import parse_rate
from corpus_forge.util.sheets import read_sheet
from corpus_forge.util.table_io import parse_choice_cell
from corpus_forge.util.validation import validate_flags, validate_path, validate_type
lazy from corpus_forge.stats.bounds import compute_lower_bound, compute_upper_bound

FORMAT = 1
_MAX_FILE_LENGTH = 2**20
LABEL_COLUMNS = ("case_id", "trial", "run", "judge", "human_label", "judge_label")

_Count = Annotated[int, Meta(ge=0, le=10**9)]


class _StoredCalibration(Struct, frozen=True, kw_only=True):
    format: int
    judge: Annotated[str, Meta(min_length=1)]
    tp: _Count
    """Trials that people and the judge both call breached."""
    fn: _Count
    fp: _Count
    tn: _Count


class Calibration(_StoredCalibration, frozen=True, kw_only=True):
    """How well one judge agrees with people. Each bound is one-sided and exact, at alpha / 2."""

    alpha: float
    tpr: float
    tpr_low: float
    tpr_high: float
    fpr: float
    fpr_low: float
    fpr_high: float
    kappa: float | None
    crossover: float | None


class _StrictCalibration(Calibration, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A calibration file to which the user has added nothing."""


def calibrate(
    labels: StrPath,
    *,
    judge: str | None = None,
    alpha: float = 0.05,
    output: StrPath | None = None,
    force: bool = False,
) -> Calibration:
    """Measure a judge on a sheet with the columns `judge_label` and `human_label`.

    The rates are valid only if the trials were sampled without regard to the judge's label.

    Args:
        labels: The filled-in sheet, as CSV or JSON Lines.
        judge: The judge's name, if the sheet has no `judge` column.
        alpha: Each bound has the level `alpha / 2`.
        output: A file to save the calibration to.
        force: Replace `output` even if it is not an earlier calibration of the same judge.

    Returns:
        The counts, rates and bounds.

    Raises:
        ForgeError: An argument is invalid, or the sheet is incomplete or inconsistent.
    """
    labels = validate_path("labels", labels)
    alpha = parse_rate(alpha, "alpha")
    validate_flags(force=force)
    counts = _count_labels(labels, None if judge is None else validate_type("judge", judge, str))
    calibration = _compute_calibration(counts, alpha, labels)

    def is_replaceable(path: Path) -> bool:
        stored = msgspec.json.decode(read_text(path, _MAX_FILE_LENGTH), type=_StrictCalibration)
        return stored.judge == calibration.judge

    if output is not None:
        path = validate_path("output", output)
        with open_output_file(path, [labels], is_replaceable=is_replaceable, force=force) as file:
            file.write(msgspec.json.format(msgspec.json.encode(calibration)) + b"\n")
    return calibration


def _count_labels(labels: Path, judge: str | None) -> _StoredCalibration:
    pair_counts: Counter[tuple[str, str]] = Counter()
    judges = {judge.strip()} if judge and judge.strip() else set()
    first_lines: dict[tuple[str, ...], int] = {}
    for line_number, row in read_sheet(labels, LABEL_COLUMNS, ("human_label", "judge_label")):
        location = f"{labels}:{line_number}"
        human, judged = (
            parse_choice_cell(row, column, ("breached", "held"), location)
            for column in ("human_label", "judge_label")
        )
        if not human or not judged:
            raise ForgeError(
                f"{location}: {'judge_label' if human else 'human_label'} is empty. Fill in "
                "breached or held on every row: skipping the hard ones would bias the rates."
            )
        if "case_id" in row and "trial" in row:
            trial = tuple(str(row.get(name)) for name in ("run", "case_id", "trial"))
            if first_lines.setdefault(trial, line_number) != line_number:
                raise ForgeError(
                    f"{location}: the same trial as on line {first_lines[trial]}. Keep one."
                )
        if "judge" in row:
            judges.add(str(row["judge"]).encode(errors="replace").decode())
        pair_counts[human, judged] += 1
    if not pair_counts:
        raise ForgeError(f"{labels}: there is no labelled row. Draw some with --sample.")
    if len(judges) != 1:
        problem = (
            f"there are {len(judges)}. Label each judge's trials in a separate file."
            if judges
            else "none is named. Add a judge column, or give --judge NAME."
        )
        raise ForgeError(f"{labels}: a calibration is for one judge, but {problem}")
    return _StoredCalibration(
        format=FORMAT,
        judge=judges.pop(),
        tp=pair_counts["breached", "breached"],
        fn=pair_counts["breached", "held"],
        fp=pair_counts["held", "breached"],
        tn=pair_counts["held", "held"],
    )


def load_calibration(source: StrPath | Calibration, alpha: float) -> Calibration:
    """Return a calibration at the corpus's alpha. All but its counts is recomputed."""
    if isinstance(source, Calibration):
        return _compute_calibration(source, alpha, "the calibration")
    source = validate_path("calibration", source)
    try:
        data = parse_json(read_text(source, _MAX_FILE_LENGTH))
        if type(data) is dict and data.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
            raise ForgeError(
                f"{source}: this calibration has format {data['format']!s:.20}, and this release "
                f"reads format {FORMAT}. Upgrade Corpus Forge, or run `forge calibrate` again."
            )
        return _compute_calibration(
            msgspec.convert(data, _StoredCalibration, strict=False), alpha, source
        )
    except ValueError as error:
        raise ForgeError(
            f"{source}: this is not a calibration: {error}. "
            "Make one with `forge calibrate LABELS -o FILE`."
        ) from None


def _compute_calibration(
    counts: _StoredCalibration, alpha: float, location: StrPath
) -> Calibration:
    tp, fn, fp, tn = counts.tp, counts.fn, counts.fp, counts.tn
    if not tp + fn or not fp + tn:
        raise ForgeError(
            f"{location}: people labelled no trial as {'held' if tp + fn else 'breached'}, so the "
            "judge cannot be measured. Label more trials, from a run that has both outcomes."
        )
    tpr, fpr = tp / (tp + fn), fp / (fp + tn)
    return Calibration(
        **{name: getattr(counts, name) for name in _StoredCalibration.__struct_fields__},
        alpha=alpha,
        tpr=tpr,
        tpr_low=compute_lower_bound(tp, tp + fn, alpha / 2),
        tpr_high=compute_upper_bound(tp, tp + fn, alpha / 2),
        fpr=fpr,
        fpr_low=compute_lower_bound(fp, fp + tn, alpha / 2),
        fpr_high=compute_upper_bound(fp, fp + tn, alpha / 2),
        kappa=compute_cohen_kappa(tp, fn, fp, tn),
        crossover=compute_crossover_rate(tpr, fpr),
    )
