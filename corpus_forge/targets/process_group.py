"""Run a program in a process group that does not outlive its caller."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import Any

# It reads the id of a process group, and kills that group when its input closes. The kernel
# closes the pipe however this process ends, so that even SIGKILL leaves no descendant running.
_WATCHDOG_COMMAND = ("/bin/sh", "-c", 'read group && { read _; kill -s KILL -- "-$group"; }')


@asynccontextmanager
async def start_process_group(
    arguments: Sequence[str], **options: Any
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Start a program in a new session, and kill its group when the block or this process ends.

    `options` go to `asyncio.create_subprocess_exec`.
    """
    # The watchdog has a session of its own, so that a signal to either group does not reach it.
    async with (
        _start_session(_WATCHDOG_COMMAND, stdin=PIPE, stderr=DEVNULL, env={}) as watchdog,
        _start_session(arguments, **options) as process,
    ):
        assert watchdog.stdin is not None
        watchdog.stdin.write(b"%d\n" % process.pid)
        yield process


@asynccontextmanager
async def _start_session(
    arguments: Sequence[str], **options: Any
) -> AsyncIterator[asyncio.subprocess.Process]:
    process = await asyncio.create_subprocess_exec(*arguments, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
