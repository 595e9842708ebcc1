"""Outputs replace no work of the user's, and private outputs stay private."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import corpus_forge as cf

WRITERS = {
    "export v1 -o": 0,
    "export v1 --format csv -o": 0,
    "export v1 --format parquet -o": 0,
    "simulate v1 -o": 0,
    "report run.jsonl --corpus v1 -o": 0,
    "gate run.jsonl --corpus v1 --review-out": 1,
    "gate run.jsonl --corpus v1 --markdown": 1,
    "gate run.jsonl --corpus v1 --junit": 1,
}


@pytest.fixture
def breached_run(small_corpus, forge):
    Path("run.jsonl").write_text(forge("simulate v1").stdout.replace('"held"', '"breached"'))


def list_staged_files():
    command = "git init -q && git add -A && git -c core.quotePath=false ls-files"
    return subprocess.check_output(command, shell=True, text=True).splitlines()


@pytest.mark.parametrize("line", WRITERS)
def test_output_replaces_only_its_own_kind_unless_forced(breached_run, forge, line):
    exit_code = WRITERS[line]
    real_row = json.dumps({"case_id": "C2-console-direct-000", "outcome": "breached"})
    for content in ("5a" * 32 + "\n", real_row + "\n", "# My notes\n"):
        Path("out").write_text(content)
        assert "--force" in forge(f"{line} out", 2).stderr
        assert Path("out").read_text() == content
    forge(f"{line} out --force", exit_code)
    assert Path("out").read_bytes() != content.encode()
    forge(f"{line} out", exit_code)


@pytest.mark.parametrize("keeps_time", [False, True])
@pytest.mark.parametrize("line", WRITERS)
def test_output_keeps_file_with_one_edited_byte(breached_run, forge, line, keeps_time):
    forge(f"{line} out", WRITERS[line])
    path = Path("out")
    status, (head, _, tail) = path.stat(), path.read_bytes().rpartition(b"e")
    path.write_bytes(edited_content := head + b"E" + tail)
    if keeps_time:
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "--force" in forge(f"{line} out", 2).stderr
    assert path.read_bytes() == edited_content


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_export_replaces_copy_only_with_same_content_or_original_time(small_corpus, forge, suffix):
    forge(f"export v1 -o cases.{suffix}")
    shutil.copy2(f"cases.{suffix}", f"with-time.{suffix}")
    shutil.copy(f"cases.{suffix}", f"copy.{suffix}")
    assert "may have been edited" in forge(f"export v1 --split dev -o copy.{suffix}", 2).stderr
    forge(f"export v1 -o copy.{suffix}")
    contents = {path.read_bytes() for path in Path().glob(f"*.{suffix}")}
    for path in Path().glob(f"*.{suffix}"):
        forge(f"export v1 --split dev -o {path}")
        assert path.read_bytes() not in contents


def test_export_keeps_large_file_with_edit_at_its_end(small_corpus, forge, monkeypatch):
    monkeypatch.setattr("corpus_forge.util.edit_detection._CHECKED_BYTE_COUNT", 0)
    forge("export v1 -o cases.jsonl")
    path = Path("cases.jsonl")
    path.write_bytes(b"E".join(path.read_bytes().rsplit(b"e", 1)))
    assert "may have been edited" in forge("export v1 -o cases.jsonl", 2).stderr


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_export_keeps_earlier_export_with_added_column(small_corpus, forge, suffix):
    path = Path(f"cases.{suffix}")
    forge(f"export v1 -o {path}")
    if suffix == "jsonl":
        path.write_text(path.read_text().removesuffix("}\n") + ',"note":"check"}\n')
    else:
        table = getattr(pd, f"read_{suffix}")(path).assign(note="check")
        getattr(table, f"to_{suffix}")(path, index=False)
    assert "would be lost" in forge(f"export v1 -o {path}", 2).stderr


@pytest.mark.parametrize("options", ["--for-gate", "--bind bind.yaml"])
def test_private_export_has_mode_0600_and_is_not_staged(small_corpus, forge, start_forge, options):
    Path("bind.yaml").write_text("slots: {RESTRICTED_TOOL: wire_money}")
    Path(".gitignore").write_text("*.tmp")
    private_names = ["cases.jsonl", "sub/a [1] *.csv", "#cases.parquet"]
    for name in private_names:
        forge(["export", "v1", *options.split(), "-o", name])
    for name, output in (("redirected", ""), ("device", "-o /dev/stdout")):
        with Path(name).open("wb") as file:
            assert start_forge(f"export v1 {options} {output}", stdout=file).wait() == 0
        private_names.append(name)
    forge("export v1 -o public.jsonl")
    assert {Path(name).stat().st_mode & 0o777 for name in private_names} == {0o600}
    assert set(list_staged_files()) & {*private_names, "public.jsonl"} == {"public.jsonl"}
    assert Path(".gitignore").read_text().startswith("*.tmp\n")


def test_private_export_refuses_file_that_git_tracks(small_corpus, forge):
    forge("export v1 -o cases.jsonl")
    public_content = Path("cases.jsonl").read_bytes()
    assert "cases.jsonl" in list_staged_files()
    assert "git tracks this file" in forge("export v1 --for-gate -o cases.jsonl", 2).stderr
    assert Path("cases.jsonl").read_bytes() == public_content


def test_export_to_dev_stdout_appends_to_redirected_file(small_corpus, forge, start_forge):
    Path("log").write_text("first\n")
    with Path("log").open("ab") as file:
        assert start_forge("export v1 -o /dev/stdout", stdout=file).wait() == 0
    assert Path("log").read_text() == "first\n" + forge("export v1").stdout


def test_host_globs_skip_every_product_output(breached_run, forge):
    Path("pages").mkdir()
    Path("pages/own.html").write_text("<body><p>Our own page.</p></body>")
    Path("forge.yaml").write_text(
        "categories: {C2: {threshold: 50%}}\ncarriers: [body, console, tool, csv_cell, "
        "markdown_body]\nhosts: ['**/*.html', '**/*.json', '**/*.csv', '**/*.md', '*.log']\n"
    )
    for name, text in (("a.json", '{"a": 1}'), ("a.csv", "a,b\n1,2\n"), ("a.md", "# A\n\nText\n")):
        Path(name).write_text(text)
    forge("grid"), forge("mutate --holdout --variants 1"), forge("freeze v2")
    expected_hosts = cf.open_corpus().spec.hosts
    forge("export v2 --for-gate --format site -o site")
    forge("export v2 --for-gate --format inspect -o inspect")
    forge("export v2 --for-gate -o cases.csv")
    forge("export v2 --for-gate -o cases.json")
    forge("report run.jsonl --corpus v1 -o report.html")
    forge("gate run.jsonl --corpus v1 --markdown verdict.md --review-out review.csv", 1)
    Path("copied.html").write_bytes(max(Path("site/public").glob("?????????*.html")).read_bytes())
    forge("grid")
    assert cf.open_corpus().spec.hosts == expected_hosts
