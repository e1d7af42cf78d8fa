"""Logs that differ in one detail from a commoner fault, and so need another cause or fix."""

from cli.log_old_releases import raised_in
from cli.log_stages import SETUP, SITE, failed_build, traceback

NO_RELEASE = "ERROR: No matching distribution found for {}\n"
NOT_IN_CHANNELS = "Platform: {}\nPackagesNotFoundError: not available:\n  - cudatoolkit=11.1\n"
UNDEFINED = "paint.cpp:(.text+0x1): undefined reference to `torch::jit::load({} const&)'\n"
NO_SYMBOL = f"ImportError: {SITE}/painter/_C.so: undefined symbol: {{}}\n"
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
BOXING = "ATen/core/boxing/impl/boxing.h:41:9: error: expected primary-expression before '{}'\n"

INSTALLS = {
    "a frozen build from source": (
        NO_RELEASE.format("torch==1.10.0a0+git82fd1c8"),
        "wheel-unavailable",
        '"torch==1.10.0"',
    ),
    "a frozen development release": (
        NO_RELEASE.format("painter==2.1.dev4+g1a2b3c"),
        "wheel-unavailable",
        '"painter==2.1"',
    ),
    "the old name of TensorRT": (
        NO_RELEASE.format("nvidia-tensorrt"),
        "wheel-unavailable",
        "pip install tensorrt",
    ),
    "a channel that another hides": (
        "The following packages are incompatible\n"
        "cudatoolkit 11.8.0 is excluded because due to\n    strict channel priority\n",
        "wheel-unavailable",
        "channel_priority flexible",
    ),
    "an old JAX without its list": (
        "ERROR: Cannot install jax[cuda]==0.3.8 and jax[cuda]==0.3.9 because these package "
        "versions have conflicting dependencies.\n",
        "wheel-unavailable",
        "jax_cuda_releases.html",
    ),
    "a lock for another Python": (
        "error: Distribution `painter==2.0` can't be installed because it doesn't have a source "
        "distribution or wheel for the current platform\n"
        "hint: `painter` only has wheels with the following Python ABI tag: `cp311`\n",
        "wheel-unavailable",
        "--python 3.11",
    ),
    "conda on a Mac": (NOT_IN_CHANNELS.format("osx-arm64"), "wheel-unavailable", "for macOS"),
    "conda on ARM": (NOT_IN_CHANNELS.format("linux-aarch64"), "wheel-unavailable", "for ARM"),
}

BUILDS = {
    "no nvcc in an image's build": (
        "/bin/sh: 1: nvcc: not found\nDockerfile:13\n",
        "compiler-missing",
        "-devel-",
    ),
    "a compiler killed under make": (
        "[ 73%] Building CXX object a.o\n"
        "c++: fatal error: Killed signal terminated program cc1plus\n",
        "process-limit",
        "make -j1",
    ),
    "a linker that speaks another language": (
        "/usr/bin/ld: ne peut trouver -lbrush\ncollect2: error: ld returned 1 exit status\n",
        "compiler-missing",
        "libbrush",
    ),
    "an operator for TensorFlow": (
        "a.h:24:5: fatal error: third_party/gpus/cuda/include/cuda.h: No such file or directory\n",
        "compiler-missing",
        "ln -s",
    ),
    "a Makefile without its GPU": (
        "nvcc fatal   : Unsupported gpu architecture 'compute_'\nmake: *** [a.o] Error 1\n",
        "build-target-unknown",
        "make NAME=89",
    ),
    "CMake on a login node": (
        "CMake Error: variables are set to NOTFOUND.\nCUDA_CUDA_LIBRARY (ADVANCED)\n",
        "compiler-missing",
        "lib64/stubs",
    ),
    "a build's check of torch's release": (
        failed_build(traceback("AssertionError: Requires PyTorch >= 1.6", SETUP))
        + "No CUDA runtime is found, using CUDA_HOME='/usr/local/cuda'\n",
        "package-skew",
        "torch",
    ),
    "CMake's own test without a target": (
        'CMake Error in CMakeLists.txt:\n  CUDA_ARCHITECTURES is empty for target "cmTC_fcd43".\n',
        "toolkit-mismatch",
        "HOST_COMPILER",
    ),
    "OpenCV without its modules": (
        "/usr/bin/ld: a.so: undefined reference to `cv::cuda::resize()'\n",
        "cpu-only-build",
        "WITH_CUDA",
    ),
    "a header that Tiny C misses": (
        "Include/Python.h:12: error: include file 'pyconfig.h' not found\n",
        "compiler-missing",
        "python3-dev",
    ),
    "pybind11 without its submodule": (
        'CMake Error at CMakeLists.txt:5:\n  Unknown CMake command "pybind11_add_module".\n',
        "compiler-missing",
        "submodule",
    ),
    "a header that every torch has": (
        "a.h:25:10: fatal error: torch/torch.h: No such file or directory\n",
        "compiler-missing",
        "include_paths",
    ),
    "a type that TensorRT dropped": (
        "a.h:3:9: error: 'IPluginFactory' in namespace 'nvuffparser' does not name a type\n",
        "package-skew",
        "your TensorRT",
    ),
    "linking with a part of torch": (
        "/usr/bin/ld: cannot find -ltorch_python\n",
        "compiler-missing",
        "install torch again",
    ),
    "code for the new ABI": (UNDEFINED.format("std::__cxx11::string"), "package-skew", "cxx11 ABI"),
    "code for the old ABI": (UNDEFINED.format("std::string"), "package-skew", "out of its flags"),
    "torch's headers as C++14": (BOXING.format("void"), "toolkit-mismatch", "-std=c++17"),
    "torch's headers under GCC 12": (BOXING.format(">"), "toolkit-mismatch", "gxx=11"),
    "linking with a torch for the CPU": (
        "/usr/bin/ld: cannot find -ltorch_cuda\n",
        "cpu-only-build",
        "CUDA",
    ),
    "a member of another project's class": (
        "pair.cpp:129:13: error: 'class Easel::Frame' has no member named 'tilt'\n",
        "package-skew",
        "README",
    ),
    "a build that refuses the CPU": (
        failed_build(traceback("Exception: CPU version is not implemented", SETUP)),
        "cpu-only-build",
        "machine with a GPU",
    ),
}

RUNS = {
    "a symbol with a qualifier, in a package that is not on PyPI": (
        f"ImportError: {SITE}/pytorch3d/_C.so: undefined symbol: _ZNR5torch7Library4_defEv\n",
        "package-skew",
        "facebookresearch/pytorch3d.git",
    ),
    "a part of the C++ ABI": (
        NO_SYMBOL.format("__cxa_call_terminate"),
        "system-runtime-too-old",
        "libstdc",
    ),
    "a table of a standard class": (
        NO_SYMBOL.format("_ZTTNSt7__cxx1119basic_ostringstreamIcEE"),
        "system-runtime-too-old",
        "libstdc",
    ),
    "a function of a later glibc": (
        NO_SYMBOL.format("__isoc23_strtol"),
        "system-runtime-too-old",
        "build it again on this system",
    ),
    "an environment that is named like a program": (
        '  File "/conda/envs/habitat/lib/python3.9/site-packages/mujoco/gl.py", line 8, in f\n'
        "mujoco.FatalError: an OpenGL platform library has not been loaded into this process\n",
        "graphics-driver-missing",
        "MUJOCO_GL=egl",
    ),
    "a model's file before torch's error": (
        f"loaded {SITE}/painter/brush.onnx\n{NO_KERNEL}Compile with `TORCH_USE_CUDA_DSA`\n",
        "gpu-arch-unsupported",
        "take the torch",
    ),
    "a new GPU under an old Python": (
        "NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible with the current "
        "PyTorch installation.\n"
        + traceback(NO_KERNEL, "/env/lib/python3.8/site-packages/torch/a.py"),
        "gpu-arch-unsupported",
        "Python 3.9 or later",
    ),
    "a damaged DLL, in German": (
        "ImportError: DLL load failed while importing _a: %1 ist keine Win32-Anwendung.\n",
        "library-unloadable",
        "--force-reinstall",
    ),
    "a flag as a keyword": (
        "TypeError: Args.__init__() got an unexpected keyword argument '--batch-size'\n",
        "program-error",
        "leading dashes",
    ),
    "a package that lacks its own part": (
        raised_in("painter", "ModuleNotFoundError: No module named 'painter.brush'"),
        "package-missing",
        "part of its own",
    ),
    "a module that is run from elsewhere": (
        "Error while finding module specification for 'painter.run' (ModuleNotFoundError: "
        "No module named 'painter')\n",
        "package-missing",
        "current directory",
    ),
    "a project of MMCV 1": (
        "AssertionError: MMCV==1.4.0 is used but incompatible. "
        "Please install mmcv>=2.0.0, <2.2.0.\n",
        "package-skew",
        "mmdet<3",
    ),
    "a program's guess at the cause": (
        "Could not predict. Not Enough GPU memory? the provided PTX was compiled with an "
        "unsupported toolchain\n",
        "ptx-too-new",
        "driver",
    ),
    "a package's second command": (
        traceback("ModuleNotFoundError: No module named 'painter.ui'", "/env/bin/painter-show"),
        "package-missing",
        "install painter again",
    ),
    "Mesa for the display's own GPU": (
        "libGL error: MESA-LOADER: failed to open iris: /usr/lib/dri/iris_dri.so: cannot open "
        "shared object file: No such file or directory\n",
        "system-runtime-too-old",
        "libstdcxx-ng",
    ),
    "line endings, in French": (
        "run.sh: ligne 2: $'\\r': commande introuvable\n",
        "program-error",
        "autocrlf",
    ),
    "a part of distutils": (
        raised_in("torch", "AttributeError: module 'distutils' has no attribute 'ccompiler'"),
        "package-skew",
        "setuptools<70",
    ),
    "a known extension, caught and then used": (
        traceback("NameError: name 'selective_scan_cuda' is not defined", "train.py"),
        "package-missing",
        "mamba-ssm",
    ),
    "a build for the CPU that `fix` does not know": (
        raised_in("painter", "ValueError: No CUDA extension has been built"),
        "cpu-only-build",
        "its makers' index",
    ),
    "an extension for the old ABI": (
        NO_SYMBOL.format("_ZN3c105ErrorC2ENS_14SourceLocationESs"),
        "package-skew",
        "old C++ ABI",
    ),
    "a NumPy that is too old": (
        "RuntimeError: module compiled against API version 0xe but this version of numpy is 0xd\n",
        "package-skew",
        "--upgrade",
    ),
    "xFormers beside a torch for the CPU": (
        "xFormers was built for:\n    PyTorch 2.4.0+cu118 with CUDA 1108 (you have 2.4.0+cpu)\n",
        "cpu-only-build",
        "CUDA build of torch",
    ),
    "a dropped module, caught and printed": (
        "Could not load the model: No module named 'torch._six'\n",
        "package-skew",
        "collections.abc",
    ),
    "a package with its least release": (
        "Exception: einops with minimum required version 0.6.1 is not installed.\n",
        "package-missing",
        '"einops"',
    ),
    "typographic quotes": (
        "ModuleNotFoundError: No module named \u201cyaml\u201d\n",
        "package-missing",
        "pip install",
    ),
    "the port of torchrun's rendezvous": (
        "The server socket has failed to bind to [::]:29400 (errno: 98 - Address already in use).\n"
        "The server socket has failed to listen on any local network address.\n",
        "port-in-use",
        "localhost:0",
    ),
    "a key of Slurm's, caught and printed": (
        "ERROR:root:Failed to start the ranks: 'SLURM_JOB_NODELIST'\n",
        "program-error",
        "srun",
    ),
    "both builds of ONNX Runtime": (
        "onnxruntime-gpu==1.18.0\nWARNING: CUDAExecutionProvider not available\n",
        "library-overwritten",
        "uninstall both",
    ),
    "an extension that found no toolkit": (
        raised_in("gsplat", "AttributeError: 'NoneType' object has no attribute 'project'"),
        "compiler-missing",
        "nvcc on PATH",
    ),
    "numbers that diverged": (
        "RuntimeError: normal expects all elements of std >= 0.0\n",
        "program-error",
        "learning rate",
    ),
    "a name that the program lacks": (
        traceback("NameError: name 'brush' is not defined", "train.py"),
        "program-error",
        "define brush",
    ),
    "an output that is there": (
        traceback("FileExistsError: [Errno 17] File exists: 'out'", "train.py"),
        "program-error",
        "another output path",
    ),
}

OF_NEAR_MISSES = INSTALLS | BUILDS | RUNS

WENT_ON = {
    "an old pip's conflict": "ERROR: easel 1.0 has requirement brush==2.0, but you'll have brush "
    "3.0 which is incompatible.\n"
}

UNSUPPORTED = {
    "the last lines of a project's own build": "ERROR: Failed building wheel for painter_ops\n"
}
