"""Logs from each stage at which people get stuck, written after the tools' own wording."""

SITE = "/env/lib/python3.11/site-packages"


def traceback(error, *calls):
    """Each call is a file, or a file and a function."""
    lines = ["Traceback (most recent call last):"]
    for call in calls:
        path, _, function = call.partition(" ")
        lines += [f'  File "{path}", line 7, in {function or "<module>"}', "    step()"]
    return "\n".join([*lines, error, ""])


def of_rank(rank, text):
    return "".join(f"[rank{rank}]: {line}\n" for line in text.splitlines())


def failed_build(output, name="painter"):
    return (
        f"Collecting {name}\n  Downloading {name}-1.0.tar.gz (9 kB)\n"
        "  error: subprocess-exited-with-error\n"
        "  python setup.py bdist_wheel did not run successfully.\n"
        f"{output}\n  ERROR: Failed building wheel for {name}\n"
    )


SETUP = "/tmp/pip-install-x1/painter/setup.py"
OWN_BUG = traceback("KeyError: 'lr'", "train.py")
TIMED_OUT = (
    "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2, OpType=ALLREDUCE) ran for "
    "600000 milliseconds\n"
)
NO_BRUSH = "ImportError: cannot import name 'brush' from '{0}' (" + SITE + "/{0}/__init__.py)"
SMALL_SHM = "NCCL WARN Error while creating shared memory segment /dev/shm/nccl-a (size 9637888)\n"
NO_PEER = "RuntimeError: CUDA error: peer access is not supported between these two devices\n"
LAUNCHED = (
    "$ torchrun --nproc-per-node=2 train.py\n"
    "Setting OMP_NUM_THREADS environment variable for each process to be 1 in default\n"
)
CONNECTED = "node:7:9 [0] NCCL INFO comm 0x1 rank 0 nranks 2 cudaDev 0 - Init COMPLETE\n"
REMOTE_ERROR = "ncclRemoteError: A call failed\n"
ODD_BRUSH = "a.py:3: UserWarning: the brush is odd\n"
NO_RELEASE = (
    "ERROR: Could not find a version that satisfies the requirement painter==0.9 (from versions: "
    "1.1, 1.2)\nERROR: No matching distribution found for painter==0.9\n"
)

# The log, its first code, and words of its first fix.
STAGES = {
    "pip has no such release": (NO_RELEASE, "wheel-unavailable", "painter==1.1"),
    "pip is given a build of another index": (
        "ERROR: No matching distribution found for torch==2.4.1+cu121\n",
        "wheel-unavailable",
        "download.pytorch.org/whl/cu121",
    ),
    "pip is given a wheel of another python": (
        "ERROR: painter-1.0-cp310-cp310-linux_x86_64.whl is not a supported wheel on this "
        "platform.\n",
        "wheel-unavailable",
        "Python 3.10",
    ),
    "uv finds a contradiction": (
        "No solution found when resolving dependencies:\nBecause painter==1.0 depends on brush<2 "
        "and "
        "you require brush==2.1, we can conclude that your requirements are unsatisfiable.\n",
        "package-skew",
        "gpuwhy setup",
    ),
    "uv finds no such release": (
        "No solution found when resolving dependencies:\nBecause there is no version of "
        "painter==0.9 and you require painter==0.9, we can conclude that\n",
        "wheel-unavailable",
        "for any Python",
    ),
    "uv is held to a date": (
        "No solution found when resolving dependencies:\nBecause there are no versions of painter "
        "and you require painter, we can conclude that\nhint: `painter` was filtered by "
        "`exclude-newer` to only include packages uploaded before 2023-04-24T23:59:59Z.\n",
        "wheel-unavailable",
        "--exclude-newer-package painter=false",
    ),
    "uv refuses old metadata": (
        "No solution found when resolving dependencies:\nBecause painter==0.9 has invalid metadata "
        "and you require painter==0.9, we can conclude that\n",
        "wheel-unavailable",
        '`uv pip install "pip<24.1"`',
    ),
    "the index has lost an old jaxlib": (
        "ERROR: No matching distribution found for jaxlib==0.3.25\n",
        "wheel-unavailable",
        "jax_releases.html",
    ),
    "a pinned release is built again as pinned": (
        "Collecting painter==1.0\n"
        + failed_build("error in painter setup command: use_2to3 is invalid."),
        "build-dependency-missing",
        "--no-build-isolation painter==1.0`",
    ),
    "an old pin is built on a new python": (
        failed_build("ModuleNotFoundError: No module named 'distutils'", "numpy").replace(
            "1.0", "1.22.0"
        ),
        "wheel-unavailable",
        "python=3.10`",
    ),
    "a pin that has wheels for this python is built all the same": (
        "Using cached six-1.0-cp310-cp310-linux_ppc64le.whl\n"
        + failed_build("ModuleNotFoundError: No module named 'Cython'", "numpy").replace(
            "-1.0.", "-1.22.0."
        ),
        "build-dependency-missing",
        "--no-build-isolation",
    ),
    "a new release is built on an old python": (
        "Using Python 3.9.18 environment at: env\nerror: Failed to build `mujoco==3.5.0`\n"
        "RuntimeError: MUJOCO_PATH environment variable is not set\n",
        "wheel-unavailable",
        "For Python 3.9, the nearest release with one is 3.3.7",
    ),
    "a range has no wheel for this python": (
        "ERROR: No matching distribution found for torchaudio<2.1,>=0.8\n",
        "wheel-unavailable",
        "python=3.11`",
    ),
    "uv refuses a withdrawn release": (
        "No solution found when resolving dependencies:\nBecause painter==0.9 was yanked (reason: "
        "none) and you require painter==0.9, we can conclude that\n",
        "wheel-unavailable",
        "pip index versions painter",
    ),
    "conda on a login node": (
        "Could not solve for environment specs\n  - nothing provides __cuda needed by "
        "pytorch-2.3.1\n",
        "driver-missing",
        "CONDA_OVERRIDE_CUDA",
    ),
    "an isolated build": (
        failed_build(traceback("ModuleNotFoundError: No module named 'torch'", SETUP)),
        "build-dependency-missing",
        "--no-build-isolation painter",
    ),
    "the first error of a compiler": (
        failed_build(
            "ops.cpp:3:10: fatal error: THC/THC.h: No such file or directory\n"
            "ops.cpp:9:10: fatal error: cuda_runtime.h: No such file or directory\n"
            "ninja: build stopped: subcommand failed."
        ),
        "package-skew",
        "torch<1.11",
    ),
    "a probe of the linker is not the first error": (
        "/usr/bin/ld: cannot find -laio: No such file or directory\n"
        "adam.cpp:4:10: fatal error: filesystem: No such file or directory\n",
        "toolkit-mismatch",
        "gxx=11",
    ),
    "nvcc of another cuda": (
        failed_build(
            "RuntimeError: The detected CUDA version (11.8) mismatches the version that was used "
            "to compile PyTorch (12.4)."
        ),
        "toolkit-mismatch",
        "cuda-toolkit=12.4",
    ),
    "the linker": ("/usr/bin/ld: cannot find -lcanvas\n", "compiler-missing", "libcanvas"),
    "cmake without a submodule": (
        "CMake Error at CMakeLists.txt:9 (add_subdirectory):\n  The source directory\n\n"
        "    /src/third_party/glm\n\n  does not contain a CMakeLists.txt file.\n",
        "compiler-missing",
        "git submodule update",
    ),
    "a name that one package lacks for another": (
        traceback(NO_BRUSH.format("accelerate"), "train.py", f"{SITE}/peft/__init__.py"),
        "package-skew",
        "pip install --upgrade accelerate`",
    ),
    "a name that a known release removed": (
        traceback("AttributeError: module 'numpy' has no attribute 'float'.", "train.py"),
        "package-skew",
        'pip install "numpy<1.24"',
    ),
    "a pin of the framework": (
        traceback(
            "AttributeError: module 'torch.nn' has no attribute 'RMSNorm'",
            "train.py",
            f"{SITE}/diffusers/__init__.py",
        ),
        "package-skew",
        "in a new environment",
    ),
    "an exception that lost its type": (
        "Cannot import the node: No module named 'cv2'\n",
        "package-missing",
        "opencv-python-headless",
    ),
    "an exception whose words are about the machine": (
        traceback("ConnectionError: could not reach the head node", "train.py"),
        "network-misconfigured",
        "MASTER_ADDR",
    ),
    "cudnn 8 beside a torch that needs 9": (
        "Could not load library libcudnn_ops_infer.so.8. Error: libcudnn_ops_infer.so.8: cannot "
        "open shared object file: No such file or directory\n",
        "library-missing",
        "--target cudnn8",
    ),
    "an executable stack": (
        "ImportError: libpaint.so: cannot enable executable stack as shared object requires\n",
        "library-unloadable",
        "GLIBC_TUNABLES",
    ),
    "the first rank to fail": (
        of_rank(1, OWN_BUG) + of_rank(0, TIMED_OUT),
        "program-error",
        "",
    ),
    "a time-out at the first collective": (TIMED_OUT, "peer-access-broken", "NCCL_P2P_DISABLE=1"),
    "shared memory before a time-out": (SMALL_SHM + TIMED_OUT, "shm-too-small", "--shm-size"),
    "no peer access": (NO_PEER, "peer-access-broken", "NCCL_P2P_DISABLE=1"),
    "no such interface": (
        "bootstrap.cc:45 NCCL WARN Bootstrap : no socket interface found\n",
        "network-misconfigured",
        "NCCL_SOCKET_IFNAME",
    ),
    "a port that is taken": (
        "DistNetworkError: The server socket has failed to listen on any local network address. "
        "port: 29500, code: -98, name: EADDRINUSE\n",
        "port-in-use",
        "--master-port",
    ),
    "locked memory": (
        "NCCL WARN Call to ibv_create_cq failed with error Cannot allocate memory\n",
        "process-limit",
        "ulimit -l",
    ),
    "ray has too few gpus": (
        "Error: No available node types can fulfill resource request {'GPU': 8.0}.\n",
        "too-few-gpus",
        "more GPUs",
    ),
    "a launcher counts the gpus": (
        "launch: error: found only 2 GPUs for 4 workers\n",
        "too-few-gpus",
        "GPU",
    ),
    "docker without the toolkit": (
        'docker: Error response from daemon: could not select device driver "" with capabilities\n',
        "container-runtime-missing",
        "nvidia-ctk runtime configure",
    ),
    "podman without cdi": (
        "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=0\n",
        "container-runtime-missing",
        "nvidia-ctk cdi generate",
    ),
    "apptainer on a login node": (
        "WARNING: Could not find any nv files on this host!\n",
        "driver-missing",
        "--gres=gpu:1",
    ),
    "a driver that was upgraded": (
        "Failed to initialize NVML: Driver/library version mismatch\n",
        "driver-mismatch",
        "reboot",
    ),
    "secure boot": (
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"
        "modprobe: ERROR: could not insert 'nvidia': Key was rejected by service\n",
        "kernel-module-missing",
        "mokutil",
    ),
    "the compiler refuses the kernel module": (
        "cc: error: unrecognized command-line option '-std=c++17'\n"
        "make[2]: *** [Makefile:9: /var/lib/dkms/nvidia/550.1/build/nvidia/nv.o] Error 1\n",
        "kernel-module-missing",
        "newest driver",
    ),
    "the kernel knows better than the program": (
        "RuntimeError: No CUDA GPUs are available\n"
        "NVRM: Xid (PCI:0000:17:00): 79, pid=1, GPU has fallen off the bus.\n",
        "device-unavailable",
        "power",
    ),
    "vulkan": (
        "RuntimeError: vk::createInstanceUnique: ErrorIncompatibleDriver\n",
        "graphics-driver-missing",
        "NVIDIA_DRIVER_CAPABILITIES",
    ),
    "a renderer in its own words": (
        "canvas: failed to create an OpenGL surface\n",
        "graphics-driver-missing",
        "libnvidia-gl",
    ),
    "windows without a compiler": (
        "error: Microsoft Visual C++ 14.0 or greater is required.\n",
        "compiler-missing",
        "Build Tools",
    ),
    "a portable python for windows": (
        traceback("ModuleNotFoundError: No module named 'einops'", r"D:\ui\python_embeded\main.py"),
        "package-missing",
        r"python_embeded\python.exe -m pip install",
    ),
    "a build in a directory": (
        traceback("OSError: CUDA_HOME environment variable is not set.", "/src/painter/setup.py"),
        "compiler-missing",
        'gpuwhy install "/src/painter/"`',
    ),
    "docker repeats the step whose compiler was killed": (
        "41.27 [3/9] nvcc -c brush.cu\n41.27 Killed\n102.6 [4/9] nvcc -c easel.cu\n",
        "process-limit",
        "MAX_JOBS",
    ),
    "cmake finds a toolkit of another release": (
        'Could NOT find CUDAToolkit: Found unsuitable version "11.2.67", but required is at\n',
        "toolkit-mismatch",
        "CUDAToolkit_ROOT",
    ),
    "tensorflow starts on a full gpu": (
        "bfc_allocator.cc:680] Stats: \nLimit: 120000000\nOOM when allocating tensor with shape\n",
        "memory-exhausted",
        "nvidia-smi",
    ),
    "nccl's system call fails in the one container of a job": (
        LAUNCHED + traceback("RuntimeError: unhandled system error", "/workspace/train.py"),
        "shm-too-small",
        "--shm-size",
    ),
    "nccl's system call fails in a container of any job": (
        traceback("RuntimeError: unhandled system error", "/workspace/train.py"),
        "network-misconfigured",
        "--ipc=host --network=host",
    ),
    "a package fails while it is imported": (
        traceback("ValueError: no brush", f"{SITE}/trl/__init__.py", f"{SITE}/peft/__init__.py"),
        "package-skew",
        "peft",
    ),
    "a driver for 32-bit programs is passed over": (
        "Unable to load /usr/lib32/libcuda.so.1: wrong ELF class: ELFCLASS32\ncuInit err: 999\n",
        "device-unavailable",
        "nvidia",
    ),
    "a name in capitals is no compiled module": (
        traceback(NO_BRUSH.format("peft").replace("brush", "_COLOURS"), "train.py"),
        "package-skew",
        "peft",
    ),
    "a compiler's warning names a status of cudnn": (
        "a.hpp:2:1: warning: enumeration value 'CUDNN_STATUS_RUNTIME_PREREQUISITE_MISSING' not\n"
        "a.hpp:9:1: error: too few arguments to function 'cudnnStatus_t cudnnSetBrush'\n",
        "toolkit-mismatch",
        "cuDNN",
    ),
    "pip has only releases from before the one that is asked for": (
        NO_RELEASE.replace("==0.9", ">=3.0"),
        "wheel-unavailable",
        "newer Python",
    ),
    "a worker of ray lacks gpus": (
        traceback("ValueError: needs more than 2 available GPUs", f"{SITE}/ray/a.py run"),
        "too-few-gpus",
        "ray status",
    ),
    "the tasks of one srun take one port": (
        "RuntimeError: Address already in use\nsrun: error: gpu1: task 1: Exited\n",
        "port-in-use",
        "SLURM_PROCID",
    ),
    "an extension is for another cuda": (
        traceback("ImportError: libcudart.so.11.0: cannot open shared object file", "train.py"),
        "library-missing",
        "gpuwhy install DIRECTORY",
    ),
    "a build without python": (
        'sort.cu(3): error: namespace "cuda" has no member "brush"\nmake: *** [all] Error 2\n',
        "toolkit-mismatch",
        "a newer toolkit",
    ),
    "a build under uv": (
        "The build backend returned an error\n"
        + traceback("ModuleNotFoundError: No module named 'wheel'", SETUP),
        "build-dependency-missing",
        "`uv pip install setuptools wheel",
    ),
    "podman without the toolkit": (
        '$ podman run painter\nError: OCI runtime "nvidia" not found\n',
        "container-runtime-missing",
        "--device nvidia.com/gpu=all",
    ),
    "a launcher of another python": (
        traceback("ModuleNotFoundError: No module named 'painter'", "train.py")
        + "failed (exitcode: 1) local_rank: 0 (pid: 7) of binary: /usr/bin/python3\n",
        "package-missing",
        "python -m torch.distributed.run",
    ),
    "a log that ends at the first exchange": (CONNECTED, "peer-access-broken", "NCCL_P2P_DISABLE"),
    "a job that got to work": (LAUNCHED + CONNECTED + "step 1, loss 0.3\n", "harmless-message", ""),
    "a reader of data refuses it": (
        traceback("KeyError: 'label'", "train.py", f"{SITE}/pandas/frame.py get"),
        "program-error",
        "",
    ),
    "the program stops itself": (
        traceback("RuntimeError: wait for the paint", "train.py").replace("step", "raise Runtime"),
        "program-error",
        "",
    ),
    "nccl fails at the start": (REMOTE_ERROR, "network-misconfigured", "NCCL_SOCKET_IFNAME"),
    "an error while the ranks meet": (
        traceback("RuntimeError: Socket Timeout", f"{SITE}/torch/distributed/rendezvous.py meet"),
        "network-misconfigured",
        "MASTER_ADDR",
    ),
    "a build that looks for a gpu": (
        traceback("RuntimeError: Found no NVIDIA driver on your system.", SETUP),
        "build-target-unknown",
        "FORCE_CUDA=1",
    ),
    "an extension in an egg": (
        f"ImportError: {SITE}/brush-0.1-py3.9.egg/brush_cuda.cpython-39-x86_64-linux-gnu.so: "
        "undefined symbol: _ZN2at5ErrorC1Ev\n",
        "package-skew",
        "if brush-cuda came as a wheel",
    ),
    "an import that says what to install": (
        "ImportError: painting in oil needs more (pip install linseed)\n",
        "package-missing",
        'pip install "linseed"',
    ),
    "a build of jaxlib that PyPI lacks": (
        "ERROR: No matching distribution found for jaxlib==0.1.70+cuda111\n",
        "wheel-unavailable",
        "jax_cuda_releases.html",
    ),
    "ranks of mpirun that do not meet": (
        "At least one pair of MPI processes are unable to reach each other\n",
        "network-misconfigured",
        "btl_tcp_if_include",
    ),
    "a crash on the software renderer": (
        "WARNING: lavapipe is not a conformant vulkan implementation\nSegmentation fault\n",
        "graphics-driver-missing",
        "VK_ICD_FILENAMES",
    ),
    "a warning in a run that goes on": (ODD_BRUSH + "step 9, loss 0.3\n", "harmless-message", ""),
    "only advice": (
        "a.py:3: UserWarning: `size` is deprecated, and `shape` replaces it\n",
        "harmless-message",
        "",
    ),
}

# Each failed, and says too little of why.
UNEXPLAINED = {
    "a build that raises": traceback("KeyError: 'version'", SETUP),
    "a build that raises what a program might": "error: subprocess-exited-with-error\n"
    "RuntimeError: mat1 and mat2 shapes cannot be multiplied\n",
    "an installer after a harmless line": "FutureWarning: this will change\n"
    "ERROR: Could not install packages due to an OSError\n",
    "a dependency that raises": traceback("KeyError: 'x'", "train.py", f"{SITE}/painter/a.py run"),
    "an exception without a traceback": "KeyError: 'lr'\n",
    "a launcher's last words": "elastic.multiprocessing.errors.ChildFailedError:\n",
    "a time-out late in a job": TIMED_OUT.replace("SeqNum=2", "SeqNum=5120"),
    "a job that starts and says no more": LAUNCHED,
    "compiled code raises": traceback("RuntimeError: wait for the paint", "train.py"),
    "nccl fails after some work": "step 9, loss 0.3\n" + REMOTE_ERROR,
    "a warning, and no more": ODD_BRUSH,
    "advice, and a fall back": "UserWarning: this is deprecated\nFalling back to the slow path\n",
}
