"""Numba, which only data describes, in each command. tests/real holds it against the real one."""

import json

import pytest

from cli.test_logs import explain, faults
from elf_files import library

KERNEL = "from numba import cuda\n"
MISSING = ["error library-missing"]
PLAN = ("--gpu", "A100", "--driver", "550.54.14", "--python-version", "3.11", "--json")


@pytest.fixture
def numba(toy):
    toy.write(toy.site / "numba/__init__.py", "def vectorize():\n    from numba import cuda\n")
    toy.write(toy.site / "numba/cuda/__init__.py", "")
    toy.package("numba", "0.68.1")
    return toy


def toolkit(toy):
    library(toy.root / "toolkit/nvvm/lib64/libnvvm.so.4")
    return library(toy.root / "toolkit/lib64/libcudart.so.12").parent


@pytest.mark.parametrize("script", [None, "import numba", "import plots"])
def test_numba_on_the_cpu_is_left_alone(numba, script):
    numba.write(numba.site / "plots/__init__.py", KERNEL)
    del numba.variables["LD_LIBRARY_PATH"]
    report = numba.check(script=script).report
    assert (report["findings"], report["environment"]["frameworks"]) == ([], [])


def test_a_kernel_needs_a_toolkit_and_the_driver(numba):
    if not numba.namespaces:
        pytest.skip("the machine's own toolkit would be found")
    assert numba.check(script=KERNEL).findings == MISSING
    numba.variables["CUDA_HOME"] = str(toolkit(numba).parent)
    assert numba.check(script=KERNEL).findings == []
    del numba.variables["LD_LIBRARY_PATH"]
    assert numba.check(script=KERNEL).findings == ["error driver-missing"]


@pytest.mark.parametrize(("value", "is_silent"), [("1", True), ("0", False)])
def test_the_simulator_needs_nothing(numba, value, is_silent):
    del numba.variables["LD_LIBRARY_PATH"]
    numba.variables["NUMBA_ENABLE_CUDASIM"] = value
    assert (numba.check(script=KERNEL).findings == []) == is_silent


def test_numba_cuda_takes_over_and_finds_nvvm_beside_the_runtime(numba):
    numba.write(numba.site / "numba_cuda/__init__.py", "")
    numba.package("numba-cuda", "0.30.4")
    numba.put_first("LD_LIBRARY_PATH", library(toolkit(numba) / "libnvrtc.so.12").parent)
    result = numba.check(script=KERNEL)
    assert [each["name"] for each in result.report["environment"]["frameworks"]] == ["numba_cuda"]
    assert result.findings == []


def test_fix_installs_numba_cuda_also_from_a_snapshot(numba):
    if not numba.namespaces:
        pytest.skip("the machine's own toolkit would be found")
    numba.write("train.py", KERNEL)
    numba.run("snapshot", "train.py", "-o", "there.json")
    for source in ([], ["--from", "there.json"]):
        result = numba.run("fix", "--json", "train.py", *source)
        assert result.findings == MISSING
        assert "numba-cuda[cu12]==" in result.text


@pytest.mark.parametrize(
    ("spec", "findings"),
    [
        ("numba-cuda[cu12]", []),
        ("numba-cuda[cu13]", ["error driver-too-old"]),
        ("numba-cuda", MISSING),
    ],
)
def test_plan_takes_the_extra_for_the_driver(toy, spec, findings):
    result = toy.run("plan", spec, *PLAN)
    assert result.findings == findings
    assert "numba-cuda[cu12]==" in result.text


@pytest.mark.parametrize(
    "line",
    [
        "NvvmSupportError: libNVVM cannot be found. Do `conda install cudatoolkit`:",
        'DynamicLibNotFoundError: Failure finding "libnvvm.so.4 or libnvvm.so": No such file',
    ],
)
def test_a_log_without_nvvm_names_the_package_to_install(line):
    result = explain(line, "--json")
    assert faults(result) == MISSING
    assert "numba-cuda[cu12]" in result.text


def test_a_snapshot_from_before_numba_was_known_keeps_its_verdict(toy):
    toy.torch()
    toy.package("numba-cuda", "0.30.0")
    toy.check("--gpu", "H100", "--test-record", "world.json")
    path = toy.root / "world.json"
    world = json.loads(path.read_text())
    del world["start_ups"]
    # It saw that the directory is there, and looked no further.
    world["facts"]["listings"][str(toy.site)].append("numba_cuda/")
    path.write_text(json.dumps(world))
    result = toy.check("--test-replay", path)
    assert result.findings == ["error gpu-arch-unsupported"]
    assert [each.get("decisive") for each in result.report["unknowns"]] == [None]
