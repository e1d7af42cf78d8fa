"""Failures that were made with the real tools, shortened, and near cases."""

from cli.log_old_releases import raised_in
from cli.log_stages import SITE, failed_build, traceback

GLOO = "RuntimeError: [/pytorch/third_party/gloo/gloo/transport/tcp/{}] {}\n"
NO_LIBRARY = "/usr/bin/ld: cannot find -l{}: No such file or directory\n"
NO_HEADER = "_configtest.c:2:10: fatal error: {}: No such file or directory\n"
NO_DISPLAY = "qt.qpa.xcb: could not connect to display\n"

BUILDS = {
    "a conda list given to pip": (
        "ERROR: Invalid requirement: 'blas=1.0=mkl'\nHint: = is not a valid operator.\n",
        "wheel-unavailable",
        "cut -d=",
    ),
    "the old name of conda's toolkit": (
        "cudatoolkit =12.1 * does not exist (perhaps a typo or a missing channel).\n",
        "wheel-unavailable",
        "cuda-toolkit",
    ),
    "a release candidate before the next release": (
        "ERROR: Could not find a version that satisfies the requirement painter==1.7.7 "
        "(from versions: 1.6.0, 1.8.0rc0, 1.8.0, 1.9.0)\n",
        "wheel-unavailable",
        '"painter==1.8.0"',
    ),
    "libraries that a build only tries": (
        NO_LIBRARY.format("lmpe") + NO_LIBRARY.format("vt.ompi") + NO_HEADER.format("mpi.h"),
        "compiler-missing",
        "openmpi",
    ),
    "a dependency of Meson's": (
        failed_build('meson.build:31:12: ERROR: Dependency "cairo" not found (tried pkg-config)'),
        "compiler-missing",
        "libcairo2-dev",
    ),
    "a framework that CMake imports": (
        failed_build('  Could NOT find Pytorch: (Required is at least version "1.5.0") (found )'),
        "build-dependency-missing",
        "--no-build-isolation",
    ),
    "DeepSpeed's build without a GPU": (
        failed_build("ValueError: Didn't find CCL_ROOT, install oneCCL"),
        "no-device",
        "DS_ACCELERATOR=cuda",
    ),
    "a dropped architecture in CMake under pip": (
        "*** scikit-build-core 0.11.6 using CMake 3.25.1 (wheel)\n"
        "nvcc fatal   : Unsupported gpu architecture 'compute_52'\n",
        "toolkit-mismatch",
        "CMAKE_ARGS",
    ),
    "an editable install": (
        "Obtaining file:///src/painter\n"
        "  Getting requirements to build editable did not run successfully.\n"
        + traceback("ModuleNotFoundError: No module named 'torch'", "setup.py"),
        "build-dependency-missing",
        '--no-build-isolation -e "/src/painter"',
    ),
}

RUNS = {
    "OpenCV's Qt without a display": (
        NO_DISPLAY + "Available platform plugins are: xcb.\n",
        "graphics-driver-missing",
        "no plugin",
    ),
    "two platforms for OpenGL": (
        traceback("AttributeError: module 'mujoco' has no attribute 'Renderer'", "train.py"),
        "graphics-driver-missing",
        "PYOPENGL_PLATFORM=egl",
    ),
    "JAX's coordinator on a port in use": (
        "add_port.cc:83] Failed to add port to server: No address added out of total 1 resolved\n"
        "Segmentation fault\n",
        "port-in-use",
        "port",
    ),
    "a platform that JAX lacks": (
        "Traceback (most recent call last):\n"
        f'  File "{SITE}/jax/_src/xla_bridge.py", line 857, in backends\n'
        "    assert _default_backend is not None\nAssertionError\n",
        "cpu-only-build",
        "JAX_PLATFORMS",
    ),
    "no cluster of Ray's": (
        raised_in("ray", "ConnectionError: Could not find any running Ray instance."),
        "network-misconfigured",
        "`ray start --head` first",
    ),
    "a hard limit on open files": (
        "OSError: [Errno 24] Too many open files\n",
        "process-limit",
        "ulimit -Hn",
    ),
    "another first layer in each rank": (
        "RuntimeError: [1]: params[0] in this process with sizes [5, 8] appears not to match\n",
        "peer-access-broken",
        "the same model",
    ),
}

PYTHON = "/usr/lib/python3.11"
NO_DRIVER = "E0000 cuda_platform.cc:57] failed call to cuInit: UNKNOWN ERROR (303)\n"

STACKS = {
    "a standard module from the project's file": (
        raised_in(
            "numpy", "ImportError: cannot import name 'Random' from 'random' (/src/random.py)"
        ),
        "package-shadowed",
        "random.py",
    ),
    "a name that Python itself misses": (
        traceback(
            "AttributeError: module 'tokenize' has no attribute 'open'",
            "train.py",
            f"{PYTHON}/linecache.py updatecache",
        ),
        "package-shadowed",
        "tokenize.py",
    ),
    "a name of another Python": (
        raised_in("peft", f"ImportError: cannot import name 'Easel' from 'cmd' ({PYTHON}/cmd.py)"),
        "package-skew",
        "another Python",
    ),
    "a standard package on Windows": (
        "ImportError: cannot import name 'Easel' from 'json' (C:\\Py\\Lib\\json\\__init__.py)\n",
        "package-skew",
        "another Python",
    ),
    "a standard module that refuses a name itself": (
        traceback(
            "AttributeError: module 'ast' has no attribute 'Easel'",
            f"{SITE}/painter/run.py run",
            f"{PYTHON}/ast.py __getattr__",
        ),
        "package-skew",
        "another Python",
    ),
    "what the CPU cannot do in place of the GPU": (
        NO_DRIVER
        + traceback(
            "InvalidArgumentError: MaxPoolingOp only supports NHWC on device type CPU", "train.py"
        ),
        "driver-missing",
        "--gpus all",
    ),
    "a torch that is older than its caller": (
        raised_in("lightning_fabric", "ModuleNotFoundError: No module named 'torch._dynamo'"),
        "package-skew",
        "that fits it",
    ),
    "a shared package that must go back": (
        raised_in(
            "diffusers", "ImportError: cannot import name 'cached_download' from 'huggingface_hub'"
        ),
        "package-skew",
        "so that those go back too",
    ),
    "conda's name for a module": (
        traceback("ModuleNotFoundError: No module named 'ruamel_yaml'", "train.py"),
        "package-missing",
        "ruamel.yaml",
    ),
    "a compiler of an environment that is gone": (
        "InvalidCxxCompiler: No working C++ compiler found in torch._inductor.config.cpp.cxx: "
        "(None, '/opt/old/bin/c++')\n",
        "compiler-missing",
        "unset CXX",
    ),
    "Gradio beside a later Starlette": (
        traceback("TypeError: unhashable type: 'dict'", "app.py", f"{SITE}/jinja2/utils.py get")
        + "ValueError: When localhost is not accessible, a shareable link must be created.\n",
        "package-skew",
        "starlette<1",
    ),
    "a model too new for either ONNX Runtime": (
        "Unsupported model IR version: 13, max supported IR version: 10\n",
        "package-skew",
        "do not add the other",
    ),
    "a bug after TensorFlow went on without a driver": (
        NO_DRIVER + traceback("ZeroDivisionError: division by zero", "train.py"),
        "program-error",
        "its own code",
    ),
    "an error of the GPU after that": (
        NO_DRIVER + traceback("RuntimeError: this needs a GPU", "train.py"),
        "driver-missing",
        "--gpus all",
    ),
}

FOLLOWED = BUILDS | RUNS | STACKS

RAN_THROUGH = {
    "an open renderer": "Exception ignored in: <function Renderer.__del__ at 0x7f>\n"
    + traceback(
        "AttributeError: 'NoneType' object has no attribute 'eglGetCurrentContext'",
        f"{SITE}/mujoco/egl/__init__.py free",
    ),
    "VTK without a display": "vtkXOpenGLRenderWindow.:1452  WARN| bad X server connection.\n",
}

UNSETTLED = {
    "a build without its directory": "error: could not create 'a/core.cpython-310.so': "
    "No such file or directory\n",
    "a rank that fell behind": GLOO.format(
        "unbound_buffer.cc:78", "Timed out waiting 8000ms for recv operation to complete"
    ),
    "a rank that crashed": GLOO.format(
        "pair.cc:535", "Read error [::1]:9: Connection reset by peer"
    )
    + "api.py:874] failed (exitcode: -11) local_rank: 1 (pid: 7) of binary: python\n",
}
