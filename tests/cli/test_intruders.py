"""A library from outside that sets off a failure is named, and the first fix takes it away."""

import pytest

from cli.repairs import make_importable
from cli.toy import fatbin_source
from elf_files import library

NEEDS_RESUME = "extern int ncclCommResume; int* use = &ncclCommResume;"


def with_torch_on_nccl(toy):
    toy.torch("2.14.0", cuda="13.0", cudnn="9.19.0")
    nccl = library(toy.site / "nvidia/nccl/lib/libnccl.so.2", sources=["int ncclCommResume;"])
    toy.package("nvidia-nccl-cu13", "2.30.7", [nccl])
    library(
        toy.site / "torch/lib/libtorch_global_deps.so",
        needs=["libcudnn.so.9", nccl.name],
        runpath="$ORIGIN:$ORIGIN/../../nvidia/nccl/lib",
        sources=[NEEDS_RESUME],
    )
    make_importable(toy)
    return nccl


def really_imports(toy, *launcher):
    command = [toy.python, "-c", "import torch"]
    return (
        toy.run(*launcher, *command) if launcher else toy.run(*command[1:], program=toy.python)
    ).status == 0


@pytest.mark.parametrize("variable", ["LD_PRELOAD", "LD_LIBRARY_PATH"])
def test_an_undefined_symbol_is_traced_to_the_library_that_should_have_it(toy, variable):
    with_torch_on_nccl(toy)
    old = library(toy.root / "old/libnccl.so.2")
    if variable == "LD_PRELOAD":
        toy.variables[variable] = str(old)
    else:
        toy.put_first(variable, old.parent)
    assert not really_imports(toy)
    finding = toy.check("--imports", "torch").first
    assert (finding["code"], finding["subject"]) == ("library-mixed", "libnccl.so.2")
    assert any(each.get("path") == str(old) for each in finding["evidence"])
    assert f"out of {variable}" in finding["fixes"][0]["summary"]
    assert not any("torch==2.14.0" in str(fix) for fix in finding["fixes"])
    assert really_imports(toy, "run", "--")


@pytest.mark.parametrize("is_needed", [False, True])
def test_a_second_wheel_that_wrote_over_it_goes_unless_a_package_needs_it(toy, is_needed):
    nccl = with_torch_on_nccl(toy)
    toy.package("nvidia-nccl-cu12", "2.21.5", [library(nccl, sources=["char older[9999] = {1};"])])
    toy.package("booster", "1.0", requires=["nvidia-nccl-cu12"] * is_needed)
    finding = toy.check("--imports", "torch").first
    assert (finding["code"], finding["subject"]) == ("library-overwritten", "libnccl.so.2")
    assert "nvidia-nccl-cu12 2.21.5" in finding["message"]
    changed = [each[-1] for each in finding["fixes"][0]["commands"] if "ensurepip" not in each]
    assert changed == ["nvidia-nccl-cu12"] * (not is_needed) + ["nvidia-nccl-cu13==2.30.7"]


def test_a_preload_that_drags_in_an_old_dependency_is_dropped_and_nothing_is_added(toy):
    toy.torch("2.14.0", cuda="13.0", cudnn="9.19.0")
    lib = toy.site / "torch/lib"
    runtime = library(
        lib / "libstdc++.so.6", sources=["int newer;"], versions="GLIBCXX_3.4.30 { newer; };"
    )
    library(
        lib / "libtorch_global_deps.so",
        against=[runtime],
        needs=["libcudnn.so.9"],
        runpath="$ORIGIN",
        sources=["extern int newer; int* use = &newer;"],
    )
    make_importable(toy)
    library(toy.root / "old/libstdc++.so.6", sources=["int old;"], versions="GLIBCXX_3.4 { old; };")
    foreign = library(toy.root / "old/libtool.so", needs=["libstdc++.so.6"], rpath="$ORIGIN")
    toy.variables["LD_PRELOAD"] = str(foreign)
    assert not really_imports(toy)
    finding = toy.check("--imports", "torch").first
    assert any(each.get("path") == str(foreign) for each in finding["evidence"])
    assert toy.run("run", "--print", "--imports", "torch").text == "unset LD_PRELOAD\n"
    assert really_imports(toy, "run", "--")


def test_a_directory_with_another_cudnns_parts_is_blamed_and_not_what_they_miss(toy):
    toy.jax()
    own = toy.site / "nvidia/cudnn/lib"
    front = 'const char* parts = "libcudnn_"; long cudnnGetVersion(void) { return 8902; }'
    library(own / "libcudnn.so.8", sources=[front], runpath="$ORIGIN")
    for part in ("ops_infer", "cnn_infer"):
        library(own / f"libcudnn_{part}.so.8")
        library(toy.root / f"module/libcudnn_{part}.so.8", needs=["libcublas.so.11"])
    toy.put_first("LD_LIBRARY_PATH", toy.root / "module")
    result = toy.check("--imports", "jax")
    assert result.findings == ["error library-mixed"]
    assert f"take {toy.root}/module out of" in result.first["fixes"][0]["summary"]


def test_a_warning_that_the_stub_had_hidden_does_not_block_its_cure(toy):
    toy.torch("2.14.0", cuda="13.0", cudnn="9.19.0")
    source = "import torch\ndef later(): import kernels\n"
    toy.extension(toy.site / "kernels", fatbin_source(["sm_90"]))
    toy.write("serve.py", source)
    assert toy.check("serve.py").findings == ["warning gpu-arch-unsupported"]
    stub = library(toy.root / "stubs/libcuda.so.1", sources=["int cuInit(void) { return 34; }"])
    toy.put_first("LD_LIBRARY_PATH", stub.parent)
    result = toy.run("run", "--print", "--", "python", "serve.py")
    assert "repairing [driver-stub]" in result.errors


def test_a_ptxas_that_is_too_new_gets_its_own_fix_beside_another_fault(toy):
    toy.jax(cudnn="9.2.0.82", ptxas=None)
    toy.write(toy.site / "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "")
    toy.ptxas(toy.prefix / "bin", "12.4.131")
    toy.variables |= {"STAND_IN_DRIVER": "550.54.15", "STAND_IN_CUDA": "12040"}
    toy.variables["PATH"] = str(toy.ptxas("cuda-13/bin", "13.0.88").parent)
    cudnn, ptxas = toy.check("--python", "env").report["findings"]
    assert "nvidia-cudnn-cu12" in cudnn["fixes"][0]["summary"]
    assert ptxas["fixes"][0]["env"]["PATH"].startswith(f"{toy.prefix}/bin:")
