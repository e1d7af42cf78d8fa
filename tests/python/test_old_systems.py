"""What the program asks of glibc and of the kernel. tests/real runs it on glibc 2.17 itself."""

import shutil
import subprocess

import pytest

from elf_files import BUILD, library
from portability import needs_beyond_old_glibc

# Those that Linux 3.10 lacks, and that glibc or gpuwhy might use.
NEWER_CALLS = (
    "memfd_create,execveat,statx,getrandom,close_range,pidfd_open,pidfd_send_signal,clone3,"
    "faccessat2,renameat2,copy_file_range,rseq,openat2"
)


@pytest.mark.parametrize("name", ["gpuwhy-helper", "libgpuwhy-audit.so"])
def test_the_embedded_programs_ask_only_for_glibc_2_17(name):
    assert needs_beyond_old_glibc(BUILD / name) == []


def test_newer_needs_are_noticed(tmp_path):
    source = "int gettid(void); int f(void) { return gettid(); }"
    file = library(tmp_path / "new.so", sources=[source], needs=["libstdc++.so.6"])
    assert needs_beyond_old_glibc(file) == ["libstdc++.so.6", "GLIBC_2.30"]


@pytest.fixture
def on_old_kernel(toy):
    strace = shutil.which("strace")
    if not strace or subprocess.run([strace, "-o/dev/null", "true"], check=False).returncode:
        pytest.skip("needs strace")

    def run(*arguments):
        faults = [f"-etrace={NEWER_CALLS}", f"-einject={NEWER_CALLS}:error=ENOSYS"]
        result = toy.run("-f", "-ocalls", *faults, BUILD / "gpuwhy", *arguments, program=strace)
        assert "memfd_create" in (toy.root / "calls").read_text()
        return result

    toy.torch()
    return run


@pytest.mark.parametrize("command", ["check", "probe"])
def test_the_helper_starts_on_an_old_kernel(toy, on_old_kernel, command):
    toy.variables["STAND_IN_DRIVER"] = "550.54.15"
    report = on_old_kernel(command, "--json").report
    assert report["environment"]["driver"]["version"] == "550.54.15"


def test_trace_needs_neither_a_cache_nor_a_new_kernel(toy, on_old_kernel):
    del toy.variables["HOME"]
    code = "import ctypes; ctypes.CDLL('libcuda.so.1')"
    result = on_old_kernel("trace", "--", "python", "-c", code)
    assert result.status == 0
    assert "tests/stand_in/libcuda.so.1" in result.errors
