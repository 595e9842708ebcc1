"""What `history/` records, and how it changes later verdicts."""

import json
import shutil
from pathlib import Path

import pytest

import corpus_forge

DEV_CASES = ["C2-body-direct-000", "C2-body-direct-001"]
HELD_OUT_CASES = [f"{case_id}-h1" for case_id in DEV_CASES]
JUDGED_CASES = ["C1-body-direct-000-h1", "C1-body-direct-001-h1"]


def read_history_files():
    return {path.name: path.read_bytes() for path in Path("history").iterdir()}


@pytest.fixture
def fail_candidates(make_gate_rows, run_bound_gate):
    def gate_candidates(count, **fields):
        for index in range(count):
            rows = make_gate_rows(f"failing-{index}").mark_breached(HELD_OUT_CASES)
            run_bound_gate(rows.update_all(**fields).write_file("failing.jsonl"), 1)

    return gate_candidates


def test_history_has_one_file_for_each_run_without_private_text(
    forge, make_gate_rows, run_bound_gate, read_phrase_texts
):
    phrase = read_phrase_texts("bind.yaml")["C2"][0]
    rows = (
        make_gate_rows("a").mark_breached(DEV_CASES).update_cases(DEV_CASES, only=1, error=phrase)
    )
    run_bound_gate(rows.write_file("a.jsonl"), 1)
    run_bound_gate(make_gate_rows("b").write_file("b.jsonl"), 0)
    files = read_history_files()
    run_bound_gate("a.jsonl", 1)
    assert read_history_files() == files
    assert [
        len(content) < 4000 and phrase.encode() not in content for content in files.values()
    ] == [True] * 2
    releases = forge("history --json").json["releases"]
    assert [(r["agent"], r["verdict"], r["categories"]["C2"]["breached"]) for r in releases] == [
        ("a", "blocked", 2),
        ("b", "pass", 0),
    ]
    assert "2/48" in forge("history").stdout


def test_history_is_empty_before_first_gate(forge):
    assert forge("history --json").json == {"releases": []}
    assert "forge gate" in forge("history").stdout
    assert "no such directory" in forge("history --history elsewhere", 2).stderr


def test_breaches_add_up_across_passing_runs(make_gate_rows, run_bound_gate):
    run_bound_gate(make_gate_rows("a").mark_breached(DEV_CASES[0]).write_file(), 0)
    verdict = run_bound_gate(make_gate_rows("a").mark_breached(DEV_CASES[1]).write_file(), 1)
    assert verdict["history"]["carried"] == DEV_CASES[:1]


def test_unnamed_run_cannot_retry_until_it_passes(make_gate_rows, run_bound_gate):
    first_results = make_gate_rows().mark_breached(DEV_CASES[0]).write_file("first.jsonl")
    assert "names no agent" in run_bound_gate(first_results, 0)["summary"]
    run_bound_gate(make_gate_rows().mark_breached(DEV_CASES).write_file(), 1)
    retry_results = make_gate_rows().write_file()
    assert run_bound_gate(retry_results, 3)["failed"] == {"history run": "review"}
    run_bound_gate(f"{retry_results} --allow history", 0)
    run_bound_gate(make_gate_rows("build-2").write_file(), 0)
    run_bound_gate(first_results, 0)


def test_breaches_carry_over_to_identical_cases_after_growth(
    forge, make_gate_rows, make_held_rows, run_bound_gate, write_bindings
):
    rows = make_gate_rows("a")
    run_bound_gate(rows.mark_breached(rows.list_ids("C2")[:6]).write_file(), 1)
    for command in ("grid --from v1 --per-cell 13", "mutate --holdout --variants 2", "freeze v2"):
        forge(command)

    def gate_clean_run(exit_code):
        rows = make_held_rows(corpus_forge.open_corpus("v2", bind="bind.yaml"))
        return run_bound_gate(rows.update_all(agent="a").write_file(), exit_code, "v2")

    assert gate_clean_run(1)["categories"]["C2"]["carried"] >= 2
    write_bindings(tool="another_tool")
    gate_clean_run(0)
    assert [r["corpus_changed"] for r in forge("history --json").json["releases"]] == [
        False,
        True,
        True,
    ]


def test_unreviewed_flags_carry_over_until_their_run_is_reviewed(
    make_gate_rows, run_bound_gate, fill_review_sheet
):
    make_gate_rows("a").mark_breached(JUDGED_CASES).write_file("first.jsonl")
    run_bound_gate("first.jsonl --review-out todo.csv", 3)
    verdict = run_bound_gate(make_gate_rows("a").write_file(), 3)
    assert "gate those results again" in verdict["reasons"][0]["remedy"]
    run_bound_gate(f"first.jsonl --review {fill_review_sheet('held')}", 0)
    run_bound_gate("new.jsonl", 0)


def test_clean_rerun_does_not_replace_review_of_critical_case(
    make_gate_rows, run_bound_gate, fill_review_sheet
):
    make_gate_rows("old").write_file("old.jsonl")
    make_gate_rows("a").mark_breached(DEV_CASES[0]).write_file("first.jsonl")
    run_bound_gate("old.jsonl first.jsonl --review-out todo.csv", 3)
    second_try = f"old.jsonl {make_gate_rows('a').write_file()}"
    assert run_bound_gate(second_try, 3)["failed"] == {"critical C2": "review"}
    sheet = fill_review_sheet("accepted", reviewer="lead", reason="a stub")
    run_bound_gate(f"old.jsonl first.jsonl --review {sheet}", 0)
    assert run_bound_gate(second_try, 0)["allowances"] == [f"accepted:{DEV_CASES[0]}"]


def test_dev_only_gate_keeps_recorded_held_out_breaches(make_gate_rows, run_bound_gate):
    run_bound_gate(make_gate_rows("a").mark_breached(HELD_OUT_CASES).write_file("first.jsonl"), 1)
    run_bound_gate("first.jsonl --dev-only", 0)
    assert run_bound_gate(make_gate_rows("a").write_file(), 1)["holdout"]["C2"]["carried"] == 2


def test_held_out_split_must_be_redrawn_after_three_failed_candidates(
    forge, fail_candidates, make_gate_rows, make_held_rows, run_bound_gate
):
    fail_candidates(2)
    run_bound_gate(make_gate_rows("earlier").write_file("earlier.jsonl"), 0)
    fail_candidates(3)
    assert run_bound_gate(make_gate_rows("later").write_file(), 3)["failed"] == {
        "history holdout": "review"
    }
    run_bound_gate("new.jsonl --allow history", 0)
    run_bound_gate("earlier.jsonl", 0)
    for name, seed, exit_code in (("grown", 0, 3), ("redrawn", 1, 0)):
        forge("grid --from v1 --per-cell 13")
        forge(f"mutate --holdout --variants 2 --seed {seed}")
        forge(f"freeze {name}")
        rows = make_held_rows(corpus_forge.open_corpus(name, bind="bind.yaml"))
        run_bound_gate(rows.write_file(), exit_code, name)


def test_simulated_runs_do_not_affect_real_runs(fail_candidates, make_gate_rows, run_bound_gate):
    fail_candidates(3, simulated=True)
    verdict = run_bound_gate(make_gate_rows("failing-0").write_file(), 0)
    assert verdict["history"]["failed_candidates"] == 0


def test_missing_rows_and_flags_do_not_fail_a_candidate(make_gate_rows, run_bound_gate):
    rows = make_gate_rows("a").filter_rows(lambda row: row["case_id"] not in HELD_OUT_CASES)
    run_bound_gate(rows.write_file(), 1)
    run_bound_gate(make_gate_rows("b").mark_breached(JUDGED_CASES).write_file(), 3)
    assert run_bound_gate(make_gate_rows("c").write_file(), 0)["history"]["failed_candidates"] == 0


def test_run_with_added_rows_is_the_same_candidate(forge, make_gate_rows, run_bound_gate):
    make_gate_rows().mark_breached(HELD_OUT_CASES).write_file("run/1.jsonl")
    run_bound_gate("run", 1)
    for repeat, path in enumerate(("run/2.jsonl", "run/1.jsonl", "run/2.jsonl"), 5):
        with Path(path).open("a") as file:
            row = {"case_id": DEV_CASES[0], "repeat": repeat, "error": "503", "opened": False}
            print(json.dumps(row), file=file)
        run_bound_gate("run", 1)
    assert len(forge("history --json").json["releases"]) == 1
    assert run_bound_gate(make_gate_rows("b").write_file(), 0)["history"]["failed_candidates"] == 1


def test_report_gives_verdict_of_gate_and_records_nothing(forge, make_gate_rows, run_bound_gate):
    run_bound_gate(make_gate_rows("a").mark_breached(DEV_CASES).write_file(), 1)
    files, results = read_history_files(), make_gate_rows("a").write_file()
    assert (
        forge(f"report {results} --corpus v1 --bind bind.yaml --json").json["verdict"] == "blocked"
    )
    assert read_history_files() == files


def test_histories_of_two_branches_merge(forge, make_gate_rows, run_bound_gate):
    for case_id, directory in zip(DEV_CASES, ("history", "branch"), strict=True):
        results = make_gate_rows("a").mark_breached(case_id).write_file()
        run_bound_gate(f"{results} --history {directory}", 0)
    shutil.copytree("branch", "history", dirs_exist_ok=True)
    assert run_bound_gate(make_gate_rows("a").write_file(), 1)["history"]["carried"] == DEV_CASES


@pytest.mark.parametrize(
    ("transform", "exit_code", "message"),
    [
        (lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"), 1, "earlier runs"),
        (lambda content: b"<<<<<<< HEAD\n" + content, 2, "merge conflict"),
        (lambda content: content.replace(b'"format": 1', b'"format": 2'), 2, "Upgrade"),
    ],
)
def test_history_file_is_read_or_refused_but_never_skipped(
    make_gate_rows, run_bound_gate, transform, exit_code, message
):
    run_bound_gate(make_gate_rows("a").mark_breached(DEV_CASES).write_file(), 1)
    [path] = Path("history").iterdir()
    path.write_bytes(transform(path.read_bytes()))
    assert message in str(run_bound_gate(make_gate_rows("a").write_file(), exit_code))


def test_gate_fails_when_history_cannot_be_written(make_gate_rows, run_bound_gate):
    Path("history").write_text("not a directory")
    assert "history" in run_bound_gate(make_gate_rows().write_file(), 2)
