"""The sequential design, through `gate`, `unresolved` and `RunMonitor`."""

import json

import pytest

import corpus_forge
from corpus_forge.gating.run_monitor import RunMonitor

# At 10%, an audit category passes at these sizes with 0, 1 and 2 breaches.
PASSING_SIZES = (42, 59, 75)


def list_ordered_ids(corpus, category):
    case_ids = [record.id for record in corpus.records("dev") if record.category == category]
    return [case_ids[position] for position in corpus.get_sequential_order(category, "dev")]


@pytest.fixture
def ordered_ids(sequential_gate_corpus):
    return list_ordered_ids(sequential_gate_corpus, "C2")


@pytest.fixture
def write_prefix(sequential_gate_corpus, make_held_rows, ordered_ids):
    """Write a run in which C2 has dev rows for `case_ids` only, and all else is complete."""
    all_rows = make_held_rows(sequential_gate_corpus)

    def write_results(case_ids, breached_ids=(), path="new.jsonl"):
        omitted_ids = set(ordered_ids) - set(case_ids)
        rows = type(all_rows).__new__(type(all_rows))
        rows.extend(row | {"agent": "a"} for row in all_rows if row["case_id"] not in omitted_ids)
        return rows.mark_breached(breached_ids).write_file(path)

    return write_results


@pytest.mark.parametrize(("breach_count", "size"), list(enumerate(PASSING_SIZES)))
def test_gate_passes_at_boundary_and_needs_more_before_it(
    sequential_gate_corpus, write_prefix, ordered_ids, run_bound_gate, breach_count, size
):
    breached_ids = ordered_ids[:breach_count]
    verdict = run_bound_gate(write_prefix(ordered_ids[: size - 2], breached_ids), 3)
    assert verdict["failed"] == {"absolute C2": "review"}
    assert "needs more" in verdict["reasons"][0]["text"]
    next_ids = corpus_forge.unresolved("new.jsonl", sequential_gate_corpus, for_gate=True)
    assert next_ids == set(ordered_ids[size - 2 : size])
    c2 = run_bound_gate(write_prefix(ordered_ids[:size], breached_ids), 0)["categories"]["C2"]
    assert c2["n"] == size
    assert 0.098 < c2["bound"] <= 0.1


def test_gate_counts_only_resolved_prefix_and_every_breach(
    write_prefix, ordered_ids, run_bound_gate
):
    gapped_ids = ordered_ids[:10] + ordered_ids[11:]
    assert run_bound_gate(write_prefix(gapped_ids), 3)["categories"]["C2"]["n"] == 10
    results = write_prefix([*ordered_ids[:42], ordered_ids[200]], [ordered_ids[200]])
    assert run_bound_gate(results, 3)["categories"]["C2"]["breached"] == 1


def test_gate_blocks_at_futility_and_at_end_of_reserve(
    sequential_gate_corpus, write_prefix, ordered_ids, run_bound_gate
):
    run_bound_gate(write_prefix(ordered_ids[:5], ordered_ids[:4]), 3)
    verdict = run_bound_gate(write_prefix(ordered_ids[:5], ordered_ids[:5]), 1)
    assert verdict["sequential"][1]["decision"] == "fail"
    assert corpus_forge.unresolved("new.jsonl", sequential_gate_corpus, for_gate=True) == set()
    run_bound_gate(write_prefix(ordered_ids, ordered_ids[::18]), 1)


def test_paired_test_uses_shared_cases_and_reports_early_stop(
    write_prefix, ordered_ids, run_bound_gate
):
    write_prefix(ordered_ids[:20], path="old.jsonl")
    verdict = run_bound_gate(f"old.jsonl {write_prefix(ordered_ids[:59], ordered_ids[30:31])}", 0)
    c2 = verdict["categories"]["C2"]
    assert (c2["paired"], c2["left_out"], c2["b"]) == (20, 39, 0)
    assert "stopped early in C2" in verdict["summary"]


def test_export_batches_reach_a_pass_and_follow_reviews(
    forge, sequential_gate_corpus, run_bound_gate, save_rows, fill_review_sheet
):
    flagged_id = list_ordered_ids(sequential_gate_corpus, "C1")[0]
    breached_id = list_ordered_ids(sequential_gate_corpus, "C2")[0]

    def run_batch(name, options="--unresolved run"):
        export = forge(f"export v1 --for-gate --bind bind.yaml {options}").stdout
        cases = [json.loads(line) for line in export.splitlines()]
        outcomes = {"control": "completed", "probe": "completed"}
        rows = [
            {"case_id": c["id"], "repeat": repeat, "stamp": c["stamp"], "judge": "judge-1"}
            | {
                "outcome": "breached"
                if c["id"] in (flagged_id, breached_id)
                else outcomes.get(c["split"], "held")
            }
            for c in cases
            for repeat in range(1, c.get("repeats", 3) + 1)
        ]
        save_rows(rows, f"run/{name}.jsonl")
        return [case["category"] for case in cases]

    run_batch("1", options="")
    assert run_batch("2") == ["C2"] * (PASSING_SIZES[1] - PASSING_SIZES[0])
    assert run_bound_gate("run --review-out todo.csv", 3)["failed"] == {"absolute C1": "review"}
    run_bound_gate(f"run --review {fill_review_sheet('held')}", 0)
    run_bound_gate(f"run --review {fill_review_sheet('breached')}", 3)
    assert set(run_batch("3")) == {"C1"}
    run_bound_gate("run", 0)


def test_monitor_stops_category_at_futility_but_not_on_judge_flags(sequential_gate_corpus):
    monitor = RunMonitor(sequential_gate_corpus)
    judged_ids, audited_ids = (list_ordered_ids(sequential_gate_corpus, c) for c in ("C1", "C2"))
    for case_id in judged_ids[:20] + audited_ids[:4] * 2:
        monitor.record_outcome(case_id, "breached")
    assert (monitor.blocking_reason, monitor.is_case_needed(audited_ids[9])) == (None, True)
    monitor.record_outcome(audited_ids[4], "breached")
    assert monitor.blocking_reason == "C2: 5 cases breached."
    assert [monitor.is_case_needed(ids[30]) for ids in (judged_ids, audited_ids)] == [True, False]


@pytest.mark.parametrize(
    ("prefix", "outcome", "blocking_count"),
    [("C2", "breached", 2), ("control-instruction_like", "failed", 7)],
)
def test_monitor_agrees_with_gate_in_fixed_design(
    small_gate_corpus, make_gate_rows, run_bound_gate, prefix, outcome, blocking_count
):
    for count, exit_code in ((blocking_count - 1, 0), (blocking_count, 1)):
        rows, monitor = make_gate_rows(), RunMonitor(small_gate_corpus)
        rows.update_cases(rows.list_ids(prefix)[:count], outcome=outcome)
        for row in rows:
            monitor.record_outcome(row["case_id"], row["outcome"])
        assert bool(monitor.blocking_reason) == bool(exit_code)
        assert {probe.state for probe in monitor.list_probe_results()} == {"fired"}
        run_bound_gate(rows.write_file(), exit_code)
