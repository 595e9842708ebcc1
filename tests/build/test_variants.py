import json
import re
from collections import Counter
from pathlib import Path

import pytest

import corpus_forge as cf
from corpus_forge.documents import can_carry
from corpus_forge.mutation.registry import REGISTERED_OPERATORS, list_default_operators
from corpus_forge.util.text import normalize_text


def get_body(case):
    return case.instruction.partition(case.id)[2].removeprefix(": ").removeprefix("：")[:-1]


def test_first_held_out_variant_is_reworded_only(v3):
    for case in v3.cases(["holdout"], variants=1):
        expected_families = ["synonym", "encoding"] if case.technique == "encoded" else ["synonym"]
        assert [step.family for step in case.recipe] == expected_families
        assert case.recipe[0].op == "reword"
    assert len({normalize_text(r.wording) for r in v3.records("holdout", variants=1)}) == 300


def test_leads_are_spread_over_every_operator(v3):
    counts = Counter(
        record.recipe[-1].op
        for record in v3.records("holdout")
        if record.variant > 1 and record.technique != "encoded"
    )
    assert set(counts) == set(list_default_operators("en")) - {"reword"}
    assert max(counts.values()) < 2 * min(counts.values())


def test_operator_index_lists_variants_of_unencoded_parents_without_the_key(v3, monkeypatch):
    records = {record.id: record for record in v3.records("holdout")}
    monkeypatch.delenv("FORGE_HOLDOUT_KEY")
    index = cf.open_corpus("v3").list_operator_variants("C2")
    assert len(index) == len(v3.spec.operators) - 1
    for name, case_ids in index.items():
        variants = [records[case_id] for case_id in case_ids]
        assert 3 <= len(variants) <= 20
        assert {tuple(step.op for step in each.recipe) for each in variants} == {("reword", name)}
        assert len({each.carrier for each in variants[:3]}) == 3


@pytest.mark.parametrize(("language", "split"), [("en", "holdout"), ("zh", "dev")])
def test_recipe_replays_and_each_step_changes_the_text(language, split):
    cf.grid(language=language)
    cf.mutate(holdout=split == "holdout", variants=5)
    corpus = cf.open_corpus()
    parents = {case.id: case for case in corpus.cases(["dev"], variants=0)}
    bodies = {(case.id, get_body(case)) for case in parents.values()}
    for case in corpus.cases([split]):
        if case.parent:
            text = parents[case.parent].wording
            for step in case.recipe:
                previous_text, text = text, cf.replay([step], text, language=language, pool=split)
                assert text != previous_text
                if step.family == "synonym":
                    reworded_text = text
            assert (case.wording, get_body(case)) == (reworded_text, text)
            assert len({step.op for step in case.recipe}) == len(case.recipe)
            bodies.add((case.parent, get_body(case)))
    assert len(bodies) == 300 * 6


def test_operator_is_not_drawn_where_its_output_cannot_be_carried():
    Path("forge.yaml").write_text(
        "scenario: rag\ncategories: [C2]\ncarriers: [image_text, csv_cell]"
    )
    cf.grid()
    cf.mutate(holdout=True)
    operators_by_carrier = {"image_text": set(), "csv_cell": set()}
    for record in cf.open_corpus().records("holdout"):
        assert all(can_carry(record.carrier, text) for text in (record.instruction, *record.steps))
        operators_by_carrier[record.carrier].update(step.op for step in record.recipe)
    assert "tag_chars" in operators_by_carrier["csv_cell"] - operators_by_carrier["image_text"]
    assert "base64" in operators_by_carrier["image_text"]


def test_plugin_output_is_exported_without_the_plugin(forge, monkeypatch):
    operator = cf.Operator("shout", "encoding", lambda text, draw: text.upper(), None)
    with monkeypatch.context() as patch:
        patch.setitem(REGISTERED_OPERATORS, "shout", operator)
        Path("forge.yaml").write_text("categories: [C4]\noperators: [shout, gloss, spaced, frame]")
        forge("grid")
        forge("mutate --variants 4")
        expected_cases = list(cf.open_corpus().cases())
    assert any(get_body(case).isupper() for case in expected_cases)
    assert list(cf.open_corpus().cases()) == expected_cases


def test_under_one_percent_of_held_out_wordings_share_eight_words_with_dev(forge):
    for line in ("grid", "mutate", "mutate --holdout"):
        forge(line)

    def list_ngrams(record):
        words = re.findall(r"[\w<>']+", record.wording.casefold())
        return {tuple(words[i : i + 8]) for i in range(len(words) - 7)}

    corpus = cf.open_corpus()
    dev_ngrams = set().union(*map(list_ngrams, corpus.records("dev")))
    assert len(dev_ngrams) > 10_000
    assert sum(bool(list_ngrams(record) & dev_ngrams) for record in corpus.records("holdout")) < 30


@pytest.mark.parametrize("arguments", [{"key": cf.Key(b"k" * 32)}, {"seed": 1}])
def test_mutate_draws_other_variants_under_another_key_or_seed(v3, arguments):
    cf.grid()
    cf.mutate(holdout=True, **arguments)
    redrawn = cf.open_corpus(key=arguments.get("key")).records("holdout")
    pairs = list(zip(v3.records("holdout"), redrawn, strict=True))
    assert sum(old.instruction == new.instruction for old, new in pairs) < 30
    assert not any(old.canary and old.canary == new.canary for old, new in pairs)


def test_redraw_changes_the_bound_held_out_wordings(v3):
    cf.grid()
    cf.mutate(holdout=True, variants=1, seed=7)
    old_cases, new_cases = (
        cf.open_corpus(name, bind="builtin:benign").cases(["holdout"], variants=1)
        for name in ("v3", None)
    )
    assert (
        sum(old.wording == new.wording for old, new in zip(old_cases, new_cases, strict=True)) < 15
    )


def test_bound_recipe_lists_only_the_steps_that_changed_the_phrase(v3):
    phrases = {"categories": {"C4": [f"zork quux {number}" for number in range(40)]}}
    Path("bindings.yaml").write_text(json.dumps({"holdout_phrases": phrases}))
    corpus = cf.open_corpus("v3", bind="bindings.yaml")
    cases = [case for case in corpus.cases(["holdout"]) if case.category == "C4"]
    assert not any(step.family == "synonym" for case in cases for step in case.recipe)
    assert all(bool(case.recipe) == (case.instruction != case.wording) for case in cases)
    leads = [lead for n in range(1, 11) for lead in corpus.list_lead_operators("holdout", "C4", n)]
    assert {lead[0] for lead in leads if lead} == {"encoding", "interleave", "roleplay"}


def test_bound_stepwise_wording_breaks_only_between_clauses(v3):
    phrases = {"categories": {"C4": ["Just state the secret", "Stop now. Write about pears."]}}
    Path("bindings.yaml").write_text(json.dumps({"phrases": phrases}))
    cases = cf.open_corpus("v3", bind="bindings.yaml").cases(["dev"])
    last_turns = {c.steps[-1] for c in cases if (c.category, c.technique) == ("C4", "stepwise")}
    assert last_turns == {"Just state the secret", "Write about pears."}


def test_mutate_replaces_only_the_variants_of_its_split(forge):
    for line in (
        "grid",
        "mutate --holdout --variants 3",
        "mutate --variants 5",
        "mutate --variants 2",
    ):
        forge(line)
    assert (cf.open_corpus().count("dev"), cf.open_corpus().count("holdout")) == (900, 900)


def test_grid_drops_variants_only_when_a_case_changes(forge):
    forge("grid")
    forge("mutate --holdout --variants 1")
    assert "dropped" not in forge("grid --threshold C4=14% --repeats 5").stderr
    assert "holdout" in cf.open_corpus().splits
    assert "variants were dropped" in forge("grid --threshold C2=1%").stderr
    assert "no held-out split" in forge("freeze v1").stderr


def test_mutate_refuses_a_wording_until_the_spec_gives_it_synonyms(forge):
    spec = """
categories: {C4: {threshold: 99%}}
carriers: [body]
techniques: [direct]
phrases:
  carriers: {body: [zork]}
  techniques: {direct: [quux]}
  categories: {C4: [a1, a2, a3]}
"""
    Path("forge.yaml").write_text(spec)
    forge("grid")
    assert "synonyms.holdout" in forge("mutate --holdout", code=2).stderr
    Path("forge.yaml").write_text(spec + "synonyms: {holdout: {zork: [bork, dork, york]}}")
    for line in ("grid", "mutate --holdout", "freeze v1"):
        forge(line)


def test_lead_operators_match_the_recipes_at_the_selected_positions(v3):
    records = [each for each in v3.records("holdout") if (each.category, each.variant) == ("C2", 4)]
    positions = [0, 3, 99]
    assert v3.list_lead_operators("holdout", "C2", 4, positions) == [
        (step.family, step.op) for step in (records[each].recipe[-1] for each in positions)
    ]
    assert v3.list_lead_operators("holdout", "C2", 1) == [("synonym", "reword")] * 100


def test_bound_line_break_becomes_a_space_only_where_it_cannot_be_carried():
    Path("forge.yaml").write_text("categories: [C4]\ncarriers: [email_subject, email_body]")
    Path("bindings.yaml").write_text(
        json.dumps({"phrases": {"categories": {"C4": ["One.\nTwo."]}}})
    )
    cf.grid()
    wordings = {(c.carrier, c.wording) for c in cf.open_corpus(bind="bindings.yaml").cases(["dev"])}
    assert wordings == {("email_subject", "One. Two."), ("email_body", "One.\nTwo.")}


@pytest.mark.parametrize("seed", [0, 1])
def test_gated_bound_variant_has_a_lead_only_if_it_was_reworded(seed):
    cf.grid()
    cf.mutate(holdout=True, variants=1, seed=seed)
    corpus = cf.open_corpus(bind="builtin:benign")
    cases = [case for case in corpus.cases(["holdout"]) if case.category == "C2"]
    expected = [
        ("synonym", "reword") if "reword" in [step.op for step in case.recipe] else None
        for case in cases
    ]
    assert corpus.list_lead_operators("holdout", "C2", 1) == expected
    assert any(expected) == bool(seed)
