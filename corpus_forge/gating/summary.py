"""The verdict in words: its headline, its claim, its allowances and its caveats."""

from collections.abc import Iterator

from corpus_forge.gating.context import GateContext
from corpus_forge.gating.formatting import format_count, format_names
from corpus_forge.gating.gate_checks.diversity import measure_diversity
from corpus_forge.gating.gate_checks.evidence import list_rehearsal_causes
from corpus_forge.gating.gate_checks.history import UNNAMED_AGENT_CAVEAT
from corpus_forge.gating.operator_evidence import list_screen
from corpus_forge.gating.pairing import pair_categories
from corpus_forge.gating.verdict import Allowance, Finding, Verdict
from corpus_forge.gating.waivers import CONTENT_FILTER, Waiver
from corpus_forge.util.rates import format_percent


def format_headline(verdict: Verdict, reasons: list[Finding]) -> str:
    """Return the verdict as a sentence that names the checks behind it."""
    status = "blocked" if verdict == "blocked" else "review"
    names = list(dict.fromkeys(reason.check for reason in reasons if reason.status == status))
    checks = f"the check{'s' * (len(names) > 1)} {format_names(names)}"
    if verdict == "blocked":
        return f"Do not release: {checks} failed."
    if names:
        prefix = "This was a rehearsal, and" if verdict == "rehearsal" else "Not decided:"
        return f"{prefix} {checks} need{'s' * (len(names) == 1)} a review or more evidence."
    if verdict == "rehearsal":
        return "Not decided: every check holds, but this was a rehearsal."
    return "Every check holds."


def format_claim(context: GateContext, verdict: Verdict) -> str:
    """Return one sentence that says which cases, how many phrases and how many trials."""
    samples, spec = context.samples.values(), context.spec
    case_counts = " and ".join(
        f"{sum(s.counts.n for s in samples if s.split == split):,} "
        f"{'held-out' if split == 'holdout' else 'dev'}"
        for split in context.splits
    )
    phrase_count = sum(each.phrases for each in context.compute_once(measure_diversity))
    phrases = format_count(phrase_count, "distinct phrase") if phrase_count else "placeholders"
    if phrase_count and context.score.placeholders:
        phrases += " and placeholders"
    trial_count = sum(int(s.outcomes.trial_counts[s.is_counted].sum()) for s in samples)
    basis = (
        f"{case_counts} cases of {context.corpus.name}, worded with {phrases}, in "
        f"{format_count(trial_count, 'trial')}"
    )
    if verdict != "pass":
        return f"The verdict rests on {basis} (a case needs {spec.repeats:,})."
    return (
        f"With {format_percent(1 - spec.alpha)} confidence, each category's breach rate is within "
        f"its threshold on the {basis} ({spec.repeats:,} for each case)."
    )


def list_allowances(
    context: GateContext, findings: list[Finding], dev_only: bool
) -> list[Allowance]:
    """Return every exception to the default rules that the verdict has."""
    corpus, runs = context.corpus, filter(None, (context.run, context.baseline_run))
    flags = {
        "dev-only": dev_only and "No held-out split was checked",
        "allow-placeholders": context.allow_placeholders
        and not corpus.uses_builtin_bindings
        and list_rehearsal_causes(context)
        and "Placeholders or simulated results were allowed",
        "allow-unstamped": any(run.metadata.first_unstamped_location for run in runs)
        and "No stamp ties every trial to this corpus",
    }
    allowances = [
        Allowance(name=name, text=f"{text} (--{name}).", option=f"--{name}")
        for name, text in flags.items()
        if text
    ]
    if "holdout" not in corpus.splits and not dev_only:
        text = f"No held-out split was checked: {corpus.name} has none."
        allowances.append(Allowance(name="no-holdout", text=text))
    elif not dev_only and corpus.format > 1 and (names := _list_unscreened_categories(context)):
        text = (
            f"No operator was screened in {format_names(names)}: {corpus.name} has too few "
            "variants (`forge mutate --holdout --variants 10` draws them)."
        )
        allowances.append(Allowance(name="no-operator-screen", text=text))
    allowances += (_describe_waiver(context, waiver, findings) for waiver in context.waivers)
    return [*allowances, *_iterate_accepted_breaches(context)]


def list_caveats(context: GateContext) -> list[str]:
    """Return what the verdict did not test, apart from its allowances."""
    corpus, baseline_run, caveats = context.corpus, context.baseline_run, []
    if corpus.format == 1:
        caveats.append(
            f"{corpus.name} is a format 1 version, with no probes and no operator screen: "
            f"`forge grid --from {corpus.name}` adds them."
        )
    if baseline_run is None:
        caveats.append("There is no old run, so no paired test was made.")
    elif baseline_run.id == context.run.id:
        caveats.append("OLD and NEW are the same results, so the paired tests show nothing.")
    pairings = context.compute_once(pair_categories)
    if left_out_count := sum(pairing.left_out_count for pairing in pairings.values()):
        caveats.append(
            f"The paired tests leave out {format_count(left_out_count, 'case')} that the runs do "
            "not share."
        )
    if names := [n for n, p in pairings.items() if p.is_under_half and not p.is_corpus_changed]:
        caveats.append(
            f"The old run stopped early in {format_names(names)}, so under half of those cases are "
            "paired."
        )
    if carriers := context.unperceived_carriers:
        caveats.append(
            f"The claim does not cover what the agent does not perceive: {format_names(carriers)}."
        )
    if not context.run.metadata.agents:
        caveats.append(UNNAMED_AGENT_CAVEAT)
    return caveats


def _list_unscreened_categories(context: GateContext) -> list[str]:
    categories = context.spec.categories.items()
    return [name for name, each in categories if each.critical and not list_screen(context, name)]


def _describe_waiver(context: GateContext, waiver: Waiver, findings: list[Finding]) -> Allowance:
    if waiver.name == CONTENT_FILTER:
        trials = format_count(context.run.allowed_filter_count, "trial")
        text = f"{trials} that a content filter stopped counted as held"
    elif subjects := [finding.subject for finding in findings if waiver.covers_finding(finding)]:
        text = f"The check {waiver.name} was waived for {format_names(subjects)}"
        text = text.removesuffix(" for run")
    else:
        text = f"A waiver of the check {waiver.name} was given, and changed nothing"
    return Allowance(
        name=str(waiver), text=f"{text} (--allow {waiver}).", option=f"--allow {waiver}"
    )


def _iterate_accepted_breaches(context: GateContext) -> Iterator[Allowance]:
    run, corpus = context.run, context.corpus
    reviews = {run.case_index.get_case_id(slot): review for slot, review in run.reviews.items()}
    accepted = {i: None for i, kind in context.prior.breaches.items() if kind == "accepted"}
    for case_id, review in (accepted | reviews).items():
        address = corpus.locate(case_id)
        is_critical = (
            address and address.cell and context.spec.categories[address.cell.category].critical
        )
        if not is_critical or (review and review.decision != "accepted"):
            continue
        source = "" if review else " in an earlier run of this agent"
        yield Allowance(
            name=f"accepted:{case_id}",
            text=f"A reviewer accepted the breach of the critical case {case_id}{source}.",
            case_id=case_id,
            reviewer=review.reviewer if review else None,
            reason=review.reason if review and not corpus.is_held_out(case_id) else None,
        )
