"""The real cases. Each states what gpuwhy must find and what the real program must do."""

from dataclasses import replace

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
    with_cpu_jax_on_pythonpath,
    with_linkable_driver,
    with_nvcc_13,
    with_real_driver,
    with_real_stub,
    with_rl_games,
    with_stray_cudnn_part,
    with_system_ptxas_10,
    with_torch_bundling_cudnn,
    with_wheels_on_library_path,
    without_conda_cudnn,
    without_conda_ptxas,
    without_libdevice,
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
# torch's own list of targets, held against the GPU by torch's own test.
TORCH_TESTS_GPU = """
import torch
torch.cuda.get_arch_list = lambda: torch._C._cuda_getArchFlags().split()
torch.cuda.get_device_name = lambda *_: "the GPU"
import warnings
warnings.simplefilter("error")
torch.cuda._check_cubins()
"""
COMPILES = "import torch\n\ndef main(model):\n    return torch.compile(model)\n"
TRITON_BUILDS = "from triton.backends.nvidia.driver import CudaUtils; CudaUtils()"
BUILDS_EXTENSION = "import torch\nfrom torch.utils.cpp_extension import CUDAExtension\n"
TORCH_TESTS_NVCC = """
import torch.utils.cpp_extension as extension
extension.CUDA_HOME = extension._find_cuda_home()
extension._check_cuda_version("g++", "12")
"""
PRETENDS_GPU = """import torch
torch.cuda.is_available = lambda: True
torch.cuda.device_count = lambda: 1
torch.cuda.get_device_capability = lambda *_: (8, 9)
import bitsandbytes
"""
BITSANDBYTES_WORKS = "import bitsandbytes; assert bitsandbytes.cextension.lib.compiled_with_cuda"
ONNXRUNTIME = installing("onnxruntime-gpu==1.22.0")
ASKS_CUDNN_FRONT = """
import ctypes, glob, ctranslate2
ctypes.CDLL(glob.glob(ctranslate2.__path__[0] + ".libs/libcudnn*")[0]).cudnnGetVersion()
"""


ASKS_CUDNN_CUDA = """
import ctypes
print("built for CUDA", ctypes.CDLL("libcudnn.so.9").cudnnGetCudartVersion(), file=sys.stderr)
"""
ASKS_CUDNN_PARTS = """
import ctypes
print("status", ctypes.CDLL("libcudnn.so.9").cudnnOpsVersionCheck(), file=sys.stderr)
"""


def gpu(capability):
    return {"STAND_IN_GPU": "A GPU", "STAND_IN_CAPABILITY": str(capability)}


def driver(version, cuda):
    return {"STAND_IN_DRIVER": version, "STAND_IN_CUDA": str(cuda)}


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

T25 = "pypi-both-2024"
J06 = "pypi-jax-0.6"
TF19 = "pypi-tensorflow-2.19"
JAX_0_5_3 = installing("jax[cuda12]==0.5.3")

HARDWARE = [
    Case("driver-older-than-the-minor", T25, "torch", variables=driver("535.183.01", 12020)),
    Case(
        "cuda-13-on-driver-535",
        "pypi-both-current",
        "torch",
        variables=driver("535.183.01", 12020),
        findings=("error driver-too-old libcuda.so.1",),
        symptom="driver on your system is too old",
    ),
    Case("torch-2.5-on-hopper", T25, "torch", variables=gpu(90), afterwards=TORCH_TESTS_GPU),
    Case(
        "torch-2.5-on-blackwell",
        T25,
        "torch",
        variables=gpu(120),
        afterwards=TORCH_TESTS_GPU,
        findings=("error gpu-arch-unsupported torch",),
        names=("CUDA 12.8 or later",),
        symptom="sm_120 is not compatible",
    ),
    Case(
        "torch-1.10-on-ampere",
        "pypi-torch-1.10",
        "torch",
        variables=gpu(86),
        afterwards="import torch; print(torch._C._cuda_getArchFlags(), file=sys.stderr)",
        findings=("error gpu-arch-unsupported torch",),
        symptom="sm_60 sm_70\n",
    ),
    Case(
        "current-torch-on-volta",
        "pypi-both-current",
        "torch",
        variables=gpu(70),
        findings=("error gpu-arch-unsupported torch",),
        symptom="not compatible with devices with SM < 7.5",
    ),
    Case(
        "current-jax-on-volta",
        "pypi-both-current",
        "jax",
        variables=gpu(70),
        compare_loads=False,
        findings=("error gpu-arch-unsupported jax",),
        symptom="unsupported architecture",
    ),
    Case(
        "new-cudnn-on-volta",
        "pypi-torch-2.10",
        "torch",
        variables=gpu(70),
        prepare=installing("--no-deps", "nvidia-cudnn-cu12==9.12.0.46"),
        findings=("error gpu-arch-unsupported libcudnn.so.9",),
        symptom="not compatible with devices with SM < 7.5",
    ),
    Case(
        "torch-2.10-on-volta",
        "pypi-torch-2.10",
        "torch",
        variables=gpu(70),
        afterwards=TORCH_TESTS_GPU,
    ),
    Case(
        "real-driver-without-a-gpu",
        T25,
        "torch",
        prepare=with_real_driver,
        compare_loads=False,
        afterwards="import torch; torch.cuda.init()",
        findings=("error no-device libcuda.so.1",),
        symptom="No CUDA GPUs are available|Found no NVIDIA driver",
    ),
    Case(
        "real-stub",
        T25,
        "torch",
        prepare=with_real_stub,
        findings=("error driver-stub libcuda.so.1",),
        symptom="Error 34",
    ),
    Case(
        "card-held-by-another",
        J06,
        "jax",
        variables={"STAND_IN_USED_MIB": "24400"},
        findings=("error memory-exhausted NVIDIA GeForce RTX 4090",),
        names=("process 4242",),
        documented="the stand-in's context takes no memory; a real one takes several hundred MiB",
    ),
]

COMPILERS = [
    Case(
        "jax-0.5.3-without-libdevice",
        J06,
        "jax",
        prepare=in_turn(JAX_0_5_3, without_libdevice),
        afterwards=NEEDS_LIBDEVICE,
        findings=("error libdevice-missing libdevice.10.bc",),
        symptom="libdevice not found",
    ),
    Case(
        "current-jax-without-ptxas",
        "pypi-both-current",
        "jax",
        prepare=lambda sandbox: sandbox.remove("SITE/nvidia/cu13/bin/ptxas"),
        afterwards=NEEDS_LIBDEVICE,
    ),
    Case("jax-0.11.0", "pypi-torch-2.9", "jax", prepare=installing("jax[cuda12]==0.11.0")),
    Case("jax-0.10.2", "pypi-torch-2.9", "jax", prepare=installing("jax[cuda12]==0.10.2")),
    Case("jax-0.11.2", "pypi-torch-2.9", "jax", prepare=installing("jax[cuda12]==0.11.2")),
    Case("jax-0.12.0", "pypi-torch-2.9", "jax", prepare=installing("jax[cuda12]==0.12.0")),
    Case(
        "jax-0.6-without-libdevice",
        J06,
        "jax",
        prepare=without_libdevice,
        findings=("error libdevice-missing libdevice.10.bc",),
        symptom="libdevice not found",
        afterwards=NEEDS_LIBDEVICE,
    ),
    Case(
        "ptxas-12.4",
        J06,
        "jax",
        prepare=in_turn(
            installing("jax[cuda12]==0.5.0"),
            installing("--no-deps", "nvidia-cuda-nvcc-cu12==12.4.131"),
        ),
        findings=("warning ptxas-known-bad ptxas",),
        documented="jax-ml/jax issue 25091: only a kernel that runs shows it",
    ),
    Case(
        "compile-with-gcc",
        T25,
        script=COMPILES,
        prepare=with_linkable_driver,
        afterwards=TRITON_BUILDS,
    ),
    Case(
        "compile-without-gcc",
        T25,
        script=COMPILES,
        variables={"PATH": "/nonexistent"},
        afterwards=TRITON_BUILDS,
        findings=("error compiler-missing gcc",),
        symptom="Failed to find C compiler",
    ),
    Case("no-gcc-and-no-compiling", T25, "torch", variables={"PATH": "/nonexistent"}),
    Case(
        "extension-with-nvcc-13",
        T25,
        script=BUILDS_EXTENSION,
        prepare=with_nvcc_13,
        afterwards=TORCH_TESTS_NVCC,
        findings=("error toolkit-mismatch nvcc",),
        symptom="mismatches the version that was used to compile",
    ),
    Case("other-toolkit-never-used", T25, "torch", prepare=with_nvcc_13),
]

PACKAGES = [
    Case(
        "cudnn-9.10.0",
        J06,
        "jax",
        prepare=installing("--no-deps", "nvidia-cudnn-cu12==9.10.0.56"),
        compare_loads=False,
        findings=("error library-known-bad libcudnn.so.9",),
        symptom="binary backward-compatibility issue",
    ),
    Case(
        "cudnn-9.8-on-one-gpu",
        J06,
        "jax",
        prepare=installing("--no-deps", "nvidia-cudnn-cu12==9.8.0.87"),
    ),
    Case(
        "cudnn-9.8-on-two-gpus",
        J06,
        "jax",
        prepare=installing("--no-deps", "nvidia-cudnn-cu12==9.8.0.87"),
        variables={"STAND_IN_COUNT": "2"},
        compare_loads=False,
        findings=("error library-known-bad libcudnn.so.9",),
        symptom="multi-GPU",
    ),
    Case(
        "cudnn-13-over-12",
        J06,
        "jax",
        prepare=installing("--no-deps", "nvidia-cudnn-cu13==9.28.1.4"),
        afterwards=ASKS_CUDNN_CUDA,
        findings=("error library-overwritten libcudnn_ops.so.9",),
        names=("nvidia-cudnn-cu13",),
        symptom="built for CUDA 13",
    ),
    Case(
        "stray-cudnn-part",
        J06,
        "jax",
        prepare=with_stray_cudnn_part,
        afterwards=ASKS_CUDNN_PARTS,
        findings=("error library-mixed libcudnn_ops.so.9",),
        symptom="status 1002|undefined symbol|Unable to load",
    ),
    Case(
        "jaxlib-newer-than-jax",
        J06,
        "jax",
        prepare=installing("--no-deps", "jax==0.5.3"),
        compare_loads=False,
        findings=("error package-skew jaxlib",),
        symptom="is newer than and incompatible",
    ),
    Case(
        "plugin-behind-jaxlib",
        J06,
        "jax",
        prepare=installing("--no-deps", "jax-cuda12-plugin==0.5.3", "jax-cuda12-pjrt==0.5.3"),
        compare_loads=False,
        findings=("error package-skew jax-cuda12-plugin",),
        symptom="not compatible with the installed jaxlib",
    ),
    Case(
        "torchvision",
        T25,
        "torchvision",
        prepare=installing("torchvision==0.20.1"),
        compare_loads=False,
    ),
    Case(
        "torchvision-of-another-torch",
        T25,
        "torchvision",
        prepare=in_turn(installing("pillow"), installing("--no-deps", "torchvision==0.18.1")),
        compare_loads=False,
        findings=("error package-skew torchvision",),
        symptom="torchvision::nms does not exist",
    ),
    Case(
        "xformers-of-another-torch",
        T25,
        "xformers",
        prepare=installing("--no-deps", "xformers==0.0.26.post1"),
        compare_loads=False,
        findings=("error package-skew xformers",),
        symptom="xFormers was built for",
    ),
    Case(
        "numpy-2-with-old-jax",
        CONDA,
        "jax",
        prepare=installing("numpy==2.0.2"),
        compare_loads=False,
        findings=("error package-skew numpy",),
        symptom="compiled using NumPy 1.x",
    ),
    Case(
        "numpy-2-with-old-torch",
        "pypi-torch-2.1",
        "torch",
        prepare=installing("numpy==2.0.2"),
        findings=("warning package-skew numpy",),
        symptom="Failed to initialize NumPy",
    ),
    Case(
        "cpu-jax-on-pythonpath",
        J06,
        "jax",
        prepare=with_cpu_jax_on_pythonpath,
        compare_loads=False,
        findings=("error package-shadowed jax",),
        symptom="jax_cuda12_plugin|falling back|Falling back|not compatible",
    ),
    Case(
        "both-fractions",
        J06,
        "jax",
        variables={"XLA_CLIENT_MEM_FRACTION": ".5", "XLA_PYTHON_CLIENT_MEM_FRACTION": ".5"},
        compare_loads=False,
        findings=("error setting-invalid XLA_PYTHON_CLIENT_MEM_FRACTION",),
        symptom="is specified together",
    ),
    Case(
        "preallocate-FALSE",
        J06,
        "jax",
        variables={"XLA_PYTHON_CLIENT_PREALLOCATE": "FALSE"},
        findings=("warning setting-invalid XLA_PYTHON_CLIENT_PREALLOCATE",),
    ),
]

# These map further libraries in an order of their own, so only the verdict is held against them.
OTHER_FRAMEWORKS = [
    replace(case, compare_loads=False)
    for case in [
        Case("tensorflow-2.19", TF19, "tensorflow"),
        Case(
            "tensorflow-without-cusolver",
            TF19,
            "tensorflow",
            prepare=uninstalling("nvidia-cusolver-cu12"),
            findings=("error library-missing libcusolver.so.11",),
            symptom="Cannot dlopen some GPU libraries",
        ),
        Case(
            "tensorflow-2.21-as-installed",
            "pypi-tensorflow-2.21",
            "tensorflow",
            findings=("error library-missing libcusolver.so.11",),
            names=("LD_LIBRARY_PATH",),
            symptom="Cannot dlopen some GPU libraries",
        ),
        Case(
            "tensorflow-2.21-repaired",
            "pypi-tensorflow-2.21",
            "tensorflow",
            prepare=with_wheels_on_library_path,
        ),
        Case(
            "cupy-13-beside-wheels",
            J06,
            "cupy",
            prepare=installing("cupy-cuda12x==13.6.0"),
            findings=("error library-missing libnvrtc.so.12",),
            symptom="CuPy failed to load libnvrtc.so.12",
        ),
        Case(
            "cupy-13-repaired",
            J06,
            "cupy",
            prepare=in_turn(installing("cupy-cuda12x==13.6.0"), with_wheels_on_library_path),
        ),
        Case(
            "cupy-14-beside-wheels",
            "pypi-tensorflow-2.21",
            "cupy",
            prepare=installing("cupy-cuda12x==14.3.0"),
        ),
        Case(
            "onnxruntime-alone",
            T25,
            "onnxruntime",
            prepare=ONNXRUNTIME,
            findings=("error library-missing libcublasLt.so.12",),
            symptom="libcublasLt.so.12: cannot open",
        ),
        Case(
            "onnxruntime-repaired",
            T25,
            "onnxruntime",
            prepare=in_turn(ONNXRUNTIME, with_wheels_on_library_path),
        ),
        Case(
            "onnxruntime-preloading",
            T25,
            script="import onnxruntime\nonnxruntime.preload_dlls()\n",
            prepare=ONNXRUNTIME,
        ),
        Case(
            "onnxruntime-for-cuda-13",
            "pypi-tensorflow-2.21",
            "onnxruntime",
            prepare=installing("onnxruntime-gpu==1.32.0"),
            findings=("error library-wrong-major libcublasLt.so.13",),
            symptom="libcublasLt.so.13: cannot open",
        ),
        Case(
            "onnxruntime-overwritten",
            T25,
            "onnxruntime",
            prepare=in_turn(ONNXRUNTIME, installing("onnxruntime==1.22.0")),
            findings=("error library-overwritten onnxruntime",),
            symptom="not in available provider names",
        ),
        Case(
            "ctranslate2-repaired",
            T25,
            "ctranslate2",
            prepare=in_turn(installing("ctranslate2==4.5.0"), with_wheels_on_library_path),
            afterwards=ASKS_CUDNN_FRONT,
        ),
        Case(
            "ctranslate2-beside-wheels",
            T25,
            "ctranslate2",
            prepare=installing("ctranslate2==4.5.0"),
            afterwards=ASKS_CUDNN_FRONT,
            findings=("error library-missing libcudnn_graph.so.9",),
            symptom="Unable to load any of",
        ),
        Case(
            "ctranslate2-for-cudnn-8",
            T25,
            "ctranslate2",
            prepare=installing("ctranslate2==4.4.0"),
            afterwards=ASKS_CUDNN_FRONT,
            findings=("error library-missing libcudnn_ops_infer.so.8",),
            symptom="Could not load library libcudnn_ops_infer.so.8",
        ),
        Case(
            "bitsandbytes",
            T25,
            script=PRETENDS_GPU,
            prepare=in_turn(installing("bitsandbytes==0.45.5"), uninstalling("triton")),
            afterwards=BITSANDBYTES_WORKS,
        ),
        Case(
            "bitsandbytes-too-old",
            T25,
            script=PRETENDS_GPU,
            prepare=installing("bitsandbytes==0.43.0"),
            afterwards=BITSANDBYTES_WORKS,
            findings=("error package-skew bitsandbytes",),
            symptom="CUDA Setup failed",
        ),
    ]
]

CASES = (
    HEALTHY
    + SUSPICIOUS_BUT_HEALTHY
    + THE_FIVE
    + BROKEN
    + HARDWARE
    + COMPILERS
    + PACKAGES
    + OTHER_FRAMEWORKS
)
