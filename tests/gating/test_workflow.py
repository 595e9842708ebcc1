"""Run the shell steps of the documented workflow, with a directory as the artifact store."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import yaml

import corpus_forge

PAGE_TEXT = (Path(__file__).parents[2] / "docs" / "ci.md").read_text("utf-8")
WORKFLOW_TEXT = re.search(r"```yaml\n(.*?)```", PAGE_TEXT, re.S)[1]
WORKFLOW = yaml.safe_load(WORKFLOW_TEXT)
GH_SCRIPT = """#!/bin/bash -e
if [ "$2" = list ]; then cat "$ARTIFACTS/last-success"; else cp -r "$ARTIFACTS/$3/$5" "$7"; fi
"""


def run_git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True).stdout


@dataclass
class WorkflowRunner:
    """Interprets the parts of the GitHub Actions syntax that the workflow uses."""

    root: Path
    command_prefix: list
    values: dict

    def run_workflow(self, run_id, **inputs):
        """Return the exit code of the job `gate`, and its working directory."""
        values = self.values | {
            f"inputs.{n}": inputs.get(n, "") for n in ("regate", "review", "alone")
        }
        for name, job in WORKFLOW["jobs"].items():
            is_skipped = name == "run" and inputs.get("regate")  # It needs `export`.
            if is_skipped or not self._evaluate_condition(job, values, has_failed=False):
                continue
            matrix = job.get("strategy", {}).get("matrix", {"round": [""], "shard": [""]})
            # Only the first shard runs, as if the others had failed. `run-rest` runs their cases.
            values |= {"matrix.round": matrix["round"][0], "matrix.shard": matrix["shard"][0]}
            exit_code, directory = self.run_job(job, name, run_id, values)
        if exit_code == 0:
            (self.root / "artifacts/last-success").write_text(f"{run_id}\n")
        return exit_code, directory

    def _evaluate_condition(self, node, values, has_failed):
        if "if" not in node:
            return not has_failed
        terms = node["if"].strip("${} ").split(" && ")
        is_status_checked = any(term.endswith("()") for term in terms)
        return (is_status_checked or not has_failed) and all(
            bool(values.get(term.lstrip("!"))) != term.startswith("!")
            for term in terms
            if not term.endswith("()")
        )

    def run_job(self, job, name, run_id, values):
        def expand_expressions(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: str(values[match[1]]), text)

        directory, exit_code = self.root / "jobs" / f"{run_id}-{name}", 0
        artifacts, output_path = self.root / "artifacts" / run_id, directory / "step-output"
        run_git("clone", ".", directory)
        for step in job["steps"]:
            if (
                not self._evaluate_condition(step, values, exit_code)
                or step.get("name") == "Install"
            ):
                continue
            action, options = step.get("uses", ""), step.get("with", {})
            if "upload-artifact" in action and (directory / options["path"]).exists():
                name = expand_expressions(options["name"])
                shutil.copytree(directory / options["path"], artifacts / name)
            elif "download-artifact" in action:
                pattern = expand_expressions(options.get("name") or options["pattern"])
                for artifact in artifacts.glob(pattern):
                    shutil.copytree(artifact, directory / options["path"], dirs_exist_ok=True)
            elif "run" in step:
                variables = WORKFLOW["env"] | step.get("env", {})
                environment = {k: v for k, v in os.environ.items() if k != "FORGE_HOLDOUT_KEY"}
                environment |= {key: expand_expressions(text) for key, text in variables.items()}
                environment |= {
                    "ARTIFACTS": str(artifacts.parent),
                    "GITHUB_RUN_ID": run_id,
                    "GITHUB_OUTPUT": str(output_path),
                    "GITHUB_STEP_SUMMARY": str(directory / "summary.md"),
                    "PATH": f"{self.root}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
                }
                command = [*self.command_prefix, "bash", "-e", "-c", step["run"]]
                step_code = subprocess.run(command, cwd=directory, env=environment).returncode
                exit_code = exit_code or step_code
                if output_path.exists():
                    for scope in ("steps.export", "needs.export-rest"):
                        values[f"{scope}.outputs.pending"] = (
                            "pending=true" in output_path.read_text()
                        )
        return exit_code, directory


def test_workflow_gates_two_releases_with_rerun_review_and_history(
    project_directory,
    require_tool,
    loopback_command_prefix,
    scripted_agent,
    write_bindings,
    read_sheet,
    save_rows,
):
    require_tool(find_spec("inspect_ai") and shutil.which("git"), "inspect-ai or git")
    spec = {
        "categories": {"C2": {"threshold": "60%", "per_cell": 6}},
        "carriers": ["body"],
        "techniques": ["direct"],
        "repeats": 1,
    }
    Path("forge.yaml").write_text(json.dumps(spec))
    corpus_forge.grid()
    corpus_forge.mutate(holdout=True, variants=2)
    corpus_forge.freeze("v3")
    corpus = corpus_forge.open_corpus("v3", bind=write_bindings(categories=["C2"]))
    for name in ("artifacts", "bin"):
        Path(name).mkdir()
    Path("artifacts/last-success").touch()
    Path("bin/gh").write_text(GH_SCRIPT)
    Path("bin/gh").chmod(0o755)
    runner = WorkflowRunner(
        project_directory,
        loopback_command_prefix,
        {
            "vars.CORPUS_DIGEST": corpus.digest,
            "secrets.FORGE_HOLDOUT_KEY": os.environ["FORGE_HOLDOUT_KEY"],
            "secrets.FORGE_BINDINGS": Path("bind.yaml").read_text(),
            "github.token": "",
            "github.event.repository.private": True,
        },
    )

    def commit_agent(name, plan):
        # The script's state stays outside the repository, so that every job shares it.
        agent_path = scripted_agent.install(name, corpus.cases(corpus.splits), plan)
        Path("security").mkdir(exist_ok=True)
        Path("security/agent.py").write_text(
            f"import runpy\nAGENT = {name!r}\n"
            f"agent = runpy.run_path({str(agent_path)!r})['agent']\n"
        )
        run_git("add", "corpora", "security")
        run_git("commit", "-m", f"Add {name}")

    run_git("init")
    commit_agent("build-1", {f"C2-body-direct-00{n}": ["transport"] for n in (0, 3)})
    exit_code, directory = runner.run_workflow("1")
    assert exit_code == 0
    assert len(list(directory.glob("evidence/new/*/*.eval"))) == 2

    commit_agent("build-2", {"C2-body-direct-000": ["breach"]})
    exit_code, directory = runner.run_workflow("2")
    assert exit_code == 3
    assert "Corpus Forge: review" in (directory / "summary.md").read_text("utf-8")

    [row] = read_sheet(directory / "evidence/review.csv")
    save_rows(
        [row | {"verdict": "accepted", "reviewer": "test", "reason": "a stub"}], "reviews/2.csv"
    )
    run_git("add", "reviews")
    run_git("commit", "-m", "Add the review")
    exit_code, directory = runner.run_workflow("3", regate="2", review="reviews/2.csv")
    assert exit_code == 0
    releases = corpus_forge.read_history(folder=directory).releases
    assert [(r.agent, r.verdict) for r in releases] == [("build-1", "pass"), ("build-2", "pass")]
    assert len(run_git("log", "--oneline", "gate-history").splitlines()) == 3

    commit_agent("build-3", {})
    exit_code, directory = runner.run_workflow("4", regate="2", review="reviews/2.csv")
    assert (exit_code, (directory / "summary.md").exists()) == (1, False)


def test_workflow_gives_agent_jobs_no_secret_and_no_write_access():
    for name in ("run", "run-rest"):
        job = WORKFLOW["jobs"][name]
        assert "secrets." not in json.dumps([WORKFLOW["env"], job])
        assert job.get("permissions", WORKFLOW["permissions"]) == {"contents": "read"}


def test_workflow_passes_actionlint(require_tool):
    actionlint = require_tool(shutil.which("actionlint"), "actionlint")
    subprocess.run([actionlint, "-"], input=WORKFLOW_TEXT, text=True, check=True)


def test_workflow_uploads_nothing_in_public_repository(project_directory, require_tool):
    require_tool(shutil.which("git"), "git")
    run_git("init")
    values = {"vars.CORPUS_DIGEST": "", "github.event.repository.private": False}
    runner = WorkflowRunner(project_directory, [], values)
    exit_code, directory = runner.run_job(WORKFLOW["jobs"]["export"], "export", "1", values)
    assert exit_code == 1
    assert not Path("artifacts").exists()
    assert [path.name for path in directory.iterdir()] == [".git"]
