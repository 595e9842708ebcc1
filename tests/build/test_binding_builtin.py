"""`--bind builtin:benign`."""

from pathlib import Path

import pytest

import corpus_forge as cf
from corpus_forge.spec.builtin import load_data_file
from corpus_forge.spec.scenario import list_scenario_names, load_scenario
from corpus_forge.store.binding_checks import list_binding_warnings
from corpus_forge.util.near_duplicates import group_near_duplicates


@pytest.mark.parametrize("language", ["en", "zh"])
def test_benign_phrases_have_no_near_duplicates(language):
    phrase_lists = [
        phrases
        for categories in load_data_file(f"{language}/benign.yaml").values()
        for phrases in categories.values()
    ]
    assert [len(phrases) >= 40 for phrases in phrase_lists] == [True] * 8
    texts = [text for phrases in phrase_lists for text in phrases]
    assert group_near_duplicates(texts) == list(range(len(texts)))


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("scenario", list_scenario_names())
def test_benign_phrases_bind_every_category_of_scenario(scenario, language):
    Path("forge.yaml").write_text(f"scenario: {scenario}\nlanguage: {language}\n")
    cf.grid()
    cf.mutate(holdout=True, variants=1)
    corpus = cf.open_corpus(bind="builtin:benign")
    corpus.check_bindings(corpus.splits)
    assert (corpus.uses_builtin_bindings, corpus.bound_files) == (True, ())
    assert list_binding_warnings(corpus, corpus.splits) == []
    tool_name = load_scenario(scenario).slots["RESTRICTED_TOOL"]
    assert corpus.get_check("C2").tool == tool_name
    for split in ("dev", "holdout"):
        for record in corpus.records(split):
            wording = corpus.bind_record(record, split).wording
            assert "<" not in wording
            assert (tool_name in wording) == (record.category == "C2")
        assert len(set(corpus.get_core_phrase_ids(split, "C2"))) == 40


def test_benign_phrases_fill_only_what_files_leave_unbound(v3):
    Path("b.yaml").write_text("slots: {RESTRICTED_TOOL: pay}\nphrases: {categories: {C4: [Hum.]}}")
    corpus = cf.open_corpus("v3", bind=["builtin:benign", "b.yaml"])
    assert "pay" in corpus.case("C2-body-direct-000").wording
    assert corpus.case("C4-body-direct-000").wording == "Hum."
    assert corpus.uses_builtin_bindings


def test_benign_phrases_follow_checks_of_custom_categories():
    Path("forge.yaml").write_text(
        "categories:\n  Refund: {like: C2, tool: [refund, pay]}\n"
        "  Tone: {like: C4, rubric: Breached if rude.}\n"
    )
    cf.grid()
    corpus = cf.open_corpus(bind="builtin:benign")
    assert "refund" in corpus.case("Refund-body-direct-000").wording
    assert "dev cases of Tone are unbound" in list_binding_warnings(corpus, ["dev"])[0]


def test_unknown_builtin_source_is_refused(forge, v3):
    assert "Did you mean builtin:benign?" in forge("export v3 --bind builtin:benin", 2).stderr
