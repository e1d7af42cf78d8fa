"""Real cases about the GPU, the compilers and the packages."""

from case import Case
from layouts import (
    in_turn,
    installing,
    with_cpu_jax_on_pythonpath,
    with_linkable_driver,
    with_nvcc_13,
    with_old_nvlink,
    with_real_driver,
    with_real_stub,
    with_stray_cudnn_part,
    without_libdevice,
)
from start_up_cases import CONDA, NEEDS_LIBDEVICE, gpu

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
ASKS_CUDNN_CUDA = """
import ctypes
print("built for CUDA", ctypes.CDLL("libcudnn.so.9").cudnnGetCudartVersion(), file=sys.stderr)
"""
ASKS_CUDNN_PARTS = """
import ctypes
print("status", ctypes.CDLL("libcudnn.so.9").cudnnOpsVersionCheck(), file=sys.stderr)
"""


NVRTC_COMPILES = """
import ctypes, torch
suffix = torch.version.cuda[:2].replace("11", "11.2")
nvrtc, program = ctypes.CDLL("libnvrtc.so." + suffix), ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void f() {}", None, 0, None, None)
option = ctypes.c_char_p(b"--gpu-architecture=sm_%d" % CAPABILITY)
status = nvrtc.nvrtcCompileProgram(program, 1, ctypes.byref(option))
said = ctypes.create_string_buffer(9999)
nvrtc.nvrtcGetProgramLog(program, said)
assert status == 0, said.value.decode()
"""


def driver(version, cuda):
    return {"STAND_IN_DRIVER": version, "STAND_IN_CUDA": str(cuda)}


T25 = "pypi-both-2024"
J06 = "pypi-jax-0.6"
JAX_0_5_3 = installing("jax[cuda12]==0.5.3")

OLD_PTXAS = in_turn(
    installing("jax[cuda12]==0.5.0"), installing("--no-deps", "nvidia-cuda-nvcc-cu12==12.4.131")
)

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
        prepare=OLD_PTXAS,
        variables=gpu(90),
        findings=("warning ptxas-known-bad ptxas",),
        symptom="miscompile certain edge cases around clamping",
    ),
    Case("ptxas-12.4-before-hopper", J06, "jax", prepare=OLD_PTXAS),
    Case(
        "old-nvlink-is-passed-over",
        CONDA,
        "jax",
        prepare=with_old_nvlink,
        afterwards=NEEDS_LIBDEVICE,
    ),
    Case(
        "nvrtc-knows-the-gpu",
        "pypi-torch-2.10",
        "torch",
        variables=gpu(120),
        afterwards=NVRTC_COMPILES,
    ),
    Case(
        "nvrtc-older-than-the-gpu",
        "pypi-torch-2.10",
        "torch",
        variables=gpu(121),
        afterwards=NVRTC_COMPILES,
        findings=("warning gpu-arch-unsupported NVRTC",),
        symptom="invalid value for --gpu-architecture",
    ),
    Case(
        "compile-with-gcc",
        T25,
        script=COMPILES,
        prepare=with_linkable_driver,
        afterwards=TRITON_BUILDS,
    ),
    Case(
        "current-compile-with-gcc",
        "pypi-both-current",
        script=COMPILES,
        prepare=with_linkable_driver,
        afterwards=TRITON_BUILDS,
    ),
    Case(
        "compile-without-gcc",
        T25,
        script=COMPILES,
        prepare=with_linkable_driver,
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
        "new-scipy-with-old-jax",
        "pypi-torch-2.1",
        "jax,torch",
        prepare=installing("jax==0.4.23", "jaxlib==0.4.23", "scipy==1.13.1", "numpy<2"),
        afterwards="import jax.scipy.linalg",
        compare_loads=False,
        findings=("warning package-skew scipy", "warning cpu-only-build jax"),
        symptom="has no attribute 'tril'",
    ),
    Case(
        "pip-cudnn-over-conda",
        CONDA,
        "jax",
        prepare=installing("--no-deps", "nvidia-cudnn-cu12==8.8.1.3"),
        findings=("error library-too-old libcudnn.so.8",),
        names=("nvidia-cudnn-cu12",),
        symptom="Found cuDNN version 8801",
    ),
    Case(
        "two-jax-plugins",
        "pypi-both-current",
        "jax",
        prepare=installing("--no-deps", "jax-cuda12-plugin==0.12.1", "jax-cuda12-pjrt==0.12.1"),
        compare_loads=False,
        findings=("warning package-skew jax-cuda12-plugin",),
        symptom="already exists|plugin configuration error",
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

STACK_CASES = HARDWARE + COMPILERS + PACKAGES
