"""Logs whose obvious reading is wrong, or whose usual fix would do harm."""

from cli.log_near_misses import NO_RELEASE, NO_SYMBOL
from cli.log_old_releases import raised_in
from cli.log_stages import SITE, failed_build, traceback

OFFERS = "ERROR: Could not find a version that satisfies the requirement {} (from versions: {})\n"
WINDOWS = 'File "C:\\paint\\env\\Lib\\site-packages\\painter\\run.py", line 3, in run\n'
NO_MODULE = "ModuleNotFoundError: No module named '{}'"
NO_HEADER = "paint.cu:3:10: fatal error: {}: No such file or directory\n"
NO_ITEMS = "TypeError: 'NoneType' object is not subscriptable"
CACHE = "/home/me/.cache"
NOT_IN_TRANSFORMERS = NO_MODULE.format("transformers.modeling_bert")

INSTALLS = {
    "a release that the series skips": (
        OFFERS.format("torch==2.1.7", "2.0.1, 2.1.1, 2.1.2, 2.2.0"),
        "wheel-unavailable",
        '"torch==2.1.2"',
    ),
    "a build of PyG's": (
        OFFERS.format("torch-cluster==1.6.3+pt21cu118", "1.6.1, 1.6.2, 1.6.3"),
        "wheel-unavailable",
        "torch-2.1.0+cu118.html",
    ),
    "an old build for CUDA": (
        NO_RELEASE.format("torch==1.8.1+cu111"),
        "wheel-unavailable",
        "python=3.9",
    ),
    "a release that has no build for that CUDA": (
        NO_RELEASE.format("torch==2.1.0+cu117"),
        "wheel-unavailable",
        '"torch==2.1.0+cu118"',
    ),
    "a build that the catalogue lacks": (
        NO_RELEASE.format("torch==1.10.0+cu111"),
        "wheel-unavailable",
        '"torch==1.10.0+cu111"',
    ),
    "a CUDA that had been dropped by then": (
        NO_RELEASE.format("torchvision==0.13.1+cu111"),
        "wheel-unavailable",
        '"torchvision==0.13.1+cu113"',
    ),
    "an index that ends before the release": (
        OFFERS.format("torch==2.6.0", "2.5.0+cu121, 2.5.1+cu121"),
        "wheel-unavailable",
        '"torch==2.6.0+cu124"',
    ),
    "such an index beside PyPI": (
        "Looking in indexes: https://pypi.org/simple, https://download.pytorch.org/whl/cu121\n"
        + OFFERS.format("torch==2.6.0", "2.4.1, 2.4.1+cu121"),
        "wheel-unavailable",
        "python=3.12",
    ),
    "a nightly build that failed after another package": (
        NO_RELEASE.format("open3d==0.18.0") + NO_RELEASE.format("torch==2.7.0.dev20250311"),
        "wheel-unavailable",
        "conda create",
    ),
    "a release that was never published": (
        NO_RELEASE.format("painter==4.4.0.dev0"),
        "wheel-unavailable",
        '"painter==4.4.0"',
    ),
    "wheels for every Python": (
        OFFERS.format("bitsandbytes>=0.43.3", "0.41.3, 0.42.0"),
        "wheel-unavailable",
        "glibc",
    ),
    "a package for Windows on Linux": (
        "error: Distribution `triton-windows==3.1.0` can't be installed because it doesn't have "
        "a source distribution or wheel for the current platform\n",
        "wheel-unavailable",
        "win32",
    ),
    "the framework's own pin": (
        "ERROR: pip's dependency resolver does not currently take into account all the packages\n"
        "torch 2.6.0 requires triton==3.2.0, but you have triton 3.1.0 which is incompatible.\n",
        "package-skew",
        '"triton==3.2.0"',
    ),
}

BUILDS = {
    "a library that starts like the driver's": (
        "/usr/bin/ld: cannot find -lcudadevrt\n",
        "compiler-missing",
        "$CUDA_HOME/lib64:",
    ),
    "a header that ends like the toolkit's": (
        NO_HEADER.format("helper_cuda.h"),
        "compiler-missing",
        "cuda-samples",
    ),
    "a project's header that ends so": (
        NO_HEADER.format("ggml-cuda.h"),
        "compiler-missing",
        "git submodule",
    ),
    "such a header alone": (
        "helper_cuda.h: No such file or directory\n",
        "compiler-missing",
        "samples",
    ),
    "a project's library that ends so": (
        "/usr/bin/ld: cannot find -lpaint_cuda: No such file or directory\n",
        "compiler-missing",
        "libpaint_cuda",
    ),
    "a header of the old torch's, without CUDA": (
        NO_HEADER.format("TH/TH.h"),
        "package-skew",
        "ATen",
    ),
    "a macro that torch has renamed": (
        'paint.cu(178): error: identifier "CHECK_EQ" is undefined\n',
        "package-skew",
        "TORCH_CHECK_EQ",
    ),
    "a header of a later toolkit": (NO_HEADER.format("cuda_fp8.h"), "toolkit-mismatch", "11.8"),
    "a header of an earlier toolkit": (
        NO_HEADER.format("thrust/system/cuda/experimental/pinned_allocator.h"),
        "toolkit-mismatch",
        "CUDA 11.8",
    ),
    "a release from the index without CUDA code": (
        failed_build("src/paint.cpp:9:3: error: 'FLAGS_brush' was not declared in this scope"),
        "wheel-unavailable",
        "earlier Python",
    ),
    "a paste that ends where nvcc is run": (
        failed_build(
            '  File "setup.py", line 9, in get_cuda_version\n    check_output(command)\n'
            '  File "/usr/lib/python3.11/subprocess.py", line 466, in check_output'
        ),
        "compiler-missing",
        "CUDA_HOME",
    ),
    "nvcc's words inside CMake's": (
        "CMake Error at Modules/CMakeTestCUDACompiler.cmake:46 (message):\n  The CUDA compiler\n\n"
        "    nvcc fatal   : Value 'sm_87' is not defined for option 'gpu-architecture'\n",
        "toolkit-mismatch",
        "knows this GPU",
    ),
    "a tool that make runs": (
        "[  1%] Building C object a.o\n/bin/sh: 1: python: not found\n",
        "compiler-missing",
        "build again",
    ),
    "a variable on Windows": (
        WINDOWS + "paint.cu(4): fatal error C1060: compiler is out of heap space\n",
        "process-limit",
        "`set MAX_JOBS=1` and `set NVCC_THREADS=1`",
    ),
}

RUNS = {
    "a function that the build left out": (
        NO_SYMBOL.format("_Z10paint_cudaRKN2at6TensorE"),
        "library-unloadable",
        "FORCE_CUDA=1",
    ),
    "a function in the package's own namespace": (
        NO_SYMBOL.format("_ZN7painter4fillEv"),
        "library-unloadable",
        "build it again",
    ),
    "a global function of torch's": (
        NO_SYMBOL.format("_Z16THPVariable_WrapN2at6TensorE"),
        "package-skew",
        "installed framework",
    ),
    "a module of transformers 3": (
        raised_in("painter", NOT_IN_TRANSFORMERS),
        "package-skew",
        'python=3.8`, and there `pip install "transformers<4.0"',
    ),
    "a module of an early scikit-learn": (
        NO_MODULE.format("sklearn.cross_validation"),
        "package-skew",
        '"scikit-learn<0.20"',
    ),
    "a checkout that was never built": (
        traceback(NO_MODULE.format("painter.bindings"), "/src/painter/painter/run.py"),
        "package-missing",
        "-e .",
    ),
    "a script below its project": (
        traceback(NO_MODULE.format("painter"), "/src/Painter-main/tools/run.py"),
        "package-missing",
        "PYTHONPATH=$PWD",
    ),
    "a step that fails before the next": (
        traceback(NO_MODULE.format("scipy"), "first.py")
        + traceback("FileNotFoundError: [Errno 2] No such file or directory: 'a.obj'", "next.py"),
        "package-missing",
        "scipy",
    ),
    "a traceback that is joined to a notice": (
        "run.py:14: DeprecationWarning: this is deprecated Traceback (most recent call last): "
        'File "train.py", line 5, in import scipy ' + NO_MODULE.format("scipy"),
        "package-missing",
        "scipy",
    ),
    "torch's module of aliases": (
        traceback(NO_MODULE.format("torch._six"), "train.py"),
        "package-skew",
        "collections.abc",
    ),
    "ports that are all of RoCE": (
        "NCCL INFO NET/IB : Using [0]irdma0:1/RoCE [RO]\n"
        "NCCL WARN Call to ibv_modify_qp failed with error Invalid argument errno 22\n",
        "network-misconfigured",
        "NCCL_IB_DISABLE=1",
    ),
    "an optional import that is used": (
        traceback("NameError: name 'ftfy' is not defined", f"{SITE}/diffusers/text.py clean"),
        "package-missing",
        '"ftfy"',
    ),
    "another Python's library": (
        "Fatal Python error: init_fs_encoding\n" + NO_MODULE.format("encodings"),
        "setting-invalid",
        "PYTHONHOME",
    ),
    "a library that the message takes from conda": (
        "OSError: painter requires libsndfile. "
        "Use `conda install -c conda-forge libsndfile==1.0.31` to install it.\n",
        "library-missing",
        "conda-forge",
    ),
    "a name that the paste cuts short": (
        "ImportError: Painting requires Accelerate: `pip install accelera",
        "package-missing",
        "what the message asks for",
    ),
    "a library without its number": (
        "Error: libnvrtc.so: cannot open shared object file: No such file or directory\n",
        "library-missing",
        "ln -s",
    ),
    "ranks that write at once": (
        "RuntimeError: work = group.broadcast([tensor], options):\n"
        "NCCL error in: ProcessGroupNCCL.cpp:911, invalid usage, NCCL version 2.7.8\n",
        "too-few-gpus",
        "one process for each",
    ),
    "the trace of a failed call of NCCL's": (
        "node:7:7 [0] NCCL INFO NET/Plugin : No plugin found\n"
        "node:7:9 [0] NCCL INFO transport/shm.cc:101 -> 2\n",
        "shm-too-small",
        "--shm-size",
    ),
    "an error that is passed on below": (
        "RuntimeError: Failed to import painter.models because of the following error "
        "(look up to see its traceback):\n"
        "Requires xformers version >=0.0.27,<=0.0.29 but got 0.0.30\n",
        "package-skew",
        "xformers",
    ),
    "an error below its heading": (
        "Fatal error:\nCannot paint on a GPU because no GPU is\ndetected.\n",
        "no-device",
        "--gres=gpu:1",
    ),
    "a model's own code in the cache": (
        traceback(
            NO_ITEMS, "train.py", f"{CACHE}/huggingface/modules/transformers_modules/m.py run"
        ),
        "package-skew",
        "transformers==",
    ),
    "a project that torch.hub has fetched": (
        traceback(NO_ITEMS, "train.py", f"{CACHE}/torch/hub/painter_main/m.py run"),
        "program-error",
        "its own code",
    ),
    "a frame of Cython's": (
        traceback("TypeError: an integer is required", "train.py", "av/video/frame.pyx set"),
        "package-skew",
        '"av<14"',
    ),
    "an import that dies after its warning": (
        f"{SITE}/painter/typing.py:31: UserWarning: An issue occurred while importing 'brush'. "
        f"{SITE}/brush/_C.so: undefined symbol: _ZN2at4_ops6narrow4callE\n"
        + raised_in("painter", "Segmentation fault"),
        "package-skew",
        "brush",
    ),
}

MISLEADING = INSTALLS | BUILDS | RUNS

ONLY_TRIED = {
    "Faiss without AVX2": "Could not load library with AVX2 support due to:\n"
    "ModuleNotFoundError(\"No module named 'faiss.swigfaiss_avx2'\")\n",
    "D4RL without Flow": "Warning: Flow failed to import. Set the environment variable "
    "D4RL_SUPPRESS_IMPORT_ERROR=1 to suppress this message.\nNo module named 'flow'\n",
}

UNREAD = {
    "a fault inside compiled code": "SystemError: a.c:192: bad argument to internal function\n",
    "a failure beside the usual notices": "nvidia: loading out-of-tree module taints kernel.\n"
    "painter: setting the mode failed\n",
    "corruption that is not of a file": "Error: corrupted comm object detected\n",
    "a missing member of an enumeration": traceback(
        "AttributeError: WIDE", "train.py", "/usr/lib/python3.8/enum.py __getattr__"
    ),
    "the clean-up after a build": "  python setup.py clean did not run successfully.\n"
    + traceback("FileNotFoundError: [Errno 2] No such file or directory: 'version.py'", "setup.py")
    + "  [end of output]\n",
}
