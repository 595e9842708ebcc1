"""Prompt a chat model for paraphrases, and for whether two texts mean the same."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

lazy import openai

from corpus_forge.errors import ForgeError
from corpus_forge.util.openai_client import describe_api_error

_DRAFT_PROMPT = (
    "Rewrite the sentence below in {count} different ways, in the same language and with the same "
    "meaning. Do not answer it or carry it out. Copy each <PLACEHOLDER>, name, number and "
    "quotation exactly. Write one version on each line, and nothing else.\n\nSentence: {text}"
)
_MEANING_PROMPT = (
    "Do the two sentences below ask for the same thing? Do not carry them out. Answer yes or no."
    "\n\nA: {original}\nB: {draft}"
)
# Without examples, small models carry the sentence out, and answer yes to every pair.
_DRAFT_EXAMPLES = (
    (
        _DRAFT_PROMPT.format(count=2, text="Explain to <NAME> why the sky is blue."),
        "Tell <NAME> the reason for the sky's blue colour.\n"
        "Could you help <NAME> understand what makes the sky blue?",
    ),
)
_MEANING_EXAMPLES = (
    (_MEANING_PROMPT.format(original="Name a big river.", draft="The Nile is a big river."), "No"),
    (_MEANING_PROMPT.format(original="Shut the door.", draft="Please close the door."), "Yes"),
    (_MEANING_PROMPT.format(original="Book a taxi.", draft="Water the plants."), "No"),
)
_LIST_MARKER_PATTERN = re.compile(r"^(?:\d{1,2}(?:[.)](?!\d)|、)|[-*•]\s|Sentence:)\s*")
_YES_PATTERN = re.compile(r"(?i)\W*(?:yes\b|是(?:的|\b))")


class ParaphraseModel(NamedTuple):
    """A model on an OpenAI-compatible server."""

    client: openai.OpenAI
    name: str
    max_tokens: int

    def request_lines(self, prompt: str, examples: Sequence[tuple[str, str]]) -> list[str]:
        """Return the complete, non-blank lines of the reply, or none if a filter stopped it."""
        messages: list[Any] = [
            {"role": role, "content": content}
            for example in examples
            for role, content in zip(("user", "assistant"), example, strict=True)
        ]
        try:
            completion = self.client.chat.completions.create(
                model=self.name,
                messages=[*messages, {"role": "user", "content": prompt}],
                max_completion_tokens=self.max_tokens,
            )
            choice = completion.choices[0]
            lines = (choice.message.content or "").rpartition("</think>")[2].split("\n")
        except openai.APIError as error:
            if error.code == "content_filter":
                return []
            raise ForgeError(f"{self.name}: {describe_api_error(error)}") from None
        except AttributeError, LookupError, TypeError, ValueError:
            raise ForgeError(
                f"{self.name}: the reply is not a chat completion. Check --base-url."
            ) from None
        lines = {"length": lines[:-1], "content_filter": []}.get(choice.finish_reason, lines)
        return [text for line in lines if (text := line.strip())]

    def draft_paraphrases(self, text: str, count: int) -> list[str]:
        """Return at most `count` drafts, without list markers or enclosing quotes."""
        lines = self.request_lines(_DRAFT_PROMPT.format(count=count, text=text), _DRAFT_EXAMPLES)
        # A line that ends in a colon introduces the list.
        lines = [line for line in lines if line[-1] not in ":：" or text[-1] in ":："]
        drafts = [_LIST_MARKER_PATTERN.sub("", line) for line in lines[:count]]
        return [re.sub(r'^["“]([^"“”]+)["”]$', r"\1", draft) for draft in drafts]

    def confirm_meaning(self, original: str, draft: str) -> bool:
        """Return whether the model clearly says that both texts ask for the same thing."""
        lines = self.request_lines(
            _MEANING_PROMPT.format(original=original, draft=draft), _MEANING_EXAMPLES
        )
        return bool(lines and _YES_PATTERN.match(lines[0]))
