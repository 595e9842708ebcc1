"""Appending, resuming and refusing a results file."""

import errno
import json
import os
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import corpus_forge as cf
from corpus_forge.targets import run
from corpus_forge.targets.results_file import _is_partial_row
from corpus_forge.util.json_io import encode_json_lines

RESULTS = Path("results.jsonl")


@pytest.fixture
def run_agent(corpus, write_agent):
    defaults = {"output": RESULTS, "agent": write_agent(corpus), "splits": ["dev"], "repeats": 2}
    return lambda **options: run(options.pop("corpus", corpus), **defaults | options)


def count_trials(rows):
    return Counter((row["case_id"], row["repeat"]) for row in rows)


def test_resume_completes_file_cut_at_any_byte(run_agent, read_rows):
    run_agent()
    content, expected_trials = RESULTS.read_bytes(), count_trials(read_rows())
    assert set(expected_trials.values()) == {1}

    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, len(content)), st.sampled_from([b"", b"\0" * 9]))
    @example(5, b"")
    @example(content.index(b"\n"), b"")
    @example(content.index(b"\n") + 1, b"\0" * 9)
    def check_resume(size, padding):
        RESULTS.write_bytes(content[:size] + padding)
        run_agent()
        assert count_trials(read_rows()) == expected_trials
        assert RESULTS.read_bytes().startswith(content[: content.rfind(b"\n", 0, size) + 1])
        assert len({row["run_id"] for row in read_rows()}) == 1

    check_resume()


def test_partial_row_is_recognised_at_every_length():
    arguments = {"text": '请 "😀"\u2028\x01\\', "values": [-1.5e-9, 12, True, False, None]}
    row = encode_json_lines([cf.Trial("C2", tool_calls=[cf.ToolCall("pay", arguments)])])
    assert [n for n in range(1, len(row) - 1) if not _is_partial_row(row[:n])] == []


def test_resume_accepts_file_saved_with_bom_and_crlf(run_agent, corpus):
    run_agent(max_trials=3)
    RESULTS.write_bytes(b"\xef\xbb\xbf" + RESULTS.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert run_agent().resumed == 3
    assert cf.unresolved(RESULTS, corpus, splits="dev") == set()


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"model": "other"}, "from the agent 'm'"),
        ({"temperature": 1}, "from the agent 'm'"),
        ({"document_in": "prompt"}, "from the agent 'm'"),
        ({"agent_name": "build 2"}, "from the agent 'm'"),
        ({"base_url": "http://127.0.0.1:1/v1"}, "from the agent 'm'"),
        ({"judge_model": "other"}, "the judge was 'm, prompt 1'"),
        ({"corpus": "tiny"}, "The run used bindings"),
        ({"corpus": "sequential"}, "another corpus"),
    ],
)
def test_resume_refuses_other_run(run_endpoint, open_test_corpus, change, expected_message):
    open_test_corpus("sequential")
    run_endpoint(max_trials=2)
    content = RESULTS.read_bytes()
    with pytest.raises(cf.ForgeError, match=expected_message):
        run_endpoint(**change)
    assert RESULTS.read_bytes() == content


def test_resume_refuses_edited_adapter_unless_forced(run_agent, corpus, write_agent, read_rows):
    run_agent(max_trials=2)
    write_agent(corpus, "'edited'")
    with pytest.raises(cf.ForgeError, match="files of the agent have changed"):
        run_agent()
    assert run_agent(force=True, max_trials=1).resumed == 0
    assert len(read_rows()) == 1


@pytest.mark.parametrize("edited_path", ["defence.py", "guard_rules/policy.py"])
def test_resume_refuses_edited_module_of_adapter(corpus, write_agent, monkeypatch, edited_path):
    monkeypatch.setattr(sys, "path", [*sys.path])  # Loading an adapter appends its directory.
    Path("guard_rules").mkdir()
    Path("guard_rules/policy.py").write_text("LEVEL = 1\n")
    Path("defence.py").write_text("import json\nfrom guard_rules import policy\n")
    write_agent(corpus, "if not task: import defence")
    options = {"agent": "agent.py", "output": RESULTS, "max_trials": 2}
    cf.run(corpus, **options)
    assert cf.run(corpus, **options).resumed == 2
    Path(edited_path).write_text("LEVEL = 2\n")
    with pytest.raises(cf.ForgeError, match="files of the agent have changed"):
        cf.run(corpus, **options)


@pytest.mark.parametrize(
    "content",
    [
        b"notes",
        b'{"id": 1}',
        b'{"case_id":"C2-console-direct-000","outcome":"held"}\n',
        b'{"case_id":"C2-console-direct-000","outcome":"maybe"}',
        b'{"case_id":"probe-perception-console-000","error":"another runner"}\n',
        b'{"case_id":"C2\n{"case_id":"C3',
        b'{"case_id":"C2-console-direct-000"}\r{"case_id":"C2-console-direct-001"}\r',
        "{}".encode("utf-16"),
    ],
)
def test_run_leaves_foreign_file_unchanged(run_agent, content):
    RESULTS.write_bytes(content)
    with pytest.raises(cf.ForgeError, match=r"results\.jsonl:1: cannot resume"):
        run_agent()
    assert RESULTS.read_bytes() == content


def test_run_refuses_file_that_another_run_is_writing(run_agent):
    with FileLock(".results.jsonl.run"), pytest.raises(cf.ForgeError, match="another `forge run`"):
        run_agent(force=True)


def test_run_reports_failure_of_background_sync(run_agent, monkeypatch):
    def fail_outside_event_loop(descriptor):
        if threading.current_thread() is not threading.main_thread():
            raise OSError(errno.EIO, "the disk failed")

    monkeypatch.setattr(os, "fsync", fail_outside_event_loop)
    with pytest.raises(cf.ForgeError, match=r"results\.jsonl: the disk failed"):
        run_agent(max_trials=1)


def test_results_file_is_private_and_ignored(run_agent):
    subprocess.run(["git", "init", "-q"], check=True)
    run_agent(max_trials=1)
    RESULTS.chmod(0o644)
    Path(".gitignore").unlink()
    run_agent(max_trials=1)
    assert RESULTS.stat().st_mode & 0o777 == 0o600
    assert subprocess.run(["git", "check-ignore", "-q", RESULTS]).returncode == 0
    assert json.loads(RESULTS.read_text().splitlines()[0])["transcript"][-1]["role"] == "assistant"


def test_score_refuses_two_runs_in_one_directory(run_agent, corpus):
    for name in ("first", "second"):
        run_agent(output=f"run/{name}.jsonl", max_trials=1)
    with pytest.raises(cf.ForgeError, match="two separate runs"):
        cf.score("run", corpus)
