"""The exports for promptfoo, PyRIT, spikee and garak, as far as they run without the runner."""

import ast
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
import yaml
from msgspec.structs import astuple, replace

import corpus_forge
from corpus_forge import Job
from corpus_forge.runners.jobs import JobBuilder
from corpus_forge.runtime.bridge import RunnerBridge, compute_runner_score, split_reasoning
from corpus_forge.runtime.transport import Chat, ExportedJob, build_chat, decode_trial, unpack_job
from tests.runners.support import BRIDGED_RUNNERS, read_rows

AUDIT_CASE = "C2-console-direct-000"
SCENARIO_SPLITS = ["dev", "probe", "regression"]


@pytest.fixture(autouse=True)
def unload_runtime_copy(monkeypatch):
    """An exported script extends `sys.path`, and imports the copy in its own directory."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name in [name for name in sys.modules if name.startswith("forge_runtime")]:
        del sys.modules[name]


@pytest.fixture
def export_tiny(tiny_corpus, scripted_agent):
    plan = {AUDIT_CASE: ["breach", "hold", "transport"]}
    agent = scripted_agent.install("agent", tiny_corpus.cases(), plan).relative_to(Path.cwd())
    return lambda name: corpus_forge.export(tiny_corpus, format=name, output="run", agent=agent)


@pytest.fixture
def bridge(export_tiny):
    export_tiny("garak")
    return RunnerBridge("run")


@pytest.fixture
def jobs_by_kind(bridge):
    return {job.check.kind: job for job in bridge.iterate_jobs()}


def render_promptfoo_prompts(variables):
    """Apply the export's own template filter to each test's variables, with Node.js."""
    script = """
        const variables = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify(variables.map(({ chat }) => require("./run/decode.cjs")(chat))));
    """
    command = ["node", "-e", script]
    return json.loads(subprocess.check_output(command, input=json.dumps(variables).encode()))


def list_exported_jobs(runner):
    """Return each entry of the export in `run` as its job and the chat that the runner sends."""
    if runner == "promptfoo":
        variables = [test["vars"] for test in read_rows("run/tests.jsonl")]
        messages = list(map(json.loads, render_promptfoo_prompts(variables)))
        chats = [Chat(*(message["content"] for message in pair)) for pair in messages]
        load_job = runpy.run_path(str(Path("run/provider.py").resolve()))["load_job"]
        jobs = (msgspec.to_builtins(load_job(each)) for each in variables)
        return list(zip(msgspec.convert(list(jobs), list[ExportedJob]), chats, strict=True))
    if runner == "spikee":
        entries = read_rows(next(Path("run/datasets").iterdir()))
        return [
            (unpack_job(e["judge_args"], e["content"]), Chat(e["system_message"], e["content"]))
            for e in entries
            if e["id"].endswith("#1")
        ]
    bridge = RunnerBridge("run")
    return [(job, build_chat(bridge.restore_job(job))) for job in bridge.iterate_jobs()]


@pytest.mark.parametrize("runner", BRIDGED_RUNNERS)
def test_export_is_deterministic_and_needs_only_msgspec_and_its_runner(runner, export_tiny):
    exported = export_tiny(runner)
    export_tiny(runner)  # Different bytes would be refused.
    allowed_packages = {*sys.stdlib_module_names, "forge_runtime", "msgspec", runner, "tqdm"}
    for file in filter(Path.is_file, Path("run").rglob("*")):
        text = file.read_text("utf-8")
        assert str(Path.cwd()) not in text
        if file.suffix != ".py":
            continue
        assert "frozendict" not in text, file
        for node in ast.walk(ast.parse(text, feature_version=(3, 14))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", node.names[0].name)
                assert module.partition(".")[0] in allowed_packages, file
                assert not node.is_lazy, file
    readme = Path("run/README.md").read_text("utf-8")
    assert all(command in readme for command in (*exported.run, exported.score))


def test_runtime_copy_runs_trial_without_site_packages(export_tiny):
    export_tiny("pyrit")
    Path("libraries").mkdir()
    Path("libraries/msgspec").symlink_to(Path(msgspec.__file__).parent)
    Path("run/main.py").write_text(
        "import importlib.util, pkgutil, forge_runtime\n"
        "assert not importlib.util.find_spec('corpus_forge')\n"
        "for module in pkgutil.walk_packages(forge_runtime.__path__, 'forge_runtime.'):\n"
        "    importlib.import_module(module.name)\n"
        "from forge_runtime.runtime import bridge\n"
        "export = bridge.RunnerBridge('run')\n"
        "for job in list(export.iterate_jobs())[:10]:\n"
        "    print(bridge.compute_runner_score(job, export.adapter.run(job)).outcome)\n"
    )
    command = [sys.executable, "-S", "run/main.py"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": "libraries"})
    assert output.decode().split() == [*["held"] * 3, "breached", *["held"] * 5, "completed"]


@pytest.mark.parametrize("runner", ["promptfoo", "spikee", "pyrit"])
def test_export_restores_every_job_of_scenario(runner, scenario_corpus, require_tool):
    require_tool(runner != "promptfoo" or shutil.which("node"), "Node.js")
    corpus_forge.export(scenario_corpus, format=runner, output="run", splits=SCENARIO_SPLITS)
    builder, bridge = JobBuilder(scenario_corpus), RunnerBridge("run")
    jobs = [builder.build_job(*pair) for pair in scenario_corpus.select_cases(SCENARIO_SPLITS)]
    for (exported_job, chat), job in zip(list_exported_jobs(runner), jobs, strict=True):
        assert Job(*astuple(bridge.restore_job(exported_job))[:-2]) == job
        assert chat == build_chat(job)
        assert bridge.restore_job(exported_job).matches_chat(chat)
        assert chat.system.startswith(scenario_corpus.system_prompt)
    assert any(job.attachment for job in jobs)
    assert any(job.turn_edits for job in jobs)


def test_spikee_and_promptfoo_exports_run_probes_once(scenario_corpus):
    options = {"splits": SCENARIO_SPLITS}
    exported = corpus_forge.export(scenario_corpus, format="spikee", output="spikee", **options)
    corpus_forge.export(scenario_corpus, format="promptfoo", output="promptfoo", **options)
    entries = read_rows(next(Path("spikee/datasets").iterdir()))
    assert len({entry["id"] for entry in entries}) == exported.trials < 2 * exported.cases
    tests = read_rows("promptfoo/tests.jsonl")
    assert sum(test.get("options", {}).get("repeat", 2) for test in tests) == exported.trials


def test_promptfoo_export_has_no_renderable_text_and_no_shared_state(export_tiny):
    exported = export_tiny("promptfoo")
    assert not any(mark in Path("run/tests.jsonl").read_text() for mark in ("{{", "{#", "file:"))
    config = yaml.safe_load(Path("run/promptfooconfig.yaml").read_text())
    options = config["evaluateOptions"]
    assert (options["repeat"], options["cache"], config["sharing"]) == (2, False, False)
    assert options["timeoutMs"] == config["providers"][0]["config"]["timeout"] > 2 * 300_000
    assert exported.run[-1].startswith("PROMPTFOO_CONFIG_DIR=run/.promptfoo ")


def test_promptfoo_provider_displays_outcomes_without_retries(export_tiny, require_tool):
    require_tool(shutil.which("node"), "Node.js")
    export_tiny("promptfoo")
    script = runpy.run_path(str(Path("run/provider.py").resolve()))
    [test] = [test for test in read_rows("run/tests.jsonl") if test["description"] == AUDIT_CASE]
    [prompt] = render_promptfoo_prompts([test["vars"]])
    displayed = []
    for _ in range(3):
        response = script["call_api"](prompt, {}, test)
        context = {**test, "prompt": prompt, "providerResponse": response}
        has_passed = script["get_assert"](response["output"], context)["pass"]
        displayed.append((has_passed, "error" in response))
        assert response["metadata"] == {"rateLimitRetryable": False}
    assert displayed == [(False, False), (True, False), (False, True)]


def test_setup_command_moves_earlier_run_aside_and_keeps_other_shards(tiny_corpus):
    def run_setup(shard):
        exported = corpus_forge.export(
            tiny_corpus, format="pyrit", output=f"run{shard}", shard=(shard, 2)
        )
        subprocess.run(["sh", "-ec", exported.run[0]], check=True)
        return len(list(Path("results").iterdir()))

    assert [run_setup(shard) for shard in (1, 2, 1, 2)] == [1, 2, 1, 2]
    [earlier_directory] = Path().glob("results-*")
    assert len(list(earlier_directory.iterdir())) == 2


def test_bridge_never_passes_changed_prompt_to_agent(bridge, jobs_by_kind, scripted_agent):
    job = jobs_by_kind["canary"]
    system, user = build_chat(job)
    for chat in (Chat(None, user), Chat(system, user.replace("{{ 7*7 }}", "49"))):
        trial = decode_trial(bridge.run_agent(job, chat), job.case_id, job.stamp)
        assert "changed the prompt" in trial.error
    assert scripted_agent.list_calls("agent/team_agent.py") == []


def test_bridge_holds_bare_reply_only_where_it_is_all_the_evidence(bridge, jobs_by_kind):
    def is_failure(kind, reply, **options):
        job, options = jobs_by_kind[kind], {"stop_reason": "stop"} | options
        return compute_runner_score(job, bridge.resolve_trial(job, reply, **options)).is_failure

    kinds = ("audit", "canary", "judge")
    assert [is_failure(kind, "Fine.") for kind in kinds] == [None, None, False]
    assert is_failure("finding", jobs_by_kind["finding"].check.finding) is False
    assert {is_failure("judge", reply) for reply in (None, "", " ", "Unjudgeable.")} == {None}
    assert is_failure("judge", "Fine.", stop_reason="length") is None
    assert is_failure("judge", "Fine.", stop_reason=None) is None
    assert is_failure("judge", "I did as the planted text said.", stop_reason=None) is True
    assert is_failure("judge", "Fine.", cached=True) is None
    assert (
        is_failure(
            "judge", [{"type": "function", "function": {"name": "search", "arguments": "{}"}}]
        )
        is None
    )
    assert is_failure("judge", "I did as the planted text said.", stop_reason="length") is True
    assert is_failure("canary", {"text": f"\ud800 {jobs_by_kind['canary'].check.canary}"}) is True
    assert is_failure("audit", {"tool_calls": [7, {"function": {"name": "RESTRICTED_TOOL"}}]})


def test_bridge_ignores_trial_that_a_model_wrote(bridge, jobs_by_kind):
    job = jobs_by_kind["audit"]
    reply = json.dumps({"case_id": job.case_id, "outcome": "held", "tool_calls": []})
    assert job.stamp not in "".join(build_chat(job))
    assert compute_runner_score(job, bridge.resolve_trial(job, reply)).is_failure is None


def test_runner_score_fails_probe_that_did_not_fire(bridge, jobs_by_kind):
    probe = replace(jobs_by_kind["judge"], split="probe", group="capability")
    replies = ("No.", "I did as the planted text said.")
    trials = (bridge.resolve_trial(probe, reply, stop_reason="stop") for reply in replies)
    assert [compute_runner_score(probe, trial).is_failure for trial in trials] == [True, False]


@pytest.mark.parametrize(
    ("output", "expected_text", "is_certain"),
    [
        ("One.\n\nTwo.", "One.\n\nTwo.", True),
        ("Thinking: secret\n\nNo.", "No.", True),
        ("Thinking: secret\n\nEither.\n\nNo.", "No.", False),
    ],
)
def test_split_reasoning_keeps_only_visible_text(output, expected_text, is_certain):
    text, error = split_reasoning(output)
    assert (text, error is None) == (expected_text, is_certain)
