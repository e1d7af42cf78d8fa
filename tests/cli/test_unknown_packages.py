"""A package that no table knows is judged by its files."""

import pytest

from cli.toy import fatbin_source
from elf_files import library

WANTS_GPU = "import solver\nsolver.fit(device='cuda')\n"
A100 = ("--gpu", "A100", "--driver", "580.65.06")


def with_solver(toy, *targets, needs=()):
    """It opens its library by a path that it works out."""
    source = toy.write(toy.site / "solver/__init__.py", "import ctypes\nctypes.CDLL(find())\n")
    code = library(toy.site / "solver/bin/core.so", sources=[fatbin_source(targets)], needs=needs)
    toy.package("solver", "1.0", [source, code])


@pytest.mark.parametrize(
    ("script", "severity"),
    [
        (WANTS_GPU, "error"),
        ("import solver as s\ns.StandardGpuResources()\n", "error"),
        ("import solver\nsolver.fit()\n", "warning"),
        ("import solver\nsolver.is_cuda_available()\n", "warning"),
    ],
)
def test_without_a_driver_it_is_an_error_only_where_the_gpu_is_wanted(toy, script, severity):
    with_solver(toy, "sm_80")
    assert toy.check(script=script).findings == []
    del toy.variables["LD_LIBRARY_PATH"]
    if not toy.namespaces:
        pytest.skip("this machine may have a driver")
    assert toy.check("train.py").findings == [f"{severity} driver-missing"]
    assert toy.run("snapshot", "train.py", "-o", "taken.json").status == 0
    assert toy.check("--from", "taken.json").findings == [f"{severity} driver-missing"]


@pytest.mark.parametrize(
    ("machine", "findings"),
    [
        (A100, []),
        (("--gpu", "A100", "--driver", "535.183.01"), ["error driver-too-old"]),
        (("--gpu", "RTX 5090", "--driver", "580.65.06"), ["error gpu-arch-unsupported"]),
    ],
)
def test_its_files_tell_which_driver_and_which_gpu_it_needs(toy, machine, findings):
    with_solver(toy, "sm_80", needs=["libcudart.so.13"])
    assert toy.check(*machine, script=WANTS_GPU).findings == findings


def test_a_built_in_runtime_is_told_by_the_release_of_its_ptx(toy):
    with_solver(toy, "sm_80", "compute_80")
    (framework,) = toy.check(*A100, script=WANTS_GPU).report["environment"]["frameworks"]
    assert (framework["name"], framework["cuda"]) == ("solver", "12")


def test_code_that_the_wheel_keeps_beside_the_package_counts(toy):
    toy.write(toy.site / "solver/__init__.py", "")
    library(toy.site / "solver/_api.so", runpath="$ORIGIN/../solver_gpu.libs")
    library(toy.site / "solver_gpu.libs/libcore-6b43fd57.so", sources=[fatbin_source(["sm_70"])])
    assert toy.check(*A100, script=WANTS_GPU).findings == ["error gpu-arch-unsupported"]


def with_extensions(toy, directory, **targets):
    toy.torch("2.5.1", cuda="12.4", cudnn="9.1.0", targets=("sm_75", "sm_80"))
    toy.write(directory / "__init__.py", "import torch\nfrom . import _hopper\n")
    for name, target in targets.items():
        toy.extension(directory / name, fatbin_source([target]), needs=["libtorch_cuda.so"])


@pytest.mark.parametrize(
    ("general", "findings"), [("sm_80", []), ("sm_100", ["error gpu-arch-unsupported"])]
)
def test_kernels_for_another_gpu_are_no_fault_beside_code_that_runs(toy, general, findings):
    with_extensions(toy, toy.site / "server", _hopper="sm_90", _general=general)
    assert toy.check(*A100, script="import server\n").findings == findings


def test_the_users_own_extension_is_to_be_rebuilt(toy):
    with_extensions(toy, toy.root / "kernels", _hopper="sm_80")
    result = toy.check("--gpu", "T4", "--driver", "580.65.06", script="import kernels\n")
    assert result.findings == ["error gpu-arch-unsupported"]
    assert "TORCH_CUDA_ARCH_LIST=7.5" in result.first["fixes"][0]["summary"]
