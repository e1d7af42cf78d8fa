"""The deciding lines of failures that were made with the real tools, and what cured them there."""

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

FOLLOWED = BUILDS | RUNS

RAN_THROUGH = {
    "an open renderer": "Exception ignored in: <function Renderer.__del__ at 0x7f>\n"
    + traceback(
        "AttributeError: 'NoneType' object has no attribute 'eglGetCurrentContext'",
        f"{SITE}/mujoco/egl/__init__.py free",
    ),
    "VTK without a display": "vtkXOpenGLRenderWindow.:1452  WARN| bad X server connection.\n",
}

LOST_PEER = {
    "a rank that fell behind": GLOO.format(
        "unbound_buffer.cc:78", "Timed out waiting 8000ms for recv operation to complete"
    ),
    "a rank that crashed": GLOO.format(
        "pair.cc:535", "Read error [::1]:9: Connection reset by peer"
    )
    + "api.py:874] failed (exitcode: -11) local_rank: 1 (pid: 7) of binary: python\n",
}
