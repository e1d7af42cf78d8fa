"""Programs that are more than a framework, each with one thing wrong around it, or none."""

import os
import stat
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from case import Case
from installs import pip_install, run
from layouts import in_turn, installing
from stack_cases import driver
from start_up_cases import gpu
from test_loaders import libraries_of

EMPTY, TORCH, VLLM = "pypi-empty", "pypi-torch-stack", "pypi-vllm"
SYSTEM_LIBRARIES = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")
NO_DRIVER = {"LD_LIBRARY_PATH": ""}
DRIVER_535 = driver("535.104.05", 12020)

NUMBA = "from numba import cuda\ncuda.device_array(4)\n"
WARP = "import warp as wp\nwp.init()\nwp.get_device('cuda:0')\n"
XGBOOST = """import numpy, xgboost
xgboost.train({"device": "cuda"}, xgboost.DMatrix(numpy.eye(2), [0, 1]), 1)
"""
FAISS = "import faiss\nfaiss.GpuIndexFlatL2(faiss.StandardGpuResources(), 4)\n"
MUJOCO = """import os
os.environ["MUJOCO_GL"] = "egl"
import mujoco
from OpenGL import GL
mujoco.Renderer(mujoco.MjModel.from_xml_string("<mujoco/>"))
print(GL.glGetString(GL.GL_RENDERER))
"""
ENGINE = "from vllm import LLM\n"


@dataclass
class Program:
    """Without a symptom the real run is left out, since the stand-in cannot show how it ends."""

    case: Case
    is_repaired: bool = False  # After `fix --apply`, the real run is free of the symptom.


def program(name, install, script, *findings, is_repaired=False, **rest):
    return Program(Case(name, install, script=script, findings=findings, **rest), is_repaired)


def lay_over_system(sandbox, layer):
    mount = f"mount -t overlay -o lowerdir={layer}:{SYSTEM_LIBRARIES} none {SYSTEM_LIBRARIES}"
    sandbox.inside = ["sh", "-c", mount + ' && exec "$@"', "sh"]


def without_system(*patterns):
    """An overlay's whiteouts hide the files, in the sandbox alone."""

    def prepare(sandbox):
        layer = sandbox.folder / "whiteouts"
        layer.mkdir()
        for pattern in patterns:
            for path in SYSTEM_LIBRARIES.glob(pattern):
                os.mknod(layer / path.name, stat.S_IFCHR, 0)
        lay_over_system(sandbox, layer)

    return prepare


def on_debian_13(sandbox):
    lay_over_system(sandbox, libraries_of("trixie"))


def by_old_pip(*specs):
    """Later installers refuse metadata with a requirement such as torch>=1.8.*."""

    def prepare(sandbox):
        pip_install(sandbox.prefix, "pip==24.0")
        run(sandbox.python, "-m", "pip", "install", "-q", *specs)

    return prepare


def without_gcc(sandbox):
    sandbox.variables["PATH"] = str(sandbox.prefix / "bin")


PROGRAMS = [
    *(
        program(
            f"{specs.partition('=')[0]}-without-a-driver",
            EMPTY,
            script,
            "error driver-missing",
            prepare=installing(specs),
            variables=NO_DRIVER,
            symptom=symptom,
        )
        for specs, script, symptom in [
            ("numba-cuda[cu12]", NUMBA, "libcuda|CUDA driver"),
            ("warp-lang==1.20.0", WARP, "Invalid device"),
            ("xgboost==3.4.1", XGBOOST, "No visible GPU"),
            ("faiss-gpu-cu12", FAISS, "getNumDevices"),
        ]
    ),
    program(
        "warp-on-driver-535",
        EMPTY,
        WARP,
        "error driver-too-old",
        prepare=installing("warp-lang==1.20.0"),
        variables=DRIVER_535,
        symptom="Invalid device",
        is_repaired=True,
    ),
    program(
        "xgboost-on-driver-535",
        EMPTY,
        XGBOOST,
        "error driver-too-old",
        prepare=installing("xgboost==3.4.1"),
        variables=DRIVER_535,
        is_repaired=True,
    ),
    program(
        "faiss-on-blackwell",
        EMPTY,
        FAISS,
        "error gpu-arch-unsupported",
        prepare=installing("faiss-gpu-cu12"),
        variables=gpu(120),
    ),
    program(
        "cupy-from-wheels",
        EMPTY,
        "import cupy, cupyx.scipy.sparse.linalg\n",
        prepare=installing("cupy-cuda13x[ctk]", "scipy"),
    ),
    program(
        "opencv-without-libgl",
        EMPTY,
        "import cv2\n",
        "error library-missing",
        prepare=in_turn(installing("opencv-python==4.10.0.84"), without_system("libGL.so*")),
        names=("opencv-python-headless",),
        symptom="libGL.so.1: cannot open",
        is_repaired=True,
    ),
    program(
        "opencv-for-numpy-1",
        EMPTY,
        "import cv2\n",
        "error package-skew",
        prepare=installing("opencv-python-headless==4.9.0.80", "numpy==2.0.2"),
        symptom="_ARRAY_API not found",
        is_repaired=True,
    ),
    program(
        "numba-beside-a-newer-numpy",
        EMPTY,
        "import numba\n",
        "error package-skew",
        prepare=in_turn(installing("numba==0.60.0"), installing("numpy==2.2.6")),
        symptom="Numba needs NumPy 2.0 or less",
        is_repaired=True,
    ),
    program(
        "mujoco-on-mesa",
        EMPTY,
        MUJOCO,
        "error graphics-driver-missing",
        prepare=installing("mujoco"),
        symptom="llvmpipe|EGL|None",
    ),
    program(
        "torchvision-beside-an-older-torch",
        TORCH,
        "import torchvision\n",
        "error package-skew",
        prepare=installing("--no-deps", "torch==2.13.0"),
        is_repaired=True,
    ),
    program(
        "lightning-without-pkg-resources",
        TORCH,
        "import pytorch_lightning\n",
        "error package-missing",
        prepare=by_old_pip("pytorch-lightning==1.6.5", "setuptools>=82", "six"),
        names=("setuptools<82",),
        symptom="No module named 'pkg_resources'",
        is_repaired=True,
    ),
    program(
        "torchcodec-without-ffmpeg",
        TORCH,
        "from torchcodec.decoders import VideoDecoder\nVideoDecoder('a.mp4', device='cuda')\n",
        "error library-missing",
        prepare=in_turn(installing("torchcodec"), without_system("libav*.so*")),
        names=("ffmpeg",),
        symptom="Could not load libtorchcodec",
    ),
    program(
        "deepspeed-without-nvcc",
        TORCH,
        "import torch\nfrom deepspeed.ops.adam import FusedAdam\n"
        "FusedAdam([torch.nn.Parameter(torch.zeros(1))])\n",
        "error compiler-missing",
        prepare=installing("deepspeed==0.20.4"),
        symptom="CUDA_HOME",
    ),
    *(
        program(f"vllm-on-sm-{number}", VLLM, ENGINE, variables=gpu(number))
        for number in (80, 89, 90, 120)
    ),
    program(
        "ctranslate2-on-glibc-2.41",
        EMPTY,
        "import ctranslate2\n",
        "error library-unloadable",
        prepare=in_turn(installing("ctranslate2==4.4.0", "setuptools<80"), on_debian_13),
        names=("executable stack",),
        symptom="cannot enable executable stack",
    ),
    program(
        "jax-on-glibc-2.41",
        "conda-both-2024",
        "import jax\n",
        "error library-unloadable",
        prepare=on_debian_13,
        names=("executable stack",),
        symptom="cannot enable executable stack",
    ),
    program("vllm-without-gcc", VLLM, ENGINE, "error compiler-missing", prepare=without_gcc),
]
