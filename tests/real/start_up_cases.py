"""Real cases about which libraries and which ptxas JAX and PyTorch get."""

from case import Case
from installs import conda_part
from layouts import (
    cut_short,
    in_turn,
    installing,
    on_library_path,
    real_ptxas,
    uninstalling,
    with_both_wheel_sets,
    with_both_wheel_sets_repaired,
    with_rl_games,
    with_system_ptxas_10,
    with_torch_bundling_cudnn,
    without_conda_cudnn,
    without_conda_ptxas,
)

CONDA = "conda-both-2024"
DNN_FAILED = "DNN library initialization failed"
RL_SCRIPT = "import os\n\nfrom rl_games.torch_runner import Runner\n"
SMALL_CARD = {
    "STAND_IN_GPU": "NVIDIA GeForce GTX 1650",
    "STAND_IN_CAPABILITY": "75",
    "STAND_IN_TOTAL_MIB": "3904",
    "STAND_IN_USED_MIB": "620",
    "STAND_IN_DISPLAY": "1",
}
NEEDS_LIBDEVICE = "import jax; jax.numpy.sin(jax.numpy.ones(9)).block_until_ready()"


def gpu(capability):
    return {"STAND_IN_GPU": "A GPU", "STAND_IN_CAPABILITY": str(capability)}


JAX_0_4_38 = installing("jax[cuda12]==0.4.38")


HEALTHY = [
    Case("current-jax", "pypi-both-current", "jax", afterwards=NEEDS_LIBDEVICE),
    Case("current-torch", "pypi-both-current", "torch"),
    Case("current-torch-jax", "pypi-both-current", "torch,jax"),
    Case("current-jax-torch", "pypi-both-current", "jax,torch"),
    Case("torch-2.5", "pypi-both-2024", "torch"),
    Case("torch-2.5-jax-0.4.38", "pypi-both-2024", "jax,torch", prepare=JAX_0_4_38),
    Case(
        "jax-0.4.30",
        "pypi-both-2024",
        "jax",
        afterwards=NEEDS_LIBDEVICE,
        prepare=installing("jax[cuda12]==0.4.30"),
    ),
    Case("jax-0.6", "pypi-jax-0.6", "jax"),
    Case(
        "jax-0.5.3",
        "pypi-jax-0.6",
        "jax",
        afterwards=NEEDS_LIBDEVICE,
        prepare=installing("jax[cuda12]==0.5.3"),
    ),
    Case(
        "jax-0.5.3-on-hopper",
        "pypi-jax-0.6",
        "jax",
        prepare=installing("jax[cuda12]==0.5.3"),
        variables={"STAND_IN_CAPABILITY": "90"},
    ),
    Case(
        "jax-0.6.0-on-hopper",
        "pypi-jax-0.6",
        "jax",
        prepare=installing("jax[cuda12]==0.6.0"),
        variables={"STAND_IN_CAPABILITY": "90"},
    ),
    Case("jax-0.7.2", "pypi-torch-2.9", "jax", prepare=installing("jax[cuda12]==0.7.2")),
    Case("jax-0.8.0", "pypi-torch-2.9", "jax", prepare=installing("jax[cuda12]==0.8.0")),
    Case("jax-0.8.2", "pypi-torch-2.9", "jax", prepare=installing("jax[cuda12]==0.8.2")),
    Case(
        "jax-0.9.2-torch-2.9",
        "pypi-torch-2.9",
        "torch,jax",
        prepare=installing("jax[cuda12]==0.9.2"),
    ),
    Case("torch-1.10", "pypi-torch-1.10", "torch", variables=gpu(75)),
    Case("torch-1.13", "pypi-torch-1.13", "torch"),
    Case("torch-2.1", "pypi-torch-2.1", "torch"),
    Case("torch-2.7", "pypi-torch-2.7", "torch"),
    Case("torch-2.9", "pypi-torch-2.9", "torch"),
    Case("torch-2.10", "pypi-torch-2.10", "torch"),
    Case("conda-jax-0.4.25", CONDA, "jax", afterwards=NEEDS_LIBDEVICE),
    Case("conda-torch-2.3", CONDA, "torch"),
    Case("conda-torch-jax", CONDA, "torch,jax"),
    Case("conda-jax-0.5", "conda-jax-0.5", "jax", afterwards=NEEDS_LIBDEVICE),
    Case("conda-jax-0.10", "conda-jax-current", "jax", afterwards=NEEDS_LIBDEVICE),
    Case("conda-torch-1.11", "conda-torch-1.11", "torch"),
]

SUSPICIOUS_BUT_HEALTHY = [
    Case(
        "old-torch-not-imported",
        CONDA,
        script="import jax\nimport scipy.special\n",
        prepare=with_torch_bundling_cudnn,
    ),
    Case("E-repaired", CONDA, "jax", prepare=with_both_wheel_sets_repaired),
    Case(
        "old-ptxas-on-path-loses",
        "pypi-jax-0.6",
        "jax",
        prepare=lambda sandbox: sandbox.put_first(
            "PATH", real_ptxas("nvidia-cuda-nvcc-cu11==11.7.99")
        ),
    ),
    Case(
        "old-cudnn-8-on-path",
        "pypi-jax-0.6",
        "jax",
        prepare=lambda sandbox: sandbox.put_first(
            "LD_LIBRARY_PATH", conda_part("cudnn=8.3.2.44") / "lib"
        ),
    ),
    Case("conda-not-activated", "conda-jax-current", "jax", variables={"PATH": "/usr/bin:/bin"}),
    Case(
        "conda-0.5-not-activated",
        "conda-jax-0.5",
        "jax",
        afterwards=NEEDS_LIBDEVICE,
        variables={"PATH": "/usr/bin:/bin"},
    ),
    Case(
        "fraction-set-in-script",
        CONDA,
        script="import os\nos.environ['XLA_PYTHON_CLIENT_MEM_FRACTION'] = '.5'\nimport jax\n",
        variables=SMALL_CARD,
    ),
    Case(
        "torch-2.9-with-the-cudnn-it-was-built-with",
        "pypi-torch-2.9",
        "torch",
        prepare=installing("--no-deps", "nvidia-cudnn-cu12==9.8.0.87"),
    ),
]

THE_FIVE = [
    Case(
        "A",
        CONDA,
        script="import jax\nimport torch\n",
        prepare=with_torch_bundling_cudnn,
        findings=("error library-too-old libcudnn.so.8",),
        names=(
            "site-packages/torch/lib/libcudnn.so.8  (8.3.2, inside torch 1.13.0+cu116)",
            "train.py:2 imports torch",
        ),
        symptom="Found cuDNN version 8302, but JAX was built against",
    ),
    Case(
        "B",
        CONDA,
        script=RL_SCRIPT,
        later_imports="jax",
        prepare=with_rl_games,
        findings=("warning library-too-old libcudnn.so.8",),
        names=(
            "train.py:3 imports rl_games.torch_runner",
            "rl_games/envs/brax.py",
            "its CPU build",
        ),
        symptom="Found cuDNN version 8302, but JAX was built against",
    ),
    Case(
        "B-confirmed",
        CONDA,
        "rl_games.torch_runner,jax",
        prepare=with_rl_games,
        findings=("error library-too-old libcudnn.so.8",),
        names=("rl_games/torch_runner.py",),
        symptom="Found cuDNN version 8302, but JAX was built against",
    ),
    Case(
        "C",
        CONDA,
        "jax",
        prepare=without_conda_cudnn,
        findings=("error library-missing libcudnn.so.8",),
        symptom="Unable to load cuDNN",
    ),
    Case(
        "D",
        CONDA,
        "jax",
        prepare=in_turn(without_conda_ptxas, with_system_ptxas_10),
        variables=SMALL_CARD,
        findings=(
            "error ptxas-too-old ptxas",
            "warning memory-preallocation XLA_PYTHON_CLIENT_MEM_FRACTION",
        ),
        names=("usr/bin/ptxas", "drives a display"),
        symptom="XLA requires ptxas version 11.8 or higher",
    ),
    Case(
        "E",
        CONDA,
        "jax",
        prepare=with_both_wheel_sets,
        findings=("error library-wrong-major libcudnn.so.8",),
        names=("uninstall every nvidia-*-cu11", '"nvidia-cudnn-cu12>=8.9,<9"'),
        symptom="Unable to load cuDNN",
    ),
]

BROKEN = [
    Case(
        "no-cudnn-without-a-check",
        "pypi-both-2024",
        "jax",
        prepare=in_turn(JAX_0_4_38, uninstalling("nvidia-cudnn-cu12")),
        findings=("error library-missing libcudnn.so.9",),
        symptom=DNN_FAILED,
    ),
    Case(
        "old-cudnn-9",
        "pypi-jax-0.6",
        "jax",
        prepare=installing("--no-deps", "nvidia-cudnn-cu12==9.1.0.70"),
        findings=("error library-too-old libcudnn.so.9",),
        symptom="Loaded runtime CuDNN library: 9.1.0",
    ),
    Case(
        "old-cudnn-parts-on-path",
        "pypi-torch-2.9",
        "torch",
        prepare=on_library_path("nvidia-cudnn-cu12==9.1.0.70", "cudnn"),
        findings=("error library-too-old libcudnn.so.9",),
        names=("out of LD_LIBRARY_PATH",),
        symptom="cuDNN version incompatibility",
    ),
    Case(
        "old-nvjitlink-on-path",
        "pypi-both-2024",
        "torch",
        prepare=on_library_path("nvidia-nvjitlink-cu12==12.1.105", "nvjitlink"),
        findings=("error library-mixed libnvJitLink.so.12",),
        symptom="undefined symbol: __nvJitLink",
    ),
    Case(
        "old-nvjitlink-for-jax",
        "pypi-jax-0.6",
        "jax",
        prepare=on_library_path("nvidia-nvjitlink-cu12==12.1.105", "nvjitlink"),
        findings=("error library-mixed libnvJitLink.so.12",),
        symptom="Unable to load cuSPARSE",
    ),
    Case(
        "torch-without-cublas",
        "pypi-torch-1.13",
        "torch",
        prepare=uninstalling("nvidia-cublas-cu11"),
        findings=("error library-missing libcublas.so.11",),
        symptom="libcublas.so.11: cannot open",
    ),
    Case(
        "torch-without-nccl",
        "pypi-both-current",
        "torch",
        prepare=uninstalling("nvidia-nccl-cu13"),
        findings=("error library-missing libnccl.so.2",),
        names=("nvidia-nccl-cu13==2.32.3",),
        symptom="libnccl.so.2: cannot open",
    ),
    Case(
        "cublas-cut-short",
        "pypi-both-2024",
        "torch",
        prepare=cut_short("nvidia/cublas/lib/libcublas.so.12"),
        findings=("error library-unloadable libcublas.so.12",),
        symptom="status (-7|135)",
        compare_loads=False,
    ),
    Case(
        "jax-0.4.35-as-installed",
        "pypi-both-2024",
        "jax",
        findings=("error package-skew jax",),
        symptom="not NoneType",
    ),
    Case(
        "jax-0.6.1-as-installed",
        "pypi-jax-0.6",
        "jax",
        prepare=installing("jax[cuda12]==0.6.1"),
        afterwards="from jax._src.lib import cuda_versions; cuda_versions.cusolver_get_version()",
        findings=("warning library-mixed libcublas.so.12",),
        symptom="cusolverGetVersion.* failed",
    ),
    Case(
        "no-ptxas",
        "pypi-jax-0.6",
        "jax",
        prepare=uninstalling("nvidia-cuda-nvcc-cu12"),
        findings=("error ptxas-missing ptxas",),
        symptom="No PTX compilation provider is available",
    ),
    Case(
        "conda-0.4.25-not-activated",
        CONDA,
        "jax",
        variables={"PATH": "/usr/bin:/bin"},
        findings=("error ptxas-missing ptxas",),
        names=("env/bin first in PATH",),
        symptom="Couldn't find ptxas",
    ),
    Case(
        "only-an-old-ptxas",
        "pypi-jax-0.6",
        "jax",
        prepare=in_turn(uninstalling("nvidia-cuda-nvcc-cu12"), with_system_ptxas_10),
        findings=("error ptxas-too-old ptxas",),
        symptom="Couldn't find a suitable version of ptxas",
    ),
    Case(
        "ptxas-older-than-the-gpu",
        "pypi-jax-0.6",
        "jax",
        prepare=installing("--no-deps", "nvidia-cuda-nvcc-cu12==12.6.85"),
        variables={"STAND_IN_CAPABILITY": "120"},
        findings=("error ptxas-too-old ptxas",),
        symptom="ptxas too old|does not support CC",
    ),
    Case(
        "pool-backs-off",
        CONDA,
        "jax",
        variables=SMALL_CARD | {"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.9"},
        findings=("warning memory-preallocation XLA_PYTHON_CLIENT_MEM_FRACTION",),
    ),
    Case(
        "cpu-jax",
        "pypi-cpu",
        "jax",
        findings=("error cpu-only-build jax",),
        symptom="falling back to CPU",
    ),
    Case(
        "no-driver",
        "pypi-both-2024",
        "jax",
        prepare=JAX_0_4_38,
        variables={"LD_LIBRARY_PATH": ""},
        findings=("error driver-missing libcuda.so.1",),
        symptom="Unable to initialize backend 'cuda'",
    ),
]


START_UP_CASES = HEALTHY + SUSPICIOUS_BUT_HEALTHY + THE_FIVE + BROKEN
