"""`trace` on real processes, whose toy frameworks really load their libraries."""

import json
import os
import pty
import signal
import subprocess
import time

import pytest

from elf_files import BUILD, library

LOAD_TORCH = """
import ctypes
ctypes.CDLL(__path__[0] + "/lib/libtorch_global_deps.so", ctypes.RTLD_GLOBAL)
from torch import _C
"""
SHOW_MAP = 'print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcu" in line})\n'
DNN_FAILED = (
    "jaxlib.xla_extension.XlaRuntimeError: FAILED_PRECONDITION: DNN library initialization failed"
)


def make_importable(toy):
    toy.write(toy.site / "torch/__init__.py", LOAD_TORCH)
    return toy


@pytest.fixture
def torch(toy):
    toy.torch()
    return make_importable(toy)


def trace(toy, script, *options, command=("python", "train.py")):
    toy.write("train.py", script)
    result = toy.run("trace", "--json", "-o", "trace.json", *options, "--", *command)
    return result, json.loads((toy.root / "trace.json").read_text())


def start(toy, script, **streams):
    toy.write("train.py", script)
    command = toy.command(BUILD / "gpuwhy", "trace", "-o", "trace.txt", "python", "train.py")
    return subprocess.Popen(command, cwd=toy.root, **streams)


def codes(report):
    return [f"{each['severity']} {each['code']}" for each in report["findings"]]


def test_it_agrees_with_the_map_and_with_check(torch):
    result, report = trace(torch, "import torch\n" + SHOW_MAP)
    (load,) = report["loads"]
    assert [load["path"]] == result.text.split()
    assert (load["found_by"], load["version"]) == ("runpath", "8.3.2")
    assert load["requested_by"].endswith("libtorch_global_deps.so")
    assert (report["verdict"], report["differences"], result.errors) == ("ok", [], "")


def test_a_file_that_the_prediction_missed_is_a_difference_and_is_judged(torch):
    old = torch.cudnn("old", "8.0.5")
    hidden = f"getattr(__import__('ctypes'), 'CD' + 'LL')('old/' + {old.name!r}[:])\nimport torch\n"
    _, report = trace(torch, hidden)
    (difference,) = report["differences"]
    assert (difference["kind"], difference["seen"]) == ("other-file", str(old))
    assert codes(report) == ["error library-too-old"]
    assert torch.check("train.py").findings == []


def test_an_import_that_the_source_hides_is_followed(torch):
    _, report = trace(torch, "__import__('hcrot'[::-1])")
    assert [(each["kind"], each["name"]) for each in report["differences"]] == [("import", "torch")]
    assert [each["name"] for each in report["environment"]["frameworks"]] == ["torch"]


def test_what_was_sought_and_not_found(torch):
    (torch.site / "torch/lib/libcudnn.so.8").unlink()
    result, report = trace(torch, "import torch")
    assert [each["name"] for each in report["not_found"]] == ["libcudnn.so.8"]
    assert (result.status, codes(report)) == (1, ["error library-missing"])
    assert (report["loads"], report["differences"]) == ([], [])


def test_a_child_is_judged_with_its_own_variables_and_folder(torch):
    old = torch.cudnn("job/old", "8.0.5")
    job = "cd job && LD_LIBRARY_PATH=old:$LD_LIBRARY_PATH python ../train.py; exit 7"
    result, report = trace(torch, "import torch", command=("/bin/sh", "-c", job))
    assert ([each["path"] for each in report["loads"]], result.status) == ([str(old)], 7)
    assert (codes(report), report["differences"]) == (["error library-too-old"], [])


def test_a_fork_has_its_own_loads(torch):
    script = "import os\nif os.fork(): os.wait()\nelse: import torch; print(os.getpid())"
    result, report = trace(torch, script)
    assert [each["pid"] for each in report["loads"]] == [int(result.text)]


def test_the_ptxas_that_really_ran(toy):
    toy.jax()
    toy.write(toy.site / "jax/__init__.py", "")
    other = toy.ptxas("elsewhere", "10.1.243")
    script = f"import jax, subprocess\nsubprocess.run([{str(other)!r}, 'a.ptx', '-o', 'a.cubin'])"
    _, report = trace(toy, script)
    assert [(each["path"], each["runs"]) for each in report["tools"]] == [(str(other), 1)]
    assert ("other-file", "ptxas") in [(d["kind"], d["name"]) for d in report["differences"]]
    assert codes(report) == ["warning ptxas-too-old"]


@pytest.mark.parametrize("way", ["pipe", "file"])
def test_the_programs_errors_are_joined_with_its_files(clash, way):
    make_importable(clash).write(clash.site / "jax/__init__.py", "")
    log = clash.write("log", "CUDA out of memory, from an earlier run\n")
    with log.open("a") as file:
        script = f"import torch, jax\nraise SystemExit({DNN_FAILED!r})"
        process = start(clash, script, stderr=file if way == "file" else subprocess.PIPE)
        errors = process.communicate()[1]
    assert DNN_FAILED in (errors or log.read_bytes()).decode()
    text = (clash.root / "trace.txt").read_text()
    assert text.startswith("error[library-too-old]")
    assert f"line 1   {DNN_FAILED}" in text
    assert "broken: 1 error." in text


def test_an_error_amid_megabytes_of_other_errors_is_found(clash):
    make_importable(clash).write(clash.site / "jax/__init__.py", "")
    script = f"""import sys, torch, jax
bars = "step 1 of many\\n" * 40000
sys.exit(bars + {DNN_FAILED!r} + "\\n" + bars)"""
    result, report = trace(clash, script)
    assert (result.status, report["findings"][0]["code"]) == (1, "library-too-old")
    assert DNN_FAILED in json.dumps(report["findings"])


def test_a_guess_from_the_errors_that_the_files_rule_out_is_not_reported(toy):
    toy.jax()
    xla = toy.site / "jaxlib/xla_extension.so"
    toy.write(toy.site / "jax/__init__.py", f"import ctypes\nctypes.CDLL({str(xla)!r})")
    _, report = trace(toy, f"import jax\nraise SystemExit({DNN_FAILED!r})")
    assert (report["findings"], report["verdict"]) == ([], "unknown")
    assert DNN_FAILED in report["unknowns"][0]["what"]


def test_a_terminal_stays_a_terminal_and_its_interrupt_comes_once(torch):
    script = """import os, signal, time, torch
got = []
signal.signal(signal.SIGINT, lambda *_: got.append(1))
print("ready", [os.isatty(each) for each in (0, 1, 2)], flush=True)
while not got: time.sleep(0.01)
time.sleep(0.2)
raise SystemExit(40 + len(got))"""
    ours, theirs = pty.openpty()
    take_terminal = lambda: os.close(os.open(os.ttyname(theirs), os.O_RDWR))  # noqa: E731
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = start(torch, script, **streams, start_new_session=True, preexec_fn=take_terminal)
    shown = b""
    while b"]" not in shown:
        shown += os.read(ours, 100)
    os.write(ours, b"\x03")
    assert (process.wait(20), b"ready [True, True, True]" in shown) == (41, True)
    assert "its errors were not read" in (torch.root / "trace.txt").read_text()
    os.close(ours)
    os.close(theirs)


def test_input_and_the_order_of_output_are_kept(toy):
    script = "import os\nfor n in os.read(0, 999): os.write(1 + n % 2, bytes([n]))"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    assert start(toy, script, **pipes).communicate(bytes(range(256)))[0] == bytes(range(256))


def test_a_signal_reaches_the_program_and_ends_gpuwhy_alike(torch):
    script = "import torch, time\nprint(flush=True)\ntime.sleep(60)"
    with start(torch, script, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert "libcudnn.so.8" in (torch.root / "trace.txt").read_text()


COUNTS = """import signal, sys, time
got = []
signal.signal({}, lambda *_: got.append(1))
print(flush=True)
while not got:
    pass
time.sleep(0.4)
sys.exit(len(got))
"""


@pytest.mark.parametrize("send", [os.killpg, os.kill])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGXCPU, signal.SIGUSR1])
def test_a_signal_comes_once_whether_it_is_for_the_group_or_for_gpuwhy(toy, number, send):
    script = COUNTS.format(int(number))
    with start(toy, script, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        # Stopped, it passes on nothing until the program has handled its own.
        os.kill(process.pid, signal.SIGSTOP)
        send(process.pid, number)
        time.sleep(0.1)
        os.kill(process.pid, signal.SIGCONT)
    assert process.returncode == 1


def test_a_crash_still_gives_a_report(torch):
    result, report = trace(torch, "import ctypes, torch\nctypes.string_at(0)")
    assert (result.status, report["command"]) == (-signal.SIGSEGV, {"signal": signal.SIGSEGV})
    assert (len(report["loads"]), report["verdict"]) == (1, "unknown")


def test_what_the_command_leaves_running_can_still_write_and_start_programs(toy):
    (toy.root / "home").mkdir()
    later = "while [ ! -e go ]; do /bin/sleep 0.05; done; /bin/echo late >&2"
    script = f"import subprocess\nsubprocess.Popen(['/bin/sh', '-c', {later!r}])"
    with start(toy, script, stderr=subprocess.PIPE) as process:
        assert process.wait(20) == 0
        toy.write("go", "")
        assert process.stderr.read() == b"late\n"


def test_a_preloaded_library_with_static_tls_still_fits(toy):
    source = '__thread char room[4096] __attribute__((tls_model("initial-exec")));'
    source += "char* use(void) { return room; }"
    toy.variables["LD_PRELOAD"] = str(library(toy.root / "liballocator.so", sources=[source]))
    result, _ = trace(toy, "print('started')")
    assert (result.status, result.text, result.errors) == (0, "started\n", "")


def test_secrets_stay_out_of_the_records_and_the_records_go(toy):
    toy.variables |= {"API_TOKEN": "hunter2", "TMPDIR": str(toy.write("tmp/keep", "").parent)}
    script = "import os\nprint(open(os.environ['GPUWHY_TRACE'], 'rb').read())"
    result, report = trace(toy, script)
    assert ("train.py" in result.text, "hunter2" in result.text) == (True, False)
    assert (os.listdir(toy.root / "tmp"), report["verdict"]) == (["keep"], "unknown")


def test_its_own_failures_have_the_statuses_of_env(toy):
    toy.write("plain", "")
    assert toy.run("trace", "--", "absent").status == 127
    assert toy.run("trace", "--", "./plain").status == 126
    assert toy.run("trace").status == 125
    start = time.monotonic()
    assert toy.run("trace", "-o", "no/folder", "--", "/bin/sleep", "20").status == 125
    assert time.monotonic() - start < 10
