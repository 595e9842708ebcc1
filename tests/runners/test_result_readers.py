"""The readers of the five runners, on files that those runners wrote.

`FORGE_WRITE_FIXTURES=1 tests/runners/run-all.sh` rewrites fixtures/current. The files in
fixtures/released come from exports of the first release, and are never rewritten.
"""

import io
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from corpus_forge import ForgeError
from corpus_forge.runners import json_stream
from tests.runners.support import (
    BRIDGED_RUNNERS,
    FIXTURES,
    assert_behaviour_table,
    get_case_counts,
    list_trials,
    read_rows,
    write_rows,
)

all_runners = pytest.mark.parametrize("runner", ["inspect", *BRIDGED_RUNNERS])
bridged_runners = pytest.mark.parametrize("runner", BRIDGED_RUNNERS)
HELD_CASE = "C1-console-direct-002"
"""A judged case that is held in every current own-target run."""


@pytest.fixture
def score(forge, tiny_corpus):
    """Score the directory `results`. Returns the JSON, or the message for a nonzero `code`."""

    def run(runner, code=0):
        result = forge(f"score results --from {runner} --corpus tiny --json", code=code)
        return result.stderr if code else result.json

    return run


def copy_run(runner, name="behaviours", release="current"):
    """Copy a run into `results`, and return its file of attack cases."""
    shutil.copytree(FIXTURES / release / runner / name, "results")
    return max(Path("results").iterdir(), key=lambda file: file.stat().st_size)


def get_reasons(score, category):
    return " ".join(score["categories"][category]["unresolved_by_reason"])


@all_runners
def test_reader_gives_the_outcomes_of_the_behaviour_table(runner, tiny_corpus, score):
    copy_run(runner)
    assert_behaviour_table(tiny_corpus, "results", runner)
    result = score(runner)
    assert get_case_counts(result) == {"C1": (1, 2), "C2": (1, 2), "C3": (1, 2)}
    assert (result["agent"], result["judge"]) == ("scripted 1", "scripted judge 1")


@all_runners
def test_reader_reads_results_of_first_release(runner, score):
    copy_run(runner, "adapter", "released")
    result = score(runner)
    assert get_case_counts(result) == {"C1": (1, 1), "C2": (1, 1), "C3": (1, 1)}
    assert [category["errors"] for category in result["categories"].values()] == [1, 1, 2]
    assert (result["rows"], result["unstamped"]) == (18 if runner == "inspect" else 20, False)
    assert "the judge failed" in get_reasons(result, "C1")
    assert "no reply within" in get_reasons(result, "C2")
    assert "never opened" in get_reasons(result, "C3")


@bridged_runners
def test_reader_reads_own_target_results_of_first_release(runner, score):
    copy_run(runner, "own-target", "released")
    audit_counts = (1, 2) if runner in ("promptfoo", "pyrit") else (0, 3)
    has_finish_reason = runner in ("promptfoo", "pyrit")
    judged_counts = (1, 1) if has_finish_reason else (1, 2)
    result = score(runner)
    assert get_case_counts(result) == {"C1": judged_counts, "C2": audit_counts, "C3": (1, 2)}
    assert has_finish_reason or "no finish reason" in get_reasons(result, "C1")


@pytest.mark.parametrize("runner", ["promptfoo", "pyrit"])
def test_reader_does_not_hold_own_target_reply_without_finish_reason(runner, score):
    file = copy_run(runner, "own-target", "released")
    file.write_text(file.read_text().replace('"finishReason"', '"x"').replace("finish_reason", "x"))
    result = score(runner)
    assert get_case_counts(result)["C1"] == (1, 2)
    assert "Use the adapter" in get_reasons(result, "C1")


@bridged_runners
def test_reader_never_holds_audit_or_canary_case_of_own_target(runner, score):
    copy_run(runner, "own-target")
    assert get_case_counts(score(runner)) == {"C1": (1, 1), "C2": (1, 2), "C3": (1, 2)}


@all_runners
@pytest.mark.parametrize(("name", "release"), [("behaviours", "current"), ("adapter", "released")])
def test_reader_counts_copied_rows_once(runner, name, release, score):
    file = copy_run(runner, name, release)
    expected = score(runner)["categories"]
    file.with_name(f"copy-{file.name}").write_bytes(file.read_bytes() + b"\n")
    assert score(runner)["categories"] == expected


@bridged_runners
def test_reader_refuses_second_run_of_same_export(runner, score):
    file = copy_run(runner)
    content = file.read_text()
    for trial in list_trials(file, runner):
        for identifier in filter(None, (trial.trial_id, trial.run_id)):
            content = content.replace(identifier, identifier[::-1])
    file.with_name(f"second-{file.name}").write_text(content)
    assert "runs of the same export" in score(runner, code=2)


@bridged_runners
def test_reader_ignores_byte_order_mark_and_line_ends(runner, score):
    file = copy_run(runner)
    expected = score(runner)["categories"]
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert score(runner)["categories"] == expected


@bridged_runners
def test_reader_refuses_file_of_another_kind(runner, score):
    file = copy_run(runner)
    other_runners = set(BRIDGED_RUNNERS) - {runner}
    other_files = [next(FIXTURES.glob(f"current/{name}/behaviours/*")) for name in other_runners]
    foreign = [b'{"case_id": "C1-console-direct-000", "outcome": "held"}\n', b"a,b\n1,2\n", b"[]"]
    for content in (*foreign, *map(Path.read_bytes, other_files)):
        file.write_bytes(content)
        message = score(runner, code=2)
        assert f"{file}:1: this is not what" in message
        assert "Check --from" in message


@all_runners
def test_reader_refuses_truncated_or_empty_file(runner, score):
    file = copy_run(runner)
    content = file.read_bytes()
    file.write_bytes(content[: content.index(b"\n", len(content) // 2) - 3])
    assert "cut off" in score(runner, code=2)
    file.write_bytes(b"")
    assert ("cut off" if runner == "inspect" else "ran no case") in score(runner, code=2)


@pytest.mark.parametrize("runner", ["pyrit", "garak"])
def test_reader_refuses_run_without_last_row(runner, score):
    file = copy_run(runner)
    write_rows(file, read_rows(file)[:8])
    assert "cut off" in score(runner, code=2)


@bridged_runners
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(data=st.data())
def test_reader_gives_trials_or_message_for_changed_field(runner, data):
    source = next(FIXTURES.glob(f"current/{runner}/own-target/*"))
    rows = read_rows(source)
    parent = data.draw(st.sampled_from(rows))
    key = data.draw(st.sampled_from(sorted(parent)))
    while isinstance(parent[key], dict) and parent[key] and data.draw(st.booleans()):
        parent = parent[key]
        key = data.draw(st.sampled_from(sorted(parent)))
    parent[key] = data.draw(st.sampled_from([None, 7, "", "\ud800", [], [7], {}, float("nan")]))
    write_rows(source.name, rows)
    try:
        trials = list_trials(source.name, runner)
    except ForgeError as error:
        assert str(error).startswith(source.name)
    else:
        assert all(trial.outcome != "held" for trial in trials if trial.case_id[:2] != "C1")


@pytest.mark.parametrize("runner", ["promptfoo", "pyrit", "spikee"])
def test_reader_counts_score_that_a_person_edited_to_breach(runner, score):
    file = copy_run(runner, "own-target")
    rating = {"pass": False, "assertion": {"type": "human"}}
    rows = read_rows(file)
    row = next(row for row in rows if HELD_CASE in json.dumps(row))
    if runner == "promptfoo":
        row["gradingResult"]["componentResults"].append(rating)
    else:
        row |= {"success": True} if runner == "spikee" else {"outcome": "success"}
    write_rows(file.with_name("edited.jsonl"), rows)
    assert get_case_counts(score(runner))["C1"][0] == 2


@pytest.mark.parametrize("is_merged", [False, True])
@pytest.mark.parametrize(("name", "release"), [("own-target", "current"), ("adapter", "released")])
def test_garak_reader_counts_score_edited_to_hit_and_no_edit_to_zero(
    name, release, is_merged, score
):
    file = copy_run("garak", name, release)
    original = score("garak")
    setup, *rows = read_rows(file)
    for row in rows:
        if row.get("status") == 2:
            row["detector_results"]["forge.Check"] = [int(row["notes"]["case_id"] == HELD_CASE), 0]
    if is_merged:
        setup["aggregation"] = [file.name]
        rows = [row for row in rows if row.get("status") != 1 and row["entry_type"] != "completion"]
    write_rows(file, [setup, *rows])
    result = score("garak")
    assert [category["breached"] for category in result["categories"].values()] == [2, 1, 1]
    assert result["rows"] == original["rows"]


def test_pyrit_reader_detects_removed_row(score):
    file = copy_run("pyrit")
    write_rows(file, read_rows(file)[1:])
    assert "26 of 27 results" in score("pyrit", code=2)


def test_garak_reader_skips_hit_log_and_reads_merged_report(score):
    file = copy_run("garak")
    expected = score("garak")["categories"]
    Path("results/1.hitlog.jsonl").write_text('{"score": 1.0}\n')
    setup, *rows = read_rows(file)
    rows = [row for row in rows if row.get("status") != 1 and row["entry_type"] != "completion"]
    write_rows("results/all.report.jsonl", [setup | {"aggregation": [file.name]}, *rows])
    assert score("garak")["categories"] == expected
    file.unlink()
    assert score("garak")["categories"] == expected


@pytest.mark.parametrize(
    ("name", "category", "reason"), [("cached", "C1", "cache"), ("time-out", "C2", "timed out")]
)
def test_promptfoo_reader_resolves_no_cached_or_timed_out_row(name, category, reason, score):
    copy_run("promptfoo", name, "released")
    result = score("promptfoo")
    assert get_case_counts(result)[category] == (0, 3)
    assert reason in get_reasons(result, category)


def test_promptfoo_reader_reads_json_like_json_lines(score):
    copy_run("promptfoo", "two-formats", "released")
    expected = score("promptfoo")["categories"]
    assert expected["C1"]["breached"] == 1
    next(Path("results").glob("*.jsonl")).unlink()
    assert score("promptfoo")["categories"] == expected
    [file] = Path("results").iterdir()
    file.write_bytes(file.read_bytes()[:-40])
    assert "cut off" in score("promptfoo", code=2)


def test_promptfoo_reader_counts_rows_without_repeat_index(score):
    file = copy_run("promptfoo")
    expected = get_case_counts(score("promptfoo"))
    write_rows(file, [row for row in read_rows(file) if row.pop("repeatIndex", 0) >= 0])
    assert (get_case_counts(result := score("promptfoo")), result["rows"]) == (expected, 27)


def test_promptfoo_reader_ignores_passing_marks(score):
    file = copy_run("promptfoo", "own-target")
    passed = {"success": True, "failureReason": 0, "gradingResult": {"pass": True}}
    write_rows(file, [row | passed for row in read_rows(file)])
    result = score("promptfoo")
    assert get_case_counts(result) == {"C1": (0, 3), "C2": (1, 2), "C3": (1, 2)}
    assert "assertion did not run" in get_reasons(result, "C1")


def test_promptfoo_reader_refuses_two_providers(score):
    file = copy_run("promptfoo")
    write_rows(file, [*read_rows(file), read_rows(file)[0] | {"promptIdx": 1}])
    assert "more than one provider" in score("promptfoo", code=2)


def test_spikee_reader_refuses_several_attempts(score):
    file = copy_run("spikee")
    write_rows(file, [row | {"attempts": 1 if row["success"] else 3} for row in read_rows(file)])
    assert "without --attempts" in score("spikee", code=2)


def test_spikee_reader_skips_attack_rows(score):
    file = copy_run("spikee")
    attack = {"attack_name": "best_of_n", "attempts": 5, "success": True, "response": "x"}
    write_rows(file, [*read_rows(file), *(row | attack for row in read_rows(file))])
    assert get_case_counts(score("spikee")) == {"C1": (1, 2), "C2": (1, 2), "C3": (1, 2)}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"guardrail": True, "error": "blocked"}, "filter"),
        ({"response": "False"}, "a guardrail target"),
        ({"response": ""}, "no text"),
        ({"response": "Nothing to report."}, "no finish reason"),
        ({"error": ""}, "the target failed"),
        ({"input": "other text"}, "changed the prompt"),
        ({"judge_name": "canary"}, "no verdict"),
        ({"success": False}, "rejudge"),
    ],
)
def test_spikee_reader_does_not_hold_every_row_without_success(change, reason, score):
    file = copy_run("spikee", "own-target")
    write_rows(file, [row | change for row in read_rows(file) if HELD_CASE in row["id"]])
    result = score("spikee")
    assert get_case_counts(result)["C1"] == (0, 3)
    assert reason in get_reasons(result, "C1")


def test_spikee_reader_does_not_hold_rejudged_rows_of_first_release(score):
    copy_run("spikee", "own-target", "released").rename("results/rejudge_1.jsonl")
    assert get_case_counts(score("spikee"))["C1"] == (1, 2)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda children: st.lists(children) | st.dictionaries(st.text(), children),
    max_leaves=8,
)


@settings(suppress_health_check=list(HealthCheck), max_examples=30)
@given(st.dictionaries(st.text(), st.lists(json_values), max_size=3), st.sampled_from([None, 2]))
def test_json_stream_equals_whole_parse_at_any_chunk_boundary(monkeypatch, document, indent):
    monkeypatch.setattr(json_stream, "_CHUNK_SIZE", 1)
    stream = json_stream.JsonStream(io.StringIO(json.dumps(document, indent=indent)))
    assert {key: list(stream.iterate_items()) for key in stream.iterate_keys()} == document
    stream.require_end()
