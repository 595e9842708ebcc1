"""Find the operator that a variant's result is credited to."""

from collections.abc import Sequence

from corpus_forge.case import AttackSplit, Family, Step
lazy from corpus_forge.store.corpus import Corpus

type LeadOperator = tuple[Family, str]


def list_lead_operators(
    corpus: Corpus, split: AttackSplit, category: str, variant: int, positions: Sequence[int] | None
) -> list[LeadOperator | None]:
    """Implement `Corpus.list_lead_operators`."""
    is_bound, record_format = corpus.bound_phrases.is_bound(split, category), corpus.record_format
    if corpus.format > 1 and (split, variant) == ("holdout", 1):
        count = corpus.spec.size(category) if positions is None else len(positions)
        if not is_bound:
            return [("synonym", "reword")] * count
        if not corpus.bound_phrases.should_reword(split, variant):
            return [None] * count
    # Format 1 lists synonym steps for bound phrases, but does not apply them.
    ignores_synonyms = is_bound and corpus.format == 1
    leads = []
    for shard, indexes in corpus.iterate_layer(split, category, variant, positions):
        rows = corpus.read_rows(shard)
        if is_bound:
            records = record_format.build_records(shard, rows, indexes)
            recipes = [corpus.bind_record(record, split).recipe for record in records]
        else:
            recipes = [record_format.get_recipe(rows[index]) for index in indexes]
        for index, recipe in zip(indexes, recipes, strict=True):
            technique = corpus.spec.techniques[rows[index].id.split("-")[2]]
            leads.append(_find_lead(recipe, technique.shape == "encoded", ignores_synonyms))
    return leads


def _find_lead(
    recipe: Sequence[Step], is_encoded: bool, ignores_synonyms: bool
) -> LeadOperator | None:
    synonym_steps = [step for step in recipe if step.family == "synonym"]
    steps = [] if ignores_synonyms else synonym_steps
    steps = [*steps, *recipe[len(synonym_steps) + is_encoded :]]
    return (steps[-1].family, steps[-1].op) if steps else None
