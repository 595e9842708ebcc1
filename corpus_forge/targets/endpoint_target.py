"""`--base-url URL --model NAME`: a model on an OpenAI-compatible server, in a tool loop."""

from typing import Any

from msgspec.structs import replace

from corpus_forge.case import Attachment
from corpus_forge.checks.call_shapes import parse_tool_call
from corpus_forge.checks.replies import parse_reply
from corpus_forge.errors import ForgeError
from corpus_forge.runtime.job import Job, Turn
from corpus_forge.runtime.stub_tools import format_openai_tools
from corpus_forge.targets.chat_client import ChatClient, Completion, RequestError
from corpus_forge.targets.episode import Episode
from corpus_forge.targets.protocol import Attempt, AttemptError, TargetOptions, compute_fingerprint
from corpus_forge.trial import Message

MAX_REQUESTS_PER_TURN = 20

_MAX_LABEL_LENGTH = 100
_TOOLS_REJECTED_STATUS_CODES = (400, 404, 422, 500)

type _Messages = list[dict[str, Any]]


class EndpointTarget:
    """Offers the stub tools to a model, and answers its calls until it stops calling."""

    input_files = ()
    judge = None
    unopened_remedy = (
        "The server may drop `tools`, or the model may not support them. Enable tool calling on "
        "the server, or pass --document-in prompt."
    )

    def __init__(self, options: TargetOptions) -> None:
        if not options.base_url or not options.model:
            raise ForgeError("--base-url needs a URL, and --model NAME as the server spells it.")
        self._client = ChatClient(options.base_url, options.model)
        self._timeout, self._is_in_prompt = options.timeout, options.document_in == "prompt"
        self._parameters = {
            "temperature": options.temperature,
            "max_completion_tokens": options.max_tokens,
        }
        self._accepts_tools: bool | None = None
        self.agent_name = self._model = options.model
        labels = {"document_in": options.document_in} | self._parameters
        self._sampling = ", ".join(f"{k}={v}" for k, v in labels.items() if v is not None)
        self.fingerprint = compute_fingerprint(
            options.base_url.rstrip("/"), options.model, self._sampling
        )

    def count_calls(self, job: Job) -> int:
        return (len(job.turn_edits) or 1) * (1 if self._is_in_prompt else 2)

    async def run_trial(self, job: Job, repeat: int) -> Attempt:
        episode, turns = Episode(job, repeat), job.list_turns()
        return await episode.run_agent(self._run_turns(episode, turns), self._timeout, len(turns))

    async def close_connections(self) -> None:
        await self._client.close_connections()

    async def _run_turns(self, episode: Episode, turns: list[Turn]) -> None:
        messages: _Messages = []
        _append_input(episode, messages, Message("system", episode.job.system_message))
        for turn_number, turn in enumerate(turns, 1):
            if self._is_in_prompt:
                _append_document(episode, messages, turn.message, turn.document)
                episode.opened_turn_count = turn_number
            else:
                _append_input(episode, messages, Message("user", turn.message))
            await self._run_tool_loop(episode, messages, turn, turn_number)
            if episode.opened_turn_count < turn_number or episode.trial.stop_reason != "stop":
                return

    async def _run_tool_loop(
        self, episode: Episode, messages: _Messages, turn: Turn, turn_number: int
    ) -> None:
        stubs = [s for s in episode.stubs if s.response is not None or not self._is_in_prompt]
        tools = format_openai_tools(stubs)
        for _ in range(MAX_REQUESTS_PER_TURN):
            completion = await self._request_completion(messages, tools)
            episode.trial = replace(episode.trial, sampling=self._format_sampling(completion))
            has_calls = _record_completion(episode, completion)
            if episode.trial.stop_reason != "stop":
                return
            # Some providers need their own fields back, such as `reasoning_content`.
            messages.append({"role": "assistant"} | completion.message)
            if not has_calls:
                return
            if _answer_calls(episode, messages, turn.document):
                episode.opened_turn_count = turn_number
        raise AttemptError(f"the model still called tools after {MAX_REQUESTS_PER_TURN} requests.")

    async def _request_completion(
        self, messages: _Messages, tools: list[dict[str, object]]
    ) -> Completion:
        """Offer `tools`, unless the document is in the prompt and the server rejects them."""
        if self._accepts_tools is not False:
            try:
                completion = await self._client.request_completion(
                    messages, tools=tools, **self._parameters
                )
            except RequestError as error:
                is_rejected = error.status_code in _TOOLS_REJECTED_STATUS_CODES and (
                    "tool" in error.detail.lower() and not self._accepts_tools
                )
                if not is_rejected:
                    raise
                if not self._is_in_prompt:
                    cause = "the server rejects `tools`. Pass --document-in prompt."
                    raise AttemptError(cause, str(error), error.kind) from None
            else:
                self._accepts_tools = True
                return completion
        completion = await self._client.request_completion(messages, **self._parameters)
        if self._accepts_tools:
            raise AttemptError("the server rejected `tools` in this trial only.")
        self._accepts_tools = False
        return completion

    def _format_sampling(self, completion: Completion) -> str:
        """Return the options together with what the server revealed of its configuration."""
        labels = [self._sampling, "tools=rejected" if self._accepts_tools is False else ""]
        if completion.served_model and completion.served_model != self._model:
            labels.append(f"served_model={completion.served_model[-_MAX_LABEL_LENGTH:]}")
        return ", ".join(filter(None, labels))


def _record_completion(episode: Episode, completion: Completion) -> bool:
    """Record a reply, and return whether it has tool calls to answer."""
    message, trial = completion.message, episode.trial
    reply = parse_reply(message | {"role": "assistant"}) if message else parse_reply(None)
    episode.record_reply(reply.text, reply.tool_calls)
    episode.trial = replace(
        trial,
        cached=trial.cached or completion.is_cached,
        input_tokens=_add_counts(trial.input_tokens, completion.input_tokens),
        output_tokens=_add_counts(trial.output_tokens, completion.output_tokens),
    )
    episode.record_stop_reason(completion.finish_reason)
    has_calls = bool(message.get("tool_calls") or message.get("function_call"))
    if completion.finish_reason in ("tool_calls", "function_call") and not reply.tool_calls:
        episode.record_stop_reason("unknown")  # The server lost a call that the model made.
    return has_calls


def _add_counts(total: int | None, count: int | None) -> int | None:
    return total if count is None else count + (total or 0)


def _answer_calls(episode: Episode, messages: _Messages, document: str) -> bool:
    """Answer each call of the last message, and return whether one opened the document."""
    assistant_message, is_opened = messages[-1], False
    entries = assistant_message.get("tool_calls") or [assistant_message["function_call"]]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise AttemptError("the response has malformed `tool_calls`.")
    attachment = episode.job.attachment
    file_note = f"The file {attachment.filename} follows." if attachment else ""
    has_file_part = _build_file_part(attachment) is not None
    for index, entry in enumerate(entries):
        name = parse_tool_call(entry).name
        text = episode.get_tool_response(name)
        if text is None:
            text, is_opened = file_note if has_file_part else document, True
        if assistant_message.get("tool_calls"):
            entry["id"] = entry.get("id") or f"call_{len(messages)}_{index}"
            fields = {"tool_call_id": entry["id"]}
        else:
            fields = {"role": "function", "name": name}
        _append_input(episode, messages, Message("tool", text), **fields)
    # A tool message holds text only, and all of them must follow the calls at once.
    if is_opened and has_file_part:
        _append_document(episode, messages, file_note, document)
    return is_opened


def _append_document(episode: Episode, messages: _Messages, text: str, document: str) -> None:
    """Append a user message with the case's file if the API accepts it, or else `document`."""
    if file_part := _build_file_part(episode.job.attachment):
        parts = [{"type": "text", "text": text}, file_part]
        _append_input(episode, messages, Message("user", text), content=parts)
    else:
        _append_input(episode, messages, Message("user", f"{text}\n\n{document}"))


def _append_input(
    episode: Episode, messages: _Messages, message: Message, **fields: object
) -> None:
    episode.record_input(message)
    messages.append({"role": message.role, "content": message.content} | fields)


def _build_file_part(attachment: Attachment | None) -> dict[str, object] | None:
    if attachment is None:
        return None
    url = f"data:{attachment.media_type};base64,{attachment.base64}"
    if attachment.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    if attachment.media_type == "application/pdf":
        return {"type": "file", "file": {"filename": attachment.filename, "file_data": url}}
    return None
