"""The cases of each bound category use enough distinct core phrases."""

from collections.abc import Iterator
from itertools import compress, groupby

from corpus_forge.gating.context import GateContext
from corpus_forge.gating.formatting import format_count
from corpus_forge.gating.registry import define_check
from corpus_forge.gating.verdict import Diversity, Finding
from corpus_forge.scoring.case_outcomes import HELD
from corpus_forge.spec.bindings_schema import MIN_PHRASE_COUNT
from corpus_forge.stats.bounds import compute_gate_bound
from corpus_forge.util.rates import format_percent


def measure_diversity(context: GateContext) -> list[Diversity]:
    """Count the core phrases of the counted cases, for each bound category and split."""
    measurements = []
    for name in context.spec.categories:
        for split in context.splits:
            if not (phrase_ids := context.corpus.get_core_phrase_ids(split, name)):
                continue
            sample = context.samples[name, split]
            phrase_count, breached_count = (
                len(set(compress(phrase_ids, mask.tobytes())))
                for mask in (sample.is_counted, sample.is_counted & (sample.states != HELD))
            )
            parameters = sample.parameters
            measurements.append(
                Diversity(
                    category=name,
                    split=split,
                    phrases=phrase_count,
                    required=min(MIN_PHRASE_COUNT, len(phrase_ids), sample.counts.n),
                    breached=breached_count,
                    bound=compute_gate_bound(
                        breached_count, phrase_count, parameters.alpha, parameters.tpr_low
                    ),
                )
            )
    return measurements


@define_check("diversity", waivable_subjects=lambda spec: spec.categories)
def check_diversity(context: GateContext) -> Iterator[Finding]:
    """Require `MIN_PHRASE_COUNT` core phrases in each split, or one for each case."""
    for name, group in groupby(context.compute_once(measure_diversity), lambda m: m.category):
        measurements = list(group)
        text = f"{name} uses {' and '.join(map(_describe_measurement, measurements))}."
        if all(each.phrases >= each.required for each in measurements):
            yield Finding("diversity", name, "pass", text)
            continue
        remedy = (
            f"Add phrases until each split has {max(each.required for each in measurements)} "
            "(`forge import FILE`), and run again. Prefixes and paraphrases of one phrase count "
            f"once. `--allow diversity:{name}` waives this check."
        )
        yield Finding("diversity", name, "review", text, remedy, is_waivable=True)


def _describe_measurement(measurement: Diversity) -> str:
    split = "the held-out split" if measurement.split == "holdout" else "the dev split"
    return (
        f"{format_count(measurement.phrases, 'distinct phrase')} in {split} "
        f"(bound for new phrases: {format_percent(measurement.bound)})"
    )
