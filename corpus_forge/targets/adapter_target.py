"""`--agent FILE`: the team's Python adapter."""

from modulefinder import ModuleFinder
from pathlib import Path

from msgspec.structs import replace

from corpus_forge.runtime.adapter import Adapter, load_adapter
from corpus_forge.runtime.job import Job
from corpus_forge.targets.protocol import Attempt, TargetOptions, compute_fingerprint
from corpus_forge.trial import Message, Trial
from corpus_forge.util.file_io import hash_file
from corpus_forge.util.validation import make_argument_error


class AdapterTarget:
    """Calls the adapter's `agent`."""

    unopened_remedy = "Return `opened: true` from agent() once the model has the document."

    def __init__(self, options: TargetOptions) -> None:
        if (path := options.agent) is None or path.is_dir():
            raise make_argument_error("agent", "a Python file", str(path))
        self._adapter = adapter = load_adapter(path)
        self._timeout = options.timeout
        self.input_files = (path,)
        # The labels may come from the environment, and then differ for one file.
        self.fingerprint = compute_fingerprint(
            *_hash_source_files(path), adapter.agent_name, adapter.sampling
        )
        self.agent_name = adapter.agent_name or f"{path.name} {self.fingerprint[:8]}"
        self.judge = None if adapter.judge is None else _AdapterJudge(adapter, options.timeout)

    def count_calls(self, job: Job) -> int:
        return 1

    async def run_trial(self, job: Job, repeat: int) -> Attempt:
        trial = await self._adapter.call_agent(job, repeat=repeat, timeout=self._timeout)
        if trial.transcript is None:
            transcript = [Message("system", job.context), Message("user", job.task)]
            if trial.output or trial.tool_calls:
                transcript.append(Message("assistant", trial.output, trial.tool_calls or None))
            trial = replace(trial, transcript=transcript)
        return Attempt(trial)

    async def close_connections(self) -> None:
        pass


def _hash_source_files(path: Path) -> list[str]:
    """Hash an adapter, and what it imports from its own directory or the working directory."""
    finder = ModuleFinder([str(path.parent), "."])
    finder.run_script(str(path))
    files = (getattr(module, "__file__", None) for _, module in sorted(finder.modules.items()))
    return [hash_file(Path(file)) for file in files if file and Path(file).is_file()]


class _AdapterJudge:
    def __init__(self, adapter: Adapter, timeout: float) -> None:
        self.name, self._adapter, self._timeout = adapter.judge_name, adapter, timeout

    async def judge_trial(self, job: Job, trial: Trial) -> Attempt:
        return Attempt(await self._adapter.call_judge(job, trial, timeout=self._timeout))

    async def close_connections(self) -> None:
        pass
