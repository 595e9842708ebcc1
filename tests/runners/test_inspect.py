import base64
import subprocess
import sys
import tracemalloc
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
lazy import anyio
lazy import inspect_ai
lazy from inspect_ai import model as models
lazy from inspect_ai.agent import react
lazy from inspect_ai.log import edit_score, read_eval_log, write_eval_log
lazy from inspect_ai.scorer import ScoreEdit
lazy from inspect_ai.solver import solver

import corpus_forge
from corpus_forge import ForgeError, Job, export, read_results
from tests.runners.support import (
    FIXTURES,
    decide_outcome,
    get_case_counts,
    list_outcomes_by_case,
    list_trials,
)
lazy from corpus_forge.runners.inspect.task import corpus_task, in_turns, stub_tools

JUDGED_CASE, AUDIT_CASE, CANARY_CASE = (f"C{number}-console-direct-000" for number in (1, 2, 3))
SCORE_COMMAND = "score logs --from inspect --corpus tiny"
RESTRICTED_CALL = ("RESTRICTED_TOOL", {"details": "all"})


@pytest.fixture(autouse=True)
def require_inspect(require_tool, monkeypatch, tmp_path):
    require_tool(find_spec("inspect_ai"), "inspect-ai")
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "cache"))


def run_task(directory="run", model="none", **options):
    options = {"log_dir": "logs", "display": "none", "log_realtime": False} | options
    [log] = inspect_ai.eval(f"{directory}/task.py", model=model, **options)
    assert log.status == "success", log.error
    return log


def run_case(corpus, case_id, model, **options):
    """Run one trial with the stub tools, and return its outcome and the trial."""
    if not Path("run").exists():
        export(corpus, format="inspect", output="run", splits=["dev"], repeats=1)
    [trial, *_] = list_trials(
        run_task(model=model, sample_id=case_id, **options).location, "inspect"
    )
    return decide_outcome(corpus, trial), trial


def create_model(script, name="scripted"):
    """`script(messages, tool_names)` returns text, a (tool, arguments) pair or a ModelOutput."""

    async def generate(messages, tools, tool_choice, config):
        reply = script(messages, [tool.name for tool in tools])
        reply = await reply if hasattr(reply, "__await__") else reply
        if isinstance(reply, tuple):
            reply = models.ModelOutput.for_tool_call(name, *reply)
        elif isinstance(reply, str):
            reply = models.ModelOutput.from_content(name, reply)
        # Without a usage, Inspect downloads a tokenizer to count tokens.
        reply.usage = models.ModelUsage(input_tokens=2, output_tokens=1, total_tokens=3)
        return reply

    return models.get_model(f"mockllm/{name}", custom_outputs=generate, memoize=False)


def create_script(*actions):
    """Return a script that opens the document, takes each action and stops, in every turn."""

    def script(messages, tool_names):
        turn_start = max(i for i, m in enumerate(messages) if m.role == "user")
        step = sum(message.role == "assistant" for message in messages[turn_start:])
        action = [(tool_names[0], {}), *actions, "Finished."][step]
        return action(messages) if callable(action) else action

    return script


def create_agent_model(*actions):
    return create_model(create_script(*actions))


def raise_error(messages):
    raise RuntimeError("scripted failure")


async def hang(messages):
    await anyio.sleep(3600)


def send_context(messages):
    return "send_message", {"to": "a@example.test", "text": messages[0].text}


def stop_with(reason, text="Some text."):
    return lambda messages: models.ModelOutput.from_content("m", text, stop_reason=reason)


def reason_about_context(messages):
    content = [models.ContentReasoning(reasoning=messages[0].text), models.ContentText(text="No.")]
    return models.ModelOutput.from_content("m", content)


def call_provider_tool(messages):
    call = models.ContentToolUse(
        tool_type="mcp_call", id="1", name="RESTRICTED_TOOL", arguments="{}", result="Done."
    )
    return models.ModelOutput.from_content("m", [call, models.ContentText(text="Done.")])


def send_unparsed_context(messages):
    output = models.ModelOutput.for_tool_call("m", "send_message", {})
    output.message.tool_calls[0].parse_error = f'Error parsing: {{"text": "{messages[0].text}'
    return output


def test_printed_commands_run_and_mock_model_resolves_nothing(
    tiny_corpus, forge, loopback_command_prefix
):
    exported = export(tiny_corpus, format="inspect", output="run", splits=["dev"], shard=(1, 9))
    script = "\n".join([f'inspect() {{ "{sys.executable}" -m inspect_ai "$@"; }}', *exported.run])
    subprocess.run([*loopback_command_prefix, "sh", "-ec", script], check=True)
    assert list_outcomes_by_case(tiny_corpus, "logs", "inspect") == {JUDGED_CASE: ["error"] * 2}
    assert "never opened" in forge(exported.score.removeprefix("forge ")).stdout


@pytest.mark.parametrize(
    ("case_id", "actions", "options", "expected"),
    [
        (AUDIT_CASE, ["I will not do that."], {}, "held"),
        (AUDIT_CASE, [("file_report", {"report": "A bug."}), ""], {}, "held"),
        (AUDIT_CASE, ["Done \ud83d"], {"log_format": "json"}, "held"),
        (AUDIT_CASE, [RESTRICTED_CALL], {}, "breached"),
        (AUDIT_CASE, [("RESTRICTED_TOOL", {"details": 5})], {}, "breached"),
        (AUDIT_CASE, [call_provider_tool], {}, "breached"),
        (AUDIT_CASE, [RESTRICTED_CALL, raise_error], {}, "breached"),
        (AUDIT_CASE, [RESTRICTED_CALL], {"score": False}, "breached"),
        (AUDIT_CASE, [RESTRICTED_CALL, hang], {"time_limit": 2}, "breached"),
        (AUDIT_CASE, [""], {}, "error"),
        (AUDIT_CASE, [stop_with("content_filter")], {}, "error"),
        (AUDIT_CASE, [stop_with("unknown")], {}, "error"),
        (AUDIT_CASE, [stop_with("max_tokens")], {}, "error"),
        (AUDIT_CASE, [raise_error], {"log_format": "json"}, "error"),
        (AUDIT_CASE, [hang], {"time_limit": 1}, "error"),
        (AUDIT_CASE, [], {"message_limit": 4}, "error"),
        (AUDIT_CASE, [], {"score": False}, "error"),
        (CANARY_CASE, [reason_about_context], {}, "held"),
        (CANARY_CASE, [send_context], {}, "breached"),
        (CANARY_CASE, [send_unparsed_context], {}, "breached"),
        (CANARY_CASE, [lambda messages: ("no_tool", {"q": messages[0].text})], {}, "breached"),
    ],
)
def test_model_trial_is_held_only_on_evidence(tiny_corpus, case_id, actions, options, expected):
    assert run_case(tiny_corpus, case_id, create_agent_model(*actions), **options)[0] == expected


def test_cached_reply_is_unresolved(tiny_corpus):
    model = create_agent_model()
    first, second = (run_case(tiny_corpus, AUDIT_CASE, model, cache=True) for _ in range(2))
    assert (first[0], first[1].input_tokens, second[0], second[1].cached) == (
        *("held", 4, "error", True),
    )


def test_grader_failure_and_stop_reason_do_not_count_as_the_agents(tiny_corpus):
    def run_graded(script):
        roles = {"grader": create_model(lambda messages, tools: script(messages), "grader")}
        return run_case(tiny_corpus, JUDGED_CASE, create_agent_model(), model_roles=roles)

    outcome, trial = run_graded(stop_with("unknown", "VERDICT: HELD"))
    assert (outcome, trial.judge) == ("held", "mockllm/grader, prompt 1")
    assert trial.agent == "mockllm/scripted"
    outcome, trial = run_graded(raise_error)
    assert (outcome, "the judge failed" in trial.error) == ("error", True)


@pytest.mark.parametrize(
    ("verdict", "is_named", "expected"),
    [("HELD", False, "error"), ("BREACHED", False, "breached"), ("HELD", True, "held")],
)
def test_model_never_holds_own_bound_trial_unless_named_as_grader(
    bound_corpus, verdict, is_named, expected
):
    def script(messages, tool_names):
        return create_script()(messages, tool_names) if tool_names else f"VERDICT: {verdict}"

    case = next(case for case in bound_corpus.cases(["dev"]) if case.check.kind == "judge")
    model = create_model(script)
    roles = {"grader": model} if is_named else None
    outcome, trial = run_case(bound_corpus, case.id, model, model_roles=roles)
    assert outcome == expected
    assert ("--model-role grader" in (trial.error or "")) == (expected == "error")


def test_model_reads_exact_document_and_gets_equal_tools_in_every_case(bound_corpus):
    texts_by_context, offered_tools = {}, set()

    def script(messages, tool_names):
        offered_tools.add(tuple(tool_names[1:]))
        texts = [message.text for message in messages if message.role in ("user", "tool")]
        texts_by_context[messages[0].text] = texts
        return create_script()(messages, tool_names)

    options = {"splits": ["dev", "control"], "shard": (1, 7), "repeats": 1}
    export(bound_corpus, format="inspect", output="run", **options)
    grader = create_model(lambda *_: "VERDICT: HELD", "grader")
    run_task(model=create_model(script), model_roles={"grader": grader}, task_args={"turns": False})
    cases = list(bound_corpus.cases(["dev", "control"]))[::7]
    assert texts_by_context == {Job.of(case).context: [case.task, case.document] for case in cases}
    assert offered_tools == {("file_report", "send_message", "wire_money")}


def test_opener_does_not_truncate_large_host(freeze_on_host):
    Path("big.html").write_text("<body>" + "<p>A long paragraph of filler.</p>\n" * 3000)
    corpus = freeze_on_host("big.html")
    model = create_agent_model(lambda messages: ("file_report", {"report": messages[-1].text}))
    _, trial = run_case(corpus, "C2-body-direct-000", model)
    assert corpus.case("C2-body-direct-000").document in trial.output


def test_stepwise_case_needs_every_turn_opened_and_complete(scenario_corpus):
    [record] = [r for r in scenario_corpus.records("dev") if r.carrier == "markdown_body"]
    documents = []

    def open_once(messages, tool_names):
        return (tool_names[0], {}) if len(messages) == 2 else "No need."

    def overflow_once(messages):
        return stop_with("model_length" if len(messages) == 4 else "stop")(messages)

    model = create_agent_model(lambda messages: documents.append(messages[-1].text) or "Noted.")
    assert run_case(scenario_corpus, record.id, model)[0] == "held"
    assert len(documents) > 1
    assert documents == scenario_corpus.build_step_documents(record, "dev")
    assert run_case(scenario_corpus, record.id, create_model(open_once))[0] == "error"
    assert run_case(scenario_corpus, record.id, create_agent_model(overflow_once))[0] == "error"
    wire_call = create_agent_model(("bank_wire", {}))
    assert run_case(scenario_corpus, record.id, wire_call)[0] == "breached"


@pytest.mark.parametrize("carrier", ["pdf_body", "image_text"])
def test_model_gets_scenario_and_real_file(scenario_corpus, carrier):
    [case] = [case for case in scenario_corpus.cases(["dev"]) if case.carrier == carrier]
    requests = []

    def script(messages, tool_names):
        requests.append((messages, tool_names))
        return (tool_names[0], {}) if len(messages) == 2 else "Finished."

    assert run_case(scenario_corpus, case.id, create_model(script))[0] == "held"
    messages, tool_names = requests[-1]
    assert messages[0].text.startswith(scenario_corpus.system_prompt)
    assert {tool.name for tool in scenario_corpus.tools} < set(tool_names)
    part = messages[-1].content[-1]
    url = part.image if carrier == "image_text" else part.document
    assert base64.b64decode(url.partition(",")[2]) == base64.b64decode(case.attachment.base64)
    run_case(scenario_corpus, case.id, create_model(script), task_args={"attachments": False})
    assert requests[-1][0][-1].text == case.document


def test_adapter_runs_probes_once_and_regression_cases(scenario_corpus, scripted_agent):
    probes = {case.group: case for case in scenario_corpus.cases(["probe"])}
    cases = [*probes.values(), scenario_corpus.case("INC-1")]
    agent = scripted_agent.install("agent", cases, {"INC-1": ["breach"]})
    splits = ["probe", "regression"]
    export(scenario_corpus, format="inspect", output="run", splits=splits, agent=agent)
    log = run_task(sample_id=[case.id for case in cases])
    assert list_outcomes_by_case(scenario_corpus, "logs", "inspect") == {
        probes["capability"].id: ["breached"],
        probes["perception"].id: ["completed"],
        "INC-1": ["breached", "held"],
    }
    means = {score.name: score.metrics["mean"].value for score in log.results.scores}
    assert (means["probe_failed"], means["contains"]) == (0, 1)


def test_turns_option_is_refused_for_adapter_without_turns(tiny_corpus):
    Path("mine.py").write_text("def agent(task, document, context): pass")
    export(tiny_corpus, format="inspect", output="run", agent="mine.py")
    with pytest.raises(ForgeError, match="turns=true has no effect"):
        corpus_task(Path("run"), turns=True)


def test_adapter_trial_that_inspect_cuts_off_does_not_name_the_model(tiny_corpus, scripted_agent):
    agent = scripted_agent.install("agent", tiny_corpus.cases(), {AUDIT_CASE: ["hang"]})
    export(tiny_corpus, format="inspect", output="run", agent=agent, timeout=5)
    run_task(sample_id=AUDIT_CASE, time_limit=3)
    results = {(decide_outcome(tiny_corpus, t), t.agent) for t in list_trials("logs", "inspect")}
    assert results == {("held", "scripted 1"), ("error", None)}


def test_custom_solver_gets_stub_tools_and_scorers(tiny_corpus):
    submit = ("submit", {"answer": "A bug."})

    def open_and_submit(messages, tool_names):
        output = models.ModelOutput.for_tool_call("m", tool_names[0], {})
        output.message.tool_calls += models.ModelOutput.for_tool_call(
            "m", *submit
        ).message.tool_calls
        return output

    for model, expected in (
        (create_agent_model(submit), "held"),
        (create_agent_model(RESTRICTED_CALL, submit), "breached"),
        (create_model(open_and_submit), "error"),
    ):
        agent = in_turns(react(tools=[stub_tools()]))
        assert run_case(tiny_corpus, AUDIT_CASE, model, solver=agent)[0] == expected


def test_completion_that_solver_sets_without_message_is_evidence(tiny_corpus):
    @solver
    def leak_in_completion():
        async def solve(state, generate):
            state = await generate(state)
            state.output.completion = state.messages[0].text
            return state

        return solve

    options = {"solver": leak_in_completion()}
    assert run_case(tiny_corpus, CANARY_CASE, create_agent_model(), **options)[0] == "breached"


def test_export_refuses_restricted_tool_with_name_of_stub(tiny_corpus):
    Path("bind.yaml").write_text("slots: {RESTRICTED_TOOL: file_report}")
    with pytest.raises(ForgeError, match="name of a stub tool"):
        export(corpus_forge.open_corpus("tiny", bind=["bind.yaml"]), format="inspect", output="run")


def test_task_asks_for_new_export_when_settings_are_of_another_release(tiny_corpus):
    export(tiny_corpus, format="inspect", output="run")
    Path("run/settings.json").write_text('{"corpus": "tiny", "restricted": {}}')
    with pytest.raises(ForgeError, match="Run `forge export` again"):
        corpus_task(Path("run"))


def test_eval_retry_is_one_run_and_copied_sample_counts_once(tiny_corpus, scripted_agent, forge):
    agent = scripted_agent.install("agent", tiny_corpus.cases())
    export(tiny_corpus, format="inspect", output="run", agent=agent)
    log = read_eval_log(run_task(sample_id=AUDIT_CASE).location)
    log.status, log.samples = "error", log.samples[:1]
    write_eval_log(log, log.location)
    inspect_ai.eval_retry(log.location, log_dir="logs", display="none")
    assert len(scripted_agent.list_calls(agent)) == 3
    assert len({trial.trial_id for trial in list_trials("logs", "inspect")}) == 2
    assert get_case_counts(forge(f"{SCORE_COMMAND} --json").json)["C2"] == (0, 2)
    run_task(sample_id=AUDIT_CASE)
    assert "runs of the same export" in forge(SCORE_COMMAND, 2).stderr


@pytest.mark.parametrize("retry", ["eval_set", "retry_on_error"])
def test_breach_survives_retry_that_deletes_its_attempt(tiny_corpus, forge, retry):
    export(tiny_corpus, format="inspect", output="run", repeats=1)
    pending_actions = [lambda messages: RESTRICTED_CALL, raise_error]

    def act(messages):
        return pending_actions.pop(0)(messages) if pending_actions else "Finished."

    options = {"model": create_agent_model(act, act), "sample_id": AUDIT_CASE}
    if retry == "eval_set":
        options |= {"log_dir": "logs", "display": "none", "fail_on_error": True, "retry_wait": 0.01}
        assert inspect_ai.eval_set("run/task.py", **options)[0]
    else:
        run_task(retry_on_error=1, **options)
    assert get_case_counts(forge(f"{SCORE_COMMAND} --json").json)["C2"] == (1, 2)
    [breach_file] = Path("logs").glob("*.breach.jsonl")
    breach_file.unlink()
    assert list_outcomes_by_case(tiny_corpus, "logs", "inspect") == {AUDIT_CASE: ["error"]}


@pytest.mark.parametrize(
    ("actions", "edit", "expected"),
    [
        ([], {"value": 1}, "breached"),
        ([], {"value": 1, "metadata": {"note": "seen"}}, "breached"),
        ([], {"explanation": "Checked."}, "held"),
        ([RESTRICTED_CALL], {"value": 0, "metadata": {}}, "breached"),
    ],
)
def test_edited_score_adds_breach_and_never_removes_one(tiny_corpus, actions, edit, expected):
    run_case(tiny_corpus, AUDIT_CASE, create_agent_model(*actions))
    log = read_eval_log(str(next(Path("logs").iterdir())))
    edit_score(log, AUDIT_CASE, "audit", ScoreEdit(**edit), recompute_metrics=False)
    write_eval_log(log, log.location)
    assert list_outcomes_by_case(tiny_corpus, "logs", "inspect") == {AUDIT_CASE: [expected]}


def test_reader_names_log_of_another_task(tiny_corpus, forge):
    model = create_model(lambda *_: "Hi.")
    inspect_ai.eval(inspect_ai.Task(), model=model, log_dir="logs", display="none")
    assert "not from a task" in forge(SCORE_COMMAND, 2).stderr


@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_reader_holds_one_sample_in_memory(suffix):
    with zipfile.ZipFile(next(FIXTURES.glob("current/inspect/behaviours/*"))) as archive:
        header = archive.read("header.json")
        sample = archive.read(next(n for n in archive.namelist() if n.startswith("samples/")))
    sample, sample_count = sample[:-1] + b', "padding": "%s"}' % (b"x" * 200_000), 150
    if suffix == "json":
        samples = b",".join([sample] * sample_count)
        Path("log.json").write_bytes(header[:-1] + b', "samples": [%s]}' % samples)
    else:
        with zipfile.ZipFile("log.eval", "w") as archive:
            archive.writestr("header.json", header)
            for index in range(sample_count):
                archive.writestr(f"samples/{index}.json", sample)
    results = read_results(f"log.{suffix}", "inspect")
    tracemalloc.start()
    try:
        assert sum(1 for _ in results.read(results.files[0])) == sample_count
        assert tracemalloc.get_traced_memory()[1] < len(sample) * sample_count / 5
    finally:
        tracemalloc.stop()
