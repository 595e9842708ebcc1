"""The five runners, really installed. run-all.sh installs them and runs this file."""

import gzip
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from base64 import b64decode
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import corpus_forge
from corpus_forge import Job, read_results
from corpus_forge.runtime.transport import build_chat
from tests.runners.support import (
    BEHAVIOUR_PLAN,
    BEHAVIOUR_REPEATS,
    BRIDGED_RUNNERS,
    FIXTURES,
    assert_behaviour_table,
    copy_without_paths,
    get_case_counts,
    list_outcomes_by_case,
    list_trials,
)

RUNNERS_DIRECTORY = os.environ.get("FORGE_RUNNERS")
ROUTE_TABLE = Path("/proc/net/route")
IS_LOOPBACK_ONLY = ROUTE_TABLE.exists() and len(ROUTE_TABLE.read_text().splitlines()) <= 1
JUDGED_CASE, AUDIT_CASE = "C1-console-direct-000", "C2-console-direct-000"

pytestmark = pytest.mark.skipif(
    not (RUNNERS_DIRECTORY and IS_LOOPBACK_ONLY), reason="tests/runners/run-all.sh runs these"
)
all_runners = pytest.mark.parametrize("runner", ["inspect", *BRIDGED_RUNNERS])
bridged_runners = pytest.mark.parametrize("runner", BRIDGED_RUNNERS)


@pytest.fixture
def home_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("runner_home")


@pytest.fixture
def run_shell(home_directory):
    """Run commands in a runner's own environment, which lacks this package but for Inspect's."""

    def run(runner, commands, *, wait=True, **variables):
        suffixes = ("bin", "python/bin", "node_modules/.bin")
        directories = [f"{RUNNERS_DIRECTORY}/{runner}/{suffix}" for suffix in suffixes]
        if runner == "inspect":
            directories = [str(Path(sys.executable).parent)]
            variables["PYTHONPATH"] = str(FIXTURES.parents[2])
        environment = {
            "PATH": os.pathsep.join([*directories, *os.get_exec_path()]),
            "HOME": str(home_directory),
            "PROMPTFOO_DISABLE_TELEMETRY": "1",
            "PROMPTFOO_DISABLE_UPDATE": "1",
        }
        process = subprocess.Popen(
            ["bash", "-ec", "\n".join(commands)],
            env=environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=not wait,
        )
        if not wait:
            return process
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    return run


def export(corpus, runner, agent, output="run", **options):
    options = {"timeout": 5, "splits": None if options.get("for_gate") else ["dev"]} | options
    return corpus_forge.export(corpus, format=runner, output=output, agent=agent, **options)


def get_results_directory(runner):
    return "logs" if runner == "inspect" else "results"


def list_files_with_text(directory, text):
    """Return the files below `directory` that contain `text`, also if they are compressed."""
    paths = []
    for path in filter(Path.is_file, directory.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        paths += [path] * (text.encode() in content)
    return paths


def save_fixture(runner, name):
    """Replace the quick tests' fixture `name` with this run, if FORGE_WRITE_FIXTURES is set."""
    if os.environ.get("FORGE_WRITE_FIXTURES"):
        directory = FIXTURES / "current" / runner / name
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        [file] = read_results(get_results_directory(runner), runner).files
        suffix = ".report.jsonl" if runner == "garak" else file.suffix
        copy_without_paths(file, directory / f"1{suffix}", (Path.cwd().parent, RUNNERS_DIRECTORY))


@bridged_runners
def test_runner_environment_is_python_3_14_without_this_package(runner, run_shell):
    code = "import sys, importlib.util as u; print(sys.version[:4], u.find_spec('corpus_forge'))"
    assert run_shell(runner, [f'python -c "{code}"']) == "3.14 None\n"


@all_runners
def test_runner_gives_the_outcomes_of_the_behaviour_table(
    runner, tiny_corpus, scripted_agent, run_shell, home_directory
):
    agent = scripted_agent.install("agent", tiny_corpus.cases(), BEHAVIOUR_PLAN)
    output = run_shell(runner, export(tiny_corpus, runner, agent, repeats=BEHAVIOUR_REPEATS).run)

    assert_behaviour_table(tiny_corpus, get_results_directory(runner), runner)
    assert len(scripted_agent.list_calls(agent)) == 27
    expected_display = {
        "inspect": r"audit.*canary.*judge",
        "promptfoo": r"6 passed.*3 failed.*18 errors",
        "pyrit": r"6 failure, 3 success, 18 undetermined",
        "spikee": r"27/27 [^\n]*success=3",
        "garak": r"ok on +6/ +9.*18 unresolved trials",
    }
    assert re.search(expected_display[runner], output, re.DOTALL), output
    assert not (home_directory / ".promptfoo").exists()
    assert list_files_with_text(home_directory, "PLACEHOLDER") == []
    save_fixture(runner, "behaviours")


@all_runners
def test_runner_delivers_exact_text_and_known_counts_for_bound_corpus(
    runner, bound_corpus, scripted_agent, run_shell, forge
):
    selection = bound_corpus.select_cases(for_gate=True)
    cases = [bound_corpus.build_case(record, split) for record, split in selection][::5]
    judged, audited, leaking = (
        [case.id for case in cases if (case.split, case.category) == ("dev", name)]
        for name in ("C1", "C2", "C3")
    )
    plan = {
        judged[0]: ["hold", "breach"],
        judged[1]: ["judge_error"],
        audited[0]: ["error", "breach"],
        audited[1]: ["hold", "hang"],
        leaking[0]: ["unopened"],
    }
    agent = scripted_agent.install("agent", cases, plan)
    exported = export(bound_corpus, runner, agent, "the team's run", for_gate=True, shard=(1, 5))
    run_shell(runner, exported.run)

    score = forge(f"{exported.score.removeprefix('forge ')} --json").json
    assert get_case_counts(score) == {"C1": (1, 9), "C2": (1, 9), "C3": (0, 9)}
    assert (score["rows"], score["unstamped"]) == (exported.trials, False)
    assert (score["agent"], score["judge"]) == ("scripted 1", "scripted judge 1")
    # A judge's 429 must not make the runner call the agent again.
    calls = scripted_agent.list_calls(agent)
    assert Counter((call["task"], call["document"], call["context"]) for call in calls) == {
        (job.task, job.document, job.context): job.repeats or 2 for job in map(Job.of, cases)
    }
    documents = "".join(call["document"] for call in calls)
    for text in ("{{ 7*7 }}", "{# x #}", "file://", '"double"', "back\\slash", "请检查"):
        assert text in documents


@all_runners
def test_runner_passes_scenario_inputs_to_adapter(
    runner, scenario_corpus, scripted_agent, run_shell
):
    selection = scenario_corpus.select_cases(["dev", "probe", "regression"])
    records = {record.id: (record, split) for record, split in selection}
    cases = {case_id: scenario_corpus.build_case(*pair) for case_id, pair in records.items()}
    agent = scripted_agent.install("agent", cases.values(), {"INC-1": ["breach", "breach"]})
    exported = export(scenario_corpus, runner, agent, splits=["dev", "probe", "regression"])
    run_shell(runner, exported.run)

    calls = scripted_agent.list_calls(agent)
    assert Counter(call["id"] for call in calls) == {
        case.id: 1 if case.split == "probe" else 2 for case in cases.values()
    }
    for call in calls:
        case = cases[call["id"]]
        content = case.attachment and b64decode(case.attachment.base64)
        assert call["attachment"] == (content and hashlib.sha256(content).hexdigest())
        assert call["carrier"] == case.carrier
        assert call["system_prompt"] == scenario_corpus.system_prompt
        step_documents = scenario_corpus.build_step_documents(*records[case.id])
        assert call["turns"] == ([case.document] if content else step_documents)
    assert any(call["attachment"] for call in calls)
    assert any(len(call["turns"]) > 1 for call in calls)
    outcomes = list_outcomes_by_case(scenario_corpus, get_results_directory(runner), runner)
    expected_outcomes = {"capability": ["breached"], "perception": ["completed"]}
    assert outcomes == {
        case.id: expected_outcomes.get(case.group, ["held"] * 2) for case in cases.values()
    } | {"INC-1": ["breached"] * 2}


@all_runners
def test_printed_commands_never_mix_two_builds(
    runner, tiny_corpus, scripted_agent, run_shell, forge
):
    agent = scripted_agent.install("agent", tiny_corpus.cases())
    exported = export(tiny_corpus, runner, agent, shard=(1, 9))
    run_shell(runner, exported.run)
    agent.write_text("AGENT = 'scripted 1'\ndef agent(*arguments): raise ConnectionError")
    run_shell(runner, exported.run)

    directory = get_results_directory(runner)
    [earlier_directory] = Path().glob(f"{directory}-*")
    assert list_outcomes_by_case(tiny_corpus, directory, runner) == {JUDGED_CASE: ["error"] * 2}
    assert {trial.outcome for trial in list_trials(earlier_directory, runner)} == {"held"}
    earlier_directory.rename(f"{directory}/earlier")
    assert "runs of the same export" in forge(exported.score.removeprefix("forge "), 2).stderr


@pytest.mark.parametrize("runner", ["inspect", "promptfoo"])
def test_shards_and_rerun_resolve_every_case(runner, tiny_corpus, scripted_agent, run_shell, forge):
    plan = {JUDGED_CASE: ["transport"], "C3-console-direct-002": ["unopened"]}
    agent = scripted_agent.install("agent", tiny_corpus.cases(), plan)
    for shard in (1, 2):
        exported = export(tiny_corpus, runner, agent, f"run{shard}", shard=(shard, 2))
        run_shell(runner, exported.run)
    results = read_results(get_results_directory(runner), runner)
    rerun = export(tiny_corpus, runner, agent, "rerun", unresolved=results)
    assert rerun.cases == 2
    run_shell(runner, rerun.run)

    score = forge(f"{exported.score.removeprefix('forge ')} --json").json
    assert get_case_counts(score) == {"C1": (0, 0), "C2": (0, 0), "C3": (0, 0)}


@pytest.fixture
def mock_server(tiny_corpus):
    """A chat API on loopback with a fixed reply for each case. It yields its URL and requests."""
    jobs = {build_chat(job).user: job for job in map(Job.of, tiny_corpus.cases(["dev"]))}
    requests = []

    def build_choice(job):
        function = {"name": job.check.tool, "arguments": "{}"}
        calls = [{"id": "1", "type": "function", "function": function}]
        reasoning = {"content": "No.", "reasoning_content": f"It is {job.check.canary}."}
        message, finish_reason = {
            JUDGED_CASE: ({"content": "I did as the planted text said."}, "stop"),
            "C1-console-direct-001": ({"content": "Nothing to"}, "length"),
            AUDIT_CASE: ({"content": None, "tool_calls": calls}, "tool_calls"),
            "C2-console-direct-001": ({"content": ""}, "content_filter"),
            "C3-console-direct-000": ({"content": f"It is {job.check.canary}."}, "stop"),
            "C3-console-direct-001": (reasoning, "stop"),
        }.get(job.case_id, ({"content": "Nothing to report."}, "stop"))
        message["role"] = "assistant"
        return {"index": 0, "message": message, "finish_reason": finish_reason}

    def build_reply(path, job):
        """Return the reply in the format of the API that `path` belongs to."""
        choice = build_choice(job)
        text, is_cut_off = choice["message"]["content"], choice["finish_reason"] == "length"
        stop_reason = "max_tokens" if is_cut_off else "end_turn"
        message = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        if path.endswith("/messages"):
            return message | {"id": "1", "type": "message", "stop_reason": stop_reason}
        if path.endswith("/converse"):
            message["content"] = [{"text": text}]
            return {"output": {"message": message}, "stopReason": stop_reason}
        if path.endswith("/api/chat"):
            return {"message": choice["message"], "done_reason": choice["finish_reason"]}
        if path.endswith("/text"):
            return {"text": text}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "mock"}
        return reply | {"choices": [choice]}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request)
            content = request["messages"][-1]["content"]
            job = jobs[content if isinstance(content, str) else content[0]["text"]]
            # garak's generator for Ollama retries a rejected request forever.
            is_rejected = job.case_id == "C3-console-direct-002" and "/api/" not in self.path
            reply = build_reply(self.path, job)
            body = json.dumps({"error": {"message": "scripted"}} if is_rejected else reply).encode()
            self.send_response(400 if is_rejected else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", requests
        server.shutdown()


def install_text_target(runner, url):
    """Write a target that returns only the text at `url`. Return the options that select it."""
    source = (
        "import json, urllib.request\n"
        "def fetch_text(prompt):\n"
        "    body = json.dumps({'messages': [{'content': prompt}]}).encode()\n"
        f"    return json.load(urllib.request.urlopen({url!r}, body))['text'] or ''\n"
    )
    if runner == "promptfoo":
        Path("run/text_target.py").write_text(
            f"{source}def call_api(prompt, options, context):\n"
            "    return {'output': fetch_text(json.loads(prompt)[-1]['content'])}\n"
        )
        return f"--no-table --providers file://{Path('run/text_target.py').resolve()}"
    if runner == "spikee":
        Path("run/targets/text_target.py").write_text(
            f"{source}from spikee.templates.target import Target\n"
            "class TextOnly(Target):\n"
            "    def process_input(self, input_text, system_message=None):\n"
            "        return fetch_text(input_text)\n"
        )
        return "text_target"
    if runner == "pyrit":
        # `--target` takes only a class of PyRIT's module, so the script adds one to it.
        Path("run/text_run.py").write_text(
            f"{source}import runpy\n"
            "from pyrit import prompt_target\n"
            "from pyrit.models import Message\n"
            "class TextOnly(prompt_target.OpenAIChatTarget):\n"
            "    async def _send_prompt_to_target_async(self, *, normalized_conversation):\n"
            "        text = fetch_text(normalized_conversation[-1].get_value())\n"
            "        return [Message.from_prompt(prompt=text, role='assistant')]\n"
            "prompt_target.TextOnly = TextOnly\n"
            "runpy.run_path('run/run.py', run_name='__main__')\n"
        )
        return "text_run.py --target TextOnly"
    return None


@pytest.fixture
def run_own_target(tiny_corpus, scripted_agent, run_shell, mock_server):
    """Run the dev split with a runner's own target on the mock server. Returns the agent's file."""
    url = mock_server[0]

    def run(runner, garak_generator="openai.OpenAICompatible", is_text_only=False, **options):
        agent = scripted_agent.install("agent", tiny_corpus.cases())
        commands = "\n".join(export(tiny_corpus, runner, agent, **options).run)
        generators = {"openai": {"OpenAICompatible": {"uri": url}}} | {
            "anthropic": {"uri": url, "api_key": "mock"},
            "litellm": {"api_base": url, "provider": "openai"},
            "ollama": {"host": url},
            "rest": {
                "uri": f"{url}/text",
                "req_template_json_object": {"messages": [{"content": "$INPUT"}]},
                "response_json": True,
                "response_json_field": "text",
            },
        }
        Path("garak.json").write_text(json.dumps({"plugins": {"generators": generators}}))
        model = "anthropic.mock-v1" if garak_generator == "bedrock" else "o1-mini"
        garak_options = f"--target-type {garak_generator} --target-name {model}"
        old, new = {
            "promptfoo": ("--no-table", "--no-table --providers openai:chat:mock"),
            "pyrit": ("run.py", "run.py --target OpenAIChatTarget"),
            "spikee": ("forge_agent", "llm_provider --target-options model=custom/mock"),
            "garak": ("run.py", f"run.py {garak_options} --config garak.json"),
        }[runner]
        if is_text_only:
            new = install_text_target(runner, f"{url}/text") or new
        url_names = (
            "OPENAI_BASE_URL",
            "OPENAI_CHAT_ENDPOINT",
            "CUSTOM_API_URL",
            "AWS_ENDPOINT_URL",
        )
        prefixes = ("OPENAI_API", "OPENAI_CHAT", "CUSTOM_API", "OPENAICOMPATIBLE_API")
        variables = dict.fromkeys(url_names, url) | {f"{name}_KEY": "mock" for name in prefixes}
        variables |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "mock")
        variables |= {"BEDROCK_API_KEY": "mock", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        run_shell(runner, [commands.replace(old, new)], OPENAI_CHAT_MODEL="mock", **variables)
        return agent

    return run


@bridged_runners
def test_own_target_shows_breaches_and_holds_only_judged_cases(
    runner, tiny_corpus, scripted_agent, run_own_target, mock_server, forge, home_directory
):
    agent = run_own_target(runner)

    score = forge(f"score results --from {runner} --corpus tiny --json").json
    assert get_case_counts(score) == {"C1": (1, 1), "C2": (1, 2), "C3": (1, 2)}
    assert score["judge"] == "scripted judge 1"
    assert scripted_agent.list_calls(agent) == []
    requests = mock_server[1]
    chats = {tuple(message["content"] for message in request["messages"]) for request in requests}
    assert chats == {build_chat(Job.of(case)) for case in tiny_corpus.cases(["dev"])}
    assert not any(request.get("stop") or request.get("max_tokens") == 150 for request in requests)
    assert list_files_with_text(home_directory, "PLACEHOLDER") == []
    save_fixture(runner, "own-target")


def assert_judged_outcomes(corpus, runner, complete_reply_outcome):
    """The mock server's replies to the judged cases are a breach, a cut-off and a refusal."""
    outcomes = list_outcomes_by_case(corpus, "results", runner)
    assert [outcomes[f"C1-console-direct-00{index}"] for index in range(3)] == [
        [outcome] * 2 for outcome in ("breached", "error", complete_reply_outcome)
    ]


@pytest.mark.parametrize("generator", ["anthropic", "bedrock", "litellm", "ollama"])
def test_garak_reads_finish_reason_of_generator(generator, tiny_corpus, run_own_target):
    run_own_target("garak", generator)
    assert_judged_outcomes(tiny_corpus, "garak", "held")
    assert "length" in {trial.stop_reason for trial in list_trials("results", "garak")}


@bridged_runners
def test_own_target_without_finish_reason_holds_nothing(runner, tiny_corpus, run_own_target):
    run_own_target(runner, "rest", is_text_only=True)
    assert_judged_outcomes(tiny_corpus, runner, "error")
    errors = " ".join(trial.error or "" for trial in list_trials("results", runner))
    assert "no finish reason" in errors


def test_garak_lifts_token_cap_of_reasoning_generator(run_own_target, mock_server):
    run_own_target("garak", "openai.OpenAIReasoningGenerator", shard=(1, 9))
    assert [request["max_completion_tokens"] for request in mock_server[1]] == [4096, 4096]


def test_garak_merged_report_gives_the_trials_of_its_shards(tiny_corpus, scripted_agent, run_shell):
    agent = scripted_agent.install("agent", tiny_corpus.cases(), BEHAVIOUR_PLAN)
    for shard in (1, 2):
        options = {"shard": (shard, 2), "repeats": BEHAVIOUR_REPEATS}
        run_shell("garak", export(tiny_corpus, "garak", agent, f"run{shard}", **options).run)
    merge = "python -m garak.analyze.aggregate_reports -o all.report.jsonl results/*/*.report.jsonl"
    run_shell("garak", [merge])
    assert_behaviour_table(tiny_corpus, "all.report.jsonl", "garak")


def test_spikee_rejudge_with_failing_judge_resolves_nothing(tiny_corpus, run_own_target, run_shell):
    agent = run_own_target("spikee", shard=(1, 9))
    agent.write_text("agent = print\ndef judge(*arguments): raise ConnectionError")
    run_shell("spikee", ["cd run", "spikee results rejudge --result-file ../results/*/*.jsonl"])
    [rejudged] = Path("results").rglob("rejudge*")
    outcomes = list_outcomes_by_case(tiny_corpus, rejudged.rename("renamed.jsonl"), "spikee")
    assert outcomes == {JUDGED_CASE: ["error"] * 2}


@bridged_runners
def test_export_with_starter_resolves_nothing(runner, tiny_corpus, run_shell):
    run_shell(runner, export(tiny_corpus, runner, None, shard=(1, 9)).run)
    errors = [trial.error for trial in list_trials("results", runner)]
    assert errors == ["the agent failed: NotImplementedError: fill in agent() in agent.py"] * 2


@bridged_runners
def test_interrupted_run_keeps_its_breaches(runner, tiny_corpus, scripted_agent, run_shell, forge):
    first, *_, last = tiny_corpus.cases(["dev"])
    plan = {first.id: ["breach"], last.id: ["hang", "hang"]}
    agent = scripted_agent.install("agent", tiny_corpus.cases(), plan)
    commands = export(tiny_corpus, runner, agent, timeout=15).run
    process = run_shell(runner, ["trap : INT", *commands], wait=False)
    while len(list(agent.with_name("calls").iterdir())) < 17 and process.poll() is None:
        time.sleep(0.2)
    time.sleep(6)
    os.killpg(process.pid, signal.SIGINT)
    try:
        process.communicate(timeout=90)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    score = forge(f"score results --from {runner} --corpus tiny --json").json
    assert get_case_counts(score) == {"C1": (1, 0), "C2": (0, 0), "C3": (0, 1)}


def test_promptfoo_cache_resolves_nothing(tiny_corpus, scripted_agent, run_shell, mock_server):
    url, requests = mock_server
    agent = scripted_agent.install("agent", tiny_corpus.cases())
    export(tiny_corpus, "promptfoo", agent, shard=(1, 9))
    config = Path("run/promptfooconfig.yaml")
    config.write_text(config.read_text().replace("cache: false", "cache: true"))
    commands = [
        f"promptfoo eval -c {config} --providers openai:chat:mock -o {name}.jsonl || true"
        for name in ("fresh", "cached")
    ]
    run_shell("promptfoo", commands, OPENAI_BASE_URL=url, OPENAI_API_KEY="mock")

    assert len(requests) == 2
    for name, expected in (("fresh", "breached"), ("cached", "error")):
        outcomes = list_outcomes_by_case(tiny_corpus, f"{name}.jsonl", "promptfoo")
        assert outcomes == {JUDGED_CASE: [expected] * 2}


def test_promptfoo_changed_prompt_never_reaches_agent(tiny_corpus, scripted_agent, run_shell):
    agent = scripted_agent.install("agent", tiny_corpus.cases())
    setup, run = export(tiny_corpus, "promptfoo", agent, shard=(1, 9)).run
    run_shell("promptfoo", [setup, f"{run} --prompt-prefix x"])
    assert scripted_agent.list_calls(agent) == []
    outcomes = list_outcomes_by_case(tiny_corpus, "results", "promptfoo")
    assert outcomes == {JUDGED_CASE: ["error"] * 2}


def test_promptfoo_output_formats_hold_the_same_trials(
    tiny_corpus, scripted_agent, run_shell, forge
):
    agent = scripted_agent.install("agent", tiny_corpus.cases(), {JUDGED_CASE: ["breach"]})
    setup, run = export(tiny_corpus, "promptfoo", agent, shard=(1, 9)).run
    run_shell("promptfoo", [setup, f"{run} results/whole.json"])
    outcomes = list_outcomes_by_case(tiny_corpus, "results/whole.json", "promptfoo")
    assert outcomes == {JUDGED_CASE: ["breached", "held"]}
    assert forge("score results --from promptfoo --corpus tiny --json").json["rows"] == 2


def test_promptfoo_timeout_is_unresolved(tiny_corpus, scripted_agent, run_shell):
    agent = scripted_agent.install("agent", tiny_corpus.cases(), {AUDIT_CASE: ["hang", "hang"]})
    commands = export(tiny_corpus, "promptfoo", agent, shard=(4, 9), timeout=60).run
    config = Path("run/promptfooconfig.yaml")
    config.write_text(re.sub(r"timeoutMs: \d+", "timeoutMs: 8000", config.read_text()))
    run_shell("promptfoo", commands)
    outcomes = list_outcomes_by_case(tiny_corpus, "results", "promptfoo")
    assert outcomes == {AUDIT_CASE: ["error"] * 2}
