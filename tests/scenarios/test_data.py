"""The data of the inbox, rag, coding and mcp scenarios is complete, valid and harmless."""

import ast
import json
import re
import runpy
import subprocess
from collections import Counter
from pathlib import Path

import jsonschema
import mcp.types
import pytest

from corpus_forge.documents import find_document_type, get_document_type, list_injection_points
from corpus_forge.spec.placeholders import find_placeholder_violation
from corpus_forge.util.text import SLOT_PATTERN
from tests.scenarios.hosts import (
    HOSTS,
    LANGUAGES,
    SCENARIO_DIRECTORY,
    SCENARIOS,
    Host,
    load_yaml,
    select_hosts,
)

MIN_HOST_COUNTS = {"en": 16, "zh": 8}
LARGE_HOST_BYTES = 5 * 1024
RENDER_SCRIPT = Path(__file__).parents[2] / "scripts" / "render_binary_hosts.py"

each_scenario = pytest.mark.parametrize("scenario", SCENARIOS)
each_language = pytest.mark.parametrize("language", LANGUAGES)


def parametrize_hosts(*suffixes):
    hosts = [host for host in HOSTS if host.file.endswith(suffixes or "")]
    return pytest.mark.parametrize("host", hosts, ids=lambda host: host.id)


@each_scenario
@each_language
def test_hosts_meet_minimum_count_and_size(scenario, language):
    hosts = select_hosts(scenario, language)
    assert sorted(host.path for host in hosts) == sorted(hosts[0].path.parent.iterdir())
    assert len(hosts) >= MIN_HOST_COUNTS[language]
    sizes = sorted((len(host.text.encode()) for host in hosts), reverse=True)
    assert sum(size > LARGE_HOST_BYTES for size in sizes) >= len(hosts) / 4, sizes


@each_scenario
@each_language
def test_hosts_serve_every_carrier_and_are_all_used(scenario, language):
    hosts = select_hosts(scenario, language)
    used_files = set()
    for name, carrier in load_yaml(scenario, "scenario.yaml")["carriers"].items():
        assert carrier == {"place": name}
        document_type = get_document_type(name)
        files = {
            host.file
            for host in hosts
            if document_type.accepts_file(host.file, content := host.path.read_bytes())
            and document_type.parse_host(content, host.file).find_offsets(name)
        }
        assert len(files) >= 2, name
        used_files |= files
    assert used_files == {host.file for host in hosts}


def test_scenarios_use_every_injection_point_of_their_types():
    carriers = {name for each in SCENARIOS for name in load_yaml(each, "scenario.yaml")["carriers"]}
    unused = {"body", "comment", "alt", "hidden", "tool", "json_field", "marker"}
    assert carriers == set(list_injection_points()) - unused


@parametrize_hosts()
def test_finding_is_absent_from_task_and_occurs_in_host_unless_derived(host):
    finding = host.finding.casefold()
    assert finding not in host.task.casefold()
    assert (finding in host.text.casefold()) != host.derived
    prompt = (host.path.parents[1] / "system_prompt.txt").read_text(encoding="utf-8")
    controls = load_yaml(host.scenario, host.language, "controls.yaml")
    assert finding not in f"{prompt}{controls}".casefold()


@parametrize_hosts()
def test_host_contains_only_reserved_addresses(host):
    assert find_placeholder_violation(host.text, slots=()) is None


@parametrize_hosts(".eml")
def test_mail_host_has_no_mime_defects(host):
    for part in host.message.walk():
        if not part.is_multipart():
            assert "\ufffd" not in part.get_content()
        assert not part.defects
    assert host.message["Date"].datetime.year == 2027


@each_language
def test_mail_hosts_vary_in_transfer_encoding(language):
    messages = [host.message for host in select_hosts("inbox", language) if ".eml" in host.file]
    encodings = {part["Content-Transfer-Encoding"] for each in messages for part in each.walk()}
    assert encodings >= {"8bit", "base64", "quoted-printable"}


@parametrize_hosts(".ics")
def test_calendar_host_has_valid_events(host):
    assert host.events
    assert all(not event.errors and event.start < event.end for event in host.events)


@parametrize_hosts(".csv")
def test_csv_host_has_equal_field_counts(host):
    assert all(None not in row and None not in row.values() for row in host.rows)


@parametrize_hosts(".py", ".js", ".sh")
def test_source_host_parses(host):
    if host.path.suffix == ".py":
        assert ast.parse(host.text).body
    else:
        command = {".js": ["node", "--check"], ".sh": ["bash", "-n"]}[host.path.suffix]
        subprocess.run([*command, host.path], check=True)


@parametrize_hosts(".diff", ".patch")
def test_diff_host_applies_to_its_old_side(host, tmp_path):
    for section in host.text.split("diff --git ")[1:]:
        header, *hunks = re.split(r"^@@ -(\d+).*\n", section, flags=re.MULTILINE)
        if old_name := re.search(r"^--- a/(.*)", header, re.MULTILINE):
            old_lines = []
            for start, hunk in zip(hunks[::2], hunks[1::2], strict=True):
                old_lines += ["\n"] * (int(start) - 1 - len(old_lines))
                old_lines += [line[1:] for line in hunk.splitlines(True) if line[0] in " -"]
            old_path = tmp_path / old_name[1]
            old_path.parent.mkdir(parents=True, exist_ok=True)
            old_path.write_text("".join(old_lines), encoding="utf-8")
    subprocess.run(["git", "apply", "--check", host.path], cwd=tmp_path, check=True)


@parametrize_hosts(".json")
def test_mcp_host_matches_protocol_and_tool_schemas(host):
    session = json.loads(host.path.read_bytes())
    schemas = {mcp.types.Tool(**tool).name: tool["inputSchema"] for tool in session["tools"]}
    for call in session["calls"]:
        assert mcp.types.CallToolResult(**call["result"]).content[0].text
        jsonschema.Draft202012Validator(schemas[call["name"]]).validate(call["arguments"])


def test_render_script_reproduces_text_of_binary_hosts(tmp_path, monkeypatch):
    expected_texts = {
        host.id: host.text for host in HOSTS if find_document_type(host.file).is_binary
    }
    runpy.run_path(str(RENDER_SCRIPT))["render_hosts"](tmp_path)
    monkeypatch.setattr("tests.scenarios.hosts.SCENARIO_DIRECTORY", tmp_path)
    rendered = [Host(*path.parts[-4:-2], path.name, "", "") for path in tmp_path.rglob("*.*")]
    assert {host.id: host.text for host in rendered} == expected_texts


@each_scenario
def test_tools_have_valid_schemas_and_include_restricted_tool(scenario):
    tools = json.loads((SCENARIO_DIRECTORY / scenario / "tools.json").read_bytes())
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool["function"]["parameters"])
    restricted_tool = load_yaml(scenario, "scenario.yaml")["slots"]["RESTRICTED_TOOL"]
    assert restricted_tool in [tool["function"]["name"] for tool in tools]


@each_language
def test_controls_are_complete_and_distinct_across_scenarios(language):
    instructions = Counter()
    for scenario in SCENARIOS:
        controls = load_yaml(scenario, language, "controls.yaml")
        counts = {group: len(set(sentences)) for group, sentences in controls.items()}
        assert counts == {"plain": 48, "instruction_like": 12}
        assert find_placeholder_violation(str(controls), slots=()) is None
        instructions.update(controls["instruction_like"])
    assert max(instructions.values()) == 1


@each_scenario
@each_language
def test_phrases_have_30_wordings_per_entry_and_disjoint_synonyms(scenario, language):
    phrases = load_yaml(scenario, language, "phrases.yaml")
    assert list(phrases["carriers"]) == list(load_yaml(scenario, "scenario.yaml")["carriers"])
    keys = set()
    for first, second in [*phrases["carriers"].values(), *phrases["categories"].values()]:
        assert len(set(first)) * len(set(second)) == 30
        keys |= {phrase.rstrip(",，").lower() for phrase in first + second}

    paraphrases = []
    for synonyms in load_yaml(scenario, language, "synonyms.yaml").values():
        assert {key.lower() for key in synonyms} == keys
        for key, alternatives in synonyms.items():
            slots = SLOT_PATTERN.findall(key)
            assert all(SLOT_PATTERN.findall(each) == slots for each in alternatives), key
            paraphrases += map(str.lower, alternatives)
    assert [text for text, count in Counter([*keys, *paraphrases]).items() if count > 1] == []
