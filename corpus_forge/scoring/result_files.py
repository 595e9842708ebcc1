"""Read the files of a run as batches of trials, and read single rows again by location."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

from corpus_forge.errors import ForgeError
from corpus_forge.progress import report_progress
from corpus_forge.scoring.json_blocks import (
    BLOCK_SIZE,
    Batch,
    Block,
    read_block,
    read_block_bytes,
    read_block_lines,
    split_into_blocks,
)
from corpus_forge.scoring.plain_results import read_plain
from corpus_forge.trial import Results, Trial
from corpus_forge.util.file_io import hash_file, translate_os_errors
from corpus_forge.util.process_pool import map_in_processes

_STREAM_BATCH_SIZE = 512
_MIN_PARALLEL_LINE_COUNT = 30_000


@dataclass
class ResultFile:
    """One file of a run."""

    path: Path
    version: tuple[int, int]
    """Its size and modification time before it was read."""
    blocks: list[Block] | None
    """None unless it is plain JSON Lines."""
    start: int = 0
    """The location before its first line."""
    line_count: int = 0
    """The number of its last line with a row."""
    sha256: str = ""
    """Set by `map_batches`, which hashes a block while workers decode the next ones."""


@dataclass
class ResultFiles:
    """The files of one run. A location is a line number plus the `start` of its file."""

    results: Results
    files: list[ResultFile] = field(default_factory=list)
    uses_workers: bool = False
    """Whether `map_batches` has enough lines to start worker processes."""

    def __post_init__(self) -> None:
        # Freeing one large buffer raises glibc's trim threshold. Otherwise the memory of each
        # block goes back to the system, and page faults cost more than reading it.
        bytes(16 * BLOCK_SIZE)
        for path in self.results.files:
            with translate_os_errors(path):
                version = _get_file_version(path)
                blocks = split_into_blocks(path) if self.results.read is read_plain else None
            self.files.append(ResultFile(path, version, blocks))
        line_count = sum(len(block.line_numbers) for block in self._list_blocks())
        self.uses_workers = line_count >= _MIN_PARALLEL_LINE_COUNT

    def map_batches[T](self, function: Callable[[Batch], T]) -> Iterator[tuple[int, T]]:
        """Yield the `start` of each batch's file with `function(batch)`, in the order of rows.

        Raises:
            ForgeError: A file changed while it was read.
        """
        blocks = self._list_blocks()
        sizes = [len(block.line_numbers) for block in blocks]
        workers = None if self.uses_workers else 1
        start = 0
        with map_in_processes(
            _apply_to_block, function, blocks, sizes, "Reading results", workers
        ) as block_results:
            for file in self.files:
                file.start, hasher = start, hashlib.sha256()
                for block in file.blocks or ():
                    yield file.start, next(block_results)
                    file.line_count = block.line_numbers[-1]
                    hasher.update(read_block_bytes(block))
                for batch in self._stream_batches(file.path) if file.blocks is None else ():
                    yield file.start, function(batch)
                    file.line_count = max(file.line_count, *batch.line_numbers)
                start += file.line_count + 1
                with translate_os_errors(file.path):
                    file.sha256 = hasher.hexdigest() if file.blocks else hash_file(file.path)
                    if _get_file_version(file.path) != file.version:
                        raise ForgeError(
                            f"{file.path}: this file is still being written. Let the run finish."
                        )

    def format_location(self, location: int) -> str:
        """Return the file and line of a location."""
        file = self._find_file(location)
        return f"{file.path}:{location - file.start}"

    def read_trials(self, locations: Iterable[int]) -> Iterator[tuple[int, Trial]]:
        """Read the rows at some locations again, since a run keeps none of their text."""
        line_numbers: defaultdict[Path, set[int]] = defaultdict(set)
        for location in locations:
            file = self._find_file(location)
            line_numbers[file.path].add(location - file.start)
        for file in self.files:
            if selected_numbers := line_numbers.get(file.path):
                for line_number, trial in self._read_lines(file, selected_numbers):
                    yield file.start + line_number, trial

    def _list_blocks(self) -> list[Block]:
        return [block for file in self.files for block in file.blocks or ()]

    def _find_file(self, location: int) -> ResultFile:
        return self.files[max(bisect_left(self.files, location, key=lambda f: f.start) - 1, 0)]

    def _read_lines(self, file: ResultFile, line_numbers: set[int]) -> Iterator[tuple[int, Trial]]:
        if file.blocks is None:
            yield from (pair for pair in self.results.read(file.path) if pair[0] in line_numbers)
        ordered_numbers = sorted(line_numbers)
        for block in file.blocks or ():
            first, stop = block.line_numbers.start, block.line_numbers.stop
            span = slice(bisect_left(ordered_numbers, first), bisect_left(ordered_numbers, stop))
            if numbers_in_block := ordered_numbers[span]:
                batch = read_block_lines(block, numbers_in_block)
                yield from zip(batch.line_numbers, batch.trials, strict=True)

    def _stream_batches(self, path: Path) -> Iterator[Batch]:
        row_count = 0
        with translate_os_errors(path):
            for pairs in batched(self.results.read(path), _STREAM_BATCH_SIZE, strict=False):
                line_numbers, trials = zip(*pairs, strict=True)
                yield Batch(path, line_numbers, trials)
                row_count += len(pairs)
                report_progress(f"Reading {path.name}", row_count, 2 * row_count)
        report_progress(f"Reading {path.name}", 1, 1)


def _apply_to_block[T](function: Callable[[Batch], T], block: Block) -> T:
    return function(read_block(block))


def _get_file_version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
