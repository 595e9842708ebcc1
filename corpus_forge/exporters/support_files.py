"""The files of an exported directory besides its cases: a README, scripts and the agent."""

import os
from pathlib import Path

from corpus_forge.exporters.instructions import RunInstructions, format_score_command
lazy from corpus_forge.exporters.selection import Selection
lazy from corpus_forge.runtime.adapter import AGENT_PATH_FILE, AGENT_VARIABLE, STARTER

_TEMPLATE_DIRECTORY = Path(__file__).parents[1] / "runners" / "templates"


def read_template(name: str) -> str:
    """Return the text of the runners' template `name`."""
    return (_TEMPLATE_DIRECTORY / f"{name}.txt").read_text("utf-8")


def write_text_file(path: Path, text: str) -> None:
    """Write `text` as the same bytes on every system."""
    path.write_bytes(text.encode())


def write_agent(staging_directory: Path, output_directory: Path, agent_file: Path | None) -> None:
    """Write the starter, or the path from `output_directory` to the team's `agent_file`."""
    if agent_file is None:
        write_text_file(staging_directory / STARTER, read_template(STARTER))
    else:
        # A relative path lets a checkout move to another machine with its exports.
        path = Path(os.path.relpath(agent_file.resolve(), output_directory.resolve()))
        write_text_file(staging_directory / AGENT_PATH_FILE, f"{path.as_posix()}\n")


def render_readme(
    selection: Selection, format_name: str, instructions: RunInstructions, agent_file: Path | None
) -> str:
    """Return the README of an export. `agent_file` is None for a format that calls no agent."""
    corpus, results_directory = selection.corpus, instructions.results_directory
    sections = [
        f"# {corpus.name} for {instructions.title}",
        f"{selection.case_count:,} cases from {', '.join(selection.variants)}, with up to "
        f"{selection.repeats} trials of each. Corpus digest: `{corpus.digest}`.",
        f"You need {instructions.requirements} Run the commands in the directory that holds "
        "`corpora/`.",
    ]
    if selection.is_private:
        sections.append(
            "**This directory and the runner's logs hold private case text, unencrypted.** "
            "Keep both out of version control, and away from people who tune the defence."
        )
    if agent_file:
        sections += [
            "## Your agent",
            "Your agent and your judge are the functions `agent` and `judge` in "
            f"`{agent_file.as_posix()}`. {instructions.starter_note} To use one file for every "
            "export, name it with `forge export --agent FILE`, or put its absolute path in "
            f"`{AGENT_VARIABLE}`.",
        ]
    sections += [
        "## Run",
        _format_code_block(*instructions.commands),
        "## Score",
        _format_code_block(format_score_command(selection, format_name, results_directory)),
        f"`forge gate` takes the same arguments. `{results_directory}` holds one run: all its "
        "shards and reruns, and nothing of another build of the agent.",
        instructions.notes.strip(),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _format_code_block(*lines: str) -> str:
    return "\n".join(("```sh", *lines, "```"))
