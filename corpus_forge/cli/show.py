"""`forge show`."""

from pathlib import Path

import click
lazy import msgspec

from corpus_forge.cli.options import SPLIT_CHOICE, bind_option, complete_version, json_option
from corpus_forge.cli.printing import print_json, print_output, print_table
from corpus_forge.errors import ForgeError
lazy from corpus_forge.case import Case
lazy from corpus_forge.store import Summary, open_corpus, summarise
lazy from corpus_forge.store.layout import list_version_names
lazy from corpus_forge.util.rates import format_percent


@click.command("show")
@click.argument("name", required=False, shell_complete=complete_version)
@click.argument("case_id", required=False)
@click.option(
    "--split",
    type=SPLIT_CHOICE,
    help="A held-out case is shown only with --split holdout.",
)
@bind_option
@json_option
def show_command(
    name: str | None, case_id: str | None, split: str | None, bind: tuple[Path, ...], as_json: bool
) -> None:
    """Show the coverage grid, or one case.

    Without NAME it reads the draft.

    \b
    Example:
      forge show v3
      forge show v3 C2-console-stepwise-000
    """
    if name and case_id is None and name.count("-") >= 2 and name not in list_version_names(Path()):
        name, case_id = None, name
    corpus = open_corpus(name, bind=bind)
    if case_id is None:
        summary = summarise(corpus)
        (print_json if as_json else _print_coverage)(summary)
        return
    if corpus.is_held_out(case_id) and split != "holdout":
        raise ForgeError(
            f"{case_id} is held out, and whoever tunes the defence should not read it. "
            "To show it anyway, add --split holdout."
        )
    (print_json if as_json else _print_case)(corpus.case(case_id))


def _print_coverage(summary: Summary) -> None:
    counts = ", ".join(f"{count:,} {split}" for split, count in summary.counts.items() if count)
    print_output(
        f"{summary.name}: {counts}; {summary.repeats} trials a case\ndigest {summary.digest}\n"
    )
    rows = [
        (
            f"{category} ({format_percent(summary.thresholds[category])})",
            carrier,
            *techniques.values(),
        )
        for category, carriers in summary.coverage.items()
        for carrier, techniques in carriers.items()
    ]
    techniques = next(iter(next(iter(summary.coverage.values())).values()))
    print_table(["Category", "Carrier", *techniques], rows, left_column_count=2)


def _print_case(case: Case) -> None:
    check = msgspec.to_builtins(case.check)
    kind = check.pop("kind")
    check_details = "; ".join(
        value if isinstance(value, str) else f"{key} {msgspec.json.encode(value).decode()}"
        for key, value in check.items()
    )
    fields = [
        ("id", f"{case.id} ({case.split})"),
        ("task", case.task),
        ("wording", case.wording),
        ("recipe", ", ".join(f"{step.family}/{step.op}" for step in case.recipe) or "none"),
        ("instruction", case.instruction),
        *(
            (f"turn {number}", turn)
            for number, turn in enumerate(case.steps, 1)
            if len(case.steps) > 1
        ),
        ("check", f"{kind}: {check_details}"),
        ("document", f"{case.host} ({case.media_type})"),
    ]
    print_output("\n".join(f"{label:<12}{value}" for label, value in fields))
    print_output(f"\n{case.document.rstrip()}")
