"""A crash at any moment leaves the old state or the new one, and the next run succeeds."""

import ctypes
import errno
import io
import os
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

import corpus_forge as cf
from corpus_forge.store.keyring import get_key_directory

resource = pytest.importorskip("resource")

FREEZE_COMMANDS = ["grid", "mutate --holdout --variants 2", "freeze v1"]
CRASH_CASES = {
    "first grid": ([], "grid"),
    "grid again": (FREEZE_COMMANDS, "grid --seed 1"),
    "held-out variants": (FREEZE_COMMANDS, "mutate --holdout --variants 1"),
    "first freeze": (FREEZE_COMMANDS[:2], "freeze v1"),
    "export": (FREEZE_COMMANDS, "export v1 --for-gate -o out"),
    "export again": ([*FREEZE_COMMANDS, "export v1 -o out"], "export v1 --for-gate -o out"),
    "export a directory": (FREEZE_COMMANDS, "export v1 --split holdout --format inspect -o out"),
    "simulate": (FREEZE_COMMANDS, "simulate v1 --split dev -o out"),
}
DISK_FUNCTIONS = {os.fsync, os.replace, os.rename, os.link, os.mkdir, os.unlink, os.rmdir, os.write}


def inject_fault_at_call(number, fault):
    """Call `fault` in place of the numbered call that changes the disk, whoever makes it."""
    calls = count()

    def count_disk_calls(frame, event, function):
        if event != "c_call":
            return
        file = function.__self__
        writes = isinstance(file, io.BufferedWriter) and function.__name__.startswith("write")
        if (writes or function in DISK_FUNCTIONS) and next(calls) == number:
            (get_key_directory().parent / "reached").touch()
            fault()

    return lambda: sys.setprofile(count_disk_calls)


def consume_fault_marker():
    marker_path = get_key_directory().parent / "reached"
    return marker_path.exists() and not marker_path.unlink()


def raise_sigkill():
    os.kill(os.getpid(), signal.SIGKILL)


def raise_enospc():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def raise_interrupt():
    raise KeyboardInterrupt


EXIT_CODES_BY_FAULT = {
    raise_sigkill: {-signal.SIGKILL},
    raise_enospc: {0, 2},
    raise_interrupt: {130},
}


def read_visible_state(snapshot_directory):
    """Return the state that a user can see. The draft must be readable to its end."""
    draft = None
    if Path(".forge/draft/manifest.json").exists():
        corpus = cf.open_corpus()
        draft = corpus.digest, sum(1 for _ in corpus.cases(corpus.splits))
    visible = {
        path: content for path, content in snapshot_directory().items() if ".partial" not in path
    }
    return draft, {path: visible[path] for path in visible if path.startswith(("out", "corpora/"))}


def restore_snapshot(saved, times_by_path):
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path, content in sorted(saved.items()):
        Path(path).mkdir() if content is None else Path(path).write_bytes(content)
    for path, times in times_by_path.items():
        os.utime(path, ns=times)


@pytest.fixture(params=CRASH_CASES)
def crash_case(request, forge, snapshot_directory, write_small_spec):
    """A command, ready to run. `recover()` checks what a failed run left, and runs it again."""
    setup_commands, line = CRASH_CASES[request.param]
    write_small_spec()
    for each in setup_commands:
        forge(each)
    before, old = snapshot_directory(), read_visible_state(snapshot_directory)
    # An output's modification time shows that it is unedited.
    times_by_path = {path: (Path(path).stat().st_mtime_ns,) * 2 for path in before}
    forge(line)
    after, new = snapshot_directory(), read_visible_state(snapshot_directory)
    assert old != new
    restore_snapshot(before, times_by_path)

    is_new_by_snapshot = {}

    def recover(*, is_clean_exit):
        snapshot = frozendict(snapshot_directory())
        assert not (is_clean_exit and any(".partial" in path for path in snapshot))
        if snapshot not in is_new_by_snapshot:  # Most faults leave the same files as another.
            state = read_visible_state(snapshot_directory)
            assert state in (old, new)
            is_new_by_snapshot[snapshot] = state == new
            forge(line)
            assert snapshot_directory() == after
        if snapshot_directory() != before:
            restore_snapshot(before, times_by_path)
        return is_new_by_snapshot[snapshot]

    return line, recover


def iterate_faulted_runs(run_in_child_process, line, fault):
    """Run `line` with `fault` at each of its disk calls in turn, and yield each result."""
    for number in count():
        result = run_in_child_process(line, inject_fault_at_call(number, fault))
        if not consume_fault_marker():
            return
        assert result.code in EXIT_CODES_BY_FAULT[fault], result.output
        yield result


@pytest.mark.parametrize("fault", [raise_sigkill, raise_enospc])
def test_command_recovers_from_a_fault_at_every_disk_call(crash_case, run_in_child_process, fault):
    line, recover = crash_case
    outcomes = set()
    for result in iterate_faulted_runs(run_in_child_process, line, fault):
        assert result.code != 2 or "No space left on device" in result.output
        # A fault during cleanup leaves the rest of it to the next run.
        done = recover(is_clean_exit=False)
        assert done or result.code != 0
        outcomes.add(done)
    assert outcomes == {False, True}


@pytest.mark.parametrize("crash_case", ["held-out variants", "export again"], indirect=True)
def test_command_recovers_from_ctrl_c_at_every_disk_call(crash_case, run_in_child_process):
    test_command_recovers_from_a_fault_at_every_disk_call(
        crash_case, run_in_child_process, raise_interrupt
    )


@pytest.mark.parametrize("crash_case", ["held-out variants", "export again"], indirect=True)
def test_command_recovers_from_kills_without_o_tmpfile(
    crash_case, run_in_child_process, monkeypatch
):
    monkeypatch.delattr(os, "O_TMPFILE")
    test_command_recovers_from_a_fault_at_every_disk_call(
        crash_case, run_in_child_process, raise_sigkill
    )


@pytest.mark.parametrize(
    ("line", "fault"),
    [("mutate --holdout --variants 1", raise_sigkill), ("key --new", raise_enospc)],
)
def test_key_creation_recovers_from_a_fault_at_every_disk_call(
    forge, run_in_child_process, snapshot_directory, write_small_spec, monkeypatch, line, fault
):
    monkeypatch.delenv("FORGE_HOLDOUT_KEY")
    write_small_spec()
    forge("grid")
    before = snapshot_directory()
    fault_count = 0
    for _ in iterate_faulted_runs(run_in_child_process, line, fault):
        fault_count += 1
        read_visible_state(snapshot_directory)  # No split is sealed with a key that was not saved.
        forge("mutate --holdout --variants 1")
        [file] = (path for path in get_key_directory().iterdir() if path.name != ".lock")
        assert cf.Key.from_hex(file.read_text()).fingerprint == cf.open_corpus().manifest.key
        assert file.stat().st_mode & 0o777 == 0o600
        shutil.rmtree(get_key_directory())
        restore_snapshot(before, {})
    assert fault_count > 8


@pytest.mark.parametrize("size", [0, 600])
def test_command_keeps_the_old_state_after_a_partial_write(crash_case, run_in_child_process, size):
    line, recover = crash_case
    result = run_in_child_process(
        line, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    assert result.code == 2, result.output
    assert ": File too large. Check the permissions and the free space" in result.output
    assert not recover(is_clean_exit=True)


def drop_capabilities():
    """Drop all capabilities, so that file modes apply to root too."""
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0


def set_modes(directory_mode, files):
    for path in [Path(), *Path().rglob("*")]:
        path.chmod(directory_mode if path.is_dir() else files)


def test_command_keeps_the_old_state_in_a_read_only_directory(crash_case, run_in_child_process):
    line, recover = crash_case
    set_modes(0o555, 0o444)
    result = run_in_child_process(line, drop_capabilities)
    set_modes(0o755, 0o644)
    assert result.code == 2, result.output
    assert ": Permission denied. Check the permissions" in result.output
    assert not recover(is_clean_exit=True)


def test_reading_commands_need_no_write_permission(small_corpus, run_in_child_process):
    set_modes(0o555, 0o444)
    for line in ("verify v1", "export v1 --for-gate", "simulate v1", "list", "show", "diff v1"):
        result = run_in_child_process(line, drop_capabilities)
        assert result.code == 0, result.output
    set_modes(0o755, 0o644)


FULL_DISK_SCRIPT = """
forge() { "$PYTHON" -m corpus_forge "$@"; }
mount -t tmpfs -o size=4m tmpfs disk || exit 77
cp forge.yaml app.log disk && cd disk
for line in grid "mutate --holdout" "freeze v1" "export v1 --for-gate -o out"; do
  head -c 8192 /dev/zero > spare; cat /dev/zero > filler 2> /dev/null; rm spare
  forge $line > /dev/null
  echo "full $? $(find . -name '*.partial' -o -name out -o -name v1 | wc -l)"
  rm filler
  forge $line > /dev/null 2>&1; echo "free $?"
done
forge verify v1 > /dev/null
"""


def test_command_reports_a_full_file_system(write_small_spec):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("may not make a mount namespace")
    write_small_spec()
    Path("disk").mkdir()
    command, env = ["unshare", "-m", "sh", "-c", FULL_DISK_SCRIPT], {"PYTHON": sys.executable}
    run = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    if run.returncode == 77:
        pytest.skip("may not mount a tmpfs")
    assert run.stdout.split("\n")[:-1:2] == ["full 2 0"] * 3 + ["full 2 1"], run.stderr
    assert run.stdout.split("\n")[1::2] == ["free 0"] * 4
    assert run.stderr.count("No space left on device. Check") == len(run.stderr.splitlines()) == 4
    assert run.returncode == 0


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("line", ["export v1", "simulate v1", "verify v1 --json"])
def test_command_reports_a_full_disk_under_standard_output(
    small_corpus, start_forge, monkeypatch, line, unbuffered
):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    with Path("stdout").open("w") as file:
        limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))"
        process = start_forge(
            line, f"import sys; sys.dont_write_bytecode = True; {limit}", stdout=file
        )
    [message] = process.communicate()[1].splitlines()
    assert process.returncode == 2
    assert "File too large" in message


def test_files_are_synced_before_the_rename_that_publishes_them(
    forge, write_small_spec, monkeypatch
):
    synced, visible, originals = (
        [],
        [],
        {name: getattr(os, name) for name in ("fsync", "replace", "link")},
    )

    def wrap_rename(name):
        def check_and_rename(source, target, **options):
            inodes = {path.stat().st_ino for path in (Path(source), *Path(source).rglob("*"))}
            assert inodes <= set(synced)
            originals[name](source, target, **options)
            visible.append((Path(target).parent.stat().st_ino, len(synced)))

        return check_and_rename

    write_small_spec()
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append(os.fstat(fd).st_ino))
    monkeypatch.setattr(os, "replace", wrap_rename("replace"))
    monkeypatch.setattr(os, "link", wrap_rename("link"))
    for line in [*FREEZE_COMMANDS, "export v1 -o out"]:
        synced.clear(), visible.clear()
        forge(line)
        assert visible
        # The next sync is of the directory, so nothing later can depend on a name that may be lost.
        assert all(directory == synced[sync_index] for directory, sync_index in visible)
