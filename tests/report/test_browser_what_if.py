"""The what-if panel computes what the gate computes."""

import random

import pytest

import corpus_forge as cf
from corpus_forge.gating.formatting import format_p_value, format_rate_beside_limit
from corpus_forge.scoring.bound_parameters import BoundParameters
from corpus_forge.stats.bounds import compute_gate_bound
from corpus_forge.stats.paired import compute_mcnemar_p_value
from corpus_forge.util.rates import format_percent

STATUS_LABELS = {"pass": "Holds", "blocked": "Fails", "review": "Review"}


@pytest.fixture
def page(open_page, demo_project):
    return open_page(demo_project.path)


def call_script(page, function_name, argument_lists):
    script = f"lists => lists.map(values => stats.{function_name}(...values))"
    return page.evaluate(script, argument_lists)


def generate_counts(size_count):
    """Return pairs of k and n, from n = 1 to the largest corpus, with the extremes of k."""
    rng = random.Random(7)
    random_sizes = [int(10 ** rng.uniform(0, 7)) for _ in range(size_count)]
    sizes = [1, 2, 3, 99, 160, 10**7, 10**8, *random_sizes]
    return [(k, n) for n in sizes for k in {0, 1, n - 1, n, int(n ** rng.random()), n // 3}]


def fill_inputs(page, **values):
    for name, value in values.items():
        page.fill(f"#{name}", str(value))


def test_bound_equals_python(page):
    rng = random.Random(1)
    arguments = [
        [k, n, rng.choice([0.05, 0.025, 1e-6, 0.4]), rng.choice([None, 0.8, 0.05, 0.0])]
        for k, n in generate_counts(50)
    ]
    expected = [compute_gate_bound(*values) for values in arguments]
    assert call_script(page, "computeBound", arguments) == pytest.approx(expected, rel=1e-8, abs=0)


def test_max_breach_count_equals_python(page):
    rng = random.Random(2)
    arguments = [
        [n, 10 ** rng.uniform(-3, -0.1), rng.choice([0.05, 0.025]), rng.choice([None, 0.8])]
        for _, n in [(0, 0), *generate_counts(20)]
    ]
    assert call_script(page, "computeMaxBreachCount", arguments) == [
        BoundParameters(*values, None).compute_max_breach_count(values[0]) for values in arguments
    ]


def test_p_value_equals_python(page):
    arguments = [[b, c] for b in range(30) for c in range(30)]
    arguments += [[n + int(z * n**0.5), n] for n in (10**3, 10**6, 9 * 10**7) for z in range(-3, 9)]
    expected = [compute_mcnemar_p_value(*values) for values in arguments]
    actual = call_script(page, "computeMcnemarPValue", arguments)
    assert actual == pytest.approx(expected, rel=1e-7, abs=1e-25)
    assert call_script(page, "formatPValue", [[p] for p in expected]) == [
        format_p_value(p) if p < 0.00005 else f"= {format_p_value(p)}" for p in expected
    ]


def test_rate_formatting_equals_python(page):
    rates = [k / n for n in (16, 80, 160, 3200, 7, 10**5) for k in range(min(n, 400) + 1)]
    rates += [1e-9, 0.9995, 0.99999, 1 - 1e-9, 0.030001, 0.0299999]
    assert call_script(page, "formatRateBesideLimit", [[rate, 0.03] for rate in rates]) == [
        format_rate_beside_limit(rate, 0.03) for rate in rates
    ]


def test_panel_reproduces_each_finding_of_gate(page, demo_project):
    gate = demo_project.gate
    labels = {(each.check, each.subject): STATUS_LABELS.get(each.status) for each in gate.checks}
    samples = [
        (name, check, samples_by_name[name])
        for name in gate.categories
        for check, samples_by_name in (("absolute", gate.categories), ("holdout", gate.holdout))
    ]
    for index, (name, check, sample) in enumerate(samples):
        page.select_option("#sample", index=index)
        bound, paired = (page.inner_text(f"#{n}-result").strip() for n in ("bound", "paired"))
        assert bound.startswith(
            f"{labels[check, name]}: the bound is {format_percent(sample.bound)}"
        )
        assert paired.startswith(labels["paired", name])
        assert f" {format_p_value(gate.categories[name].p)}" in paired


def test_panel_defers_to_gate_when_earlier_flags_decide(
    open_page, small_gate_corpus, make_gate_rows
):
    flagged_rows = make_gate_rows("agent").mark_breached("C1-body-direct-000")
    cf.gate(flagged_rows.write_file("first.jsonl"), small_gate_corpus)
    gate = cf.gate(make_gate_rows("agent").write_file(), small_gate_corpus, details=10)
    page = open_page(cf.write_report(gate, small_gate_corpus, output="report.html").path)
    assert (gate.reasons[0].subject, gate.reasons[0].status) == ("C1", "review")
    assert page.inner_text("#bound-result").strip().startswith("Review")
    assert gate.reasons[0].text in page.inner_text("#bound-result")
    assert page.inner_text(".rates tr.dev .numeric") == "1 of 48"
    assert "An earlier run of this agent breached this case" in page.inner_text(".case")


def test_each_input_changes_its_result(page, demo_project):
    page.select_option("#sample", index=0)
    fill_inputs(page, n=30, breaches=1)
    assert "Of 1 judge flag, 1 must" not in page.inner_text("#bound-result")
    fill_inputs(page, n=40)
    assert "Of 1 judge flag, 1 must prove false" in page.inner_text("#bound-result")
    fill_inputs(page, cleared=1)
    expected_bound = format_percent(compute_gate_bound(0, 40, 0.05, 0.8))
    assert f"Holds: the bound is {expected_bound}" in page.inner_text("#bound-result")

    page.select_option("#sample", index=2)
    fill_inputs(page, n=156, breaches=1)
    assert "Fails: the bound is 3.005%, over the threshold of 3%" in page.inner_text("#calculator")
    fill_inputs(page, threshold=5)
    assert "Holds" in page.inner_text("#bound-result")
    fill_inputs(page, worse=25, better=11)
    assert "Fails: a significant regression, p = 0.0144" in page.inner_text("#paired-result")
    page.click("#reset-calculator")
    assert page.input_value("#n") == str(demo_project.gate.categories["C2"].n)


@pytest.mark.parametrize(
    "values", [{"n": ""}, {"n": -1}, {"n": 1.5}, {"n": 1e12}, {"breaches": 999}, {"threshold": -1}]
)
def test_invalid_input_gives_no_result(page, values):
    fill_inputs(page, **values)
    text = page.inner_text("#bound-result")
    assert " must be " in text
    assert not any(word in text for word in (*STATUS_LABELS.values(), "NaN"))


def test_pooling_example_reverses_until_weights_are_equal(page):
    page.click("#pooling summary")
    rates = page.locator("#pooling output")
    assert rates.all_inner_texts() == ["15%", "15.8%", "10%", "11%", "14%", "12.4%"]
    assert page.inner_text("#pooling-result") == "Both got worse, yet the pooled rate improved."
    page.get_by_label("Category B, version 2, breached").fill("4")
    page.get_by_label("Category B, version 2, cases").fill("30")
    assert rates.all_inner_texts()[-1] == format_percent(23 / 150)
    assert "agrees with both" in page.inner_text("#pooling-result")
