"""Signals, closed pipes, full disks and stalled file systems. Each is real, in a namespace."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cli.repairs import with_installer
from elf_files import BUILD

GPUWHY = BUILD / "gpuwhy"
EXAMINING = [
    ["check"],
    ["which", "cudnn"],
    ["fix"],
    ["probe"],
    ["snapshot"],
    ["diff", "env", "env"],
    ["run", "--", "python", "-c", "pass"],
    ["trace", "--", "python", "-c", "pass"],
]
PRINTING = [*EXAMINING[:6], ["explain", "no-device"], ["plan", "torch"], ["--help"]]
# A FUSE mount that no server ever answers.
STALL = """
exec 9<>/dev/fuse && mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 none stalled &&
exec "$@"
"""
FILL = 'mount -t tmpfs -o size={} none small && exec "$@"'


def first_word(arguments):
    return arguments[0]


def start(toy, *arguments, set_up=None, **streams):
    command = toy.command(GPUWHY, *arguments)
    if set_up:
        command = ["unshare", "-Urm", "sh", "-c", set_up, "sh", *command]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(
        command,
        cwd=toy.root,
        stdin=subprocess.DEVNULL,
        text=True,
        # A shell starts a job in the background with these ignored.
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in (1, 2)],
        **streams,
    )


def finish(process):
    try:
        text, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    return process.returncode, text, errors


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def sleeper(toy):
    """Shell commands that start a grandchild of gpuwhy, which ignores all that it can."""
    return f"trap '' HUP INT TERM; /bin/sleep 100 & echo $! > {toy.root}/sleeper; wait"


def sleeper_id(toy):
    path = toy.root / "sleeper"
    wait_until(lambda: path.exists() and path.read_text())
    return int(path.read_text())


def has_ended(process_id):
    try:
        return ") Z " in Path(f"/proc/{process_id}/stat").read_text()
    except OSError:
        return True


@pytest.fixture
def scratch(toy):
    (toy.root / "tmp").mkdir()
    toy.variables["TMPDIR"] = str(toy.root / "tmp")
    return toy.root / "tmp"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("arguments", EXAMINING, ids=first_word)
def test_a_signal_ends_it_with_its_children_and_their_children(toy, scratch, arguments, number):
    toy.python.unlink()
    toy.write(toy.python, f"#!/bin/sh\n{sleeper(toy)}", 0o755)
    (toy.prefix / "bin/python3").unlink()
    toy.write(toy.prefix / "bin/python3", toy.python.read_text(), 0o755)
    process = start(toy, *arguments)
    grandchild = sleeper_id(toy)
    process.send_signal(number)
    assert finish(process) == (-number, "", "")
    wait_until(lambda: has_ended(grandchild))
    assert not list(scratch.iterdir())


def test_an_interrupted_installer_leaves_nothing_running_during_the_rollback(toy):
    with_installer(toy, f"({sleeper(toy)}) > /dev/null 2>&1 & wait")
    process = start(toy, "fix", "--apply", "--yes")
    grandchild = sleeper_id(toy)
    process.terminate()
    status, _, errors = finish(process)
    assert (status, "interrupted. The environment is as it was" in errors) == (2, True)
    assert has_ended(grandchild)


@pytest.mark.parametrize("arguments", PRINTING, ids=first_word)
def test_output_that_nobody_takes(toy, arguments):
    toy.jax()
    reader, writer = os.pipe()
    os.close(reader)
    assert finish(start(toy, *arguments, stdout=writer)) == (-signal.SIGPIPE, None, "")
    os.close(writer)
    with open("/dev/full", "w") as full:
        status, _, errors = finish(start(toy, *arguments, stdout=full))
    assert (status, errors) == (2, "gpuwhy: cannot write the report: No space left on device\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [('exec "$@" >&-', "Bad file descriptor"), ('ulimit -f 1; exec "$@" > out', "File too large")],
)
def test_output_that_is_closed_or_limited(toy, line, cause):
    toy.jax()
    command = ["sh", "-c", line, "sh", *toy.command(GPUWHY, "snapshot")]
    result = subprocess.run(command, cwd=toy.root, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (2, f"gpuwhy: cannot write the report: {cause}\n")


@pytest.fixture
def mounts(toy):
    if not toy.namespaces:
        pytest.skip("needs user namespaces")
    (toy.root / "small").mkdir()
    (toy.root / "stalled").mkdir()
    return toy


def test_a_snapshot_on_a_full_disk(mounts):
    mounts.jax()
    status, _, errors = finish(start(mounts, "snapshot", "-o", "small/s", set_up=FILL.format("4k")))
    assert (status, errors) == (2, "gpuwhy: cannot write small/s: No space left on device\n")


def test_a_trace_passes_over_a_full_disk_and_tells_of_one_that_fills(mounts):
    mounts.jax()
    mounts.variables["TMPDIR"] = str(mounts.root / "small")
    trace = ("trace", "--", "python", "-c")
    script = "import os; print(os.environ['GPUWHY_TRACE'])"
    status, text, _ = finish(start(mounts, *trace, script, set_up=FILL.format("4k")))
    assert (status, text.startswith("/tmp/gpuwhy-")) == (0, True)
    script = "open('small/big', 'wb', 0).write(bytes(1 << 22))"
    status, _, errors = finish(start(mounts, *trace, script, set_up=FILL.format("1m")))
    assert (status, "small is full" in errors) == (0, True)


@pytest.fixture
def stalling(mounts):
    trial = ["unshare", "-Urm", "sh", "-c", STALL, "sh", "true"]
    if subprocess.run(trial, cwd=mounts.root, capture_output=True, check=False).returncode != 0:
        pytest.skip("needs FUSE")
    mounts.variables["GPUWHY_DEADLINE"] = "1"
    return mounts


def test_a_stalled_file_system_is_named_by_every_command(stalling):
    stalling.jax()
    python = ["--python", "stalled/python"]
    commands = [
        *([each[0], *python, *each[1:]] for each in EXAMINING if each[0] not in ("diff", "run")),
        *([each, "stalled/a.txt"] for each in ("check", "explain", "plan", "diff", "--from")),
        ["trace", "-o", "stalled/out", "--", "python"],
    ]
    for command, process in [(each, start(stalling, *each, set_up=STALL)) for each in commands]:
        status, text, errors = finish(process)
        assert (status, text) == (125 if command[0] == "trace" else 2, ""), command
        assert "has not answered for 3 s, at " in errors
        assert "stalled/" in errors


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(6, "3 s, at a library that was being read"), (0.1, "truncated or became unreadable")],
)
def test_a_library_whose_server_stalls_or_dies_once_it_is_mapped(stalling, seconds, words):
    stalling.jax()
    stalling.write("a.py", f"import ctypes, jax\nctypes.CDLL('{stalling.root}/stalled/liba.so')")
    server = f"{sys.executable} {Path(__file__).with_name('half_dead_server.py')} {seconds}"
    serve = f'{{ {server} > /dev/null 2>&1 & }}; exec "$@" 9<&-'
    status, _, errors = finish(start(stalling, "a.py", set_up=STALL.replace('exec "$@"', serve)))
    assert (status, words in errors) == (2, True), errors


def test_a_stalled_folder_on_the_library_path(stalling):
    stalling.jax()
    stalling.put_first("LD_LIBRARY_PATH", stalling.root / "stalled")
    status, _, errors = finish(start(stalling, set_up=STALL))
    assert (status, "did not answer in time" in errors) == (2, True), errors


def test_run_starts_its_command_in_spite_of_a_stall(stalling):
    command = ("run", "--python", "stalled/python", "--", sys.executable, "-c", "exit(7)")
    status, _, errors = finish(start(stalling, *command, set_up=STALL))
    assert (status, "the launch is left as it is" in errors) == (7, True)


def test_ctrl_c_ends_the_wait_for_a_stalled_file_system(stalling):
    stalling.variables["GPUWHY_DEADLINE"] = "3600"
    process = start(stalling, "stalled/a.py", set_up=STALL)
    wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1)
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert finish(process) == (-signal.SIGINT, "", "")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_stall_in_an_open_file_is_named_but_a_slow_file_or_an_idle_pipe_is_none(tmp_path):
    log = tmp_path / "a.log"
    log.write_text("a\n" * (640 << 10))

    def explain(command, **streams):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        variables = os.environ | {"GPUWHY_DEADLINE": "1"}
        return subprocess.Popen(command, env=variables, text=True, **pipes, **streams)

    def delayed(seconds):
        strace = ["strace", "-o", os.devnull, "-P", log, f"-einject=read:delay_enter={seconds}s"]
        return explain([*strace, GPUWHY, "explain", log])

    stalled, slow = delayed(6), delayed(1)
    idle = explain([GPUWHY, "explain", "-"], stdin=subprocess.PIPE)
    assert f"has not answered for 3 s, at {log}" in finish(stalled)[2]
    assert (finish(slow)[2], finish(idle)[2]) == ("", "")
