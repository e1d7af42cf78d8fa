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
    toy.put_first("LD_LIBRARY_PATH", library(toy.root / "cuda/libcudart.so.13").parent)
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


def test_kernels_for_the_newest_gpus_that_it_imports_without_are_optional(toy):
    with_extensions(toy, toy.site / "server", _hopper="sm_90")
    guarded = "import torch\ntry:\n  from . import _hopper\nexcept ImportError:\n  pass\n"
    toy.write(toy.site / "server/__init__.py", guarded)
    assert toy.check(*A100, script="import server\n").findings == []


OPENS_DRIVER = 'const char* driver(void) { return "libcuda.so"; }'


@pytest.mark.parametrize(
    ("file", "script", "findings"),
    [
        ("jit/_core.so", "import jit", ["warning driver-missing"]),
        ("jit/_core.so", "import renderer", ["warning driver-missing"]),
        ("jit.libs/libavutil-1a2b3c4d.so", "import jit", []),
    ],
)
def test_a_mention_of_the_driver_in_its_own_files_counts(toy, file, script, findings):
    if not toy.namespaces:
        pytest.skip("this machine may have a driver")
    toy.write(toy.site / "renderer/__init__.py", "import jit")
    toy.write(toy.site / "jit/__init__.py", "")
    library(toy.site / "jit/_api.so", runpath="$ORIGIN/../jit.libs")
    library(toy.site / file, sources=[OPENS_DRIVER])
    del toy.variables["LD_LIBRARY_PATH"]
    assert toy.check(script=script).findings == findings


def test_a_library_that_it_opens_by_path_must_find_its_own(toy):
    if not toy.namespaces:
        pytest.skip("this machine may have a toolkit")
    with_solver(toy, "sm_80", needs=["libcudart.so.12"])
    assert toy.check(*A100, script=WANTS_GPU).findings == ["error library-missing"]


@pytest.mark.parametrize(
    ("file", "findings"),
    [("cublas/lib/libnvblas.so.11", []), ("dali/libdali.so", ["warning gpu-arch-unsupported"])],
)
def test_the_toolkits_wheels_are_no_package_of_their_own(toy, file, findings):
    toy.torch("2.5.1", cuda="12.4", cudnn="9.1.0")
    toy.write(toy.site / "nvidia/__init__.py", "")
    library(toy.site / "nvidia" / file, sources=[fatbin_source(["sm_52"])])
    assert toy.check(toy.write("run.py", "import torch, nvidia\n"), *A100).findings == findings


def test_a_bare_check_and_a_snapshot_find_it_unasked(toy):
    with_solver(toy, "sm_80")
    t4 = ("--gpu", "T4", "--driver", "580.65.06")
    assert toy.check(*t4).findings == ["warning gpu-arch-unsupported"]
    toy.torch("2.5.1", cuda="12.4", cudnn="9.1.0")
    assert toy.run("snapshot", "-o", "taken.json").status == 0
    result = toy.check("--from", "taken.json", "--imports", "solver", *t4)
    assert result.findings == ["warning gpu-arch-unsupported"]


@pytest.mark.parametrize(
    ("module", "wheel", "requirement"),
    [("warp", "warp-lang", "warp-lang<1.18"), ("solver", "solver-cu13", "solver-cu12==1.20")],
)
def test_the_build_for_an_older_driver_is_named(toy, module, wheel, requirement):
    files = [
        toy.write(toy.site / module / "__init__.py", ""),
        library(
            toy.site / module / "core.so",
            sources=[fatbin_source(["sm_80"])],
            needs=["libcudart.so.13"],
            runpath="$ORIGIN",
        ),
        library(toy.site / module / "libcudart.so.13"),
    ]
    toy.package(wheel, "1.20", files)
    result = toy.check("--gpu", "A100", "--driver", "535.183.01", "--imports", module)
    assert result.findings == ["warning driver-too-old"]
    assert requirement in str(result.first["fixes"][0]["commands"])


@pytest.mark.parametrize(
    ("module", "wheel", "call", "findings"),
    [
        ("faiss", "faiss-cpu", "StandardGpuResources()", ["error cpu-only-build"]),
        ("faiss", "faiss-cpu", "get_num_gpus()", []),
        ("llama_cpp", "llama-cpp-python", "Llama(n_gpu_layers=-1)", ["error cpu-only-build"]),
        ("llama_cpp", "llama-cpp-python", "Llama(n_gpu_layers=0)", []),
    ],
)
def test_a_cpu_build_is_a_fault_where_the_gpu_is_wanted(toy, module, wheel, call, findings):
    toy.package(wheel, "1.0", [toy.write(toy.site / module / "__init__.py", "")])
    assert toy.check(script=f"import {module}\n{module}.{call}\n").findings == findings


@pytest.mark.parametrize(
    ("version", "gpu", "findings"),
    [
        ("0.4.30", "RTX 5090", ["gpu-arch-unsupported"]),
        ("0.4.30", "H100", []),
        ("0.4.33", "RTX 5090", []),
    ],
)
def test_a_jax_that_takes_blackwell_for_hopper(toy, version, gpu, findings):
    machine = ("--gpu", gpu, "--driver", "580.65.06", "--python-version", "3.11")
    report = toy.check("plan", f"jax[cuda12]=={version}", *machine).report
    assert [each["code"] for each in report["findings"] if each["severity"] == "error"] == findings
