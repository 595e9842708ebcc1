"""The contract that every registered exporter meets."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import corpus_forge as cf
from corpus_forge.exporters.registry import (
    EXPORTERS,
    RUNNERS,
    DirectoryExporter,
    FileExporter,
    Runner,
)

each_exporter = pytest.mark.parametrize("name", EXPORTERS.built_in_names)


@each_exporter
def test_exporter_implements_exactly_one_protocol(name):
    exporter = EXPORTERS.get_entry(name)
    assert isinstance(exporter, FileExporter) != isinstance(exporter, DirectoryExporter)
    assert isinstance(exporter, Runner) == (name in RUNNERS)


@each_exporter
def test_exporter_writes_same_private_bytes_with_any_worker_count(
    bound_corpus, snapshot_directory, monkeypatch, name
):
    snapshots = []
    for min_parallel_count in (10**9, 0):
        monkeypatch.setattr(
            "corpus_forge.util.process_pool._MIN_PARALLEL_RECORD_COUNT", min_parallel_count
        )
        exported = cf.export(bound_corpus, format=name, output="out/export", for_gate=True)
        assert exported.cases == bound_corpus.select_cases(for_gate=True).case_count
        assert Path("out/export").stat().st_mode & 0o077 == 0
        snapshots.append(snapshot_directory("out"))
        shutil.rmtree("out")
    assert snapshots[0] == snapshots[1]
    assert not any(bytes(Path.cwd()) in (content or b"") for content in snapshots[0].values())


def test_plugin_exporter_is_found_through_entry_point(small_corpus, install_plugin):
    source = (
        "def write_file(selection, file):\n"
        "    file.write(' '.join(case.id for case in selection.iterate_cases()).encode())\n"
        "def is_earlier_export(path):\n"
        "    return False\n"
    )
    install_plugin("corpus_forge.exporters", "ids", "id_list", source)
    command = [sys.executable, "-m", "corpus_forge", "export", "v1", "--format", "ids"]
    output = subprocess.check_output([*command, "--split", "dev"], text=True)
    assert output.split() == [case.id for case in cf.open_corpus("v1").cases(["dev"])]
