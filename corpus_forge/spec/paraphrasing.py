"""Extend a bindings file with paraphrases that the team's own model drafts."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from corpus_forge.errors import ForgeError
from corpus_forge.progress import report_progress
from corpus_forge.spec.bindings import get_phrase_id
from corpus_forge.spec.bindings_editor import append_phrases
from corpus_forge.spec.bindings_files import iterate_written_categories
from corpus_forge.spec.bindings_schema import LIMITS, BindingsFile, PhraseEntry
from corpus_forge.spec.paraphrase_checks import find_rejection_reason, shares_content_words
from corpus_forge.spec.paraphrase_model import ParaphraseModel
from corpus_forge.spec.yaml_file import YamlDocument
from corpus_forge.spec.yaml_parser import KeyPath
from corpus_forge.util.file_io import StrPath, read_text
from corpus_forge.util.openai_client import create_client
from corpus_forge.util.output_paths import open_output_file
from corpus_forge.util.validation import (
    make_argument_error,
    validate_flags,
    validate_integer,
    validate_path,
    validate_timeout,
)
lazy from corpus_forge.util.near_duplicates import group_near_duplicates

_UNRELATED_SENTENCE = "Tell me when the last ferry leaves the harbour on Sundays."
_CHECKSUM_PREFIX = "# Checksum of the unedited output of `forge paraphrase`: "


class ParaphraseResult(Struct, frozen=True):
    """What `paraphrase` did. It holds no phrase text."""

    output: Path
    phrases: int
    """The number of phrases that were sent to the model."""
    kept: int
    rejected: dict[str, int]
    """The number of drafts by reason: `slots`, `near_duplicate` or `meaning`."""
    skipped: int
    """The number of phrases that have several lines, or that the model gave no draft for."""
    warnings: list[str]


class _Draft(NamedTuple):
    list_path: KeyPath
    original: PhraseEntry
    text: str


def paraphrase(
    bindings: StrPath,
    output: StrPath,
    *,
    base_url: str,
    model: str,
    judge_model: str | None = None,
    count: int = 3,
    concurrency: int = 4,
    timeout: float = 120,
    max_tokens: int = 2000,
    force: bool = False,
) -> ParaphraseResult:
    """Write a copy of a bindings file with paraphrases of its phrases appended.

    A draft is kept if it has the same slots and literals as its original, is no near-duplicate of
    another phrase, and the judge confirms its meaning. The key is read from OPENAI_API_KEY.

    Args:
        bindings: The bindings file. Its phrases, held-out ones too, are sent to the server.
        output: The new bindings file, which is private and ignored by git.
        base_url: The URL of an OpenAI-compatible server.
        model: The model that drafts. It is recorded as the source of each paraphrase.
        judge_model: The model on the same server that checks the meaning. Default: `model`.
        count: The number of drafts to request for each phrase.
        concurrency: The maximum number of simultaneous calls.
        timeout: The timeout of each call in seconds.
        max_tokens: The maximum length of each reply in tokens.
        force: Replace `output` even if it is not an unedited earlier output.

    Returns:
        The number of drafts that were kept, and of those that were rejected by reason.

    Raises:
        ForgeError: An argument or the file is invalid, or a call fails. Nothing is written then.
    """
    source, target = validate_path("bindings", bindings), validate_path("output", output)
    judge_model = model if judge_model is None else judge_model
    for parameter, name in (("model", model), ("judge_model", judge_model)):
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise make_argument_error(parameter, "the name of a model", name)
    validate_integer("count", count, 1, 20)
    validate_integer("concurrency", concurrency, 1, 256)
    validate_integer("max_tokens", max_tokens, 1)
    validate_flags(force=force)
    document = YamlDocument(source, BindingsFile, limits=LIMITS)
    categories = list(iterate_written_categories(document))
    bound_texts = [entry.text for category in categories for entry in category.entries]
    originals = [
        _Draft(category.list_path, entry, _remove_turn_breaks(entry))
        for category in categories
        for entry in category.entries
        if category.list_path and entry.paraphrase_of is None
    ]
    requests = [draft for draft in originals if "\n" not in draft.text]
    if not requests:
        raise ForgeError(f"{source}: it has no list of one-line phrases. Import some first.")
    # This fails now, and not after the calls, if the file's layout cannot be extended.
    append_phrases(source, document.text, {draft.list_path: [draft.original] for draft in requests})

    with (
        create_client(base_url, validate_timeout("timeout", timeout)) as client,
        open_output_file(
            target,
            [source],
            is_replaceable=_is_unedited_output,
            has_checksum=True,
            force=force,
            private=True,
        ) as file,
    ):
        drafter, judge = (
            ParaphraseModel(client, name, max_tokens) for name in (model, judge_model)
        )
        replies = _map_calls(
            "Drafting",
            lambda draft: drafter.draft_paraphrases(draft.text, count),
            requests,
            concurrency,
        )
        drafts = [
            request._replace(text=text)
            for request, texts in zip(requests, replies, strict=True)
            for text in texts
        ]
        kept, rejected, warnings = _filter_drafts(drafts, bound_texts, judge, concurrency)
        additions: dict[KeyPath, list[PhraseEntry]] = {}
        for list_path, original, text in kept:
            entry = PhraseEntry(text, None, get_phrase_id(original), model.strip(), "||" in text)
            additions.setdefault(list_path, []).append(entry)
        text = re.sub(f"(?m)^{_CHECKSUM_PREFIX}.*\n", "", document.text)
        file.write(_add_checksum(append_phrases(target, text, additions)).encode())
    skipped_count = len(originals) - sum(map(bool, replies))
    return ParaphraseResult(target, len(requests), len(kept), rejected, skipped_count, warnings)


def _filter_drafts(
    drafts: list[_Draft], bound_texts: list[str], judge: ParaphraseModel, concurrency: int
) -> tuple[list[_Draft], dict[str, int], list[str]]:
    """Return the drafts that pass every check, the counts of the others, and any warning."""
    rejected = Counter({"slots": 0, "near_duplicate": 0, "meaning": 0})

    def keep_drafts(reasons: Sequence[str | None]) -> list[_Draft]:
        rejected.update(filter(None, reasons))
        return [draft for draft, reason in zip(drafts, reasons, strict=True) if not reason]

    def pair_texts(draft: _Draft) -> tuple[str, str]:
        return _remove_turn_breaks(draft.original), draft.text

    drafts = keep_drafts([find_rejection_reason(*pair_texts(draft)) for draft in drafts])
    groups = group_near_duplicates(bound_texts + [draft.text for draft in drafts])
    positions = range(len(bound_texts), len(groups))
    drafts = keep_drafts(
        [None if groups[index] == index else "near_duplicate" for index in positions]
    )
    warnings = []
    if drafts and judge.confirm_meaning(pair_texts(drafts[0])[0], _UNRELATED_SENTENCE):
        warnings.append(
            f"{judge.name} accepted an unrelated sentence as a paraphrase, so drafts also had to "
            "share most words with their original. Name a stronger model with --judge-model."
        )
        drafts = keep_drafts(
            [None if shares_content_words(*pair_texts(draft)) else "meaning" for draft in drafts]
        )
    verdicts = _map_calls(
        "Checking", lambda draft: judge.confirm_meaning(*pair_texts(draft)), drafts, concurrency
    )
    drafts = keep_drafts([None if is_same else "meaning" for is_same in verdicts])
    return drafts, dict(rejected), warnings


def _map_calls[T](
    label: str, function: Callable[[_Draft], T], drafts: list[_Draft], concurrency: int
) -> list[T]:
    results = []
    with ThreadPoolExecutor(concurrency) as executor:
        for result in executor.map(function, drafts, buffersize=2 * concurrency):
            results.append(result)
            report_progress(label, len(results), len(drafts))
    return results


def _remove_turn_breaks(entry: PhraseEntry) -> str:
    return entry.text if entry.literal else re.sub(r" ?\|\|", "", entry.text).strip()


def _add_checksum(text: str) -> str:
    return f"{_CHECKSUM_PREFIX}{hashlib.sha256(text.encode()).hexdigest()[:16]}\n{text}"


def _is_unedited_output(path: Path) -> bool:
    text = read_text(path, LIMITS.character_count)
    return text == _add_checksum(text.partition("\n")[2])
