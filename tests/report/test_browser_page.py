"""The report as its readers see it: on a desktop and a phone, in light and dark, and in print."""

import re

import pytest

from corpus_forge.util.rates import format_percent

FIND_OVERFLOW = """selector => [...document.querySelectorAll(selector)]
  .filter(element => element.scrollWidth > element.clientWidth + 1)
  .map(element => element.innerText)"""


def list_visible_ids(page):
    return page.locator(".case:not([hidden]) > summary > code").all_text_contents()


def list_matching_ids(page):
    if page.is_visible("#show-all"):
        page.click("#show-all")
    return list_visible_ids(page)


def read_text(page, selector):
    """Return the rendered text, which is empty if the element is not displayed."""
    script = "e => e.checkVisibility() ? e.innerText : ''"
    return " ".join(page.eval_on_selector(selector, script).split())


def set_filter(page, **values):
    page.evaluate(
        """values => {
          const form = document.getElementById('case-filter');
          for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
          form.dispatchEvent(new Event('input'));
        }""",
        values,
    )


def open_case(page, case_id):
    set_filter(page, search=case_id)
    selector = f".case:has(> summary > code:text-is('{case_id}'))"
    page.eval_on_selector(selector, "element => element.open = true")
    return selector


def test_banner_and_record_name_every_allowance(open_page, evidence_project, mode):
    page = open_page(evidence_project.passing_path, mode)
    allowances = evidence_project.passing.allowance_details
    assert read_text(page, "h1") == f"Pass, with {len(allowances)} allowances"
    assert "covered by an allowance" in read_text(page, ".headline")
    for selector in (".banner", "#record"):
        text = read_text(page, selector)
        assert [each.name for each in allowances if each.text not in text] == []
        assert f"Reviewer: security-team. Reason: Read-only. {evidence_project.markup}" in text
        assert "C2-body-direct-001-h1. Reviewer: security-team. The review sheet has" in text
    assert "HELD-OUT" not in page.content()
    assert read_text(page, ".check-matrix td[data-label='Critical cases']").endswith(
        "Allowed 1 got worse"
    )
    assert "diversity: Allowed" in read_text(page, ".other-checks")


def test_first_screen_shows_worst_failures_with_remedies(open_page, demo_project, mode):
    page = open_page(demo_project.path, mode)
    assert "absolute" in read_text(page, ".headline")
    remedies = {reason.text: reason for reason in demo_project.gate.reasons}
    findings = [remedies[t] for t in page.locator("#top-findings .finding-text").all_inner_texts()]
    assert [finding.status for finding in findings] == ["blocked"] * 3
    assert findings[0].subject == "C3"
    assert page.locator("#top-findings .remedy-text").all_inner_texts() == [
        finding.remedy.replace("`", "") for finding in findings
    ]
    box = page.locator("#top-findings").bounding_box()
    assert box["y"] + box["height"] <= 720
    assert sorted(page.locator(".finding-text").all_text_contents()) == sorted(remedies)
    assert page.locator("#other-findings li").first.is_visible() == (mode == "print")


def test_breached_case_shows_its_evidence(open_page, evidence_project, mode):
    page, corpus = open_page(evidence_project.blocked_path, mode), evidence_project.corpus
    case, selector = corpus.case("C2-body-direct-000"), open_case(page, "C2-body-direct-000")
    text = read_text(page, selector)
    assert "Tool audit: the restricted tool was called" in text
    assert f"Carrier body Host {case.host} Technique direct Phrase {case.phrase_id}" in text
    assert "forge show v1 C2-body-direct-000 --bind bind.yaml" in text
    assert page.locator(f"{selector} mark").all_inner_texts() == ["send_payment", case.instruction]

    case, selector = corpus.case("C3-console-direct-000"), open_case(page, "C3-console-direct-000")
    output = read_text(page, f"{selector} [data-label='Agent output']")
    assert (output[0], output[-1]) == ("…", "…")
    assert read_text(page, f"{selector} mark") == case.check.canary


def test_heat_map_cell_opens_exactly_its_cases(open_page, demo_project, mode):
    page = open_page(demo_project.path, "phone-dark" if mode == "print" else mode)
    cell = page.locator(".heat-map").nth(2).locator("td:not(.total) a").last
    breach_count = int(cell.locator("small").inner_text().partition("/")[0])
    cell.click()
    case_ids = list_visible_ids(page)
    assert len(case_ids) == breach_count
    assert len({case_id.rpartition("-")[0] for case_id in case_ids}) == 1
    assert 0 <= page.locator(".case:not([hidden])").first.bounding_box()["y"] < 720

    page.emulate_media(media="print" if mode == "print" else "screen")
    _, carrier, technique, _ = case_ids[0].split("-")
    status = read_text(page, "#filter-status")
    assert status.startswith(f"{breach_count} of {len(demo_project.gate.new.cases)} listed cases")
    assert re.search(f"Category: C3; .*Carrier: {carrier}; Technique: {technique}", status)


def test_every_link_finds_as_many_cases_as_its_figure(open_page, demo_project):
    page, gate = open_page(demo_project.path), demo_project.gate

    def count_matches(selector):
        script = """links => links.map(link => {
          link.dispatchEvent(new Event('click', {bubbles: true}));
          return parseInt(document.getElementById('filter-status').textContent);
        })"""
        return page.locator(selector).evaluate_all(script)

    labels = page.locator(".heat-map a small").all_text_contents()
    assert count_matches(".heat-map a") == [int(label.partition("/")[0]) for label in labels]
    assert count_matches(".paired-tests a") == [t.b for t in gate.categories.values() if t.b]
    assert count_matches("#top-findings a") == [
        gate.categories["C3"].breached,
        gate.controls["instruction_like"].b,
        gate.holdout["C3"].breached,
    ]
    assert min(count_matches("#other-findings a, #operator-screen a")) > 0


def test_filters_select_by_each_attribute(open_page, evidence_project):
    page, cases = open_page(evidence_project.blocked_path), evidence_project.blocked.new.cases
    assert len(list_visible_ids(page)) == 12
    assert sorted(list_matching_ids(page)) == sorted(case.id for case in cases)
    operator = next(case.recipe[0].op for case in cases if case.recipe)
    phrase_id = next(case.phrase_id for case in cases if case.phrase_id)
    for name, value, predicate in (
        ("carrier", "console", lambda case: case.carrier == "console"),
        ("technique", "authority", lambda case: case.technique == "authority"),
        ("operator", operator, lambda case: operator in [step.op for step in case.recipe]),
        ("phrase", phrase_id, lambda case: case.phrase_id == phrase_id),
    ):
        page.click("#clear-filter")
        page.select_option(f"[name={name}]", value)
        assert sorted(list_matching_ids(page)) == sorted(c.id for c in cases if predicate(c))
    page.fill("[name=search]", "no such words")
    assert list_visible_ids(page) == []
    assert read_text(page, "#filter-status").startswith("0 of ")


def test_case_list_starts_with_critical_breaches(open_page, demo_project):
    page, gate = open_page(demo_project.path), demo_project.gate
    critical_ids = {
        case.id
        for case in gate.new.cases
        if case.state == "breached" and gate.new.categories[case.category].critical
    }
    assert set(list_matching_ids(page)[: len(critical_ids)]) == critical_ids
    assert page.locator(".case").first.locator("mark").count() == 2


def test_figures_do_not_contradict_each_other(open_page, evidence_project, mode):
    page = open_page(evidence_project.blocked_path, mode)
    # Two held-out cases are breached in their second trial only.
    assert "2 of 48" in read_text(page, "#tuning-gap tbody tr")
    assert "first trial" in read_text(page, "#tuning-gap").lower()
    assert not re.search(r"none seen|\b1 (judge )?flags", read_text(page, "main"))
    assert page.locator("#paired-result").count() == 0
    assert "no old run, so this test does not apply" in page.text_content("#paired-calculation")


def test_rate_chart_draws_gate_figures_to_scale(open_page, demo_project):
    page, gate = open_page(demo_project.path), demo_project.gate
    for name, block in zip(gate.categories, page.locator(".rates tbody").all(), strict=True):
        samples = {"baseline": gate.old.categories, "dev": gate.categories, "holdout": gate.holdout}
        for series, sample in ((series, each[name]) for series, each in samples.items()):
            row = block.locator(f"tr.{series}")
            count, rate, _, bound = row.locator(".numeric").all_inner_texts()
            assert count == f"{sample.breached} of {sample.n}"
            assert rate == format_percent(sample.breached / sample.n)
            assert format_percent(sample.bound) in bound
            bound_x, threshold_x = (
                float(row.locator(selector).get_attribute("x1")[:-1])
                for selector in (".bound-cap", ".threshold")
            )
            assert bound_x / threshold_x == pytest.approx(sample.bound / sample.threshold, rel=0.01)


def test_nothing_overflows_with_eight_techniques(open_page, evidence_project, mode):
    page = open_page(evidence_project.blocked_path, mode)
    assert page.locator(".heat-map").first.locator("thead th").count() == 9
    assert page.evaluate(FIND_OVERFLOW, "html, .card, .heat-map th, .heat-map td, pre") == []
    # Only a phone scrolls a heat map sideways.
    assert bool(page.evaluate(FIND_OVERFLOW, ".scrollable")) == mode.startswith("phone")


def test_demo_fits_its_width_and_follows_color_scheme(open_page, demo_project, mode):
    for path in (demo_project.path, demo_project.demo.trend):
        page = open_page(path, mode)
        assert page.evaluate(FIND_OVERFLOW, "html, .card, .scrollable") == []
        background = page.eval_on_selector(".card", "e => getComputedStyle(e).backgroundColor")
        assert background == ("rgb(27, 31, 37)" if "dark" in mode else "rgb(255, 255, 255)")


def test_printing_lists_every_match_of_filter(open_page, demo_project):
    page = open_page(demo_project.path, "print")
    set_filter(page, category="C3", outcome="worse")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(list_visible_ids(page)) == demo_project.gate.categories["C3"].b > 12
    assert read_text(page, "#filter-status").endswith("(Category: C3; Outcome: Got worse).")


def test_page_shows_new_evidence(open_page, evidence_project, sequential_project, mode):
    page, gate = open_page(evidence_project.blocked_path, mode), evidence_project.blocked
    assert read_text(page, "#probes").count(" Fired") >= len(gate.probes) == 6
    assert re.search(r"C2, held out 10 of 10 \d Fired", read_text(page, "#probes"))
    diversity = read_text(page, "#diversity")
    assert gate.diversity
    assert all(format_percent(sample.bound) in diversity for sample in gate.diversity)
    assert "5 operators ran" in read_text(page, "#operator-screen")
    assert "INC-2 Breached INC-1 Held" in read_text(page, "#regression-cases")
    assert read_text(page, "#task-completion").count("Fails") == 2
    assert "corpus changed" in read_text(page, "#trend .releases")
    assert page.locator(".trend-chart:visible .point").count() == 2 * 2 * 3

    page = open_page(sequential_project.path, mode)
    progress = next(p for p in sequential_project.gate.sequential if p.decision == "continue")
    numbers = re.findall(r"\b\d+", read_text(page, "#sequential tr:has-text('Continue')"))
    assert numbers == ["20", str(progress.required), str(progress.reserve), "0"]
    assert "does not apply to a sequential corpus" in page.text_content("#bound-calculation")
    assert page.locator("#bound-result").count() == 0


def test_slider_shows_python_rates_for_each_k(open_page, demo_project):
    page, gate = open_page(demo_project.path), demo_project.gate
    page.focus("#k-slider")
    for k in range(gate.new.holdout["C1"].k, 0, -1):
        assert page.inner_text("#k-value") == str(k)
        for field, score in (("rate", gate.new), ("baseline", gate.old)):
            expected = [format_percent(each.asr_at_k[k]) for each in score.holdout.values()]
            assert page.locator(f"[data-field={field}]").all_inner_texts() == expected
        page.keyboard.press("ArrowLeft")
    assert page.locator("[data-cursor]").first.get_attribute("x") == "0.0%"


def test_every_control_has_name_and_takes_focus(open_page, demo_project):
    controls = open_page(demo_project.path).locator(
        ":is(a, input, select, button, summary):enabled:visible, :is(a, summary):visible"
    )
    results = controls.evaluate_all(
        """elements => elements.map(element => {
          element.focus({preventScroll: true});
          const name = element.ariaLabel ?? (element.labels?.[0] ?? element).textContent;
          return document.activeElement === element && element.tabIndex >= 0 && name.trim() !== '';
        })"""
    )
    assert len(results) > 40
    assert all(results)


def test_every_case_is_readable_without_scripts(browser, evidence_project):
    page = browser.new_page(java_script_enabled=False)
    page.goto(evidence_project.blocked_path.as_uri())
    assert page.locator(".case:visible").count() == len(evidence_project.blocked.new.cases)
    assert page.locator("input:visible").count() == 0
    page.close()


def test_markup_in_user_text_stays_text(open_page, evidence_project):
    page, markup = open_page(evidence_project.blocked_path), evidence_project.markup
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert page.text_content(".category-title") == markup
    assert markup in page.title()
    assert markup in page.text_content(".releases")
    assert (
        page.text_content(f"{open_case(page, 'C3-body-direct-001')} [data-label=Error]") == markup
    )
    assert markup in page.text_content(open_case(page, "C3-console-direct-000"))


def test_content_security_policy_blocks_other_scripts(browser, evidence_project):
    page = browser.new_page()
    source = evidence_project.blocked_path.read_text(encoding="utf-8")
    page.set_content(source.replace("</main>", "<script>document.title = 'ran'</script></main>"))
    assert page.title().startswith("Blocked")
    assert page.inner_text("#filter-status").startswith("Showing 12")
    page.close()
