"""The machines of tests/stand_in/machines.hpp, whose drivers behave as their documents say."""

import os
import pty
import re
import struct
import subprocess
import time
from pathlib import Path

import pytest

from cli.test_machine import stand_in_driver
from cli.test_probe import with_working_kernel
from cli.toy import fatbin_source
from elf_files import BUILD, library

CHOOSES = """import os
os.environ["CUDA_DEVICE_ORDER"] = "{}"
os.environ["CUDA_VISIBLE_DEVICES"] = "{}"
import torch
"""
NO_CODE = ["error gpu-arch-unsupported"]


@pytest.fixture
def torch(toy):
    toy.torch()
    toy.write("train.py", "import torch\n")
    toy.variables["STAND_IN_STARTS"] = str(toy.write("starts", ""))
    return toy


def starts(toy):
    return sorted((toy.root / "starts").read_text().split())


def unknowns(result):
    return " ".join(f"{each['what']}: {each['why']}" for each in result.report["unknowns"])


def gpus(result):
    return result.report["environment"]["gpus"]


def test_a_driver_that_outlasts_the_deadline_is_unknown(torch):
    torch.variables |= {"STAND_IN_MACHINE": "cold-node", "GPUWHY_DEADLINE": "1"}
    result = torch.check()
    assert (result.status, result.findings) == (3, [])
    assert "persistence mode" in unknowns(result)
    assert "GPUWHY_DEADLINE" in unknowns(result)
    torch.write("snapshot.json", torch.run("snapshot").text)
    assert torch.check("--from", "snapshot.json").report["verdict"] == "unknown"


def test_the_driver_starts_once_with_nvml_beside_it(torch):
    torch.variables["STAND_IN_START_MS"] = "2000"
    start = time.monotonic()
    result = torch.check(script=CHOOSES.format("PCI_BUS_ID", 0))
    assert 2 < time.monotonic() - start < 4
    assert starts(torch) == ["cuInit", "nvmlInit"]
    assert gpus(result)[0]["memory_free_bytes"] == 24564 << 20


@pytest.mark.parametrize(
    "arguments",
    [
        "run -- python -c pass",
        "run --print -- python train.py",
        "run -- /bin/true",
        "which cudnn",
        "plan torch --gpu A100",
    ],
)
def test_these_do_not_start_the_driver(torch, arguments):
    result = torch.run(*arguments.split())
    assert (result.status, result.errors, starts(torch)) == (0, "", [])


def test_run_asks_the_driver_only_for_a_pool(torch):
    torch.jax("0.4.9", "0.4.9+cuda12.cudnn88")
    torch.variables["STAND_IN_TOTAL_MIB"] = "2000"
    torch.variables["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "0.95"
    torch.run("run", "--", "/bin/true")
    torch.run("run", "--print", "--", "python", "train.py")
    assert starts(torch) == []
    changes = torch.run("run", "--print", "--", "python", "-c", "import jax").text
    assert ("XLA_PYTHON_CLIENT" in changes, starts(torch)) == (True, ["cuInit", "nvmlInit"])


def test_run_learns_the_gpu_from_proc_and_confirms_a_fault_with_the_driver(torch):
    card = "/proc/driver/nvidia/gpus/0000:01:00.0/information"
    torch.on_machine(card, "Model: \t\t NVIDIA GeForce RTX 5090\nIRQ: 1\n")
    torch.variables["STAND_IN_CAPABILITY"] = "120"
    said = torch.run("run", "--print", "--", "python", "train.py").errors
    assert ("no code for" in said, starts(torch)) == (True, ["cuInit", "nvmlInit"])


def test_a_long_wait_is_named_on_a_terminal_alone(torch):
    torch.variables["STAND_IN_START_MS"] = "2500"
    assert torch.run().errors == ""
    ours, theirs = pty.openpty()
    command = torch.command(BUILD / "gpuwhy")
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.write(theirs, b"end")
    assert b"waiting for the NVIDIA driver" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("order", "index", "findings"),
    [
        ("PCI_BUS_ID", 1, []),
        ("PCI_BUS_ID", 0, NO_CODE),
        ("FASTEST_FIRST", 0, []),
        ("FASTEST_FIRST", 1, NO_CODE),
        ("PCI_BUS_ID", 2, ["error no-device"]),
    ],
)
def test_the_gpu_that_the_script_chooses_is_judged(torch, order, index, findings):
    torch.variables["STAND_IN_MACHINE"] = "two-generations"
    assert torch.check(script=CHOOSES.format(order, index)).findings == findings
    torch.write("snapshot.json", torch.run("snapshot", "train.py").text)
    assert torch.check("--from", "snapshot.json").findings == findings


def test_each_gpu_gets_its_own_free_memory(torch):
    torch.variables |= {"STAND_IN_MACHINE": "two-generations", "STAND_IN_USED_MIB": "192,564"}
    assert [each["memory_free_bytes"] >> 20 for each in gpus(torch.check())] == [24000, 8000]


@pytest.mark.parametrize("fault", ["nvmlInit:crash", "nvmlInit:hang", "nvmlInit:9"])
def test_without_nvml_only_its_facts_are_unknown(torch, fault):
    torch.variables |= {"STAND_IN_MACHINE": "wsl-laptop", "STAND_IN_FAULT": fault}
    result = torch.check()
    assert (result.report["verdict"], gpus(result)[0]["compute_capability"]) == ("ok", "8.9")
    assert gpus(result)[0].get("memory_free_bytes") is None


@pytest.mark.parametrize("machine", ["dgx-spark", "mig-slice", "wsl-laptop"])
def test_free_memory_that_nvml_does_not_tell_is_said_to_be_unknown(toy, machine):
    toy.jax(ptxas="12.9.86")
    toy.variables |= {"STAND_IN_MACHINE": machine, "STAND_IN_CAPABILITY": "80"}
    result = toy.check()
    assert (result.status, gpus(result)[0].get("memory_free_bytes")) == (0, None)
    assert "memory is free" in unknowns(result)


def test_probe_takes_no_pool_of_unified_memory(toy):
    with_working_kernel(toy)
    log = toy.write("allocations", "")
    toy.variables |= {"STAND_IN_MACHINE": "dgx-spark", "STAND_IN_LOG": str(log)}
    result = toy.check("probe", "--pool")
    assert "machine's own memory" in unknowns(result)
    assert max(int(line.split()[1]) for line in log.read_text().splitlines()) <= 1 << 20


def test_an_exclusive_gpu_is_shared_through_mps(torch):
    torch.variables["STAND_IN_MACHINE"] = "mps-node"
    assert torch.check().findings == []
    torch.variables["STAND_IN_MPS"] = "0"
    assert torch.check().findings == ["error device-unavailable"]


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        (805, "nvidia-cuda-mps-control -d"),
        (806, "restart MPS"),
        (807, "try again"),
        (808, "another client"),
        (809, "CUDA_DEVICE_MAX_CONNECTIONS"),
        (2, "fewer GPUs"),
    ],
)
def test_each_status_has_its_own_advice(torch, status, advice):
    torch.variables["STAND_IN_FAULT"] = f"cuInit:{status}"
    result = torch.check()
    assert result.findings == ["error device-unavailable"]
    assert (advice in result.text, "nvidia_uvm" in result.text) == (True, False)


@pytest.mark.parametrize(
    ("module", "code"), [("535.104.05", "no-device"), ("560.35.03", "driver-mismatch")]
)
def test_a_forward_compatible_driver_is_known_by_its_note(torch, module, code):
    owner, text = (
        b"NVIDIA Corporation\0\0",
        b'{"format": 1, "driver": [535, 570], "device": [1]}\0\0',
    )
    note = torch.write("note", struct.pack("<III", 19, len(text), 0) + owner + text)
    real = torch.write("system/libcuda.so.595.45.04", stand_in_driver())
    section = f".note.cuda.fwd_compatibility={note}"
    subprocess.run(["objcopy", "--add-section", section, real], check=True)
    real.with_name("libcuda.so.1").symlink_to(real.name)
    torch.on_machine("/sys/module/nvidia/version", module)
    torch.variables |= {"LD_LIBRARY_PATH": str(real.parent), "STAND_IN_FAULT": "cuInit:100"}
    assert torch.check().findings == [f"error {code}"]


def with_kernels(toy, *targets, flags=0):
    library(toy.site / "torch/lib/libtorch_cuda.so", sources=[fatbin_source(targets, flags)])


@pytest.mark.parametrize(
    ("target", "gpu", "findings"),
    [
        ("sm_80", "Jetson AGX Orin", NO_CODE),
        ("sm_87", "Jetson AGX Orin", []),
        ("compute_80", "8.7", []),
        ("sm_87", "RTX 4090", NO_CODE),
    ],
)
def test_a_jetson_shares_no_machine_code(torch, target, gpu, findings):
    with_kernels(torch, target)
    assert torch.check("--gpu", gpu, "--driver", "550.54").findings == findings


@pytest.mark.parametrize(
    ("driver", "findings"), [("535.54", ["error driver-too-old"]), ("550.54", [])]
)
def test_zstd_needs_driver_550(torch, driver, findings):
    with_kernels(torch, "sm_80", flags=0x8000)
    assert torch.check("--gpu", "A100", "--driver", driver).findings == findings


@pytest.mark.parametrize(
    ("variable", "broken", "fine"),
    [
        ("CUDA_FORCE_PTX_JIT", "sm_80", "compute_80"),
        ("CUDA_DISABLE_PTX_JIT", "compute_80", "sm_80"),
    ],
)
def test_a_variable_can_switch_off_the_only_code_that_runs(torch, variable, broken, fine):
    torch.variables[variable] = "1"
    with_kernels(torch, broken)
    result = torch.check()
    assert (result.findings, result.first["subject"]) == (["error setting-invalid"], variable)
    assert torch.run("run", "--print", "--", "python", "train.py").text == f"unset {variable}\n"
    with_kernels(torch, broken, fine)
    assert torch.check().findings == []


@pytest.mark.parametrize(
    ("name", "capability", "gib"),
    [
        ("NVIDIA H20", "9.0", 96),
        ("L20", "8.9", 48),
        ("B100", "10.0", 180),
        ("DGX Spark", "12.1", 128),
        ("Jetson AGX Orin 64GB", "8.7", 64),
        ("Jetson Nano", "5.3", 4),
        ("Jetson Orin Nano", "8.7", 4),
        ("Jetson AGX Thor", "11.0", 128),
        ("NVIDIA GH200 480GB", "9.0", 96),
        ("NVIDIA GH200 144G HBM3e", "9.0", 141),
    ],
)
def test_gpu_names(torch, name, capability, gib):
    (gpu,) = gpus(torch.check("--gpu", name))
    assert (gpu["compute_capability"], gpu["memory_total_bytes"] >> 30) == (capability, gib)


def with_own_loader(toy, old, new):
    """Python gets a copy of the system's loader, in which one text is replaced."""
    python = toy.python.resolve().read_bytes()
    usual = re.search(rb"/[\w/-]+/ld-linux[\w.-]+", python)[0]
    loader = Path(os.fsdecode(usual)).read_bytes()
    toy.write("own/ld.so", loader.replace(old, new), 0o755)
    toy.python.unlink()
    toy.write(toy.python, python.replace(usual, b"own/ld.so".ljust(len(usual), b"\0"), 1), 0o755)


def test_a_python_with_its_own_loader_has_that_loaders_cache(toy):
    with_own_loader(toy, b"/etc/ld.so.cache", b"./own/ld.so.list")
    toy.extension(toy.site / "kernels", needs=["libcublas.so.12"])
    toy.write("train.py", "import kernels\n")
    assert toy.run("train.py", program=toy.python).status == 1
    assert toy.check("train.py").findings == ["error library-missing"]

    cublas = library(toy.root / "store/libcublas.so.12")
    toy.write("own/ld.so.conf", str(cublas.parent))
    ldconfig = ["-X", "-i", "-f", "own/ld.so.conf", "-C", toy.root / "own/ld.so.list"]
    assert toy.run(*ldconfig, program="/sbin/ldconfig").status == 0
    assert toy.run("train.py", program=toy.python).status == 0
    assert [each["path"] for each in toy.check("train.py").loaded(cublas.name)] == [str(cublas)]


def test_an_executable_stack_is_refused_by_a_loader_that_has_the_tunable(toy):
    """tests/loader and tests/real hold this against the real glibc 2.41."""
    with_own_loader(toy, b"glibc.malloc.perturb", b"glibc.rtld.execstack")
    toy.extension(toy.site / "old", flags=["-z", "execstack"])
    result = toy.check(script="import old\n")
    assert result.findings == ["error library-unloadable"]
    printed = toy.run("run", "--print", "--", "python", "train.py").text
    assert printed == "export GLIBC_TUNABLES=glibc.rtld.execstack=2\n"
