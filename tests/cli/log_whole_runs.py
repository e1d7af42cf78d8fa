"""Logs in which the cause stands among other errors, cut down from real runs of each tool."""

from cli.log_stages import SETUP, SITE, failed_build, of_rank, traceback

TAKEN = "The server socket has failed to listen on any local network address. EADDRINUSE\n"
DEEPSPEED = "[INFO] [launch.py:152:main] WORLD INFO DICT: {'localhost': [0, 1]}\n"
SPAWN = f"{SITE}/torch/multiprocessing/spawn.py"
UNUSED = "ValueError: Some specified arguments are not used by the HfArgumentParser: ['--{}']"
OTHER_SIZE = (
    "RuntimeError: [1]: params[{}] in this process with sizes [11, 32] appears not to match sizes "
    "of the same param in process 0.\n"
)
NO_MPI = "-- Could NOT find MPI (missing: MPI_CXX_FOUND)\n"
CONFLICT = """\
ERROR: Cannot install easel and brush==1.0 because these package versions have conflicting dependencies.
The conflict is caused by:
    The user requested brush==1.0
    easel 4.0 depends on brush<3 and >=2
Additionally, some packages in these conflicts have no matching distributions available for your environment:
    brush
"""  # noqa: E501

JOBS = {
    "deepspeed's port": (DEEPSPEED + TAKEN, "port-in-use", "deepspeed --master_port"),
    "the port of a program that spawns": (
        traceback(f"RuntimeError: {TAKEN}", "train.py", f"{SPAWN} spawn"),
        "port-in-use",
        "chooses the port itself",
    ),
    "deepspeed's own option": (
        DEEPSPEED + "train.py: error: unrecognized arguments: --local_rank=0\n",
        "program-error",
        "--no_local_rank",
    ),
    "an empty port": (
        "ValueError: environment variable MASTER_PORT expected, but not set\n",
        "program-error",
        "export MASTER_PORT",
    ),
    "ranks with different models": (OTHER_SIZE.format(2), "program-error", "same configuration"),
    "ranks whose first exchange is garbled": (OTHER_SIZE.format(0), "peer-access-broken", "P2P"),
    "a collective on one rank alone": (
        "  what():  [enforce fail at pair.cc:446] op.preamble.length <= op.nbytes. 676 vs 4\n"
        + of_rank(1, "RuntimeError: [gloo/transport/tcp/pair.cc:525] Connection reset by peer"),
        "program-error",
        "TORCH_DISTRIBUTED_DEBUG",
    ),
    "a worker without its rank": (
        f'  File "{SPAWN}", line 90, in _wrap\n    fn(i, *args)\n'
        "TypeError: worker() takes 2 positional arguments but 3 were given\n",
        "program-error",
        "its first parameter",
    ),
    "two nodes of one rank": (
        "torch.distributed.DistStoreError: wait timeout after 6000ms, keys: "
        "/none/torchelastic/role_info/0, /none/torchelastic/role_info/1\n",
        "network-misconfigured",
        "its own --node-rank",
    ),
    "locks in a shm that is read-only": (
        "    sl = self._semlock = _multiprocessing.SemLock(\n"
        "OSError: [Errno 30] Read-only file system\n",
        "shm-too-small",
        "1777",
    ),
    "a value that torch refuses at import": (
        traceback(
            "ValueError: The value of TORCH_DISTRIBUTED_DEBUG must be OFF, INFO, or DETAIL.",
            f"{SITE}/torch/distributed/__init__.py",
        ),
        "setting-invalid",
        "TORCH_DISTRIBUTED_DEBUG",
    ),
    "a flag that transformers dropped": (
        traceback(UNUSED.format("overwrite_output_dir"), "train.py"),
        "package-skew",
        "transformers<5",
    ),
    "a flag that it never had": (
        traceback(UNUSED.format("brush_size"), "train.py"),
        "program-error",
        "",
    ),
}

BUILDS = {
    "an optional part before the error": (
        NO_MPI + "CMake Error at gloo/CMakeLists.txt:1 (cmake_minimum_required):\n"
        "  Compatibility with CMake < 3.5 has been removed from CMake.\n",
        "build-dependency-missing",
        "CMAKE_POLICY_VERSION_MINIMUM",
    ),
    "a trial of the linker before the error": (
        failed_build(
            "ld: cannot find -llmpe: No such file or directory\n"
            "collect2: error: ld returned 1 exit status\nfailure.\n"
            "_configtest.c:2:10: fatal error: mpi.h: No such file or directory"
        ),
        "compiler-missing",
        "openmpi",
    ),
    "the compiler's words inside CMake's": (
        "CMake Error at CMakeDetermineCompilerId.cmake:739 (message):\n"
        "  Compiling the CUDA compiler identification source file\n  Output:\n  #$ nvcc\n"
        "  host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than "
        "13 are not supported!\n",
        "toolkit-mismatch",
        "gxx=13",
    ),
    "architectures with commas": (
        "No CUDA runtime is found, using CUDA_HOME='/usr/local/cuda'\n"
        + traceback("ValueError: Unknown CUDA arch (8.0,8.6) or GPU not supported", SETUP),
        "build-target-unknown",
        "semicolons",
    ),
    "an nvcc that Windows cannot start": (
        failed_build("running build_ext\nerror: [WinError 2] The system cannot find the file"),
        "compiler-missing",
        "nvcc.exe",
    ),
    "CMake's test of nvcc": (
        '9 errors detected in the compilation of "CMakeCUDACompilerId.cu".\n',
        "toolkit-mismatch",
        "CUDAHOSTCXX",
    ),
    "a plugin for another TensorRT": (
        "plugin.h:9:5: error: 'int Brush::enqueue(int)' marked 'override', but does not override\n"
        " class Brush : public nvinfer1::IPluginV2\n",
        "package-skew",
        "for your TensorRT",
    ),
    "a pin against a range": (CONFLICT, "package-skew", "drop the pin on brush"),
    "a requirement from Windows": (
        "ERROR: No matching distribution found for pywin32==306\n",
        "wheel-unavailable",
        "delete its line",
    ),
    "someone else's environment": (
        "ERROR: Could not install packages due to an OSError: [Errno 13] Permission denied\n",
        "process-limit",
        "one of your own",
    ),
    "an image for another processor": (
        "exec /bin/sh: exec format error\n",
        "wheel-unavailable",
        "this platform",
    ),
}

CAUSED = "\nThe above exception was the direct cause of the following exception:\n\n"
LOADS = f"{SITE}/torch/_ops.py load_library"


def raised_by(package, error):
    return traceback(error, "train.py", f"{SITE}/{package}/core.py run")


STARTS = {
    "the runtime of an extension that torch loads": (
        traceback("OSError: libcudart.so.12: cannot open shared object file: No such file", LOADS)
        + CAUSED
        + traceback(
            "OSError: Could not load this library", f"{SITE}/torchaudio/__init__.py", LOADS
        ),
        "library-missing",
        "gpuwhy install torchaudio",
    ),
    "a library that is cut short": (
        f"ImportError: {SITE}/torch/lib/libtorch_cuda.so: file too short\n",
        "library-unloadable",
        "--force-reinstall",
    ),
    "an import's error that another package passes on": (
        "RuntimeError: Failed to import painter because of the following error (look up to see "
        "its traceback):\n"
        f"cannot import name 'Hook' from 'accelerate.hooks' ({SITE}/accelerate/hooks.py)\n",
        "package-skew",
        "--upgrade accelerate",
    ),
    "a fatal import after a complaint": (
        "The installed version of bitsandbytes was compiled without GPU support.\n"
        + traceback(
            "ModuleNotFoundError: No module named 'triton.ops'", f"{SITE}/bitsandbytes/__init__.py"
        ),
        "package-skew",
        "bitsandbytes>=0.45.1",
    ),
    "a package by its title": (
        "ImportError: T5Tokenizer requires the SentencePiece library but it was not found\n",
        "package-missing",
        'pip install "sentencepiece"',
    ),
    "keras without its first backend": (
        raised_by("keras", "ModuleNotFoundError: No module named 'tensorflow'"),
        "package-missing",
        "KERAS_BACKEND",
    ),
    "what is left of OpenCV": (
        traceback("AttributeError: module 'cv2' has no attribute 'imread'", "train.py"),
        "library-overwritten",
        "install only one",
    ),
    "a backend that JAX lacks": (
        "RuntimeError: Backend 'nvidia' is not in the list of known backends: ['cpu']\n",
        "setting-invalid",
        "JAX_PLATFORMS=cuda",
    ),
    "a target of Hydra's": (
        raised_by("hydra", "AttributeError: module 'torch' has no attribute 'optimizers'"),
        "package-skew",
        "_target_",
    ),
    "words that are joined otherwise": (
        traceback(
            "AttributeError: module 'torch' has no attribute 'nograd'. Did you mean: 'no_grad'?",
            "train.py",
        ),
        "program-error",
        "as the message suggests",
    ),
    "a number that YAML took for text": (
        raised_by("torch", "TypeError: '<=' not supported between instances of 'float' and 'str'"),
        "program-error",
        "1.0e-3",
    ),
    "a package's own kind of refusal": (
        raised_by("flax", "flax.errors.InvalidRngError: Dropout_0 needs PRNG for dropout"),
        "program-error",
        "reinstalling will not help",
    ),
    "an array of terabytes": (
        "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate "
        "8000000000000 bytes.\n",
        "program-error",
        "broadcasting",
    ),
}

OF_WHOLE_RUNS = JOBS | BUILDS | STARTS

GOT_PAST = {"an optional part of a build": NO_MPI + "-- Configuring done (0.4s)\n"}
