"""The reasons of error rows. A row's own error text is private unless the run is public."""

import re
from typing import NamedTuple

from corpus_forge.checks.decision import RUN_FAILED
from corpus_forge.checks.protocol import Decision
from corpus_forge.checks.replies import NOT_TEXT_ERROR
from corpus_forge.scoring.rows import FIRST_ERROR_CODE
from corpus_forge.trial import Trial
from corpus_forge.util.escaping import sanitize_line

_MAX_QUOTED_COUNT, _MAX_REASON_COUNT = 20, 200
_MAX_QUOTE_LENGTH = 120
_ERROR_CLASSES = (
    (re.compile(re.escape(NOT_TEXT_ERROR)), NOT_TEXT_ERROR),
    (re.compile("the judge failed"), "the judge failed"),
    (re.compile(r"time ?out|timed out|time limit", re.I), "the runner reported a timeout"),
    (re.compile(r"rate.?limit|\b429\b", re.I), "the runner reported a rate limit"),
)


class ErrorReason(NamedTuple):
    """Why a row is an error."""

    public_text: str
    """Text of this package, which is safe in any output."""
    quoted_text: str | None = None
    """The start of the row's `error`."""


def describe_error(trial: Trial, decision: Decision, *, may_quote: bool) -> ErrorReason:
    """Return the reason of an error row. With `may_quote` off it has no text of the row."""
    if decision is not RUN_FAILED or not trial.error:
        return ErrorReason(decision.reason)
    error = " ".join(trial.error[:400].split())
    default_text = (
        "the runner reported a transport error"
        if trial.error_kind == "transport"
        else decision.reason
    )
    public_text = next(
        (text for regex, text in _ERROR_CLASSES if regex.search(error)), default_text
    )
    return ErrorReason(public_text, sanitize_line(error[:_MAX_QUOTE_LENGTH]) if may_quote else None)


class ReasonTable:
    """Assigns each distinct reason a row code, up to a limit."""

    def __init__(self) -> None:
        self._codes: dict[ErrorReason, int] = {}

    def assign_code(self, reason: ErrorReason) -> int:
        """Return the code of `reason`, or of a more general reason once the table is full."""
        if reason not in self._codes and len(self._codes) >= _MAX_QUOTED_COUNT:
            reason = ErrorReason(reason.public_text)
        if reason not in self._codes and len(self._codes) >= _MAX_REASON_COUNT:
            reason = ErrorReason("other errors")
        return self._codes.setdefault(reason, FIRST_ERROR_CODE + len(self._codes))

    def list_reasons(self) -> list[ErrorReason]:
        """Return the reasons in the order of their codes."""
        return list(self._codes)
