"""`--pid` on processes that the tests start."""

import contextlib
import subprocess

import pytest

from cli.test_trace import make_importable
from cli.toy import Result
from elf_files import BUILD, library

WAIT = "\nimport os, sys\nprint(os.getpid(), flush=True)\nsys.stdin.read()"
# As in a notebook, nothing on its command line tells what it has imported.
KERNEL = ("python", "-c", "exec(open('cells').read())")


@contextlib.contextmanager
def running(toy, code, command=KERNEL):
    """Gives a function that examines it, from another folder and with no variables."""
    toy.write("cells", code + WAIT)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=toy.root, env=toy.variables, text=True, **pipes) as process:
        pid = process.stdout.readline().strip()
        yield lambda *arguments: gpuwhy(*arguments, "--json", "--pid", pid)


def gpuwhy(*arguments):
    command = [BUILD / "gpuwhy", *arguments]
    done = subprocess.run(command, cwd="/", env={}, capture_output=True, text=True, check=False)
    return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def torch(toy):
    toy.torch()
    return make_importable(toy)


def test_it_takes_the_interpreter_variables_and_files_of_the_process(torch):
    old = torch.cudnn("old", "8.0.5")
    torch.put_first("LD_LIBRARY_PATH", "old")
    with running(torch, "import torch") as examine:
        result, which = examine(), examine("which", "cudnn")
    assert result.report["environment"]["python"]["prefix"] == str(torch.prefix)
    assert [each["path"] for each in result.report["loads"]] == [str(old)]
    assert (result.findings, result.report["differences"]) == (["error library-too-old"], [])
    assert which.report["searches"][0]["winner"]["path"] == str(old)


def test_what_is_mapped_wins_over_the_prediction(torch):
    old = torch.cudnn("old", "8.0.5")
    with running(torch, f"import ctypes\nctypes.CDLL({str(old)!r})\nimport torch") as examine:
        result = examine()
    assert [each["kind"] for each in result.report["differences"]] == ["other-file"]
    assert (result.findings, result.first["found"]) == (["error library-too-old"], "8.0.5")


def test_a_library_that_has_changed_on_disk_asks_for_a_restart(torch):
    with running(torch, "import torch") as examine:
        assert (examine().status, examine().findings) == (0, [])
        torch.torch()
        replaced = examine()
        (torch.site / "torch/lib/libcudnn.so.8").unlink()
        deleted = examine()
    assert (replaced.findings, replaced.report["differences"]) == (["warning library-mixed"], [])
    assert "restart the kernel" in replaced.first["fixes"][0]["summary"]
    states = [each.loaded("libcudnn.so.8")[0]["on_disk"] for each in (replaced, deleted)]
    assert states == ["replaced", "deleted"]


def test_a_deleted_temporary_library_is_no_finding(torch):
    script = "import ctypes, os, shutil, torch\n"
    script += "ctypes.CDLL(shutil.copy(torch.__path__[0] + '/lib/libtorch_cuda.so', './jit.so'))\n"
    with running(torch, script + "os.unlink('jit.so')") as examine:
        assert examine().findings == []


def test_its_own_memory_is_not_held_by_others(torch):
    torch.variables["STAND_IN_USED_MIB"] = "24500"
    with running(torch, "import torch") as examine:
        assert examine().findings == ["error memory-exhausted"]
    as_holder = ("/bin/sh", "-c", 'STAND_IN_HOLDER=$$ exec "$@"', "sh", *KERNEL)
    with running(torch, "import torch", as_holder) as examine:
        assert examine().findings == []


def test_a_kernel_that_has_imported_nothing_gets_every_framework_checked(torch):
    with running(torch, "") as examine:
        report = examine().report
    assert [each["name"] for each in report["environment"]["frameworks"]] == ["torch"]
    assert (report["verdict"], report["loads"]) == ("ok", [])


@pytest.mark.parametrize(
    ("left", "severity"), [("libtorch_global_deps.so", "error"), ("libcudart.so.11.0", "warning")]
)
def test_what_a_failed_import_has_left_does_not_hide_the_fault(torch, left, severity):
    (torch.site / "torch/lib/libcudnn.so.8").unlink()
    path = library(torch.prefix / "lib" / left, sources=["void code(void) {}"])
    with running(torch, f"import ctypes; ctypes.CDLL('{path}')") as examine:
        result = examine()
    assert result.findings == [f"{severity} library-missing"]
    assert ("each installed one" in result.text) == (severity == "warning")


def test_what_is_no_running_python_is_refused(toy):
    with running(toy, "", ("/bin/sh", "-c", "echo $$; read line")) as examine:
        result = examine()
    assert (result.status, "not a Python" in result.errors) == (2, True)
    assert (examine().status, "there is no process" in examine().errors) == (2, True)
