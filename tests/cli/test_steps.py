"""Packages whose start-up is written as steps, and packages that are tied to torch."""

import pytest

from elf_files import library


def with_rocm_torch(toy):
    toy.torch("2.5.1+rocm6.2", cuda=None)
    toy.write(
        toy.site / "torch/version.py",
        "__version__ = '2.5.1+rocm6.2'\ncuda: Optional[str] = None\nhip = '6.2.41133'\n",
    )
    toy.write(toy.site / "triton/__init__.py", "")
    toy.extension(toy.site / "triton/_C/libtriton")
    del toy.variables["LD_LIBRARY_PATH"]


@pytest.mark.parametrize("script", [None, "import torch, triton\ntorch.ones(1).to('cuda')"])
def test_torch_for_rocm_is_not_judged(toy, script):
    with_rocm_torch(toy)
    result = toy.check(script=script)
    assert (result.status, result.report["verdict"], result.findings) == (3, "unknown", [])
    assert "does not judge AMD's GPUs" in result.text


def test_torch_for_rocm_is_not_replaced(toy):
    with_rocm_torch(toy)
    result = toy.run("fix")
    assert result.status == 3
    assert "install" not in result.text


@pytest.mark.parametrize(
    ("pin", "findings"),
    [
        ("torch==2.5.1", ["error package-skew"]),
        ("torch>=2.5,<2.6", ["error package-skew"]),
        ("torch==2.4.1", []),
        ("torch>=2.4,<2.5", []),
    ],
)
def test_a_module_is_matched_with_its_distribution(toy, pin, findings):
    toy.torch("2.4.1+cu121", "12.1", "9.1.0")
    toy.write(toy.site / "torch_tensorrt/__init__.py", "import torch\n")
    toy.package("torch-tensorrt", "2.5.0", requires=[pin])
    result = toy.check(script="import torch_tensorrt")
    assert result.findings == findings
    assert all(each["subject"] == "torch-tensorrt" for each in result.report["findings"])


@pytest.mark.parametrize(
    ("version", "place", "findings"),
    [
        ("13.6.0", "wheel", ["error library-missing"]),
        ("14.0.0", "wheel", []),
        ("13.6.0", "toolkit", ["error library-missing"]),
        ("14.0.0", "toolkit", []),
    ],
)
def test_a_step_depends_on_the_release(toy, version, place, findings):
    toy.write(toy.site / "cupy/__init__.py", "")
    toy.write(toy.site / "cupy/.data/_wheel.json", '{"cuda": "12.x"}')
    toy.extension(toy.site / "cupy_backends/cuda/api/runtime")
    toy.package("cupy-cuda12x", version)
    toy.variables["CUDA_HOME"] = str(toy.root / "toolkit")
    for wheel, name in (("cuda_nvrtc", "libnvrtc.so.12"), ("cublas", "libcublas.so.12")):
        places = {"wheel": toy.site / f"nvidia/{wheel}/lib", "toolkit": toy.root / "toolkit/lib64"}
        library(places[place] / name)
    assert toy.check(script="import cupy").findings == findings
