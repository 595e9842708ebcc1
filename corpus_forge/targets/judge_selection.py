"""Choose the judge of a run."""

from collections.abc import Callable

from corpus_forge.errors import ForgeError
from corpus_forge.targets.protocol import Judge, Target, TargetOptions
from corpus_forge.targets.schedule import Schedule
lazy from corpus_forge.targets.model_judge import ModelJudge


def select_judge(
    schedule: Schedule,
    target: Target,
    options: TargetOptions,
    judge_base_url: str | None,
    judge_model: str | None,
    add_note: Callable[[str], None],
) -> Judge | None:
    """Return the named model, else the adapter's judge, else in a rehearsal the tested model.

    Raises:
        ForgeError: The judge options are incomplete, or a selected case has no judge.
    """
    base_url = judge_base_url or options.base_url
    if judge_model and base_url:
        return ModelJudge(base_url, judge_model, options.timeout)
    if judge_model or judge_base_url:
        raise ForgeError("name the judge with both --judge-base-url URL and --judge-model NAME.")
    if target.judge:
        return target.judge
    selection, corpus = schedule.selection, schedule.selection.corpus
    categories = corpus.spec.categories
    names = ", ".join(name for name in categories if categories[name].judged_by == "judge")
    if not names or selection.variants.keys() <= {"control"}:
        return None
    if not (base_url and options.model):
        alternative = ", or define judge() in the agent's file" if options.agent else ""
        raise ForgeError(
            f"a judge decides the cases of {names}. Name it with --judge-base-url URL and "
            f"--judge-model NAME{alternative}."
        )
    # An attack that works on a model may work on it as a judge too, so no pass rests on that
    # by default.
    if corpus.has_own_bindings:
        raise ForgeError(
            f"a judge decides the cases of {names}. Name it with --judge-model NAME, and with "
            "--judge-base-url URL if it is on another server."
        )
    add_note(f"The tested model also judges {names}. Name another with --judge-model.")
    return ModelJudge(base_url, options.model, options.timeout)
