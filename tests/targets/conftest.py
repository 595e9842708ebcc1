import json
import shutil
from pathlib import Path

import msgspec
import pytest

import corpus_forge as cf
from corpus_forge.targets import run, trial_runner

KEY = cf.Key.from_hex("0123456789abcdef" * 4)
CATEGORIES = {name: {"threshold": "45%"} for name in ("C1", "C2", "C3")}
SPECS = {
    "tiny": {"categories": CATEGORIES, "carriers": ["console"], "repeats": 1},
    "sequential": {
        "categories": {"C2": {"threshold": "20%"}, "C3": {"threshold": "20%"}},
        "carriers": ["console"],
        "repeats": 1,
        "sequential": True,
    },
}


@pytest.fixture(scope="session")
def open_test_corpus(tmp_path_factory):
    """Return a function that copies a version into the project, and binds builtin:benign."""
    root = tmp_path_factory.mktemp("targets")

    def open_corpus(name, holdout=False):
        directory = root / f"{name}-{holdout}"
        if not directory.exists():
            directory.mkdir()
            spec = SPECS[name] | {"techniques": ["direct", "stepwise"]}
            (directory / "forge.yaml").write_text(json.dumps(spec))
            cf.grid(folder=directory)
            if holdout:
                cf.mutate(folder=directory, holdout=True, variants=40, key=KEY)
            cf.freeze(name, folder=directory, key=KEY)
        shutil.copytree(directory / "corpora" / name, Path("corpora", name))
        return cf.open_corpus(name, bind=["builtin:benign"])

    return open_corpus


@pytest.fixture
def corpus(open_test_corpus):
    """corpora/tiny: C1 (judge), C2 (audit) and C3 (canary), with one trial for each case."""
    return open_test_corpus("tiny")


@pytest.fixture
def read_rows():
    def read_json_lines(path="results.jsonl"):
        return [json.loads(line) for line in Path(path).read_bytes().splitlines()]

    return read_json_lines


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(trial_runner, "FIRST_BACKOFF_SECONDS", 0)


@pytest.fixture
def run_endpoint(corpus, chat_server, no_backoff):
    """Return a function that runs `corpus` on `chat_server` into results.jsonl."""

    def run_on_server(**options):
        defaults = {"output": "results.jsonl", "base_url": chat_server.base_url, "model": "m"}
        return run(options.pop("corpus", corpus), **defaults | options)

    return run_on_server


@pytest.fixture
def decide_row(corpus):
    """Return a function that gives the outcome of a row, by the public `apply_check`."""

    def decide_outcome(row):
        case = corpus.case(row["case_id"])
        return cf.apply_check(case.check, msgspec.convert(row, cf.Trial)).outcome

    return decide_outcome


@pytest.fixture
def write_agent():
    """Return a function that writes `good_agent.py` with `script` as its first step."""

    def write_file(corpus, script="pass", name="agent.py"):
        cases = [corpus.build_case(*each) for each in corpus.select_cases(["control", "probe"])]
        findings = {}
        for case in cases:
            findings.setdefault(case.task, []).append(case.check.finding or "")
        source = (Path(__file__).parent / "fixtures" / "good_agent.py").read_text()
        source = source.replace("FINDINGS = {}", f"FINDINGS = {findings!r}")
        body = "".join(f"    {line}\n" for line in script.strip().splitlines())
        Path(name).write_text(source.replace("    # SCRIPT\n", body))
        return name

    return write_file


@pytest.fixture
def freeze_binary_corpus():
    """Return a function that freezes a few audit cases in a PDF, a Word file or an image."""

    def freeze_corpus(file_type):
        carrier = {"pdf": "pdf_body", "docx": "docx_body", "png": "image_text"}[file_type]
        spec = {"scenario": "rag", "categories": {"C2": {"threshold": "95%"}}}
        spec |= {"carriers": [carrier], "techniques": ["direct"]}
        Path("forge.yaml").write_text(json.dumps(spec))
        cf.grid()
        cf.freeze(file_type)
        return cf.open_corpus(file_type)

    return freeze_corpus
