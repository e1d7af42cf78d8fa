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
        "setting-invalid",
        "semicolons",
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

OF_WHOLE_RUNS = JOBS | BUILDS

GOT_PAST = {"an optional part of a build": NO_MPI + "-- Configuring done (0.4s)\n"}
