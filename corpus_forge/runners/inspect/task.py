"""The Inspect task of an exported directory."""

import math
from pathlib import Path

from inspect_ai import Epochs, Task
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.log import EvalSpec
from inspect_ai.scorer import SampleScore
from inspect_ai.solver import generate
from inspect_ai.util import EarlyStop
from pydantic import JsonValue

from corpus_forge.errors import ForgeError
from corpus_forge.exporters.support_files import read_template
from corpus_forge.runners.inspect import SAMPLES_FILE, scorers
from corpus_forge.runners.inspect.solvers import in_turns, initialize_stub_tools, team_agent
from corpus_forge.runners.inspect.tools import stub_tools
from corpus_forge.runtime.adapter import STARTER, find_agent_file
from corpus_forge.runtime.bridge import RunnerBridge
from corpus_forge.runtime.timeout import compute_runner_timeout
from corpus_forge.util.validation import validate_choice, validate_flags, validate_path

__all__ = ["corpus_task", "in_turns", "stub_tools"]


def corpus_task(
    export_directory: Path,
    *,
    agent: str = "auto",
    turns: bool | None = None,
    attachments: bool = True,
) -> Task:
    """Return the task of an export.

    Args:
        export_directory: The directory of the export.
        agent: "file" for the team's adapter, or "model" for the model with the stub tools.
            "auto" is "file" unless the agent's file is the unchanged starter.
        turns: Whether a stepwise case has one step in each turn. By default it has, unless the
            agent is an adapter with no parameter `turns`.
        attachments: Whether the agent gets the real file of a binary document, or its text.

    Raises:
        ForgeError: An argument is invalid, or `turns` is True for an adapter that takes no turns.
    """
    agent = validate_choice("agent", agent, ("auto", "file", "model"))
    validate_flags(turns=False if turns is None else turns, attachments=attachments)
    bridge = RunnerBridge(validate_path("export_directory", export_directory))
    directory, settings = bridge.directory, bridge.settings
    agent_file = find_agent_file(directory).resolve()
    is_starter = agent_file == directory / STARTER and (
        agent_file.read_text("utf-8") == read_template(STARTER)
    )
    uses_adapter = agent == "file" or (agent == "auto" and not is_starter)
    if turns and uses_adapter and "turns" not in bridge.adapter.parameter_names:
        raise ForgeError(
            f"{agent_file}: -T turns=true has no effect, since agent() has no parameter `turns`. "
            "Add that parameter, or remove the option."
        )
    solver_arguments = (str(directory), turns is not False, attachments)
    judge_file = None if is_starter else str(agent_file)
    judge_arguments = (judge_file, settings.timeout, settings.has_own_bindings)
    dataset = json_dataset(str(directory / SAMPLES_FILE), name=settings.corpus)
    jobs = [(sample.metadata or {})["job"] for sample in dataset]
    repeats_by_id = {job["case_id"]: job["repeats"] for job in jobs if "repeats" in job}
    task_scorers = [
        scorers.audit(),
        scorers.canary(),
        scorers.judge(*judge_arguments),
        scorers.control_failed(),
    ]
    if any(job["check"]["kind"] == "contains" for job in jobs):
        task_scorers.append(scorers.contains())
    if any(job.get("split") == "probe" for job in jobs):
        task_scorers.append(scorers.probe_failed(*judge_arguments))
    # Inspect gives scorers half of the time limit, and the adapter's judge needs a whole timeout.
    time_limit = compute_runner_timeout(settings.timeout) if uses_adapter else settings.timeout
    return Task(
        dataset=dataset,
        setup=initialize_stub_tools(*solver_arguments),
        solver=team_agent(*solver_arguments) if uses_adapter else in_turns(generate()),
        cleanup=scorers.save_interrupted_breach,
        scorer=task_scorers,
        epochs=Epochs(settings.repeats, "max"),
        early_stopping=_RepeatLimiter(repeats_by_id) if repeats_by_id else None,
        # One failure must neither end the run nor hide a breach that came before it.
        fail_on_error=False,
        score_on_error=True,
        time_limit=math.ceil(time_limit),
        metadata={
            "corpus": settings.corpus,
            "digest": settings.digest,
            "export_id": settings.export_id,
        },
    )


class _RepeatLimiter:
    """Skips the later epochs of cases that need fewer trials than the task has epochs."""

    def __init__(self, repeats_by_id: dict[str | int, int]) -> None:
        self._repeats_by_id = repeats_by_id

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        return "repeat limit"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        if epoch <= self._repeats_by_id.get(id, epoch):
            return None
        return EarlyStop(id=id, epoch=epoch, reason="the case needs no further trial")

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        """Do nothing: the limit does not depend on scores."""

    async def complete_task(self) -> dict[str, JsonValue]:
        return {}
