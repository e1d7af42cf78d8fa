"""Installs gpuwhy in each way, outside the checkout, and has it diagnose failure E."""

import json
import os
import platform
import re
import shutil
import sys
from pathlib import Path

import pytest

from cases import CASES
from every_case import prepared
from installs import conda_part, find_python, run
from sandbox import CHECKOUT, STAND_IN_SOURCES

(E,) = (case for case in CASES if case.name == "E")
NEWEST_PYTHON = "3.15"
# Only the sandbox, /proc and /dev come along. The root has no shell, and nothing of a newer glibc.
ENTER_ROOT = """
set -e
for folder in /proc /dev "$PWD"; do mkdir -p "$0$folder"; mount --rbind "$folder" "$0$folder"; done
exec unshare --root="$0" --wd="$PWD" "$@"
"""


@pytest.fixture(scope="module")
def wheel():
    """GPUWHY_DIST may name a folder that scripts/release has already made."""
    if not (dist := os.environ.get("GPUWHY_DIST")):
        run(CHECKOUT / "scripts/release", platform.machine())
    (file,) = Path(dist or CHECKOUT / "dist").glob(f"*_{platform.machine()}.whl")
    return file


@pytest.fixture(scope="module")
def broken():
    sandbox = prepared(E)
    yield sandbox
    sandbox.discard()


def assert_diagnoses_e(sandbox, *command, options=()):
    result = sandbox.run(*command, "--json", *E.arguments(), *options)
    assert result.returncode == 1, result.stdout + result.stderr
    report = json.loads(result.stdout)
    found = [f"{each['severity']} {each['code']} {each['subject']}" for each in report["findings"]]
    assert found == list(E.findings)
    assert report["environment"]["python"]["prefix"] == str(sandbox.prefix)
    return report


@pytest.mark.parametrize("version", ["3.7", "3.8", NEWEST_PYTHON])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(broken, wheel, tmp_path, source, version):
    run(find_python(version), "-m", "venv", tmp_path)
    python = tmp_path / "bin/python"
    run(
        python,
        "-m",
        "pip",
        "install",
        "-q",
        wheel if source == "wheel" else f"git+{CHECKOUT.as_uri()}",
    )
    assert (tmp_path / "bin/gpuwhy").read_bytes().startswith(b"\x7fELF")
    assert (tmp_path / "share/man/man1/gpuwhy.1").exists()
    assert_diagnoses_e(broken, tmp_path / "bin/gpuwhy")
    assert_diagnoses_e(broken, python, "-m", "gpuwhy", options=["--python", broken.prefix])
    code = f"import gpuwhy; print(gpuwhy.check(python='{broken.prefix}', imports='jax'))"
    assert broken.run(python, "-c", code).stdout.startswith("error[library-wrong-major]")


@pytest.mark.parametrize("way", ["uvx", "uv run", "uv tool", "pipx run", "pipx install"])
def test_a_tools_own_environment(broken, wheel, tmp_path, way):
    home = ["env", f"HOME={tmp_path}"]
    uv = [*home, f"UV_PYTHON={sys.executable}", "UV_OFFLINE=1", shutil.which("uv")]
    if way.startswith("pipx"):
        run("uv", "pip", "install", "-q", "--python", sys.executable, "--target", tmp_path, "pipx")
    pipx = [*home, f"PYTHONPATH={tmp_path}", "PIP_NO_INDEX=1", sys.executable, "-m", "pipx"]
    if installer := {"uv tool": [*uv, "tool"], "pipx install": pipx}.get(way):
        result = broken.run(*installer, "install", wheel)
        assert result.returncode == 0, result.stderr
        assert_diagnoses_e(broken, tmp_path / ".local/bin/gpuwhy")
    command = {
        "uvx": [*uv, "tool", "run", "--from", wheel],
        "uv run": [*uv, "run", "--python", broken.python, "--with", wheel],
        "uv tool": [*uv, "tool", "run"],
        "pipx run": [*pipx, "run", "--spec", wheel],
    }
    if way in command:
        assert_diagnoses_e(broken, *command[way], "gpuwhy")


@pytest.fixture(scope="module")
def on_glibc_2_17(broken, wheel, tmp_path_factory):
    """The command that runs the wheel's program there, with a stand-in driver linked for it."""
    root = tmp_path_factory.mktemp("old") / "root"
    run("cp", "-a", next(conda_part("sysroot_linux-64=2.17").glob("*/sysroot")), root)
    (root / "tmp").mkdir()
    run(sys.executable, "-m", "zipfile", "-e", wheel, root / "wheel")
    program = next(root.glob("wheel/*.data/scripts/gpuwhy"))
    program.chmod(0o755)
    for name, source in [("libcuda.so.1", "cuda.cpp"), ("libnvidia-ml.so.1", "nvml.cpp")]:
        run(
            *("g++", "-std=c++20", "-O1", "-shared", "-fPIC", "-fno-exceptions", "-nostdlib"),
            *(f"-Wl,-soname,{name}", "-o", root / "lib64" / name, STAND_IN_SOURCES / source),
            *(root / "lib64" / each for each in ("libc.so.6", "libdl.so.2")),
        )
    enter = ["env", "-u", "LD_LIBRARY_PATH", "sh", "-c", ENTER_ROOT, root]
    assert broken.run(*enter, "/usr/bin/getconf", "GNU_LIBC_VERSION").stdout == "glibc 2.17\n"
    return [*enter, Path("/") / program.relative_to(root)]


def test_check_on_glibc_2_17(broken, on_glibc_2_17):
    """The install was made for a newer glibc, and so has another fault there."""
    *enter, _ = on_glibc_2_17
    real = broken.run(*enter, "python", "-c", "import jax").stderr
    library, version = re.search(r"([^/]+): version `GLIBC_([\d.]+)' not found", real).groups()
    report = json.loads(broken.run(*on_glibc_2_17, "--json", "--imports=jax").stdout)
    first = report["findings"][0]
    assert (first["code"], first["subject"]) == ("system-runtime-too-old", library)
    assert version in first["message"]

    report = json.loads(broken.run(*on_glibc_2_17, "--json").stdout)
    assert report["environment"]["driver"]["path"] == "/lib64/libcuda.so.1"
    assert report["environment"]["gpus"]


def test_probe_on_glibc_2_17(broken, on_glibc_2_17):
    result = broken.run(*on_glibc_2_17, "probe", "--json", "--imports=json")
    steps = {each["step"]: each["result"] for each in json.loads(result.stdout)["steps"]}
    assert (steps["result"], set(steps.values())) == ("ok", {"ok"})


def test_trace_on_glibc_2_17(broken, on_glibc_2_17):
    command = ["python", "-c", "import ctypes; ctypes.CDLL('libcuda.so.1'); import jax"]
    broken.run(*on_glibc_2_17, "trace", "--json", "-otrace.json", "--", *command)
    report = json.loads((broken.folder / "trace.json").read_text())
    assert report["findings"][0]["code"] == "system-runtime-too-old"
    assert ("/lib64/libcuda.so.1", "default") in [
        (each["path"], each["found_by"]) for each in report["loads"]
    ]
