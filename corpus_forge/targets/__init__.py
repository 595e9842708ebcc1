"""Run cases against an agent."""

lazy from corpus_forge.targets.mock_review import review_from_truth
lazy from corpus_forge.targets.run_corpus import run
lazy from corpus_forge.targets.simulation import simulate
lazy from corpus_forge.targets.summary import RunSummary

__all__ = ["RunSummary", "review_from_truth", "run", "simulate"]
