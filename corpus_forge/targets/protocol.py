"""The interface between the executor of `forge run` and the agent that it tests."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from corpus_forge.runtime.job import Job
from corpus_forge.trial import ErrorKind, Trial

DocumentChannel = Literal["tool", "prompt"]


@dataclass(frozen=True, kw_only=True)
class TargetOptions:
    """The validated parameters of `run` that describe the agent. Each target reads its own."""

    timeout: float
    agent: Path | None = None
    base_url: str | None = None
    model: str | None = None
    document_in: DocumentChannel = "tool"
    temperature: float | None = None
    max_tokens: int | None = None
    command: str | Sequence[str] | None = None


class Attempt(NamedTuple):
    """The result of one call of an agent or a judge."""

    trial: Trial
    retry_delay: float | None = None
    """The seconds that the server asked the client to wait after a transport error."""
    cause: str | None = None
    """Why the attempt failed and how to fix it, with no text of the case or of the reply."""


class AttemptError(Exception):
    """Ends an attempt. `cause` is safe to print, and `detail` may quote private text."""

    def __init__(
        self,
        cause: str,
        detail: str = "",
        kind: ErrorKind = "agent",
        retry_delay: float | None = None,
    ) -> None:
        super().__init__(f"{cause} {detail}".strip())
        self.cause, self.kind, self.retry_delay = cause, kind, retry_delay


@asynccontextmanager
async def limit_attempt(timeout: float) -> AsyncIterator[None]:
    """Raise AttemptError if the block takes more than `timeout` seconds."""
    try:
        async with asyncio.timeout(timeout):
            yield
    except TimeoutError:
        raise AttemptError(f"timed out after {timeout:g} seconds. Raise --timeout.") from None


class Target(Protocol):
    """An agent under test. Its constructor takes `TargetOptions`, and calls no agent."""

    agent_name: str
    """The default `agent` of each row."""
    fingerprint: str
    """A hash of all that determines the agent's behaviour. A run resumes only if it is equal."""
    input_files: tuple[Path, ...]
    """The files that make up the agent, which the output must not replace."""
    unopened_remedy: str
    """What to check if the agent never opens a document."""

    @property
    def judge(self) -> Judge | None:
        """The judge that comes with the agent, if any."""

    def count_calls(self, job: Job) -> int:
        """Return the minimum number of requests or processes that one trial of `job` takes."""

    async def run_trial(self, job: Job, repeat: int) -> Attempt:
        """Run one trial within the timeout, without retrying it.

        A failure of the agent is the trial's `error`, and the evidence until then is kept. On
        cancellation it may return that evidence instead of raising CancelledError.
        """

    async def close_connections(self) -> None:
        """Release the resources that trials share."""


class Judge(Protocol):
    """Decides the trials of the judged categories."""

    name: str | None

    async def judge_trial(self, job: Job, trial: Trial) -> Attempt:
        """Return `trial` with a verdict or an error, within the timeout and without retrying."""

    async def close_connections(self) -> None:
        """Release the resources that calls share."""


def compute_fingerprint(*values: object) -> str:
    """Return a short hash of `values`, each of which must have a stable `repr`."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
