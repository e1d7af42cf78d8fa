"""Frameworks that conda has installed, and that need another build or another package of its."""

from case import Case
from stack_cases import NVRTC_COMPILES, driver
from start_up_cases import CONDA, NEEDS_LIBDEVICE, gpu

# A build with CUDA gets as far as its runtime, which needs more than the stand-in driver has.
STARTS_CUDA = """
import torch
try:
    torch.cuda.init()
except RuntimeError as error:
    assert "Error 801" in str(error), error
"""

CONDA_CASES = [
    Case(
        "conda-cpu-jax",
        "conda-cpu",
        "jax",
        afterwards=NEEDS_LIBDEVICE,
        findings=("error cpu-only-build jax",),
        symptom="CUDA-enabled jaxlib is not installed",
    ),
    Case(
        "conda-cpu-torch",
        "conda-cpu",
        "torch",
        afterwards=STARTS_CUDA,
        findings=("error cpu-only-build torch",),
        symptom="Torch not compiled with CUDA enabled",
    ),
    Case(
        "conda-cuda-12-on-driver-470",
        CONDA,
        "torch",
        variables=driver("470.82.01", 11040),
        findings=("error driver-too-old libcuda.so.1",),
        symptom="driver on your system is too old",
    ),
    Case(
        "conda-torch-1.11-on-blackwell",
        "conda-torch-1.11",
        "torch",
        variables=gpu(120),
        afterwards=NVRTC_COMPILES,
        findings=("warning gpu-arch-unsupported NVRTC",),
        symptom="invalid value for --gpu-architecture",
    ),
    Case(
        "conda-without-its-compiler",
        CONDA,
        "jax",
        prepare=lambda sandbox: sandbox.remove(
            "bin/ptxas", "bin/nvlink", "conda-meta/cuda-nvcc-tools-*"
        ),
        findings=("error ptxas-missing ptxas",),
        symptom="ptxas",
    ),
]
