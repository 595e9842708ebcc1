"""Create clients of the official OpenAI SDK for a server that the user names."""

import os
import sys
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

lazy import httpx2
lazy import openai

from corpus_forge.errors import ForgeError

API_KEY_VARIABLE = "OPENAI_API_KEY"

_INSTALL_REMEDY = 'Run `pip install ".[run]"` in the checkout of Corpus Forge.'
_REEXPORTING_MODULES = ("openai.types", "openai.types.chat", "openai.types.responses")


def create_client(base_url: str, timeout: float, max_retries: int = 2) -> openai.OpenAI:
    """Return a client for `base_url`, with the key from OPENAI_API_KEY if that is set.

    Raises:
        ForgeError: The SDK is not installed, or the URL or the key is malformed.
    """
    options = _build_options(base_url, API_KEY_VARIABLE)
    return openai.OpenAI(timeout=timeout, max_retries=max_retries, **options)


def create_async_client(
    base_url: str, connect_timeout: float, key_variable: str = API_KEY_VARIABLE
) -> openai.AsyncOpenAI:
    """Return a client that never retries, and whose caller limits time and concurrency.

    Its key is the value of `key_variable`, or else of OPENAI_API_KEY.

    Raises:
        ForgeError: The SDK is not installed, or the URL or the key is malformed.
    """
    options = _build_options(base_url, key_variable)
    if find_spec("aiohttp") is None:
        raise ForgeError(f"this needs the OpenAI SDK's aiohttp transport. {_INSTALL_REMEDY}")
    # The default transport takes time quadratic in its connections, and more for each request.
    # For aiohttp, a limit of 0 means no limit.
    http_client = openai.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=0))
    timeout = openai.Timeout(None, connect=connect_timeout)
    return openai.AsyncOpenAI(timeout=timeout, max_retries=0, http_client=http_client, **options)


def describe_api_error(error: openai.APIError) -> str:
    """Return the cause of a failed call and its fix, without the reply, which may quote secrets."""
    if isinstance(error, openai.APITimeoutError):
        return "the server did not answer within the timeout. Raise --timeout."
    if isinstance(error, openai.APIConnectionError):
        return "the connection failed. Check --base-url, and that the server is running."
    status_code = getattr(error, "status_code", None)
    if status_code in (401, 403):
        return f"the server answered HTTP {status_code}. Check {API_KEY_VARIABLE}."
    if status_code == 404:
        return "the server answered HTTP 404. Check --model, and that --base-url ends in /v1."
    return f"the server answered HTTP {status_code}. Check its log."


def _build_options(base_url: object, key_variable: str) -> dict[str, Any]:
    _import_sdk()
    if not _is_http_url(base_url):
        # The value is not shown, since a URL may hold a password.
        raise ForgeError("base_url must be an http or https URL, such as http://127.0.0.1:8080/v1.")
    # The SDK requires a key, and local servers ignore it.
    api_key = _read_api_key(key_variable) or _read_api_key(API_KEY_VARIABLE) or "unset"
    return {"base_url": base_url, "api_key": api_key}


def _import_sdk() -> None:
    """Import the SDK and defer its modules of types, which take most of its import time."""
    previous_mode, previous_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    # The filter also decides explicit `lazy` imports, which are eager until it is removed.
    sys.set_lazy_imports_filter(lambda importer, *_: importer in _REEXPORTING_MODULES)
    sys.set_lazy_imports("all")
    try:
        _ = openai.OpenAI
    except ImportError:
        raise ForgeError(f"this needs the OpenAI SDK. {_INSTALL_REMEDY}") from None
    finally:
        sys.set_lazy_imports(previous_mode)
        sys.set_lazy_imports_filter(previous_filter)


def _read_api_key(variable: str) -> str:
    api_key = os.environ.get(variable, "").strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise ForgeError(f"{variable} has a character that no key has. Set it again.")
    return api_key


def _is_http_url(value: object) -> bool:
    if not isinstance(value, str) or not value.isprintable() or " " in value:
        return False
    try:
        parts = urlsplit(value)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
