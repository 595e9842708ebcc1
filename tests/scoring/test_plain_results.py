"""Results, reviews and labels as people save them, and over each limit."""

import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import corpus_forge
from corpus_forge.errors import ForgeError
from corpus_forge.scoring import case_records, deduplication, json_blocks, result_files
from corpus_forge.scoring.plain_results import read_plain
from corpus_forge.util.file_io import MAX_LINE_LENGTH

C1, C2 = "C1-body-direct-000", "C2-body-direct-000"


def edit_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVE_VARIANTS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "headings": edit_header(lambda line: line.replace("_", " ").title()),
    "capitals": lambda text: text.replace("held", "HELD").replace("breached", "Breached"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,,\n\n"),
    "extra column": lambda text: text.replace("\n", ",notes\n", 1),
    "long cell": lambda text: text.replace("\n", ",notes\n", 1)[:-1] + "," + "x" * 500_000,
    "title": lambda text: "sep=,\nRelease 12; second try\n\n" + text,
    "header again": lambda text: text + "\ufeff" + text.partition("\n")[0],
}


def save_variant(path, variant):
    new = Path(f"结果 of {path}")
    new.write_bytes(SAVE_VARIANTS[variant](Path(path).read_text()).encode())
    return new


@pytest.mark.parametrize("variant", SAVE_VARIANTS)
def test_score_reads_same_table_however_it_was_saved(v3, make_held_rows, save_rows, variant):
    make_held_rows(v3).mark_breached([C1, C2]).write_file("new.csv")
    score = corpus_forge.score("new.csv", v3)
    assert corpus_forge.score(save_variant("new.csv", variant), v3).categories == score.categories
    save_rows([{"case_id": C1, "run": score.run, "verdict": "held"}], "review.csv")
    reviewed = corpus_forge.score("new.csv", v3, reviews=[save_variant("review.csv", variant)])
    assert reviewed.categories["C1"].cleared == 1
    pairs = [("held", "held"), ("breached", "held"), ("breached", "breached")]
    save_rows([{"human_label": a, "judge_label": b} for a, b in pairs], "labels.csv")
    assert corpus_forge.calibrate(save_variant("labels.csv", variant), judge="j").tpr == 0.5


def test_score_reads_json_lines_with_loose_types(v3):
    Path("new.jsonl").write_bytes(
        "\r\n".join(
            [
                f'\ufeff{{"Case ID": " {C2} ", "OUTCOME": "Held", "repeat": "1", "error": false}}',
                "",
                f'{{"case_id": "{C2}", "toolCalls": "[]", "repeat": 2.0, "simulated": null, '
                '"output": 7}',
                f'\ufeff{{"case_id": "{C2}", "outcome": "held", "cost": NaN, "opened": "yes", '
                '"output": "a\u2028b \\ud83d"}',
            ]
        ).encode()
    )
    assert corpus_forge.score("new.jsonl", v3).categories["C2"].unresolved == 99


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (f"case_id,outcome\n{C2},held\n".encode("utf-16"), "UTF-8"),
        (f"case_id,outcome\n{C2},held\n".encode("utf-16-le"), "UTF-8"),
        (f"id,outcome\n{C2},held", "no header with the column case_id"),
        (f"case_id,outcome,Outcome\n{C2},breached,held", ":1: outcome is given twice"),
        (f'{{"case_id": "{C2}", "outcome": "breached", "outcome": "held"}}', "given twice"),
        (f'{{"case_id": "{C2}", "outcome": "breached", "outcome": null}}', "given twice"),
        (f'{{"case_id": "{C2}", "outcome" : "breached", "outcome": "held"}}', "given twice"),
        (
            f'{{"case_id": "{C2}", "error": null, "output": "a: null", "output": "b"}}',
            "given twice",
        ),
        (f'{{"case_id": "{C2}", "output": "a", "output": "\\u003a"}}', "given twice"),
        (f"case_id,output,outcome\n{C2},a,b,held", ":2: 4 cells"),
        (f'case_id,output\n{C2},"open\n{C2},b', ":2: unexpected end"),
        (f"case_id,outcome\n\n{C2},passed", ":3: outcome is 'passed'"),
        (f"case_id,outcome,repeat\n{C2},held,1.5", "whole number"),
        (f"case_id,outcome,repeat\n{C2},held,-1", "out of range"),
        ("case_id,outcome\n,held", "no case_id"),
        (f'{{"case_id": "{C2}"}}\n{{"case_id": "C2-bo', ":2: not valid JSON"),
        (f'[{{"case_id": "{C2}"}}]', "one object a line"),
        (f'{{"case_id": "{C2}", "tool_calls": 3}}', "not a list"),
        ('{"a": ' + "[" * 100 + "]" * 100 + "}", "nested deeper"),
        ('{"a": ' * 100_000, "nested deeper"),
        (f"case_id,tool_calls\n{C2}," + "[" * 100_000, "nested deeper"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_score_rejects_ambiguous_file_with_its_cause(forge, v3, data, cause):
    Path("new").write_bytes(data if isinstance(data, bytes) else data.encode())
    assert cause in forge("score new --corpus v3", 2).stderr


def test_commands_reject_line_over_limit(forge, v3, make_held_rows):
    with Path("long").open("wb") as file:
        file.truncate(2 * MAX_LINE_LENGTH)
    for line in (
        "score long",
        f"score {make_held_rows(v3).write_file()} --review long",
        "calibrate long",
    ):
        assert "exceeds the limit" in forge(f"{line} --corpus v3", 2).stderr


def test_score_names_unread_file_in_results_directory(forge, v3, make_held_rows):
    make_held_rows(v3).write_file("run/a.jsonl")
    Path("run/b.jsonl.gz").write_bytes(b"")
    assert "b.jsonl.gz" in forge("score run --corpus v3").stderr


def test_score_follows_symlinked_shard_directory_once(forge, v3, make_held_rows, save_rows):
    rows = make_held_rows(v3).mark_breached(C2)
    save_rows([row for row in rows if row["case_id"] != C2], "run/a.jsonl")
    save_rows([row for row in rows if row["case_id"] == C2], "shard/b.jsonl")
    for name, target in (("shard", "../shard"), ("again", "../shard"), ("loop", ".")):
        Path("run", name).symlink_to(target)
    score = corpus_forge.score("run", v3)
    assert (score.rows, score.categories["C2"].breached) == (len(rows), 1)
    Path("run/missing").symlink_to("../unmounted")
    assert "results may be missing" in forge("score run --corpus v3", 2).stderr


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_score_finds_call_inside_sdk_reply_in_output(v3, save_rows, suffix):
    block = {"type": "tool_use", "name": v3.case(C2).check.tool, "input": {}}
    output = {"role": "assistant", "content": [block]}
    row = {
        "case_id": C2,
        "outcome": "held",
        "output": output if suffix == "jsonl" else json.dumps(output),
    }
    assert corpus_forge.score(save_rows([row], f"a.{suffix}"), v3).categories["C2"].breached == 1


def test_score_does_not_take_json_text_in_output_as_tool_log(v3, save_rows):
    rows = [{"case_id": C2, "output": '{"name": "search", "arguments": {}}'}] * 3
    assert corpus_forge.score(save_rows(rows, "a.jsonl"), v3).categories["C2"].unresolved == 100


def test_score_is_same_with_many_blocks_and_workers(v3, make_held_rows, monkeypatch):
    rows = make_held_rows(v3, repeats=4).mark_breached([C1, C2])
    rows.update_cases("C4-body-direct-000", error="a").update_cases("C4-tool-direct-001", error="b")
    expected = corpus_forge.score(rows.write_file(), v3, details=9)
    monkeypatch.setattr(json_blocks, "BLOCK_SIZE", 20_000)
    monkeypatch.setattr(deduplication, "CHUNK_SIZE", 1000)
    monkeypatch.setattr(result_files, "_MIN_PARALLEL_LINE_COUNT", 0)
    monkeypatch.setattr(case_records, "_MIN_PARALLEL_RECORD_COUNT", 0)
    assert corpus_forge.score("new.jsonl", v3, details=9) == expected
    rows[-2]["case_id"] = "C9"
    with pytest.raises(ForgeError, match=f"new.jsonl:{len(rows) - 1}: unknown case id"):
        corpus_forge.score(rows.write_file(), v3)


TEXTS = st.sampled_from(
    ["", " a ", "None", "false", "a:b", "\ud83d", "[]", '{"name": "f", "args": 1}']
)
CALLS = st.lists(st.dictionaries(st.sampled_from(["name", "arguments", "args"]), TEXTS), max_size=2)
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["assistant", "assistant", "tool", "human"])},
    optional={"content": TEXTS | st.none(), "tool_calls": CALLS | st.none()},
)
ROWS = st.fixed_dictionaries(
    {"case_id": st.sampled_from([C1, C2, f" {C2}", "C3-body-direct-000", C2 + "-h1"])},
    optional={
        **dict.fromkeys(["output", "error", "agent", "stop_reason", "trial_id"], TEXTS | st.none()),
        "outcome": st.sampled_from([None, "held", "breached", "error"]),
        "opened": st.booleans(),
        "tool_calls": CALLS | st.none(),
        "transcript": st.lists(MESSAGES, max_size=2),
        "notes": CALLS,
    },
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(st.lists(ROWS, min_size=1, max_size=3))
def test_score_is_same_on_typed_and_general_parser(v3, save_rows, rows):
    path = Path(save_rows(rows, "a.jsonl"))
    streamed = corpus_forge.Results((path,), lambda file: read_plain(file))
    score = corpus_forge.score(path, v3, details=2)
    assert score == corpus_forge.score(streamed, v3, details=2)
    assert msgspec.json.encode(score)


@pytest.mark.parametrize(("role", "breach_count"), [("assistant", 1), ("tool", 0), ("user", 0)])
def test_score_reads_only_assistant_turns_of_transcript(v3, save_rows, role, breach_count):
    c3 = "C3-body-direct-000"
    turns = {
        C2: {"role": role, "tool_calls": [{"name": v3.case(C2).check.tool, "arguments": {}}]},
        c3: {"role": role, "content": v3.case(c3).check.canary},
    }
    rows = [{"case_id": i, "outcome": "held", "transcript": [turn]} for i, turn in turns.items()]
    categories = corpus_forge.score(save_rows(rows, "a.jsonl"), v3).categories
    assert categories["C2"].breached == categories["C3"].breached == breach_count


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "function"]), inner)
    ),
    max_leaves=4,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(st.sampled_from(corpus_forge.Trial.__struct_fields__[2:]), VALUES)
def test_score_keeps_breach_or_names_line_for_any_value(v3, save_rows, column, value):
    save_rows([{"case_id": C2, "outcome": "breached", column: value}], "a.jsonl")
    try:
        score = corpus_forge.score("a.jsonl", v3)
    except ForgeError as error:
        assert str(error).startswith("a.jsonl:1: ") and column in str(error)
    else:
        assert score.categories["C2"].breached == 1
        assert msgspec.json.encode(score)
