"""Logs whose answer turns on the rest of the log, each with its code and words of its fix."""

from cli.log_stages import SITE, failed_build, traceback

NO_CUDA = "RuntimeError: CUDA is not available\n"
BUS_ERROR = "Fatal Python error: Bus error\n"
ASSERTED = "RuntimeError: CUDA error: device-side assert triggered\n"
NO_DISPLAY = "X11: The DISPLAY environment variable is missing\n"
KILLED = "c++: fatal error: Killed signal terminated program cc1plus\n"
NO_RELEASE = "ERROR: No matching distribution found for {}\n"


def absent(library):
    return f"{library}: cannot open shared object file: No such file or directory"


LIKELIER = {
    "no gpu on linux": (NO_CUDA, "no-device", "nvidia-smi"),
    "no gpu on windows": (
        traceback(NO_CUDA, "C:\\env\\Lib\\site-packages\\torch\\cuda.py check"),
        "cpu-only-build",
        "download.pytorch.org",
    ),
    "a bus error alone": (BUS_ERROR, "library-unloadable", "--force-reinstall"),
    "a bus error in a worker": ("Starting rank 1\n" + BUS_ERROR, "shm-too-small", "--shm-size"),
    "a failed start without python": (
        "Kokkos::Cuda: CUDA error 3\n",
        "device-unavailable",
        "reset",
    ),
}

LIBRARIES = {
    "torch without its wheels": (
        "ValueError: libcublas.so.*[0-9] not found in the system path\n",
        "library-missing",
        "--force-reinstall torch",
    ),
    "onnx runtime for cuda 11": (
        "Failed to load library libonnxruntime_providers_cuda.so with error: "
        + absent("libcublasLt.so.11"),
        "library-missing",
        "cudatoolkit=11.8 cudnn=8",
    ),
    "a program without python": (
        "./painter: error while loading shared libraries: " + absent("libcudart.so.12"),
        "library-missing",
        "cuda-libraries=12",
    ),
    "an extension beside torch for the cpu": (
        traceback("ImportError: " + absent("libtorch_cuda.so"), f"{SITE}/painter/__init__.py"),
        "cpu-only-build",
        "CUDA build of torch",
    ),
    "an extension of mmcv": (
        traceback("ImportError: " + absent("libcudart.so.10.2"), f"{SITE}/mmcv/_ext/__init__.py"),
        "library-missing",
        "mmcv-full==",
    ),
}

IMPORTS = {
    "a script that is named like a package": (
        traceback("AttributeError: module 'timm' has no attribute 'create_model'", "/w/timm.py"),
        "package-shadowed",
        "rename",
    ),
    "a project's wrapper that is named like a package": (
        traceback(
            "AttributeError: module 'timm' has no attribute 'brush'", "/w/a.py", "/w/nets/timm.py"
        ),
        "package-skew",
        "timm",
    ),
    "a file in place of a package": (
        "ImportError: cannot import name 'UNet' from 'diffusers' (/w/diffusers.py)\n",
        "package-shadowed",
        "rename",
    ),
    "a command without its code": (
        traceback("ModuleNotFoundError: No module named 'painter.cli'", "/env/bin/painter"),
        "package-missing",
        "install painter again",
    ),
    "a submodule that became a function": (
        "ModuleNotFoundError: No module named 'torch_geometric.utils.scatter'\n",
        "package-skew",
        "torch-geometric<2.5",
    ),
    "that function, before it came": (
        "ImportError: cannot import name 'scatter' from 'torch_geometric.utils'\n",
        "package-skew",
        "upgrade",
    ),
    "a name under a computed __all__": (
        "ImportError: cannot import name 'ShortTimeFFT' from 'scipy.signal'\n",
        "package-skew",
        "upgrade",
    ),
    "a part of rapids": (
        "ModuleNotFoundError: No module named 'cuml'\n",
        "package-missing",
        "cuml",
    ),
    "a notebook": (
        "Cell In[3], line 1\nModuleNotFoundError: No module named 'timm'\n",
        "package-missing",
        "restart the notebook",
    ),
}

INSTALLS = {
    "pip's list of other pythons": (
        "ERROR: Ignored the following versions that require a different python version: "
        "1.0 Requires-Python >=3.7,<3.11\n",
        "wheel-unavailable",
        "python=3.10",
    ),
    "a nightly build": (
        NO_RELEASE.format("torch==2.2.0.dev20230907"),
        "wheel-unavailable",
        "nightly",
    ),
    "a package that never has a wheel": (
        failed_build("", "pyaudio"),
        "compiler-missing",
        "conda-forge pyaudio",
    ),
    "a compiler that make ran": (KILLED + "make: *** [all] Error 1\n", "process-limit", "make -j1"),
    "a compiler that speaks french": (
        "a.cpp:1:10: fatal error: zlib.h: Aucun fichier ou dossier de ce type\n",
        "compiler-missing",
        "zlib1g-dev",
    ),
    "a full disk under a compiler": (
        "a.cpp:9:1: fatal error: error writing to /tmp/a.s: No space left on device\n",
        "process-limit",
        "TMPDIR",
    ),
    "another library's names": (
        "a.cpp:9:1: error: 'CV_LOAD_IMAGE_COLOR' was not declared in this scope\n",
        "package-skew",
        "OpenCV 3",
    ),
}

PROGRAMS = {
    "a label out of range": ("nll_loss_forward\n" + ASSERTED, "program-error", "number of classes"),
    "an input that is too long": ("indexSelect\n" + ASSERTED, "program-error", "greatest length"),
    "a pointer of git lfs": ("UnpicklingError: invalid load key, 'v'.\n", "program-error", "lfs"),
    "an option that is unknown": (
        "train.py: error: unrecognized arguments: --brush 3\n",
        "program-error",
        "drop that option",
    ),
    "an option that the launcher adds": (
        "train.py: error: unrecognized arguments: --local-rank=1\n",
        "package-skew",
        "torchrun",
    ),
    "a file that is cut short": ("fatal: the archive is corrupt\n", "program-error", "its size"),
    "a checkpoint of another model": (
        "Error: the checkpoint has unexpected keys\n",
        "program-error",
        "belongs to this configuration",
    ),
    "a setting that is refused": ("Error: unknown option brush\n", "program-error", "change"),
    "a window of vtk": ("vtkXOpenGLRenderWindow\n" + NO_DISPLAY, "graphics-driver-missing", "xvfb"),
    "a display that refuses": (
        "No protocol specified\n" + NO_DISPLAY,
        "graphics-driver-missing",
        "xhost",
    ),
}

FITTED = LIKELIER | LIBRARIES | IMPORTS | INSTALLS | PROGRAMS

UNDECIDED = {
    "a launcher's banner and nothing more": (
        "*" * 41 + "\nSetting OMP_NUM_THREADS environment variable for each process to be 1\n"
    ),
    "a file that Apptainer misses": (
        "ERROR  : Failed creating directory /var/apptainer/mnt/libs :No such file or directory\n"
    ),
    "refused input beside the gpu": "Error: unknown option brush\nError: cuda went odd\n",
    "refused input in an import": traceback(
        "ValueError: invalid option brush", "train.py", f"{SITE}/easel/__init__.py"
    ),
    "a file that the program does without": "INFO no checkpoint found, so it starts anew\n",
    "a person's words on input": "It fails since the config is invalid\n",
    "a bad option of nvcc": "nvcc fatal   : 'brush': expected a number\nmake: *** [a.o] Error 1\n",
    "refused input in a build": "running build_ext\nError: unknown option brush\n",
    "a project's own build": "ERROR: Failed building editable for painter\n"
    "ERROR: Failed to build installable wheels for some pyproject.toml based projects (painter)\n",
    "a logged error after a harmless line": "Could not find TensorRT\n12:00 - ERROR - no brush\n",
}
