"""A change of packages answers for every installed package, not for the frameworks alone."""

import sys

import pytest

from cli.repairs import make_importable
from elf_files import library

ON_570 = ("--imports", "torch", "--gpu", "A100", "--driver", "570.86.15")
ON_5090 = ("--imports", "torch", "--gpu", "RTX 5090", "--driver", "570.86.15")
MATMUL = "_ZN2at6matmulEv"
FOR_NUMPY_1 = 'const char* first = "module compiled against ABI version 0x%x";'
IN_RUST = 'const char* first = "module compiled against ABI version 0x";'
FOR_NUMPY_2 = FOR_NUMPY_1 + 'const char* second = "numpy._core._multiarray_umath";'


def with_torch(toy, version="2.14.0", cuda="13.0"):
    toy.torch(version, cuda=cuda, cudnn="9.19.0")
    library(toy.site / "torch/lib/libtorch_cpu.so", sources=[f"int {MATMUL};"])
    library(
        toy.site / "torch/lib/libtorch_global_deps.so",
        needs=["libtorch_cpu.so", "libcudnn.so.9"],
        runpath="$ORIGIN",
    )
    if cuda == "13.0":
        runtime = library(toy.site / "nvidia/cu13/lib/libcudart.so.13")
        toy.package("nvidia-cuda-runtime", "13.0.96", [runtime])


def with_extension(toy, name, *sources, needs=(), files=("_C",)):
    paths = [toy.extension(toy.site / name / each, *sources, needs=needs) for each in files]
    first = toy.write(toy.site / name / "__init__.py", f"from . import {files[0]}\n")
    toy.package(name, "1.0", [first, *paths])


def installs(result):
    fixes = (fix for fix in result.first["fixes"] if fix.get("replayed"))
    return [fix["commands"][-1] for fix in fixes]


def held_by(result):
    return [each["text"] for each in result.first["evidence"] if each["label"] in ("held by", "")]


@pytest.mark.parametrize(("bounds", "is_pin"), [(">=1.11,!=1.12.0", False), (">=1.11,<1.12", True)])
def test_a_release_that_is_left_out_makes_no_pin(toy, bounds, is_pin):
    with_torch(toy)
    module = toy.write(toy.site / "torchpaint/__init__.py", "import torch\n")
    toy.package("torchpaint", "1.0", [module], requires=["torch" + bounds])
    assert ("is made for torch 1.11" in toy.run("--imports", "torchpaint").text) == is_pin


def test_companions_move_to_the_frameworks_cuda_though_no_pin_forces_them(toy):
    with_torch(toy)
    toy.package("torchvision", "0.29.2", requires=["torch>=2.14.0"])
    toy.package("torchaudio", "2.11.0")
    from_pypi, same_release = installs(toy.check(*ON_570))
    assert from_pypi[-3:] == ["torch==2.10.0", "torchaudio==2.10.0", "torchvision==0.25.0"]
    assert {"torch==2.14.0+cu126", "torchaudio==2.11.0+cu126"} < set(same_release)
    assert any(each.startswith("torchvision==") and "+cu126" in each for each in same_release)


@pytest.mark.parametrize("needs", [["libcudart.so.13"], ["libtorch_cpu.so", "libcudart.so.13"]])
def test_a_package_that_links_the_old_cuda_is_named_and_nothing_moves(toy, needs):
    with_torch(toy)
    with_extension(toy, "server", needs=needs)
    result = toy.check(*ON_570)
    assert installs(result) == []
    assert [each.partition(",")[0] for each in held_by(result)] == [
        "server 1.0 links libcudart.so.13"
    ]
    ways = " ".join(fix["summary"] for fix in result.first["fixes"])
    assert all(way in ways for way in ("new environment", "forward-compat", "driver upgraded"))
    assert "repair" not in toy.run("fix", "--json", *ON_570).report


@pytest.mark.parametrize("machine", [("RTX 4090", "570.86.15"), ("A100", "550.54.14")])
def test_forward_compatibility_is_only_for_the_cards_and_drivers_that_allow_it(toy, machine):
    with_torch(toy)
    with_extension(toy, "server", needs=["libcudart.so.13"])
    result = toy.check("--imports", "torch", "--gpu", machine[0], "--driver", machine[1])
    assert held_by(result)
    assert "forward-compat" not in result.text


def test_a_package_with_a_build_for_each_cuda_holds_nothing(toy):
    with_torch(toy)
    files = [
        library(toy.site / f"plugin/libkernels_cuda{major}.so", needs=[f"libcudart.so.{major}"])
        for major in (12, 13)
    ]
    toy.package("plugin", "1.0", files)
    assert installs(toy.check(*ON_570))


@pytest.mark.parametrize(("symbol", "is_held"), [(MATMUL, True), ("_ZN2at4goneEv", False)])
def test_an_extension_holds_the_release_whose_cxx_interface_it_works_with(toy, symbol, is_held):
    with_torch(toy, "2.5.1", "12.4")
    source = f"extern int {symbol}; int* use = &{symbol};"
    with_extension(toy, "kernels", source, needs=["libtorch_cpu.so"])
    result = toy.check(*ON_5090)
    assert bool(installs(result)) != is_held
    assert ("kernels 1.0 was compiled for torch==2.5.*" in held_by(result)) == is_held


# As GCC mangles members of torch::Library that are plain, const, &, && and const &.
@pytest.mark.parametrize("qualifiers", ["", "K", "R", "O", "KR"])
def test_any_missing_member_of_torch_is_a_skew(toy, qualifiers):
    with_torch(toy)
    symbol = f"_ZN{qualifiers}5torch7Library4goneEv"
    source = f"extern int {symbol}; int* use = &{symbol};"
    with_extension(toy, "kernels", source, needs=["libtorch_cpu.so"])
    result = toy.check("--imports", "torch,kernels", "--gpu", "A100", "--driver", "580.65.06")
    assert result.first["code"] == "package-skew"


@pytest.mark.parametrize("extension", ["_C", "vision"])
@pytest.mark.parametrize(
    ("source", "numpy", "is_broken"),
    [
        (FOR_NUMPY_1, "2.0.2", True),
        (FOR_NUMPY_1, "1.26.4", False),
        (FOR_NUMPY_2, "2.0.2", False),
        (IN_RUST, "2.0.2", False),
    ],
)
def test_an_extension_for_numpy_1_is_found_under_numpy_2(toy, extension, source, numpy, is_broken):
    toy.package("numpy", numpy)
    with_extension(toy, "vision", source, files=[extension])
    if extension == "vision":
        toy.write(toy.site / "vision/__init__.py", "bootstrap()\n")
    result = toy.check("--imports", "vision")
    assert result.findings == ["error package-skew"] * is_broken
    assert not is_broken or installs(result)[0][-1] == "numpy==1.26.4"


def test_numpy_stays_below_2_for_an_extension_that_does_not_say_so(toy):
    toy.jax("0.4.13", "0.4.13+cuda12.cudnn89", cudnn="9.2.0.82")
    toy.package("numpy", "1.21.6")
    with_extension(toy, "vision", FOR_NUMPY_1)
    changes = installs(toy.check("--imports", "jax"))
    assert changes
    assert not any(word.startswith("numpy==2") for command in changes for word in command)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="NumPy 1 has no wheels for it")
def test_what_needs_the_old_release_of_a_dependency_moves_with_it(toy):
    toy.jax("0.4.23", "0.4.23+cuda12.cudnn89")
    toy.package("numpy", "2.0.2")
    toy.package("ml-dtypes", "0.7.0", requires=["numpy>=2.0.0"])
    assert installs(toy.check("--imports", "jax"))[0][-2:] == ["numpy==1.26.4", "ml-dtypes==0.5.4"]


def test_an_extension_for_another_cuda_is_one_finding_and_gets_no_second_runtime(toy):
    with_torch(toy)
    with_extension(toy, "kernels", needs=["libcudart.so.12", "libtorch_cpu.so"])
    result = toy.check("--imports", "torch,kernels")
    assert result.findings == ["error package-skew"]
    assert "nvidia-cuda-runtime-cu12" not in result.text
    rebuild = ["gpuwhy", "install", "--python", str(toy.python), "kernels"]
    assert result.first["fixes"][0]["commands"] == [rebuild]


def test_a_pin_on_the_framework_gives_a_command_that_apply_can_run(toy):
    with_torch(toy, "2.9.1", "12.8")
    make_importable(toy)
    toy.write(toy.site / "vllm/__init__.py", "import torch\n")
    toy.package("vllm", "0.19.0", requires=["torch==2.10.0"])
    repair = toy.run("fix", "--json", "--imports", "vllm").report["repair"]
    assert repair["commands"][-1][-1] == "torch==2.10.0"
