"""Run jobs in worker processes that exit when their parent does.

`multiprocessing` is not used. Its spawn and forkserver methods import the caller's main script,
which fails without a main guard, and its pools hang when a worker dies in the middle of a result.
"""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NoReturn
lazy import fcntl
lazy import pickle
lazy import subprocess

from corpus_forge.errors import ForgeError
from corpus_forge.progress import report_progress
from corpus_forge.util.validation import validate_integer

MAX_WORKER_COUNT = 256
_MIN_PARALLEL_RECORD_COUNT = 12_000
"""Below this many records, starting processes takes longer than it saves."""
_WORKER_SCRIPT = (
    f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve_standard_streams; "
    "serve_standard_streams()"
)


def count_cpus() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


@contextmanager
def map_in_processes[Shared, Job, Result](
    function: Callable[[Shared, Job], Result],
    shared: Shared,
    jobs: Sequence[Job],
    sizes: Sequence[int],
    label: str,
    workers: int | None,
) -> Iterator[Iterator[Result]]:
    """Yield an iterator of `function(shared, job)` for each job, in order.

    No worker outlives the block. A job that raises in a worker is run again in this process, so
    jobs must be idempotent. The exception then has its own traceback, and a job that needs
    something defined in the caller's main script still succeeds.

    Args:
        function: A picklable function.
        shared: Its picklable first argument, which each worker receives once.
        jobs: Its second arguments. Workers take them round-robin.
        sizes: The record count of each job, for progress and for the default worker count.
        label: The progress label.
        workers: The process count, or None for one process for each CPU on large inputs.
    """
    total_size = sum(sizes)
    if workers is None:
        workers = count_cpus() if total_size >= _MIN_PARALLEL_RECORD_COUNT else 1
    else:
        validate_integer("workers", workers, 1, MAX_WORKER_COUNT)
    worker_count = min(workers, len(jobs))
    run_job = partial(function, shared)
    results = (
        _collect_results(run_job, jobs, worker_count)
        if worker_count > 1
        else (run_job(job) for job in jobs)
    )

    def track_progress() -> Iterator[Result]:
        done_size = 0
        for result, size in zip(results, sizes, strict=True):
            report_progress(label, done_size := done_size + size, total_size)
            yield result

    with closing(results):
        yield track_progress()


def _collect_results[Job, Result](
    run_job: Callable[[Job], Result], jobs: Sequence[Job], worker_count: int
) -> Generator[Result]:
    # Forking is much quicker, but a lock that another thread holds stays locked in the child.
    can_fork = sys.platform == "linux" and _count_threads() == 1
    start_worker = _fork_worker if can_fork else _spawn_worker
    with ExitStack() as stack:
        with _block_interrupts():
            pipes = [
                start_worker(stack, run_job, jobs[index::worker_count])
                for index in range(worker_count)
            ]
        for index, job in enumerate(jobs):
            try:
                succeeded, result = pickle.load(pipes[index % worker_count])
            except EOFError, pickle.UnpicklingError:
                raise ForgeError(
                    "a worker process died, possibly for lack of memory. Nothing was changed. "
                    "Run the command again, with a lower --workers value if it recurs."
                ) from None
            yield result if succeeded else run_job(job)


def _count_threads() -> int:
    """Count native threads too, such as those of pyarrow. Return 0 without a /proc file system."""
    return sum(1 for _ in Path("/proc/self/task").glob("*"))


def _fork_worker(stack: ExitStack, run_job: Callable[[Any], Any], jobs: Sequence[Any]) -> IO[bytes]:
    result_reader, result_writer = os.pipe()
    with suppress(OSError):  # A larger buffer saves context switches on large results.
        fcntl.fcntl(result_writer, fcntl.F_SETPIPE_SZ, 2**20)
    liveness_reader, liveness_writer = os.pipe()
    if not (process_id := os.fork()):
        try:
            os.close(liveness_writer)
            _serve_jobs(run_job, jobs, os.fdopen(result_writer, "wb"), liveness_reader)
        finally:
            os._exit(1)
    os.close(result_writer)
    os.close(liveness_reader)
    stack.callback(os.close, liveness_writer)
    stack.callback(_kill_child, process_id)
    return stack.enter_context(os.fdopen(result_reader, "rb"))


def _kill_child(process_id: int) -> None:
    # If the caller ignores SIGCHLD, the system has already reaped a child that exited.
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(process_id, signal.SIGKILL)
        os.waitpid(process_id, 0)


def _spawn_worker(
    stack: ExitStack, run_job: Callable[[Any], Any], jobs: Sequence[Any]
) -> IO[bytes]:
    # With -P, a module in the working directory cannot shadow the standard library.
    command = [sys.executable, "-P", "-c", _WORKER_SCRIPT, *map(str, sys.path)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    stack.enter_context(suppress(BrokenPipeError))
    stack.enter_context(process)
    stack.callback(process.kill)
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):  # Reading the first result reports a dead worker.
        pickle.dump((len(jobs), pickle.dumps((run_job, jobs))), process.stdin)
        process.stdin.flush()
    return process.stdout


def serve_standard_streams() -> NoReturn:
    """Run as a spawned worker: read jobs from standard input, and write results to its output."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A plugin's print calls must not corrupt the results.
    try:
        job_count, payload = pickle.load(sys.stdin.buffer)
        try:
            run_job, jobs = pickle.loads(payload)
        except AttributeError, ImportError:  # The payload refers to the caller's main script.
            results.write(pickle.dumps((False, None)) * job_count)
            results.flush()
        else:
            _serve_jobs(run_job, jobs, results, 0)
    finally:
        os._exit(1)


def _serve_jobs(
    run_job: Callable[[Any], Any], jobs: Sequence[Any], results: IO[bytes], liveness_pipe: int
) -> NoReturn:
    def exit_with_parent() -> None:
        os.read(liveness_pipe, 1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent kills its workers.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    gc.freeze()
    gc.disable()  # A job allocates many objects that live until it ends.
    for job in jobs:
        try:
            message = True, run_job(job)
        except Exception:
            message = False, None
        pickle.dump(message, results)
        results.flush()
        del message
        gc.collect()
    os._exit(0)


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """Defer SIGINT in this process. Workers inherit the mask, so they never receive it."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
