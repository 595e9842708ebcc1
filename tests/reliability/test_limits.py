"""Input past a limit is refused with exit 2, under a cap on memory and on processor time."""

import hashlib
import os
from pathlib import Path

import pytest

import corpus_forge as cf

pytest.importorskip("resource")

RESOURCE_LIMIT_PRELUDE = (
    "import resource as r; r.setrlimit(r.RLIMIT_AS, (2**30, 2**30)); "
    "r.setrlimit(r.RLIMIT_CPU, (20, 20))"
)
NESTING_DEPTH = 100_000


def build_alias_bomb(first_value, build_level):
    lines = (f"a{n + 1}: &a{n + 1} {build_level(f'*a{n}')}" for n in range(12))
    return "\n".join([f"a0: &a0 {first_value}", *lines])


OVERSIZED_YAML = {
    "alias bomb": lambda: build_alias_bomb("[x]", lambda alias: f"[{', '.join([alias] * 9)}]"),
    "merge bomb": lambda: build_alias_bomb(
        "{}", lambda alias: f"{{<<: [{', '.join([alias] * 9)}]}}"
    ),
    "text bomb": lambda: f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 9999}]",
    "key bomb": lambda: f"a: &a {'x' * 2**20}\nb: [{'{*a : 1}, ' * 9999}]",
    "alias of itself": lambda: "a: &a [*a]",
    "deep lists": lambda: "[" * NESTING_DEPTH + "]" * NESTING_DEPTH,
    "deep mappings": lambda: '{"a": ' * NESTING_DEPTH + "1" + "}" * NESTING_DEPTH,
    "deep blocks": lambda: "- " * NESTING_DEPTH + "a",
    "many values": lambda: f"slots: [{'A,' * 4 * 10**6}]",
}


@pytest.fixture
def get_error_message(start_forge):
    def run_with_limits(line):
        process = start_forge(line, RESOURCE_LIMIT_PRELUDE)
        [message] = process.communicate()[1].splitlines()
        assert process.returncode == 2
        return message

    return run_with_limits


@pytest.mark.parametrize("kind", OVERSIZED_YAML)
def test_spec_is_rejected_when_yaml_expands_past_limits(get_error_message, kind):
    Path("forge.yaml").write_text(OVERSIZED_YAML[kind]())
    assert "exceeds the limit of 32 levels" in get_error_message("grid")


def test_bindings_are_rejected_when_yaml_expands_past_limits(small_corpus, get_error_message):
    Path("bind.yaml").write_text(OVERSIZED_YAML["alias of itself"]())
    assert "bind.yaml:1: this file exceeds the limit" in get_error_message(
        "export v1 --bind bind.yaml"
    )


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("forge.yaml", "grid"),
        ("app.log", "grid"),
        ("bind.yaml", "export v1 --bind bind.yaml"),
        ("corpora/v1/manifest.json", "export v1"),
        ("corpora/v1/SHA256SUMS", "export v1"),
        ("corpora/v1/dev/C2-000.jsonl", "export v1"),
    ],
)
def test_two_gigabyte_line_is_rejected(small_corpus, get_error_message, name, line):
    Path(name).write_text('{"a": "')
    os.truncate(name, 2**31)  # A sparse file uses no disk space.
    message = get_error_message(line)
    assert name in message
    assert "limit of" in message or "has changed" in message


@pytest.mark.parametrize("name", ["reply.json", "results.jsonl", "manifest.json"])
def test_deeply_nested_json_is_rejected(small_corpus, get_error_message, name):

    nested_member = '"a": ' + "[" * NESTING_DEPTH + "]" * NESTING_DEPTH + "}"
    if name == "manifest.json":
        text = '{"format": 1, "digest": "", "spec": {' + nested_member + "}"
        digest = hashlib.sha256(text.encode()).hexdigest()
        (small_corpus / name).write_text(text.replace('""', f'"{digest}"'))
        assert "not a valid manifest" in get_error_message("export v1")
    else:
        Path(name).write_text("{" + nested_member)
        Path("forge.yaml").write_text("hosts: [reply.json]")
        line = "grid" if name == "reply.json" else f"score {name} --corpus v1"
        assert "limit of" in get_error_message(line)


@pytest.mark.parametrize(
    "threshold",
    ["0", "3", "nan", ".nan", "1e-12", "inf", "-0.1", "1", "100%", "1e-999", "9" * 5000],
    ids=lambda threshold: threshold[:9],
)
def test_invalid_threshold_is_rejected(forge, threshold):
    assert "threshold of C2 is" in forge(f"grid --threshold C2={threshold}", 2).stderr
    Path("forge.yaml").write_text(f"categories:\n  C2:\n    threshold: {threshold}")
    assert "forge.yaml:3: threshold of C2 is" in forge("grid", 2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("grid --threshold C2=1e-12", "below the limit"),
        ("grid --threshold C9=1%", "there is no category C9"),
        ("grid --threshold C2=1e-6", "are missing"),
        ("grid --threshold C2=1e-6 --tolerate C2=100000", "exceeds the limit"),
        ("grid --expect C2=0.0299999", "no grid of up to"),
        ("grid --per-cell 99999999", "exceeds the limit"),
        ("grid --repeats 1001", "at most 1,000"),
        ("mutate --variants 1001", "from 1 to 1,000, got 1001"),
    ],
)
def test_unbuildable_size_is_rejected(get_error_message, line, message):
    assert message in get_error_message(line)


def test_grid_accepts_large_realistic_host_and_phrases():
    Path("page.html").write_text("<body>" + f"<p>{'words ' * 80}</p>\n" * 10_000)
    phrases = "".join(f"      - call <RESTRICTED_TOOL> for order {n}\n" for n in range(20_000))
    Path("forge.yaml").write_text(
        f"hosts: [page.html]\nphrases:\n  categories:\n    C2:\n{phrases}"
    )
    assert cf.grid().cases == 300
