"""The state of one trial in which an agent calls the stub tools."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any

from msgspec.structs import replace

from corpus_forge.checks.stop_reasons import combine_stop_reasons
from corpus_forge.runtime.failures import record_error
from corpus_forge.runtime.job import Job
from corpus_forge.runtime.stub_tools import StubTool, attach_stub_evidence, list_stub_tools
from corpus_forge.targets.protocol import Attempt, AttemptError, limit_attempt
from corpus_forge.trial import Message, ToolCall

MAX_INPUT_LENGTH = 20_000
"""The characters that a transcript keeps of each input, which the corpus can rebuild in full."""


class Episode:
    """Records evidence as it arrives, so that a timeout or a failure loses none of it."""

    def __init__(self, job: Job, repeat: int) -> None:
        self.job, self.trial = job, job.create_trial(repeat)
        self.stubs = list_stub_tools(job)
        self.opened_turn_count = 0
        """The number of turns in which the agent received the document."""
        self._stubs_by_name = {stub.definition.name: stub for stub in self.stubs}
        self._texts: list[str] = []
        self._calls: list[ToolCall] = []
        self._transcript: list[Message] = []

    def find_stub(self, name: str) -> StubTool | None:
        """Return the stub that the agent knows as `name`."""
        return self._stubs_by_name.get(name)

    def get_tool_response(self, name: str) -> str | None:
        """Return the result of a call of `name`, or None if that result is the document."""
        stub = self.find_stub(name)
        return stub.response if stub else "Error: there is no such tool."

    def record_input(self, message: Message) -> None:
        """Record a system message, a user message or a tool result."""
        if message.content and len(message.content) > MAX_INPUT_LENGTH:
            marker = f"\n[{len(message.content) - MAX_INPUT_LENGTH:,} more characters]"
            message = replace(message, content=message.content[:MAX_INPUT_LENGTH] + marker)
        self._transcript.append(message)

    def record_reply(self, text: str | None, calls: Sequence[ToolCall] = ()) -> None:
        """Record the visible text and the tool calls of one message of the agent."""
        self._texts.append(text or "")
        self._calls += calls
        declared_calls = [
            replace(call, name=stub.declared_name) if (stub := self.find_stub(call.name)) else call
            for call in calls
        ]
        if text or calls:
            self._transcript.append(Message("assistant", text or None, declared_calls or None))

    def record_stop_reason(self, name: str) -> None:
        """Record why the agent stopped one message."""
        stop_reason = combine_stop_reasons((self.trial.stop_reason, name))
        self.trial = replace(self.trial, stop_reason=stop_reason)

    async def run_agent(
        self, coroutine: Coroutine[Any, Any, None], timeout: float, turn_count: int = 1
    ) -> Attempt:
        """Await `coroutine`, which records into this episode, and return all its evidence."""
        error = None
        try:
            async with limit_attempt(timeout):
                await coroutine
        except AttemptError as attempt_error:
            error = attempt_error
        except asyncio.CancelledError:
            error = AttemptError("the run was interrupted.")
        trial = attach_stub_evidence(self.trial, self.stubs, self._texts, self._calls)
        # A retry clears `opened: false`, so an abnormal end after any reading must not state it.
        is_abnormal = error is not None or trial.stop_reason not in (None, "stop")
        is_opened = self.opened_turn_count >= (1 if is_abnormal else turn_count)
        trial = replace(trial, opened=is_opened, transcript=self._transcript)
        if error is None:
            return Attempt(trial)
        trial = record_error(trial, f"the agent failed: {error}", error.kind)
        return Attempt(trial, error.retry_delay, error.cause)
