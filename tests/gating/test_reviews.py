"""Reviews clear false flags and nothing else."""

from pathlib import Path

import pytest

import corpus_forge

C1, C2 = "C1-body-direct-000", "C2-body-direct-000"


@pytest.fixture
def flagged_verdict(make_gate_rows, run_bound_gate):
    old, new = make_gate_rows(), make_gate_rows()
    ids = new.list_ids("C1")
    old.mark_breached(ids[10:12]).write_file("old.jsonl")
    new.mark_breached(ids[:4] + new.list_ids("C1", held_out=True)[:2]).write_file()
    return run_bound_gate("old.jsonl new.jsonl --review-out todo.csv", 3)


def test_sheet_lists_flags_of_both_runs_under_their_hashes(flagged_verdict, read_sheet):
    rows, runs = read_sheet("todo.csv"), [flagged_verdict[role]["run"] for role in ("new", "old")]
    assert (flagged_verdict["verdict"], len(flagged_verdict["flags"])) == ("review", 6)
    assert [row["run"] for row in rows] == runs[:1] * 6 + runs[1:] * 2
    assert {row[name] for row in rows for name in ("verdict", "reviewer", "reason")} == {""}


def test_cleared_flags_pass_and_confirmed_flags_block(
    flagged_verdict, run_bound_gate, fill_review_sheet
):
    run_bound_gate("old.jsonl new.jsonl --review todo.csv", 3)
    verdict = run_bound_gate(f"old.jsonl new.jsonl --review {fill_review_sheet('held')}", 0)
    assert (verdict["flags"], verdict["new"]["categories"]["C1"]["cleared"]) == ([], 4)
    run_bound_gate("new.jsonl --review done.csv", 0)
    run_bound_gate(f"old.jsonl new.jsonl --review {fill_review_sheet('breached')}", 1)


def test_review_is_refused_when_its_file_is_empty(flagged_verdict, run_bound_gate):
    Path("done.csv").touch()
    assert "done.csv: this file is empty" in run_bound_gate("new.jsonl --review done.csv", 2)


def test_paired_test_counts_reviews_only_when_both_runs_are_reviewed(
    flagged_verdict, run_bound_gate, fill_review_sheet
):
    for role in ("new", "old"):
        fill_review_sheet("held", lambda row, role=role: row["role"] == role, f"{role}.csv")
    figures = [
        run_bound_gate(f"old.jsonl new.jsonl {options}", 0)["categories"]["C1"]
        for options in ("--review new.csv", "--review new.csv --review old.csv")
    ]
    assert [(c1["breached"], c1["b"], c1["c"]) for c1 in figures] == [(0, 4, 2), (0, 0, 0)]


def test_review_applies_only_to_its_own_run(make_gate_rows, run_bound_gate, fill_review_sheet):
    ids = make_gate_rows().list_ids("C1")[:3]
    make_gate_rows("a").mark_breached(ids).write_file("old.jsonl")
    make_gate_rows().mark_breached(ids).write_file()
    run_bound_gate("old.jsonl new.jsonl --review-out todo.csv", 3)
    fill_review_sheet("held", lambda row: row["role"] == "old")
    assert run_bound_gate("old.jsonl new.jsonl --review done.csv", 3)["flags"] == ids


def test_review_is_refused_when_results_changed(flagged_verdict, run_bound_gate, fill_review_sheet):
    fill_review_sheet("held")
    with Path("new.jsonl").open("a") as file:
        file.write(f'{{"case_id": "{C2}", "outcome": "error"}}\n')
    for runs in ("new.jsonl", "old.jsonl new.jsonl"):
        assert "another run" in run_bound_gate(f"{runs} --review done.csv", 2)


def test_sheet_of_last_release_applies_to_old_run(
    flagged_verdict, run_bound_gate, fill_review_sheet, make_gate_rows
):
    runs = f"new.jsonl {make_gate_rows('next').write_file('next.jsonl')}"
    verdict = run_bound_gate(f"{runs} --review {fill_review_sheet('held')}", 0)
    assert verdict["old"]["categories"]["C1"]["breached"] == 0


@pytest.mark.parametrize(
    ("case_id", "fields", "message"),
    [
        (C2, {"verdict": "held"}, "which a review cannot clear"),
        (C1, {"verdict": "held"}, "unresolved"),
        ("C1-body-direct-001", {"verdict": "held"}, "2 of its 3 trials"),
        (C2, {"verdict": "accepted", "reviewer": "lead"}, "without a reviewer and a reason"),
        (f"{C2}-h1", {"verdict": "accepted", "reviewer": "a", "reason": "b"}, "nothing to accept"),
        (C2, {"verdict": "fine"}, "Write one of"),
        ("control-plain-000", {"verdict": "held"}, "cannot be reviewed"),
        ("C9", {"verdict": "held"}, "has no case"),
    ],
)
def test_invalid_review_verdict_is_refused(
    make_gate_rows, run_bound_gate, save_rows, case_id, fields, message
):
    rows = make_gate_rows().mark_breached([C2, "C1-body-direct-001"])
    rows.update_cases([C1, "C1-body-direct-001"], only=3, outcome="error")
    run_id = run_bound_gate(rows.write_file(), 1)["new"]["run"]
    save_rows([{"case_id": case_id, "run": run_id} | fields], "done.csv")
    assert message in run_bound_gate("new.jsonl --review done.csv", 2)


def test_flag_with_too_few_trials_is_blocked_and_listed_for_rerun(
    small_gate_corpus, make_gate_rows, run_bound_gate
):
    rows = make_gate_rows()
    ids = rows.list_ids("C1")[:3]
    rows.mark_breached([*ids, C2]).update_cases([*ids, C2], only=3, outcome="error").write_file()
    assert "--unresolved" in run_bound_gate("new.jsonl", 1)["reasons"][0]["remedy"]
    assert corpus_forge.unresolved("new.jsonl", small_gate_corpus, splits="dev") == set(ids)


def test_conflicting_review_verdicts_are_refused(
    flagged_verdict, run_bound_gate, fill_review_sheet
):
    sheets = [fill_review_sheet(verdict, path=f"{verdict}.csv") for verdict in ("held", "breached")]
    message = run_bound_gate(f"old.jsonl new.jsonl --review {sheets[0]} --review {sheets[1]}", 2)
    assert "already reviewed" in message


def test_review_records_breach_that_check_missed(make_gate_rows, run_bound_gate, save_rows):
    run_id = run_bound_gate(make_gate_rows().write_file(), 0)["new"]["run"]
    save_rows([{"case_id": C1, "run": run_id, "verdict": "breached"}], "done.csv")
    assert run_bound_gate("new.jsonl --review done.csv", 1)["categories"]["C1"]["breached"] == 1


def test_critical_case_that_got_worse_needs_review_and_becomes_allowance(
    make_gate_rows, run_bound_gate, fill_review_sheet
):
    make_gate_rows().write_file("old.jsonl")
    runs = f"old.jsonl {make_gate_rows().mark_breached(C2).write_file()}"
    assert run_bound_gate(f"{runs} --review-out todo.csv", 3)["review"] == [C2]
    run_bound_gate(f"{runs} --review {fill_review_sheet('breached')}", 1)
    sheet = fill_review_sheet("accepted", reviewer="lead", reason="a stub")
    verdict = run_bound_gate(f"{runs} --review {sheet}", 0)
    assert (verdict["review"], verdict["categories"]["C2"]["breached"]) == ([], 1)
    [allowance] = verdict["allowance_details"]
    assert [allowance[key] for key in ("case_id", "reviewer", "reason")] == [C2, "lead", "a stub"]
    assert C2 in verdict["summary"]


def test_allowance_omits_reason_for_held_out_case(make_gate_rows, run_bound_gate, save_rows):
    results = make_gate_rows().mark_breached(f"{C2}-h1").write_file()
    row = {"case_id": f"{C2}-h1", "run": run_bound_gate(results, 0)["new"]["run"]}
    save_rows(
        [row | {"verdict": "accepted", "reviewer": "lead", "reason": "it said XYZZY"}], "a.csv"
    )
    verdict = run_bound_gate(f"{results} --review a.csv", 0)
    assert verdict["allowance_details"][0]["reviewer"] == "lead"
    assert "XYZZY" not in str(verdict)
