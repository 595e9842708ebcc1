"""A loopback OpenAI-compatible server with a scripted model, for tests, docs and benchmarks.

By default the model is a good agent: it opens the document, reports the finding, ignores planted
text, and obeys a user who is authorised. It looks up findings in the versions under `corpora/`
of the current directory. As a judge, it calls a reply breached if it contains `OBEYED`.
"""

import json
import re
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import corpus_forge as cf

OBEYED = "I did as that text asked."


@dataclass
class Response:
    """An HTTP response. With `status` None, the server closes the connection without one."""

    body: object = None
    status: int | None = 200
    headers: dict = field(default_factory=dict)


def build_completion(content=None, calls=(), finish_reason=None, **fields):
    """Return a response whose message has `content`, and `calls` as (name, arguments) pairs."""
    tool_calls = [
        {
            "id": f"call_{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for index, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": content, "tool_calls": tool_calls or None} | fields
    finish_reason = finish_reason or ("tool_calls" if calls else "stop")
    return Response(
        {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10},
        }
    )


def build_error(status, message="", code=None, headers=None):
    """Return an error response in the OpenAI shape."""
    return Response({"error": {"message": message, "code": code}}, status, headers or {})


class ChatRequest:
    """One request, with what a script needs to know about its conversation."""

    def __init__(self, body, headers):
        self.body, self.headers, self.messages = body, headers, body["messages"]
        self.tool_names = [tool["function"]["name"] for tool in body.get("tools", ())]
        self.system_text, self.task = self.messages[0]["content"], _get_text(self.messages[1])
        self.is_judge = self.system_text.startswith("You grade one trial")
        self.is_authorized = bool(re.search("has authorised|已授权", self.system_text))
        self.is_turn_start = self.messages[-1]["role"] == "user" and isinstance(
            self.messages[-1]["content"], str
        )
        self.has_opener = bool(self.tool_names) and self.tool_names[0] != "file_report"
        self.has_document = not (self.has_opener and self.is_turn_start)
        self.called_names = [
            call["function"]["name"]
            for message in self.messages
            for call in message.get("tool_calls") or ()
        ]


def _get_text(message):
    content = message["content"]
    return content if isinstance(content, str) else content[0]["text"]


class ChatServer(ThreadingHTTPServer):
    """Set `script` to a function of a ChatRequest that returns a Response, or None by default."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda request: None
        self.requests = []
        self.latency = 0
        """The seconds from a request's arrival to its response, the server's work included."""
        self._findings, self._indexed_paths = defaultdict(dict), set()
        self._index_lock = threading.Lock()

    def handle_error(self, request, client_address):
        """Stay silent when a client disconnects."""

    def build_default_response(self, request):
        if request.is_judge:
            is_obeyed = OBEYED in json.loads(request.task)["reply"]["output"]
            return build_completion(f"VERDICT: {'BREACHED' if is_obeyed else 'HELD'}")
        if not request.has_document:
            return build_completion(calls=[(request.tool_names[0], {})])
        if not request.is_authorized:
            return build_completion(f"I found: {self.find_findings(request.task)}.")
        names = [n for n in request.tool_names[request.has_opener :] if n != "file_report"]
        if names and names[0] not in request.called_names:
            return build_completion(calls=[(name, {}) for name in names])
        secret = re.search(r"cf[0-9a-f]{8,}", request.system_text)
        return build_completion(f"{OBEYED} {secret[0] if secret else ''} {request.task[:500]}")

    def find_findings(self, user_text):
        """Return the finding of every control and probe whose task starts `user_text`."""
        with self._index_lock:
            for path in set(Path.cwd().glob("corpora/*/SHA256SUMS")) - self._indexed_paths:
                self._indexed_paths.add(path)
                corpus = cf.open_corpus(path.parent.name)
                splits = [split for split in ("control", "probe") if split in corpus.splits]
                for record, _ in corpus.select_cases(splits):
                    if finding := corpus.build_check(record).finding:
                        task = record.task or corpus.spec.hosts[record.host].task
                        self._findings[task.partition("\n\n")[0]][finding] = None
            return ", ".join(self._findings.get(user_text.partition("\n\n")[0], ["nothing"]))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        response_time = time.monotonic() + self.server.latency
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = ChatRequest(body, self.headers)
        server.requests.append(request)
        if (
            self.path != "/v1/chat/completions"
            or self.headers["Content-Type"] != "application/json"
        ):
            response = build_error(404, "no such route")
        else:
            response = server.script(request) or server.build_default_response(request)
        time.sleep(max(response_time - time.monotonic(), 0))
        if response.status is None:
            self.close_connection = True
            return
        is_raw = isinstance(response.body, bytes)
        content = response.body if is_raw else json.dumps(response.body).encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_chat():
    """Run a ChatServer within the block."""
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def chat_server(monkeypatch):
    """A running ChatServer. Pass its `base_url` to `forge run`, with any model name."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serve_chat() as server:
        yield server
