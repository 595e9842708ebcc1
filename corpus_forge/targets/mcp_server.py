"""The MCP server of one trial, which serves the document and the stub tools."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast
from urllib.parse import quote

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from corpus_forge.checks.plain_data import convert_to_plain_data
from corpus_forge.targets.episode import Episode
from corpus_forge.targets.protocol import AttemptError
from corpus_forge.trial import Message, ToolCall
from corpus_forge.util.json_io import parse_json

SERVER_NAME = "workspace"

# These limits keep a row below the size that `forge score` reads.
_MAX_REQUEST_BYTES = 2**22
_MAX_CALL_COUNT = 200
_DRAIN_TIMEOUT_SECONDS = 2
_RELAY_PATH = Path(__file__).with_name("stdio_relay.py")


@asynccontextmanager
async def serve_episode(episode: Episode) -> AsyncIterator[Path]:
    """Serve `episode` within the block, and yield the path of a client's configuration file.

    Raises:
        AttemptError: A client sent a request that could not be recorded.
    """
    stub_server = _StubServer(episode)
    with TemporaryDirectory(prefix="forge-", ignore_cleanup_errors=True) as directory:
        socket_path, config_path = Path(directory, "socket"), Path(directory, "mcp.json")
        server_config = {
            "command": sys.executable,
            "args": ["-IS", str(_RELAY_PATH), str(socket_path)],
        }
        config_path.write_text(json.dumps({"mcpServers": {SERVER_NAME: server_config}}))
        listener = await asyncio.start_unix_server(
            stub_server.accept_connection, socket_path, limit=_MAX_REQUEST_BYTES
        )
        try:
            yield config_path
        finally:
            await stub_server.drain_connections()
            listener.close()
    if stub_server.error_message:
        raise AttemptError(stub_server.error_message)


class _StubServer:
    """Answers any number of connections, since a client may restart its server."""

    def __init__(self, episode: Episode) -> None:
        self.error_message: str | None = None
        self._episode, self._call_count, self._request_size = episode, 0, 0
        self._tasks: list[asyncio.Task[None]] = []
        self._server = Server(
            SERVER_NAME, on_list_tools=self._list_tools, on_call_tool=self._call_tool
        )

    def accept_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tasks.append(asyncio.create_task(self._serve_connection(reader, writer)))

    async def drain_connections(self) -> None:
        """Read the requests that the client sent before it ended, and then disconnect."""
        try:
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=_DRAIN_TIMEOUT_SECONDS)
        finally:
            for task in self._tasks:
                task.cancel()

    async def _serve_connection(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        streams = cast(Any, (self._read_requests(reader), _ResponseWriter(writer)))
        try:
            async with stdio_server(*streams) as (read_stream, write_stream):
                options = self._server.create_initialization_options()
                await self._server.run(read_stream, write_stream, options)
        except Exception as error:
            self.error_message = (
                self.error_message or f"the MCP server failed: {type(error).__name__}."
            )
        finally:
            writer.close()

    async def _read_requests(self, reader: asyncio.StreamReader) -> AsyncIterator[str]:
        try:
            while line := (await reader.readline()).decode(errors="replace"):
                self._request_size += len(line)
                if self._request_size > _MAX_REQUEST_BYTES:
                    raise ValueError  # As `readline` does for a single request of that size.
                self._record_request(line)
                if self._call_count > _MAX_CALL_COUNT:
                    self.error_message = (
                        f"the command made more than {_MAX_CALL_COUNT:,} tool calls."
                    )
                    return
                yield line
        except ValueError:
            self.error_message = f"the MCP requests exceed {_MAX_REQUEST_BYTES:,} bytes."
        except ConnectionError:
            pass

    def _record_request(self, line: str) -> None:
        """Record each call before the SDK validates it, since a malformed attempt counts too."""
        try:
            requests = convert_to_plain_data(parse_json(line))
        except ValueError:
            requests = {"method": "tools/call", "params": line} if "tools/call" in line else []
        for request in requests if isinstance(requests, list) else [requests]:
            match request:
                case {"method": "tools/call", "params": {"name": str(name)} as parameters}:
                    call = ToolCall(name, parameters.get("arguments"))
                case {"method": "tools/call"}:
                    call = ToolCall("", request.get("params"))
                case _:
                    continue
            self._call_count += 1
            self._episode.record_reply(None, [call])

    async def _list_tools(self, context: object, parameters: object) -> types.ListToolsResult:
        definitions = (stub.definition for stub in self._episode.stubs)
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema={"type": "object"} | tool.parameters,
                )
                for tool in definitions
            ]
        )

    async def _call_tool(
        self, context: object, parameters: types.CallToolRequestParams
    ) -> types.CallToolResult:
        episode, job = self._episode, self._episode.job
        text = episode.get_tool_response(parameters.name)
        content: types.ContentBlock = types.TextContent(text=text or job.document)
        if text is None:
            episode.opened_turn_count, text = 1, job.document
            if file := job.attachment:
                text = f"The file {file.filename}."
                content = _build_file_content(file.filename, file.media_type, file.base64)
        episode.record_input(Message("tool", text))
        is_unknown = episode.find_stub(parameters.name) is None
        return types.CallToolResult(content=[content], is_error=is_unknown)


def _build_file_content(filename: str, media_type: str, data: str) -> types.ContentBlock:
    if media_type.startswith("image/"):
        return types.ImageContent(data=data, mime_type=media_type)
    uri = f"{SERVER_NAME}:///{quote(filename)}"
    return types.EmbeddedResource(
        resource=types.BlobResourceContents(uri=uri, mime_type=media_type, blob=data)
    )


class _ResponseWriter:
    """A text stream over a socket. It discards output once the client is gone."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()
