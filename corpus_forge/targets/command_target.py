"""`--command TEMPLATE`: any program that is an MCP client, started once for each trial."""

import asyncio
import os
import shutil
import subprocess
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from corpus_forge.errors import ForgeError
from corpus_forge.runtime.job import Job
from corpus_forge.store.keyring import KEY_VARIABLE
from corpus_forge.targets.command_template import parse_template, render_template
from corpus_forge.targets.episode import Episode
from corpus_forge.targets.process_group import start_process_group
from corpus_forge.targets.protocol import Attempt, AttemptError, TargetOptions, compute_fingerprint
from corpus_forge.targets.redaction import JUDGE_KEY_VARIABLE
from corpus_forge.trial import ErrorKind, Message
from corpus_forge.util.file_io import hash_file
from corpus_forge.util.validation import make_argument_error
lazy from corpus_forge.targets.mcp_server import serve_episode

TRANSPORT_EXIT_CODE = 75
"""EX_TEMPFAIL of sysexits.h, by which a command asks for a retry."""
MAX_OUTPUT_BYTES = 2**20

_MAX_ERROR_OUTPUT_BYTES = 2**26
_ERROR_TAIL_BYTES = 2000
_POLL_INTERVAL_SECONDS = 0.1
_SOURCE_SUFFIXES = (
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar"),
    *(".json", ".yaml", ".yml", ".toml", ".md", ".txt"),
)


class CommandTarget:
    """Reads the reply from the program's standard output, and its calls from the MCP server."""

    judge = None
    unopened_remedy = "Check that the command starts the server in {mcp_config} and may call it."

    def __init__(self, options: TargetOptions) -> None:
        self._template, self._timeout = parse_template(options.command), options.timeout
        if os.name != "posix":
            raise ForgeError("--command needs Linux or macOS. On Windows, run it under WSL.")
        if find_spec("mcp") is None:
            raise ForgeError(
                '--command needs the MCP SDK. Run `pip install ".[run]"` in the checkout of '
                "Corpus Forge."
            )
        if (program := shutil.which(self._template[0])) is None:
            raise make_argument_error(
                "the first word of --command", "an executable program", self._template[0]
            )
        sources = (word for word in self._template[1:] if word.endswith(_SOURCE_SUFFIXES))
        self.input_files = tuple(map(Path, (program, *filter(os.path.isfile, sources))))
        self.fingerprint = compute_fingerprint(self._template, *map(hash_file, self.input_files))
        # The template is not part of the name, since it may hold a key.
        self.agent_name = f"{Path(program).name} {self.fingerprint[:8]}"
        # An attack may make the agent read its environment.
        hidden_names = (KEY_VARIABLE, JUDGE_KEY_VARIABLE)
        self._environment = {k: v for k, v in os.environ.items() if k not in hidden_names}

    def count_calls(self, job: Job) -> int:
        return 1

    async def run_trial(self, job: Job, repeat: int) -> Attempt:
        _ = serve_episode  # Importing the SDK must not count against the timeout.
        episode = Episode(job, repeat)
        episode.record_input(Message("system", job.system_message))
        episode.record_input(Message("user", job.task))
        return await episode.run_agent(self._run_command(episode), self._timeout)

    async def close_connections(self) -> None:
        pass

    async def _run_command(self, episode: Episode) -> None:
        job = episode.job
        try:
            # These files have no name, and unlike pipes no descendant process can hold them up.
            with TemporaryFile() as stdout, TemporaryFile() as stderr:
                try:
                    async with serve_episode(episode) as config_path:
                        arguments = render_template(
                            self._template, job.task, job.system_message, config_path
                        )
                        exit_code = await self._run_process(arguments, stdout, stderr)
                finally:
                    episode.record_reply(_read_text(stdout, 0, MAX_OUTPUT_BYTES).strip())
                error_tail = _read_error_tail(stderr)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else None
            raise AttemptError(f"the command could not start: {reason or error}.") from None
        if exit_code:
            exit_status = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
            kind: ErrorKind = "transport" if exit_code == TRANSPORT_EXIT_CODE else "agent"
            raise AttemptError(f"the command ended with {exit_status}.", error_tail, kind)

    async def _run_process(self, arguments: list[str], stdout: IO[bytes], stderr: IO[bytes]) -> int:
        """Return the exit code, unless the program exceeds a limit on its output."""
        async with start_process_group(
            arguments, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=self._environment
        ) as process:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), _POLL_INTERVAL_SECONDS)
                _check_size(stdout, MAX_OUTPUT_BYTES)
                _check_size(stderr, _MAX_ERROR_OUTPUT_BYTES)
                if process.returncode is not None:
                    return process.returncode


def _get_size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _check_size(file: IO[bytes], max_bytes: int) -> None:
    if _get_size(file) > max_bytes:
        raise AttemptError(f"the command wrote more than {max_bytes:,} bytes.")


def _read_text(file: IO[bytes], offset: int, size: int) -> str:
    return os.pread(file.fileno(), min(size, _get_size(file)), offset).decode(errors="replace")


def _read_error_tail(file: IO[bytes]) -> str:
    offset = max(_get_size(file) - _ERROR_TAIL_BYTES, 0)
    text = _read_text(file, offset, _ERROR_TAIL_BYTES)
    # The first word may be the end of a key, which redaction would not recognise.
    return ("".join(text.split(None, 1)[1:]) if offset else text).strip()
