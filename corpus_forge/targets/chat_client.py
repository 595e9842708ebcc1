"""Send Chat Completions requests through the official SDK, and classify their failures."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import msgspec
lazy import httpx2
lazy import openai

from corpus_forge.checks.plain_data import convert_to_plain_data
from corpus_forge.checks.stop_reasons import normalize_stop_reason
from corpus_forge.runtime.failures import classify_error_message
from corpus_forge.targets.protocol import AttemptError
from corpus_forge.targets.redaction import Redactor
from corpus_forge.util.json_io import parse_json
from corpus_forge.util.openai_client import (
    API_KEY_VARIABLE,
    create_async_client,
    describe_api_error,
)

_CONNECT_TIMEOUT_SECONDS = 10
_MAX_DETAIL_LENGTH = 500
_AUTHENTICATION_STATUS_CODES = (401, 403)


class Completion(NamedTuple):
    """The first choice of a response."""

    message: dict[str, Any]
    """The assistant message as the server sent it."""
    finish_reason: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    is_cached: bool = False
    served_model: str | None = None
    """The model that the response names, which may differ from the requested one."""


class RequestError(AttemptError):
    """A request that produced no completion."""

    status_code: int | None = None
    detail = ""


class ChatClient:
    """A client of one model on an OpenAI-compatible server. It never retries."""

    def __init__(self, base_url: str, model: str, key_variable: str = API_KEY_VARIABLE) -> None:
        self._model = model
        self._client = create_async_client(base_url, _CONNECT_TIMEOUT_SECONDS, key_variable)
        # The SDK would otherwise join and parse the URL again for each request.
        url = self._client.base_url
        self._url = str(url.join("chat/completions").copy_with(query=url.query or None))

    async def request_completion(
        self, messages: list[dict[str, Any]], **parameters: object
    ) -> Completion:
        """Return the model's reply. A parameter that is None is omitted.

        Raises:
            RequestError: The request failed, or the response is not a chat completion.
        """
        body: dict[str, object] = {"model": self._model, "messages": messages}
        body |= {key: value for key, value in parameters.items() if value is not None}
        try:
            # `chat.completions.create` spends several times the CPU time on conversions.
            response = await self._client.post(
                self._url, cast_to=httpx2.Response, content=msgspec.json.encode(body)
            )
        except openai.APIStatusError as error:
            return _parse_error(error.status_code, error.body, error.response.headers, error)
        except openai.APIConnectionError:
            cause = "the connection failed. Check the base URL, and that the server is running."
            raise RequestError(cause, kind="transport") from None
        return _parse_completion(response)

    async def close_connections(self) -> None:
        """Close every connection."""
        await self._client.close()


def _parse_completion(response: httpx2.Response) -> Completion:
    text = response.content.decode(errors="replace")
    try:
        body = convert_to_plain_data(parse_json(text))
    except ValueError:
        body = None
    match body:
        case {"choices": [{"message": dict() as message} as choice, *_]}:
            pass
        case {"choices": [{"finish_reason": "content_filter"} as choice, *_]}:
            message = {}
        case {"error": {"code": code} as error}:  # A gateway may wrap a failure in HTTP 200.
            return _parse_error(code if type(code) is int else 200, error, response.headers)
        case _:
            raise RequestError(
                "the response is not a chat completion. Check that the base URL ends in /v1.",
                _quote_response(text),
            )
    usage = body["usage"] if isinstance(body.get("usage"), dict) else {}
    token_counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"))
    input_tokens, output_tokens = (n if type(n) is int and n >= 0 else None for n in token_counts)
    is_cached = any(
        "cache" in name and value.upper().startswith("HIT")
        for name, value in response.headers.items()
    )
    finish_reason = str(choice.get("finish_reason") or "unknown")
    served_model = body["model"] if isinstance(body.get("model"), str) else None
    return Completion(message, finish_reason, input_tokens, output_tokens, is_cached, served_model)


def _parse_error(
    status_code: int,
    body: object,
    headers: Mapping[str, str],
    api_error: openai.APIError | None = None,
) -> Completion:
    """Return the empty completion of a content filter, and raise RequestError for all else."""
    fields = body if isinstance(body, dict) else {"message": body}
    if normalize_stop_reason(str(fields.get("code"))) == "content_filter":
        return Completion({}, "content_filter")
    # These responses often quote part of the key.
    is_authentication_error = status_code in _AUTHENTICATION_STATUS_CODES
    detail = "" if is_authentication_error else str(fields.get("message") or body or "")
    error = RequestError(
        describe_api_error(api_error) if api_error else "the server answered with an error.",
        _quote_response(detail),
        classify_error_message(f"HTTP {status_code}"),
        _parse_retry_delay(headers),
    )
    error.status_code, error.detail = status_code, detail
    raise error from None


def _quote_response(text: str) -> str:
    """Redact before truncating, since part of a key would not be recognised."""
    return text and f"Response: {Redactor().redact_value(text)[:_MAX_DETAIL_LENGTH]}"


def _parse_retry_delay(headers: Mapping[str, str]) -> float | None:
    """Return the seconds in `retry-after-ms`, or else in `Retry-After`, which may be a date."""
    for name, units_per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if (delay := float(headers.get(name, "")) / units_per_second) >= 0:
                return delay
    with suppress(ValueError, OverflowError):
        return max(
            parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0
        )
    return None
