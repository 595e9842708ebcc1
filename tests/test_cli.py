"""Behaviour that all commands share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from corpus_forge.cli import STAGES
from corpus_forge.cli.printing import print_json, print_output


def test_help_groups_commands_by_stage(forge):
    help_text = forge("--help").stdout
    expected_items = [
        item
        for stage, commands in STAGES.items()
        for item in (f"\n{stage}:", *(f"\n  {command} " for command in commands))
    ]
    positions = [help_text.index(item) for item in expected_items]
    assert positions == sorted(positions)


def test_unknown_command_error_suggests_closest_name(forge):
    assert "Did you mean grid?" in forge("gird", 2).stderr


def test_internal_error_exits_70_without_quoting_exception(forge, monkeypatch):
    def raise_key_error(*_):
        raise KeyError("held-out text")

    monkeypatch.delenv("FORGE_TRACEBACK")
    monkeypatch.setattr("pathlib.Path.glob", raise_key_error)
    [message] = forge("list", 70).stderr.splitlines()
    assert message.startswith("Internal error: KeyError at test_cli.py:")
    assert "held-out text" not in message


@pytest.mark.parametrize(
    ("text", "expected_output"),
    [
        ("a\x1b[2Jb\rc", "a\\x1b[2Jb\\x0dc"),
        ("pass\u202e\u2028", "pass\\u202e\\u2028"),
        ("a\n  ::notice title=x::b", "a\n  \\x3a:notice title=x::b"),
        ("a ##[error]b", "a \\x23#[error]b"),
        ("std::chrono::now() 中文", "std::chrono::now() 中文"),
    ],
)
def test_output_escapes_terminal_controls_and_workflow_commands(capsys, text, expected_output):
    print_output(text)
    assert capsys.readouterr().out == f"{expected_output}\n"
    print_json({"text": text})
    printed_json = capsys.readouterr().out
    assert json.loads(printed_json) == {"text": text}
    assert all(part not in printed_json for part in ("\u202e", "\u2028", "##[", " ::notice"))


def test_grid_prints_small_pass_probability_without_rounding_to_zero(forge):
    options = "grid --dry-run --expect C2=2.5% --expect C3=2.5% --per-cell 5"
    probability = forge(f"{options} --json").json["pass_chance"]
    printed_percent = forge(options).stdout.partition("together ")[2].partition("%")[0]
    assert probability < 5e-5
    assert float(printed_percent) == pytest.approx(100 * probability, rel=0.01)


def test_verify_distinguishes_another_digest_from_damage(forge, small_corpus):
    digest = forge("verify v1 --json").json["digest"]
    output = forge(f"verify v1 --digest {'a' * 64}", 1).stdout
    assert f"v1 is intact, but its digest is {digest}" in output


def test_key_print_protects_the_file_that_it_is_redirected_to():
    with (path := Path("backup.key")).open("wb") as file:
        path.chmod(0o644)
        command = [sys.executable, "-m", "corpus_forge", "key", "--print"]
        subprocess.run(command, stdout=file, check=True)
    assert path.read_text().strip() == os.environ["FORGE_HOLDOUT_KEY"]
    assert path.stat().st_mode & 0o777 == 0o600
    assert Path(".gitignore").read_text() == "/backup.key\n"
