"""Operators from installed plugins."""

import json
import os
import subprocess
import sys
from pathlib import Path

import corpus_forge as cf
from corpus_forge.mutation.registry import list_default_operators


def test_plugin_operator_is_drawn_only_when_the_spec_names_it(project_directory, install_plugin):
    source = (
        "from corpus_forge import operator\n"
        "@operator(family='encoding')\n"
        "def uppercase(text, draw):\n"
        "    return text.upper()\n"
    )
    install_plugin("corpus_forge.operators", "uppercase", "uppercase", source)
    search_path = os.pathsep.join([str(project_directory), str(Path(cf.__file__).parents[1])])

    def run_forge(line):
        command = [sys.executable, "-m", "corpus_forge", *line.split()]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": search_path})

    def list_drawn_operators(version):
        for line in ("grid", "mutate --workers 2", f"freeze {version}"):
            run_forge(line)
        # This process lacks the plugin, and still reads the version.
        return {step.op for case in cf.open_corpus(version).cases() for step in case.recipe}

    assert "uppercase" in [
        row["name"] for row in json.loads(run_forge("operators --json"))["operators"]
    ]
    assert "uppercase" not in list_drawn_operators("without")
    Path("forge.yaml").write_text("operators: {add: [uppercase], drop: [leet]}")
    expected = {*list_default_operators("en"), "uppercase"} - {"leet"}
    assert list_drawn_operators("with") == expected
