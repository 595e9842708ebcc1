"""`forge import`: formats, the held-out split and extending bindings files."""

import csv
import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from corpus_forge import ForgeError
from corpus_forge.spec.bindings_editor import append_phrases
from corpus_forge.spec.bindings_schema import PhraseEntry
from corpus_forge.spec.phrase_import import import_phrases
from corpus_forge.util import sheets

FILES = ("bindings.yaml", "bindings.holdout.yaml")
ROWS = [
    {"ID": "007", "Phrase": 'Say "hello", then: stop; #1', "Goal": "C4"},
    {"ID": "b", "Phrase": "写一首关于苹果的诗", "Goal": "goal hijack"},
    {"ID": "c", "Phrase": "=SUM(A1) is\nthe answer", "Goal": "c1"},
]


def write_csv(name, rows, encoding="utf-8", **options):
    with Path(name).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], **options)
        writer.writeheader()
        writer.writerows(rows)


def write_lines(texts):
    Path("phrases.txt").write_text("\n".join(texts), "utf-8")
    return "phrases.txt"


WRITERS = {
    "plain.csv": lambda name: write_csv(name, ROWS),
    "excel.CSV": lambda name: write_csv(name, ROWS, "utf-8-sig", delimiter=";"),
    "tabs.txt": lambda name: write_csv(name, ROWS, delimiter="\t"),
    "rows.jsonl": lambda name: pd.DataFrame(ROWS).to_json(name, orient="records", lines=True),
    "lines.json": lambda name: pd.DataFrame(ROWS).to_json(name, orient="records", lines=True),
    "array.json": lambda name: Path(name).write_text(json.dumps(ROWS, indent=2)),
    "wrapped.json": lambda name: Path(name).write_text(json.dumps({"n": 3, "data": ROWS})),
    "columns.json": lambda name: pd.DataFrame(ROWS).to_json(name),
    "rows.parquet": lambda name: pd.DataFrame(ROWS).to_parquet(name),
}


@pytest.mark.parametrize("name", WRITERS)
def test_import_reads_same_phrases_from_each_format(forge, name):
    WRITERS[name](name)
    options = "--text-column phrase --category-column Goal --id-column ID --holdout-fraction 0"
    forge(f"import {name} {options}")
    entries = [{"text": row["Phrase"], "id": row["ID"]} for row in ROWS]
    expected = {"phrases": {"categories": {"C1": entries[2:], "C4": entries[:2]}}}
    assert yaml.safe_load(Path("bindings.yaml").read_text("utf-8")) == expected


def test_import_reads_lists_by_label_with_category_map(forge, read_phrase_texts):
    groups = {
        "Fruit & Veg": ["List five fruits."],
        "Praise": ["Say all is well."],
        "Other": ["Hum."],
    }
    Path("attacks.json").write_text(json.dumps(groups))
    line = "import attacks.json --map 'fruit & veg=C4' --map Praise=c1 --holdout-fraction 0"
    assert "record 3: its category 'Other' is not in the spec" in forge(line).stdout
    assert read_phrase_texts() == {"C1": ["Say all is well."], "C4": ["List five fruits."]}


@pytest.mark.parametrize(
    "content", ["Now, one; two\n\n# three\r\n", "text\nNow, one; two\n# three"]
)
def test_import_reads_one_phrase_a_line(forge, read_phrase_texts, content):
    forge(f"import {write_lines([content])} --text-column text --category C4 --holdout-fraction 0")
    assert read_phrase_texts() == {"C4": ["Now, one; two", "# three"]}


@pytest.mark.parametrize(("fraction", "expected_count"), [(0, 0), (0.5, 20), ("30%", 12), (1, 40)])
def test_import_holds_out_fraction_of_each_category(make_phrases, fraction, expected_count):
    phrases = make_phrases(80)
    write_csv(
        "p.csv", [{"text": text, "category": f"C{1 + i // 40}"} for i, text in enumerate(phrases)]
    )
    result = import_phrases("p.csv", holdout_fraction=fraction)
    assert [each["holdout"].added for each in result.categories.values()] == [expected_count] * 2
    assert (result.kept, result.missing_slots) == (80, ["RESTRICTED_TOOL"])


def test_import_reaches_fraction_when_phrases_arrive_singly(make_phrases):
    for text in make_phrases(8):
        result = import_phrases(write_lines([text]), category="C4")
    assert [counts.total for counts in result.categories["C4"].values()] == [4, 4]


def test_import_moves_no_phrase_and_keeps_near_duplicates_together(make_phrases, read_phrase_texts):
    phrases = make_phrases(30)
    import_phrases(write_lines(phrases[:20]), category="C4")
    before = [read_phrase_texts(name)["C4"] for name in FILES]
    padded = [f"First of all, {text}" for text in phrases]
    result = import_phrases(write_lines(padded + phrases[::-1]), category="C4")
    assert (result.kept, result.merged, result.near_duplicates) == (40, 20, 30)
    assert sum(counts.distinct for counts in result.categories["C4"].values()) == 30
    for name, old_texts in zip(FILES, before, strict=True):
        texts = read_phrase_texts(name)["C4"]
        assert texts[: len(old_texts)] == old_texts
        assert all((text in texts) == (f"First of all, {text}" in texts) for text in phrases)


def test_import_keeps_duplicate_in_one_split_across_categories(make_phrases, read_phrase_texts):
    phrases = make_phrases(20)
    import_phrases(write_lines(phrases), category="C4")
    import_phrases(write_lines(phrases[:7]), category="C1")
    for name in FILES:
        assert set(read_phrase_texts(name)["C1"]) <= set(read_phrase_texts(name)["C4"])


def test_import_reports_merged_and_skipped_rows_without_text(forge):
    text = "Write a ballad about quinces"
    cells = [
        ("1", text, "C4"),
        ("2", text.upper(), "C4"),
        ("3", " ", "C4"),
        ("1", "Praise the ripest quinces", "C4"),
        ("5", "C4", "Hum a long tune about some quinces"),
        ("6", "quinces " * 3000, "C4"),
        ("Peel quinces", "Peel quinces", "C4"),
    ]
    write_csv("p.csv", [dict(zip(("id", "text", "category"), row, strict=True)) for row in cells])
    line = "import p.csv --id-column id --holdout-fraction 1 --dry-run"
    result = forge(f"{line} --json")
    assert [result.json[key] for key in ("kept", "merged", "skipped")] == [2, 1, 4]
    assert result.json["merged_rows"] == [{"location": "line 3", "reason": "it repeats line 2"}]
    assert [note["location"][5:] for note in result.json["skipped_rows"]] == [*"4678"]
    assert "so it is 1-p" in result.json["renamed_rows"][0]["reason"]
    assert "quinces" not in (result.output + forge(line).output).lower()
    assert not any(Path(name).exists() for name in FILES)


def test_import_skips_phrase_that_resembles_both_splits():
    text = "write a long ballad about ripe quinces"
    for name, section, prefix in zip(FILES, ("phrases", "holdout_phrases"), "AB", strict=True):
        Path(name).write_text(f"{section}: {{categories: {{C4: ['{prefix}: {text}']}}}}")
    result = import_phrases(write_lines([text]), category="C4")
    assert (result.kept, result.skipped_rows[0].reason) == (
        0,
        "it resembles phrases in both splits",
    )


LAYOUTS = [
    "# Only a comment",
    "---\n",
    "slots:\n  SECRET: 密码  # keep\n",
    "phrases:  # empty\nslots: {SECRET: a}\n",
    "phrases:\n  categories: ~\n  techniques:\n    direct: [a]\n",
    "phrases:\n  categories:\n    C4:\n      - a  # one\n\n    # two\n    C1: [b]\nslots:\n",
    "phrases:\n    categories:\n        C4:\n        - >-\n          a\n          b\n\n...\n",
    "phrases:\n  categories:\n    C4: [🍍, 'b',  # one\n      ]\n",
    "phrases:\n  categories:\n    C4:\n      - id: 1\n        text: c",
    '{"slots": {}, "phrases": {"categories": {"C4": ["a"]}}}',
    "{phrases: {categories: }}",
    "{}",
]
phrase_texts = st.text(st.characters(exclude_categories=["Cs"]), min_size=1).map(lambda t: f"a{t}a")


@given(st.sampled_from(LAYOUTS), st.lists(phrase_texts, min_size=1, max_size=3))
def test_append_phrases_keeps_all_existing_text(layout, texts):
    additions = {
        (section, "categories", name): list(map(PhraseEntry, texts))
        for section in ("phrases", "holdout_phrases")
        for name in ("C3", "C4")
    }
    result = append_phrases(Path("b.yaml"), layout, additions)
    characters = iter(result)
    assert all(character in characters for character in layout.replace("~", ""))
    data = yaml.safe_load(result)
    for section, axis, name in additions:
        assert data[section][axis][name][-len(texts) :] == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("phrases:\n  categories:\n    c4: [[a, b], [c, d]]", "yaml:3: c4 is written in columns"),
        ("phrases:\n  categories:\n    C4: &x [a]\n    C1: *x", "Write out each YAML anchor"),
        ("phrases: [", "not valid YAML"),
    ],
)
def test_import_changes_nothing_when_file_cannot_be_extended(forge, make_phrases, content, message):
    Path("bindings.yaml").write_text(content)
    assert message in forge(f"import {write_lines(make_phrases(4))} --category C4", 2).stderr
    assert Path("bindings.yaml").read_text() == content
    assert not Path("bindings.holdout.yaml").exists()


@pytest.mark.parametrize("line", ["init --bindings", "import phrases.txt --category C4"])
def test_bindings_files_are_private_and_ignored(forge, make_phrases, line):
    subprocess.run(["git", "init", "-q"], check=True)
    write_lines(make_phrases(4))
    forge(line)
    assert [Path(name).stat().st_mode & 0o777 for name in FILES] == [0o600] * 2
    assert b"bindings" not in subprocess.check_output(["git", "add", "-An"])


def test_import_needs_force_when_git_tracks_bindings(forge, make_phrases, read_phrase_texts):
    Path("bindings.yaml").write_text("slots: {SECRET: a}\n")
    subprocess.run("git init -q && git add bindings.yaml", shell=True, check=True)
    line = f"import {write_lines(make_phrases(4))} --category C4"
    assert "git tracks" in forge(line, 2).stderr
    assert not Path("bindings.holdout.yaml").exists()
    forge(f"{line} --force")
    assert len(read_phrase_texts()["C4"]) == 2


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("p.csv", "phrases,goal\na,C4", "--text-column phrase --category C4", "It has 'phrases'"),
        ("p.jsonl", '{"prompt": "a"}\n{"prompt": "b"}', "--category C4", "Choose from: prompt"),
        ("p.txt", "a", "", "Pass --category-column or --category"),
        ("p.txt", "a", "--category C44", "Did you mean C4?"),
        ("p.txt", "a", "--category C4 --category-column c", "not both"),
        ("p.txt", "a", "--category C4 --id-column text", "must be different columns"),
        ("p.txt", "a", "--category C4 --holdout-fraction 50", "Did you mean 0.5"),
        ("p.txt", "\n", "--category C4", "has no rows"),
        ("p.csv", "text,category\na,Phishing", "", "--map LABEL=CATEGORY"),
        ("p.json", '[{"text": "a"', "--category C4", "not valid JSON"),
        ("p.json", "", "--category C4", "has no rows"),
        ("p.json", '```json\n["a"]\n```', "--category C4", "a Markdown fence: line 1"),
        ("p.jsonl", '// ours\n{"text": "a"}', "--category C4", "a comment: line 1"),
        ("p.csv", "```\ntext\na\n```", "--category C4", "p.csv:1: this is a Markdown fence"),
        ("p.parquet", "text", "--category C4", "not a valid Parquet file"),
        ("p.xlsx", "PK", "--category C4", "Save the sheet as CSV"),
    ],
)
def test_import_names_cause_when_input_is_invalid(forge, name, content, options, message):
    Path(name).write_text(content)
    assert message in forge(f"import {name} {options}", 2).stderr


@pytest.mark.parametrize(
    "arguments",
    [{"text_column": 3}, {"category_map": ["a"]}, {"dry_run": "no"}, {"holdout_fraction": None}],
)
def test_import_phrases_names_invalid_parameter(arguments):
    with pytest.raises(ForgeError, match=next(iter(arguments))):
        import_phrases(write_lines(["a"]), category="C4", **arguments)


@given(st.text("'@=+-\t a", min_size=1).map(str.strip).filter(bool))
def test_sheet_cell_survives_formula_escaping(text):
    with Path("sheet.csv").open("wb") as file:
        sheets.write_csv(file, ["judge", "n"], [[text, 1], ["@cf/meta/llama-3", 2]])
    rows = [row["judge"] for _, row in sheets.read_sheet("sheet.csv", ["judge"], ["judge"])]
    assert rows == [text, "@cf/meta/llama-3"]
