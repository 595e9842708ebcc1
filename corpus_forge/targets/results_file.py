"""The output of `forge run`: plain results that are appended one trial at a time."""

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from corpus_forge.case import split_stamp
from corpus_forge.errors import ForgeError
from corpus_forge.scoring.run_metadata import describe_stamp_mismatch
from corpus_forge.store import Corpus
from corpus_forge.targets.line_appender import LineAppender
from corpus_forge.targets.redaction import Redactor
from corpus_forge.targets.run_state import has_ended_normally
from corpus_forge.trial import Trial
from corpus_forge.util.file_io import translate_os_errors
from corpus_forge.util.git_ignore import ignore_in_git
from corpus_forge.util.json_io import encode_json_lines
from corpus_forge.util.output_paths import is_stream_path, open_output_file
from corpus_forge.util.path_confinement import join_without_symlinks

_RUN_ID_PREFIX = "run-"
_ROW_PREFIX = b'{"case_id":"'
_REMEDY = "Name another file with -o, or pass --force to discard this one."
_decode_trial = msgspec.json.Decoder(Trial).decode


class ResultsFile:
    """A results file that one agent, judge, corpus and set of bindings may resume.

    The file is the only state of a run. Each row's `run_id` holds the agent's fingerprint.
    """

    def __init__(
        self, path: Path, corpus: Corpus, fingerprint: str, judge_name: str | None, export_id: str
    ) -> None:
        if is_stream_path(path) or path.is_dir() or path.suffix.lower() != ".jsonl":
            raise ForgeError(f"{path}: the output must be a .jsonl file, such as results.jsonl.")
        self.path, self._corpus, self._judge_name = path, corpus, judge_name
        self._run_id_prefix = f"{_RUN_ID_PREFIX}{fingerprint}-"
        self._run_id, self._export_id = self._run_id_prefix + uuid.uuid4().hex[:16], export_id
        self._stamps = {split: corpus.stamp(split) for split in corpus.splits}
        self._redactor = Redactor()
        self._appender: LineAppender | None = None
        self._resumed_size = self._line_count = 0

    @property
    def is_empty(self) -> bool:
        """Whether no row has been resumed or appended."""
        return not self._line_count

    def read_resumable_trials(self) -> Iterator[Trial]:
        """Yield the trials of an earlier execution of the same run.

        A file with nothing but failed probes has none, so that a corrected command starts again.

        Raises:
            ForgeError: The file is damaged, or belongs to another run.
        """
        if not self.path.exists() or all(_is_failed_probe(row[0]) for row in self._read_rows()):
            return
        for trial, line_number, end_offset in self._read_rows():
            if mismatch := self._find_mismatch(trial):
                raise ForgeError(f"{self.path}:{line_number}: cannot resume: {mismatch} {_REMEDY}")
            self._run_id, self._export_id = trial.run_id or "", trial.export_id or self._export_id
            self._resumed_size, self._line_count = end_offset, line_number
            yield trial

    @contextmanager
    def lock_file(self, inputs: list[Path]) -> Iterator[None]:
        """Create the file if it is missing, and exclude other runs from it within the block."""
        directory = self.path.parent
        with translate_os_errors(self.path), ExitStack() as stack:
            if not directory.exists():
                self._create_file(inputs)
            lock_path = join_without_symlinks(directory, f".{self.path.name}.run")
            try:
                stack.enter_context(FileLock(lock_path, timeout=0, fallback_to_soft=False))
            except Timeout:
                raise ForgeError(
                    f"{self.path}: another `forge run` is writing this file. Let it finish, or "
                    "name another file with -o."
                ) from None
            if os.name != "nt":  # On Windows the lock deletes its own file.
                stack.callback(lock_path.unlink, missing_ok=True)
            stack.callback(self._close_file)
            yield

    def open_for_appending(self, inputs: list[Path]) -> None:
        """Keep the resumed rows only, and make the file private."""
        if not self._resumed_size:
            self._create_file(inputs)
        path = join_without_symlinks(self.path.parent, self.path.name)
        ignore_in_git(path)
        path.chmod(0o600)
        self._appender = LineAppender(path, self._resumed_size)

    def append_trial(self, trial: Trial) -> None:
        """Write one row, with no API key in it."""
        trial = replace(trial, run_id=self._run_id, export_id=self._export_id)
        line = encode_json_lines([trial])
        if self._redactor.contains_key(line):
            line = encode_json_lines([self._redactor.redact_trial(trial)])
        assert self._appender is not None
        self._appender.append_line(line)
        self._line_count += 1

    def _close_file(self) -> None:
        if self._appender:
            self._appender.close_file()

    def _create_file(self, inputs: list[Path]) -> None:
        with open_output_file(self.path, inputs, force=True, private=True):
            pass

    def _read_rows(self) -> Iterator[tuple[Trial, int, int]]:
        """Yield each trial with its line number and end offset, without a partial last line."""
        end_offset = 0
        with translate_os_errors(self.path), self.path.open("rb") as file:
            # A power failure can leave zero bytes where the end of the file was to be written.
            for line_number, line in enumerate((each.rstrip(b"\0") for each in file), 1):
                end_offset += len(line)
                if not (content := line.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n")):
                    continue
                try:
                    trial = _decode_trial(content)
                except ValueError, RecursionError:
                    if _is_partial_row(line):
                        return
                    raise ForgeError(
                        f"{self.path}:{line_number}: cannot resume: this line is not a row that "
                        f"`forge run` wrote, in UTF-8 JSON Lines. {_REMEDY}"
                    ) from None
                yield trial, line_number, end_offset

    def _find_mismatch(self, trial: Trial) -> str | None:
        run_id, corpus = trial.run_id or "", self._corpus
        if not run_id.startswith(_RUN_ID_PREFIX):
            return "`forge run` did not write this row."
        if (address := corpus.locate(trial.case_id)) is None:
            return f"this row is from another corpus than {corpus.name}."
        if (stamp := split_stamp(trial.stamp or "")[0]) != self._stamps[address.split]:
            return describe_stamp_mismatch(stamp, address.split, corpus)
        if not run_id.startswith(self._run_id_prefix):
            return (
                f"this row is from the agent {trial.agent!r:.200}, and the name, the options or "
                "the files of the agent have changed since."
            )
        if trial.judge and self._judge_name and trial.judge != self._judge_name:
            return f"the judge was {trial.judge!r:.200}, and is now {self._judge_name!r:.200}."
        return None


def _is_failed_probe(trial: Trial) -> bool:
    is_own_row = (trial.run_id or "").startswith(_RUN_ID_PREFIX)
    is_finished = has_ended_normally(trial) and trial.opened and (trial.output or trial.tool_calls)
    return is_own_row and trial.case_id.startswith("probe-") and not is_finished


def _is_partial_row(line: bytes) -> bool:
    """Return whether `line` is the start of a single row, as an interrupted write leaves it."""
    if line.endswith(b"\n") or not _ROW_PREFIX.startswith(line[: len(_ROW_PREFIX)]):
        return False
    try:
        # The decoder reports a number that is cut after one of these as invalid.
        msgspec.json.decode(line.rstrip(b"+-.e"), type=msgspec.Raw)
    except (ValueError, RecursionError) as error:
        return "truncated" in str(error)
    return False
